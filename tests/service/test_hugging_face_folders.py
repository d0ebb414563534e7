"""Hugging Face folders as people keep them, against answers that transformers gave, and their refusals."""

import hashlib
import json
import shutil
import struct

import pytest
from support import ROOT
from support.hugging_face import compare

FIXTURES = ROOT / "tests" / "fixtures" / "huggingface"
ANSWERS = json.loads((FIXTURES / "answers.json").read_text())
SAMPLES = 500


def copy(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / name)


def amend(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def rewrite_header(folder, change):
    path = folder / "model.safetensors"
    stored = path.read_bytes()
    (length,) = struct.unpack_from("<Q", stored)
    header = json.dumps(change(json.loads(stored[8 : 8 + length]))).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + stored[8 + length :])


@pytest.fixture
def refusal(mcdrop):
    return lambda model, *flags: mcdrop("serve", "--port", 0, "--model", model, *flags, status=1).stderr


@pytest.mark.parametrize("name", ANSWERS)
def test_answers_match_transformers(name, serve):
    server = serve("--model", FIXTURES / name)
    for case in ANSWERS[name]:
        compare(server, case, SAMPLES)


def test_each_text_runs_at_its_own_length(serve):
    server = serve("--model", FIXTURES / "distilbert")
    texts = ["good", "the plot wanders, but the last act", ""]
    together = server.predict({"inputs": texts}, samples=8, seed=1)["predictions"]
    for text, prediction in zip(texts, together, strict=True):
        alone = server.predict({"input": text}, samples=8, seed=1)
        assert prediction["mean_probabilities"] == pytest.approx(alone["mean_probabilities"], abs=1e-6)
        assert prediction["label"] == f"class {prediction['class']}"

    reply = server.post("/predict", {"input": "good " * 59})
    assert reply.status == 400 and b"61 tokens, and the limit is 60" in reply.body
    assert server.predict({"input": "good " * 59}, samples=2, truncate=True)["truncated"]
    assert not server.predict({"input": "good " * 58}, samples=2).get("truncated")


def test_a_tagger_answers_for_the_tokens_of_the_text(serve):
    server = serve("--model", FIXTURES / "xlm_roberta_tagger")
    answer = server.predict({"input": "Maria, paid"}, samples=4)
    assert [token["text"] for token in answer["tokens"]] == ["Maria,", "paid"]
    assert len(answer["class"]) == len(answer["mutual_information"]) == 2
    assert server.predict({"input": ""}, samples=4)["tokens"] == []


def test_last_sites_leave_the_encoder_to_run_once(mcdrop):
    report = mcdrop("inspect", "--model", FIXTURES / "bert", "--sites", "last").stdout
    assert [line.split()[0] for line in report.splitlines() if "each sample" in line] == ["classifier"]


def test_a_table_of_texts_is_evaluated(serve, mcdrop, tmp_path):
    texts, folder = ["good, not bad", "123", "the plot wanders"], FIXTURES / "distilbert"
    answers = serve("--model", folder).predict({"inputs": texts}, samples=2)["predictions"]
    labels = [f"class {answer['deterministic']['class']}" for answer in answers]
    data = tmp_path / "reviews.csv"
    data.write_text(
        "text,label\n" + "".join(f'"{text}",{label}\n' for text, label in zip(texts, labels, strict=True))
    )
    done = mcdrop(
        "evaluate", "--model", folder, "--data", data, "--target", "label", "--samples", 4, "--json"
    )
    report = json.loads(done.stdout)
    assert (report["rows"], report["deterministic"]["accuracy"]) == (3, 1)


def test_a_snapshot_in_the_hubs_cache(serve, refusal, tmp_path):
    model = tmp_path / "models--owner--tiny-ranker"
    snapshot = model / "snapshots" / "0123abcd"
    snapshot.mkdir(parents=True)
    (model / "blobs").mkdir()
    for file in (FIXTURES / "bert").iterdir():
        blob = hashlib.sha256(file.read_bytes()).hexdigest()
        shutil.copy(file, model / "blobs" / blob)
        (snapshot / file.name).symlink_to(f"../../blobs/{blob}")
    cached = compare(serve("--model", snapshot), ANSWERS["bert"][0], SAMPLES)
    plain = serve("--model", FIXTURES / "bert").predict({"input": "good"}, samples=2)
    assert (cached["model"], cached["model_version"]) == ("tiny-ranker", plain["model_version"])
    assert "give one of the folders in" in refusal(model)


def test_the_version_covers_the_tokenizer(serve, tmp_path):
    folder = copy("bert", tmp_path)
    amend(folder / "tokenizer_config.json", do_lower_case=False)
    answers = [
        serve("--model", path).predict({"input": "a"}, samples=2) for path in (folder, FIXTURES / "bert")
    ]
    assert answers[0]["model_version"] != answers[1]["model_version"]


