"""Runs the tokenizers through tests/text/tokenize.c, and makes awkward texts for them."""

import json
import subprocess

from support import BINARY, PATIENCE_S


class Refused(Exception):
    pass


def tokenize(tokenizer, requests):
    """A reply for each request. `tokenizer` is a folder, or the fields of an mc_text_vectorization."""
    first = {"layer": tokenizer} if isinstance(tokenizer, dict) else {"folder": str(tokenizer)}
    lines = "".join(json.dumps(line) + "\n" for line in [first, *requests])
    done = subprocess.run(
        [BINARY.with_name("tokenize")], input=lines.encode(), capture_output=True, timeout=PATIENCE_S
    )
    if done.returncode == 2:
        raise Refused(done.stderr.decode())
    assert done.returncode == 0 and not done.stderr, done.stderr.decode()
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(replies) == len(requests)
    return replies


SAMPLE = (
    "the film was long but not dull unbelievably Tokenization don't I'll WE'RE it's 'd 'm 've 3.14 1,000,000 "
    "x86_64 a@b.org https://example.org/?q=1 naïve Café Ångström İstanbul Straße ΟΔΟΣ Σ ΑΣ'Α σοφός Привет "
    "مرحبا שָׁלוֹם नमस्ते क्षत्रिय ภาษาไทย 東京都 こんにちは ｶﾞｷﾞ 한국어 Việt ﬁne ½ ™ Ⅻ ㍿ ﷺ ① ▁ Ġ ## ##ing "
    "👩‍👩‍👧 👍🏽 🇳🇴 ❤️ 1️⃣"
)
WORDS = SAMPLE.split()
SPACES = [" "] * 12 + [""] * 3 + ["  ", "   ", "\n", "\r\n", "\t", " \n ", *"\xa0\u3000\u2028\u200b"]
BLOCKS = [
    *[(0x20, 0x7E)] * 4,
    (0x00, 0x1F),  # controls
    (0x7F, 0xFF),
    (0x100, 0x2FF),
    *[(0x300, 0x36F)] * 2,  # combining marks
    (0x370, 0x52F),  # Greek and Cyrillic
    (0x530, 0x8FF),  # Armenian, Hebrew and Arabic
    (0x900, 0xFFF),  # the scripts of India, Thai and Tibetan
    (0x1100, 0x11FF),  # Hangul's letters
    (0x1E00, 0x1FFF),
    (0x2000, 0x206F),  # spaces, joiners and punctuation
    (0x2070, 0x2BFF),  # symbols
    (0x3000, 0x33FF),
    (0x4E00, 0x9FFF),
    (0xAC00, 0xD7A3),
    (0xF8F0, 0xFFFF),  # private use, ligatures, variation selectors and wide forms
    (0x1D400, 0x1D7FF),
    (0x1F1E6, 0x1F1FF),  # flags
    (0x1F300, 0x1FAFF),  # emoji
    (0x2A600, 0x2D000),
    (0xE0000, 0xE01FF),
]
# These gained their letters after Unicode 14, which is what utf8proc has in Ubuntu 22.04.
TOO_NEW = {0x88F, 0xC5C, 0xCDC}


def random_text(rng, extra_words=()):
    parts = []
    for _ in range(rng.randrange(12)):
        kind = rng.random()
        if kind < 0.4:
            part = rng.choice(WORDS)
        elif kind < 0.5 and extra_words:
            part = rng.choice(extra_words)
        else:
            block = rng.choice(BLOCKS)
            codes = (rng.randint(*block) for _ in range(rng.randint(1, 5)))
            part = "".join(chr(code) for code in codes if code not in TOO_NEW)
        if rng.random() < 0.05:
            part = part[: rng.randint(1, 2)] * rng.choice([2, 3, 5, 7, 11, 101])
        parts += [rng.choice(SPACES), part]
    return "".join([*parts, rng.choice(["", *SPACES[10:]])])
