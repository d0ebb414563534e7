"""A tokenizer's ids reach the network's ports. tests/text holds the tokenizers to their libraries."""

import json

import pytest
from support import run
from support.folders import encoded, refusal, write_folder

KERAS = {
    "class_name": "Tokenizer",
    "config": {
        "num_words": None,
        "filters": ",.!",
        "lower": True,
        "split": " ",
        "char_level": False,
        "oov_token": None,
        "document_count": 1,
        "word_counts": json.dumps({"a": 1, "fine": 1, "film": 1}),
        "word_docs": json.dumps({"a": 1, "fine": 1, "film": 1}),
        "index_docs": json.dumps({"1": 1, "2": 1, "3": 1}),
        "index_word": json.dumps({"1": "a", "2": "fine", "3": "film"}),
        "word_index": json.dumps({"a": 1, "fine": 2, "film": 3}),
    },
}
VOCABULARY = {word: i for i, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "fine", "café", "##s"])}
BERT = {
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": VOCABULARY,
    },
}
JOINED = "all = Concat<axis=1>(input_ids, attention_mask, token_type_ids) y = Cast<to=1>(all)"


def text_folder(folder, tokenizer, *network, text=None, **keys):
    (folder / "words.json").write_text(json.dumps(tokenizer))
    if text is None:
        return write_folder(folder, *network, tokenizer="words.json", **keys)
    return write_folder(folder, *network, inputs=[{"text": {"tokenizer": "words.json"} | text}], **keys)


def bert_ports(length):
    return ", ".join(
        f"int64[N,{length}] {name}" for name in ("token_type_ids", "input_ids", "attention_mask")
    )


def test_a_keras_tokenizer_pads_as_pad_sequences_does(serve, tmp_path):
    server = serve("--model", text_folder(tmp_path, KERAS, "int32[N,3] x"))
    for form in ("A strange film!", {"text": "a film"}, ["a film"], [0, 1, 3]):
        assert encoded(server, form).tolist() == [0, 1, 3]
    assert encoded(server, "").tolist() == [0, 0, 0]
    assert "4 tokens, and the limit is 3" in refusal(server, "a fine fine film")
    answer = server.predict({"input": "a fine fine film"}, truncate=True)
    assert (answer["deterministic"]["values"], answer["truncated"]) == ([2, 2, 3], True)
    assert "expected a text, but found an object" in refusal(server, {"text": {}})
    assert "not a pair" in refusal(server, {"text": "a", "text_pair": "film"})
    assert "limit" in refusal(server, "a " * 600_000, 413)


@pytest.mark.parametrize(
    ("shape", "text", "short", "long"),
    [
        (3, {"padding": "post", "truncating": "post"}, [3, 0, 0], [1, 2, 2]),
        ("T", {"length": 2, "truncating": "pre", "value": 9}, [9, 3], [2, 3]),
        ("T", {}, [3], [1, 2, 2, 3]),
        (4, {"mode": "count"}, [0, 0, 0, 1], [0, 1, 2, 1]),
    ],
)
def test_a_folder_says_how_to_pad(serve, tmp_path, shape, text, short, long):
    server = serve("--model", text_folder(tmp_path, KERAS, f"float[N,{shape}] x", text=text))
    assert [encoded(server, words).tolist() for words in ("film", "a fine fine film")] == [short, long]


def test_a_pair_fills_ids_mask_and_types(serve, tmp_path):
    server = serve("--model", text_folder(tmp_path, BERT, bert_ports("T"), JOINED))
    got = encoded(server, {"text_pair": "cafés", "text": "fine"}).reshape(3, -1).tolist()
    assert got == [[2, 4, 3, 5, 6, 3], [1] * 6, [0, 0, 0, 1, 1, 1]]
    text, pair = server.get("/model").json()["input_features"]
    assert (text["kind"], text["pair"], pair["optional"]) == ("text", True, True)


def test_a_fixed_length_is_padded_only_under_a_mask(serve, tmp_path):
    server = serve("--model", text_folder(tmp_path, BERT, bert_ports(4), JOINED))
    assert encoded(server, "fine").reshape(3, -1).tolist() == [[2, 4, 3, 0], [1, 1, 1, 0], [0] * 4]
    assert encoded(server, "fine cafés", truncate=True)[:4].tolist() == [2, 4, 5, 3]
    refused = run("inspect", text_folder(tmp_path, BERT, "int64[N,4] x"), status=1)
    assert "padding would change the answers" in refused.stderr


@pytest.mark.parametrize(
    ("tokenizer", "length", "tokens"),
    [(BERT, "T", [("café", 1, 5), ("s", 5, 6), ("fine", 7, 11)]), (KERAS, 5, [("fine", 7, 11)])],
)
def test_a_tagger_names_its_tokens(serve, tmp_path, tokenizer, length, tokens):
    network = f"int64[N,{length}] x", "y = Gather(table, x)", {"table": (7, 3)}
    folder = text_folder(tmp_path, tokenizer, *network, task="classification")
    answer = serve("--model", folder).predict({"input": " cafés fine"})
    assert [(token["text"], token["start"], token["end"]) for token in answer["tokens"]] == tokens
    assert len(answer["class"]) == len(tokens)


@pytest.mark.parametrize(
    ("positions", "limit"),
    [
        ("s = Shape<start=1>(x) n = Squeeze(s) p = Range(zero, n, one)", 6),
        ("s = Shape<start=1>(x) p = Slice(counted, start, s)", 6),
        ("c = CumSum(attention_mask, one) m = Mul(c, attention_mask) p = Add(m, one)", 4),
    ],
)
def test_the_table_of_positions_sets_the_limit(serve, tmp_path, positions, limit):
    body = f"{positions} e = Gather(words, x) q = Gather(places, p) y = Add(e, q)"
    weights = {"words": (7, 2), "places": (6, 2), "zero": 0, "one": 1, "start": [0], "counted": [*range(9)]}
    server = serve(
        "--model", text_folder(tmp_path, BERT, "int64[N,T] x, int64[N,T] attention_mask", body, weights)
    )
    assert f"11 tokens, and the limit is {limit}" in refusal(server, "fine " * 9)
    assert server.predict({"input": "fine " * 9}, truncate=True)["truncated"]


def test_the_version_covers_the_vocabulary(tmp_path):
    other = BERT | {"model": BERT["model"] | {"vocab": VOCABULARY | {"new": 7}}}
    for text in (None, {}):
        described = [
            run("inspect", text_folder(tmp_path, words, "int64[N,T] x", text=text), "--json").stdout
            for words in (BERT, other)
        ]
        assert json.loads(described[0])["version"] != json.loads(described[1])["version"]
