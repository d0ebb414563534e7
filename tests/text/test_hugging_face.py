"""Ids, types and offsets against the `tokenizers` library. SOAK=1 tries 100,000 texts a published model."""

import json
import os
import random
import shutil

import pytest
from huggingface_hub import hf_hub_download
from support.text import WORDS, Refused, random_text, tokenize
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

SOAK = bool(os.environ.get("SOAK"))
SPECIALS = ["<unk>", "<s>", "</s>"]


def reference_tokens(library, request):
    encoding = library.encode(request["text"], request.get("pair"))
    fields = zip(encoding.ids, encoding.type_ids, encoding.offsets, encoding.special_tokens_mask, strict=True)
    return [[token, type_id, *offsets, special] for token, type_id, offsets, special in fields]


def compare(folder, library, count, direction="right"):
    library.no_padding()
    rng = random.Random(1)
    added = [token.content for token in library.get_added_tokens_decoder().values()]
    added += [token.upper() for token in added] + [token[:-1] for token in added]
    requests = [{"text": random_text(rng, added)} for _ in range(count)]
    for request in requests:
        if rng.random() < 0.25:
            request["pair"] = random_text(rng, added)
        if rng.random() < 0.2:
            request["max_tokens"] = rng.randint(7, 40)
    differences = []
    for request, reply in zip(requests, tokenize(folder, requests), strict=True):
        library.no_truncation()
        expected = reference_tokens(library, request)
        full_count = len(expected)
        if "max_tokens" in request:
            library.enable_truncation(request["max_tokens"], direction=direction)
            expected = reference_tokens(library, request)
        got = [token[:5] for token in reply["tokens"]]
        if got != expected or reply["full_count"] != full_count:
            only = [t for t in got if t not in expected][:4], [t for t in expected if t not in got][:4]
            differences.append(ascii((request, *only)))
    assert not differences, f"{len(differences)} differ:\n" + "\n".join(sorted(differences, key=len)[:5])


def download(model, name):
    try:
        return hf_hub_download(model, name, etag_timeout=10)
    except Exception as error:  # its HTTP client has errors of its own
        pytest.skip(f"{name} of {model} can't be downloaded: {type(error).__name__}")


