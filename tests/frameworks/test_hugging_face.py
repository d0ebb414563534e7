"""Folders of every architecture and task, and their ONNX exports, against transformers."""

import shutil

import pytest
import torch
from hugging_face_models import TEXT_MODELS, TEXTS, load, make_folder, picture, reference
from support.hugging_face import compare, compare_tokens, download
from tokenizers import Tokenizer

# With one kind of dropout at a time, a missing site or a wrong rate can't hide behind the others.
TASKS = {
    "hidden dropout": ("classification", {"rates": (0.2, 0, 0)}),
    "attention dropout": ("multilabel", {"rates": (0, 0.4, 0), "problem_type": "multi_label_classification"}),
    "head dropout": ("regression", {"rates": (0, 0, 0.3), "labels": 1}),
    "several targets": ("regression", {"problem_type": "regression", "labels": 2, "dtype": "float16"}),
    "tokens": ("classification", {"head": "Token", "dtype": "bfloat16", "save": {"max_shard_size": "3KB"}}),
}


def check(serve, folder, inputs, task="classification"):
    server = serve("--model", folder)
    for case in reference(folder, inputs, task):
        compare(server, case)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("model_type", TEXT_MODELS)
def test_texts(model_type, name, serve, tmp_path):
    task, settings = TASKS[name]
    check(serve, make_folder(tmp_path, model_type, **settings), TEXTS, task)


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
def test_truncation(model_type, serve, tmp_path):
    long_pair = {"text": "a bad plot " * 30, "text_pair": "the last act " * 9}
    check(serve, make_folder(tmp_path, model_type), ["the last act " * 40, long_pair])


@pytest.mark.parametrize(
    "activation",
    [
        "gelu_new",
        "gelu_fast",
        "gelu_accurate",
        "gelu_python",
        "relu",
        "relu6",
        "leaky_relu",
        "silu",
        "hardswish",
        "mish",
    ],
)
def test_activations(activation, serve, tmp_path):
    folder = make_folder(tmp_path, "bert", hidden_act=activation, layer_norm_eps=0.01, rates=(0.1, 0.1, None))
    check(serve, folder, TEXTS[2:3])


IMAGE_SETTINGS = {
    "usual": {},
    "attention dropout": {"rates": (0, 0.4, 0), "qkv_bias": False, "head_dim": 5},
    "newer names": {"save": {"save_original_format": False}},
    "oblong": {
        "image_size": [8, 14],
        "patch_size": [2, 4],
        "processor": {"size": {"height": 8, "width": 14}, "resample": 3, "image_mean": [0.1, 0.5, 0.9]},
    },
    "cropped": {
        "processor": {
            "size": {"shortest_edge": 11},
            "do_center_crop": True,
            "crop_size": 8,
            "do_normalize": False,
        }
    },
}


@pytest.mark.parametrize("name", IMAGE_SETTINGS)
def test_images(name, serve, tmp_path):
    check(
        serve, make_folder(tmp_path, "vit", "Image", **IMAGE_SETTINGS[name]), [picture(8, 8), picture(31, 20)]
    )


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize(
    "model_type, head", [("bert", "Sequence"), ("distilbert", "Token"), ("roberta", "Sequence")]
)
def test_onnx_with_a_tokenizer(model_type, head, attention, dynamo, serve, mcdrop, tmp_path):
    folder, path = make_folder(tmp_path, model_type, head), tmp_path / "model.onnx"
    ids = torch.full((2, 7), 5)
    example = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    if model_type == "bert":
        example["token_type_ids"] = torch.zeros_like(ids)
    axes = dict.fromkeys(example, {0: "batch", 1: "tokens"})
    options = {"dynamic_shapes": axes, "optimize": False}
    if not dynamo:
        options = {
            "dynamic_axes": axes,
            "training": torch.onnx.TrainingMode.TRAINING,
            "do_constant_folding": False,
        }
    model = load(folder, attn_implementation=attention, return_dict=False).train()
    torch.onnx.export(model, (), path, kwargs=example, input_names=list(example), dynamo=dynamo, **options)
    flags = "--model", path, "--tokenizer", folder / "tokenizer.json", "--task", "classification"
    server = serve(*flags)
    for case in reference(folder, TEXTS):
        compare(server, case)
    assert "matrix product" not in mcdrop("inspect", *flags).stdout  # attention is one step


@pytest.mark.parametrize("name, value", [("dslim/bert-base-NER", "Zoë flew to Oslo.")])
def test_published(name, value, serve):
    folder = download(name)
    (case,) = reference(folder, [value], passes=300)
    answer = compare(serve("--model", folder), case, samples=300)
    assert "B-LOC" in answer["label"]


@pytest.mark.parametrize(
    "name", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
)
def test_tokens_of_100_000_strings(name, tmp_path):
    path = shutil.copy(download(name, ["tokenizer.json"]) / "tokenizer.json", tmp_path)
    compare_tokens(tmp_path, Tokenizer.from_file(str(path)), 100_000)