def test_older_names_left_over_weights_and_a_users_notes(serve, tmp_path):
    folder = copy("bert", tmp_path)
    amend(folder / "config.json", trained_by="me", position_embedding_type="absolute", pruned_heads={})
    buffer = {"bert.embeddings.position_ids": {"dtype": "I64", "shape": [0], "data_offsets": [0, 0]}}
    rename = lambda name: name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")  # noqa: E731
    rewrite_header(folder, lambda header: {rename(name): entry for name, entry in header.items()} | buffer)
    compare(serve("--model", folder), ANSWERS["bert"][0], SAMPLES)


def test_a_tokenizer_from_elsewhere(serve, refusal, tmp_path):
    folder = copy("bert", tmp_path)
    (folder / "tokenizer.json").rename(tmp_path / "tokenizer.json")
    assert "no tokenizer.json or vocab.txt" in refusal(folder)
    compare(serve("--model", folder, "--tokenizer", tmp_path / "tokenizer.json"), ANSWERS["bert"][0], SAMPLES)


@pytest.mark.parametrize(
    "changes, named",
    [
        ({"model_type": "deberta-v2"}, ["deberta-v2", "ONNX", "--tokenizer"]),
        ({"model_type": None}, ["no model_type"]),
        ({"architectures": ["BertForMaskedLM"]}, ["BertForMaskedLM", "BertForSequenceClassification"]),
        ({"auto_map": {"AutoModel": "mine.Model"}}, ["auto_map"]),
        ({"is_decoder": True}, ["is_decoder"]),
        ({"pruned_heads": {"0": [1]}}, ["pruned_heads"]),
        ({"position_embedding_type": "relative_key"}, ["relative_key"]),
        ({"quantization_config": {"bits": 8}}, ["quantized"]),
        ({"hidden_act": "xielu"}, ["xielu"]),
        ({"transformers_version": "9.0.0", "rotary": True}, ["rotary", "9.0.0"]),
        (
            {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "classifier_dropout": 0},
            ["no dropout"],
        ),
        ({"hidden_dropout_prob": 1}, ["hidden_dropout_prob"]),
        ({"hidden_size": "32"}, ["hidden_size"]),
        ({"num_attention_heads": 5}, ["multiple"]),
        ({"id2label": {"1": "a"}}, ["id2label"]),
        ({"id2label": {"0": "a", "1": "b"}}, ["classifier.weight", "[1, 32]", "[2, 32]"]),
        ({"num_hidden_layers": 2**24}, ["bert.encoder.layer.1.attention.self.query.weight", "missing"]),
        ({"num_hidden_layers": 0}, ["bert.encoder.layer.0.", "no place"]),
        ({"problem_type": "ranking"}, ["problem_type"]),
    ],
)
def test_refused_configs(changes, named, refusal, tmp_path):
    folder = copy("bert", tmp_path)
    amend(folder / "config.json", **changes)
    said = refusal(folder)
    assert all(words in said for words in named), said


@pytest.mark.parametrize(
    "changes, named",
    [
        ({"resample": 1}, "resample"),
        ({"image_processor_type": "Other"}, "Other"),
        ({"image_std": [1, 2]}, "image_std"),
    ],
)
def test_refused_image_processors(changes, named, refusal, tmp_path):
    folder = copy("vit", tmp_path)
    amend(folder / "preprocessor_config.json", **changes)
    assert named in refusal(folder)


@pytest.mark.parametrize(
    "changes, named",
    [
        ({"dtype": "I8"}, "stored as I8"),
        ({"data_offsets": [0, 8]}, "offsets"),
        ({"data_offsets": [2**62, 2**62 + 4]}, "too short"),
        ({"data_offsets": [-4, 0]}, "offsets"),
        ({"data_offsets": None}, "damaged"),
    ],
)
def test_refused_tensors(changes, named, refusal, tmp_path):
    folder = copy("bert", tmp_path)
    rewrite_header(folder, lambda header: header | {"classifier.bias": header["classifier.bias"] | changes})
    assert named in refusal(folder)


def test_weights_that_are_not_there(refusal, tmp_path):
    folder = copy("bert", tmp_path)
    weights = folder / "model.safetensors"
    stored = weights.read_bytes()
    for size in 0, 7, 100, len(stored) - 1:
        weights.write_bytes(stored[:size])
        assert "copy it again" in refusal(folder)
    weights.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    assert "git lfs pull" in refusal(folder)
    assert "give its folder" in refusal(weights)
    weights.unlink()
    assert "no model.safetensors" in refusal(folder)
    (folder / "pytorch_model.bin").write_bytes(b"\x80\x02}.")
    assert "save_pretrained" in refusal(folder) and "save_pretrained" in refusal(folder / "pytorch_model.bin")


def test_a_shard_must_lie_in_the_folder(refusal, tmp_path):
    index = copy("distilbert", tmp_path) / "model.safetensors.index.json"
    shutil.copy(FIXTURES / "bert" / "model.safetensors", tmp_path)
    amend(index, weight_map={"classifier.bias": "../model.safetensors"})
    assert "not within the model's folder" in refusal(index.parent)


def test_a_hub_name_gets_the_command_that_downloads_it(refusal):
    assert "hf download dslim/bert-base-NER --local-dir bert-base-NER" in refusal("dslim/bert-base-NER")
    assert "hf download" not in refusal("models/absent.onnx")