def load(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.parametrize(
    "model", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
)
def test_published(model, tmp_path):
    shutil.copy(download(model, "tokenizer.json"), tmp_path)
    compare(tmp_path, load(tmp_path), 100_000 if SOAK else 500)


@pytest.mark.parametrize(
    "model, names",
    [
        ("google-bert/bert-base-multilingual-cased", ["vocab.txt"]),
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt"]),
    ],
)
def test_published_older_files(model, names, tmp_path):
    for name in [*names, "tokenizer_config.json"]:
        shutil.copy(download(model, name), tmp_path)
    compare(tmp_path, Tokenizer.from_file(download(model, "tokenizer.json")), 20_000 if SOAK else 200)


@pytest.mark.parametrize("name", ["hf_bert", "hf_bert_tagger", "hf_roberta"])
def test_folders_saved_by_transformers(name, shared):
    folder = shared / "pipelines" / name
    compare(folder, load(folder), 200)


def train(kind, normalizer=None, pre_tokenizer=None, processor=None):
    """A tokenizer of a few hundred tokens, with an added token of each sort."""
    options = {"vocab_size": 500, "special_tokens": SPECIALS, "show_progress": False}
    if kind == "WordPiece":
        model, trainer = models.WordPiece(unk_token="<unk>"), trainers.WordPieceTrainer(**options)
    elif kind == "Unigram":
        model, trainer = models.Unigram(), trainers.UnigramTrainer(unk_token="<unk>", **options)
    else:
        model = models.BPE(unk_token="<unk>", fuse_unk=kind == "fused BPE", ignore_merges=kind == "fused BPE")
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
    library = Tokenizer(model)
    library.normalizer, library.pre_tokenizer, library.post_processor = normalizer, pre_tokenizer, processor
    library.train_from_iterator([" ".join(WORDS[i : i + 3]) for i in range(len(WORDS))], trainer)
    library.add_special_tokens([AddedToken("<l>", lstrip=True), AddedToken("<r>", rstrip=True), "<s>>"])
    library.add_tokens([AddedToken("one", single_word=True), AddedToken("Écru", lstrip=True, rstrip=True)])
    return library


TEMPLATE = processors.TemplateProcessing(
    single="$A:1 </s>:2", pair="<s> $B:0 </s> $A:1", special_tokens=[("<s>", 1), ("</s>", 2)]
)
BERT = processors.BertProcessing(("</s>", 2), ("<s>", 1))
N, P = normalizers, pre_tokenizers
PIPELINES = {
    "bert": ("WordPiece", N.BertNormalizer(), P.BertPreTokenizer(), BERT),
    "cased": ("WordPiece", N.BertNormalizer(False, False, True, False), P.BertPreTokenizer(), TEMPLATE),
    "accents": ("WordPiece", N.Sequence([N.NFKD(), N.StripAccents(), N.Lowercase()]), P.Whitespace(), None),
    "roberta": ("BPE", None, P.ByteLevel(), processors.RobertaProcessing(("</s>", 2), ("<s>", 1))),
    "gpt2": ("BPE", N.NFC(), P.ByteLevel(add_prefix_space=False), processors.ByteLevel(trim_offsets=True)),
    "unsplit": (
        "BPE",
        None,
        P.ByteLevel(use_regex=False),
        processors.Sequence([processors.ByteLevel(), BERT]),
    ),
    "fused": ("fused BPE", N.Sequence([N.NFD(), N.Replace("ll", "L")]), P.WhitespaceSplit(), None),
    "sentencepiece": (
        "Unigram",
        N.Sequence([N.NFKC(), N.Strip(left=False), N.Replace(Regex(" {2,}"), "▁")]),
        P.Metaspace(),
        TEMPLATE,
    ),
    "first": ("Unigram", N.Strip(), P.Sequence([P.WhitespaceSplit(), P.Metaspace("_", "first")]), BERT),
    "never": ("Unigram", N.Prepend("▁"), P.Metaspace(prepend_scheme="never", split=False), None),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_stages(name, tmp_path):
    library = train(*PIPELINES[name])
    library.enable_padding(length=64)
    direction = "left" if name in ("roberta", "first") else "right"
    library.enable_truncation(8, direction=direction)
    library.save(str(tmp_path / "tokenizer.json"))
    compare(tmp_path, load(tmp_path), 10_000 if SOAK else 200, direction)


def save(folder, document):
    (folder / "tokenizer.json").write_text(json.dumps(document))
    return folder


def test_byte_fallback(tmp_path):
    document = json.loads(train(*PIPELINES["sentencepiece"]).to_str())
    document["model"]["vocab"] += [[f"<0x{byte:02X}>", 0] for byte in range(0xF0)]
    document["model"]["byte_fallback"] = True
    compare(save(tmp_path, document), load(tmp_path), 200)


@pytest.mark.parametrize("name", ["bert", "roberta", "sentencepiece"])
def test_one_huge_word(name, tmp_path):
    """Quadratic work on these would outlast the tests' patience."""
    library = train(*PIPELINES[name])
    library.save(str(tmp_path / "tokenizer.json"))
    texts = ["the" * 100_000, "a" + "\u0301\u0316" * 100_000, " " * 300_000 + "<l>", "a" * (2**20 + 1)]
    *replies, too_long = tokenize(tmp_path, [{"text": text, "max_tokens": 8} for text in texts])
    assert replies[0]["full_count"] == len(library.encode(texts[0]))
    assert all(0 < len(reply["tokens"]) <= 8 for reply in replies)
    assert too_long == {"error": "the text has 1048577 bytes, and the limit is 1048576"}


@pytest.mark.parametrize(
    "key, change, named",
    [
        ("normalizer", {"type": "Nmt"}, "normalizer Nmt"),
        ("normalizer", {"type": "NFC", "strict": True}, "strict"),
        ("normalizer", {"type": "Replace", "pattern": {"Regex": "a+"}, "content": ""}, '"a+"'),
        ("normalizer", {"type": "Precompiled", "precompiled_charsmap": "/wAAAA=="}, "cut short"),
        ("pre_tokenizer", {"type": "Digits"}, "pre-tokenizer Digits"),
        ("post_processor", {"type": "Other"}, "post-processor Other"),
        ("model", {"type": "WordLevel"}, "model WordLevel"),
        ("model", {"dropout": 0.1}, "dropout"),
        ("model", {"end_of_word_suffix": "</w>"}, "end_of_word_suffix"),
        ("model", {"merges": ["a b"]}, '"ab"'),
        ("model", {"unk_token": "?"}, 'unk_token "?"'),
    ],
)
def test_refusals(key, change, named, tmp_path):
    document = {"model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}}
    document[key] = document.get(key, {}) | change
    with pytest.raises(Refused) as refusal:
        tokenize(save(tmp_path, document), [])
    assert named in str(refusal.value)


def test_vocab_txt_with_its_settings(tmp_path):
    def ids(text):
        return [token[0] for token in tokenize(tmp_path, [{"text": text}])[0]["tokens"]]

    (tmp_path / "vocab.txt").write_bytes(
        "[PAD] [UNK] [CLS] [SEP] cafe Café café ##s".replace(" ", "\r\n").encode()
    )
    assert ids("Cafés [PAD] tea") == [2, 4, 7, 0, 1, 3]
    (tmp_path / "tokenizer_config.json").write_text('{"strip_accents": false}')
    assert ids("Cafés") == [2, 6, 7, 3]
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    (tmp_path / "added_tokens.json").write_text('{"milk": 10, "tea": 9, "[MASK]": 8}')
    assert ids("Cafés tea milk [MASK]") == [2, 5, 7, 9, 10, 8, 3]
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "BertJapaneseTokenizer"}')
    with pytest.raises(Refused, match="BertJapaneseTokenizer"):
        ids("")


def test_tokens_of_a_pair_say_which_text_they_are_in(tmp_path):
    train(*PIPELINES["roberta"]).save(str(tmp_path / "tokenizer.json"))
    pair, no_room = tokenize(tmp_path, [{"text": "<l>", "pair": "<r>"}, {"text": "a", "max_tokens": 1}])
    assert [token[5] for token in pair["tokens"] if not token[4]] == [False, True]
    assert "no room for the 2 special" in no_room["error"]
