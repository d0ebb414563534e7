"""Ids, types and offsets against the `tokenizers` library. SOAK=1 tries many more texts."""

import json
import os
import shutil

import pytest
from support.hugging_face import compare_tokens, download
from support.text import WORDS, Refused, tokenize
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

SOAK = bool(os.environ.get("SOAK"))
SPECIALS = ["<unk>", "<s>", "</s>"]


def load(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.parametrize(
    "model", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
)
def test_published(model, tmp_path):
    shutil.copy(download(model, ["tokenizer.json"]) / "tokenizer.json", tmp_path)
    compare_tokens(tmp_path, load(tmp_path), 500)


def test_unigram_breaks_ties_as_the_library_does():
    folder = download("FacebookAI/xlm-roberta-base", ["tokenizer.json"])
    requests = [
        {"text": word + letter * count} for word in ("long", "½") for letter in "W]こ" for count in range(12)
    ]
    library = load(folder)
    for request, reply in zip(requests, tokenize(folder, requests), strict=True):
        assert [token[0] for token in reply["tokens"]] == library.encode(request["text"]).ids


@pytest.mark.parametrize(
    "model, names",
    [
        ("google-bert/bert-base-multilingual-cased", ["vocab.txt"]),
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt"]),
    ],
)
def test_published_older_files(model, names, tmp_path):
    for name in [*names, "tokenizer_config.json"]:
        shutil.copy(download(model, [name]) / name, tmp_path)
    compare_tokens(tmp_path, load(download(model, ["tokenizer.json"])), 20_000 if SOAK else 200)


@pytest.mark.parametrize("name", ["hf_bert", "hf_bert_tagger", "hf_roberta"])
def test_folders_saved_by_transformers(name, shared):
    folder = shared / "pipelines" / name
    compare_tokens(folder, load(folder), 200)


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
    "deberta": (
        "Unigram",
        N.Sequence([N.Replace(Regex(r"\s{2,}|[\n\r\t]"), " "), N.NFC(), N.Strip(left=False)]),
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
    compare_tokens(tmp_path, load(tmp_path), 10_000 if SOAK else 200, direction)


def save(folder, document):
    (folder / "tokenizer.json").write_text(json.dumps(document))
    return folder


def test_byte_fallback(tmp_path):
    document = json.loads(train(*PIPELINES["sentencepiece"]).to_str())
    document["model"]["vocab"] += [[f"<0x{byte:02X}>", 0] for byte in range(0xF0)]
    document["model"]["byte_fallback"] = True
    compare_tokens(save(tmp_path, document), load(tmp_path), 200)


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
