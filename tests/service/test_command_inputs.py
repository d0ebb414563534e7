"""The commands on texts, image files and several inputs."""

import base64
import csv
import json

import numpy as np
import pytest
from PIL import Image
from support import ROOT, run
from support.datasets import (
    FEATURES,
    FLOWERS,
    column,
    evaluate,
    flowers,
    labelled,
    predict,
    write_csv,
    write_npy,
    write_tokenizer,
)
from support.maps import scenes, segmenter, write_model

WORDS = ["good", "bad", "film", "1999"]
TABLE = np.array([[0, 0], [0, 0], [0, 2], [2, 0], [0.1, 0], [0, 0.3]])  # by id: the first two are special
TEXTS = ["good film", 'a "bad" film, bad', "# good", "1999", "bad\nbad, 1999, good", "good good"]
LOGITS = np.array([sum(TABLE[WORDS.index(w) + 2] for w in text.split() if w in WORDS) for text in TEXTS])


def text_model(folder, body="s = ReduceSum<keepdims=0>(d, axis) y = Softmax(s)", shape="N,2"):
    body = f"axis = Constant<value_ints=[1]>() e = Gather(table, ids) d = Dropout(e, rate) {body}"
    model = write_model(folder / "text.onnx", f"(int64[N,T] ids) => (float[{shape}] y)", body, table=TABLE)
    return ["--model", model, "--tokenizer", write_tokenizer(folder, WORDS)]


def write_table(path, rows, **options):
    with path.open("w", newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def write_lines(path, values):
    return write_csv(path, [[json.dumps(value)] for value in values])


def log_odds(answers):
    return np.diff(np.log(column(answers, "deterministic", "probabilities")))


def test_every_form_of_texts_gives_the_same_answers(tmp_path):
    flags = text_model(tmp_path)
    numbered = [[i, text, "pos"] for i, text in enumerate(TEXTS)]
    forms = [
        [write_table(tmp_path / "a.csv", [["text", "label"], *(row[1:] for row in numbered)])],
        [
            write_table(tmp_path / "b.tsv", [["id", "review", "mood"], *numbered], delimiter="\t"),
            "--target",
            "mood",
        ],
        [write_table(tmp_path / "c.csv", [["Text"], *([text] for text in TEXTS)])],
        [write_table(tmp_path / "d.csv", [[text] for text in TEXTS]), "--header", "no"],
        [write_csv(tmp_path / "e.txt", [[text.replace("\n", " ")] for text in TEXTS])],
        [write_lines(tmp_path / "f.jsonl", TEXTS)],
        [write_lines(tmp_path / "g.jsonl", [{"input": text} for text in TEXTS])],
        [write_lines(tmp_path / "h.jsonl", [{"stars": 3, "body": text} for text in TEXTS])],
        [write_npy(tmp_path / "i.npy", np.array(TEXTS))],
    ]
    for data in forms:
        np.testing.assert_allclose(
            log_odds(predict(*data, *flags)), np.diff(LOGITS), atol=1e-4, err_msg=str(data)
        )


def test_a_doubtful_header_or_column_of_text_is_refused(tmp_path):
    flags = ["predict", *text_model(tmp_path)]
    assert "--header" in run(*flags, write_table(tmp_path / "a.csv", [["good"], ["bad"]]), status=1).stderr
    two = write_table(tmp_path / "b.csv", [["id", "title", "body"], [1, "good", "bad"]])
    assert 'named "text"' in run(*flags, two, status=1).stderr


def test_texts_are_evaluated_and_long_ones_cut_only_when_asked(tmp_path):
    labels = LOGITS.argmax(1) ^ [1, 0, 0, 0, 0, 0]
    data = write_table(tmp_path / "x.csv", [["text", "label"], *zip(TEXTS, labels, strict=True)])
    flags = [*text_model(tmp_path), "--data", data]
    assert evaluate(*flags)["deterministic"]["accuracy"] == pytest.approx(5 / 6)
    assert "line 3" in run("predict", *flags, "--max-steps", 3, status=1).stderr
    cut = column(predict(*flags, "--max-steps", 3, "--truncate"), "truncated")
    assert cut.tolist() == [len(text.split()) > 2 for text in TEXTS]


def test_tags_are_for_the_tokens_of_the_answer(tmp_path):
    flags = text_model(tmp_path, "y = Softmax(d)", "N,T,2")
    rows = [{"text": "good bad good", "label": [1, 0, 0]}, {"text": "bad", "label": [0]}]
    flags += ["--data", write_lines(tmp_path / "x.jsonl", rows)]
    assert [token["text"] for token in predict(*flags)[0]["tokens"]] == ["good", "bad", "good"]
    assert evaluate(*flags)["deterministic"]["accuracy"] == 0.75


def test_several_inputs_come_from_records_and_from_columns(tmp_path):
    signature = "(float[N,2] pair, float[N,1] gain) => (float[N,2] y)"
    model = write_model(tmp_path / "m.onnx", signature, "s = Mul(pair, gain) y = Dropout(s, rate)")
    records = [{"gain": 2, "pair": [1, 3]}, {"pair": [5, 7], "gain": -1}]
    table = write_table(tmp_path / "x.csv", [["gain", "pair"], [2, [1, 3]], [-1, [5, 7]]])
    for data in table, write_lines(tmp_path / "x.jsonl", records):
        answers = predict(data, "--model", model, "--task", "regression")
        assert column(answers, "deterministic", "values").tolist() == [[2, 6], [-5, -7]]


COLOURS = ["blue", "green", "red"]


def write_photos(folder, count, seed, grey=False):
    """A subfolder for each colour, of noisy pictures in two sizes. Returns their paths in order."""
    random, paths = np.random.default_rng(seed), []
    for number, colour in enumerate(COLOURS):
        (folder / colour).mkdir(parents=True)
        for i in range(count):
            pixels = random.integers(0, 120, (6 + i % 2 * 6, 8, 3)) + 120 * (np.arange(3) == 2 - number)
            paths.append(folder / colour / f"{i}.png")
            Image.fromarray(pixels.astype(np.uint8)).convert("L" if grey else "RGB").save(paths[-1])
    return paths


def test_a_folder_of_classes_trains_a_model_that_takes_files(tmp_path):
    write_photos(tmp_path / "old", 12, seed=1)
    paths, model = write_photos(tmp_path / "new", 4, seed=2), tmp_path / "m.onnx"
    (tmp_path / "old" / "notes.txt").write_text("no image")
    (tmp_path / "old" / "red" / ".DS_Store").write_text("hidden")
    log = run(
        "train", "--data", tmp_path / "old", "--hidden", 16, "--epochs", 100, "--seed", 1, "--out", model
    ).stderr
    assert "36 rows of shape [6, 8, 3]" in log and "skipped 1 file" in log
    flags = ["--model", model, "--seed", 1]
    assert evaluate(*flags, "--data", tmp_path / "new")["monte_carlo"]["accuracy"] == 1
    names = [str(path.relative_to(tmp_path / "new")) for path in paths]
    answers = predict(tmp_path / "new", *flags)
    assert column(answers, "id").tolist() == names
    encoded = [{"b64": base64.b64encode(path.read_bytes()).decode()} for path in paths]
    for data in [
        paths,
        [write_table(tmp_path / "new" / "list.csv", [["file", "owner"], *([name, "Ann"] for name in names)])],
        [write_lines(tmp_path / "x.jsonl", [{"input": image} for image in encoded])],
        [write_lines(tmp_path / "y.jsonl", [{"image": f"new/{name}"} for name in names])],
    ]:
        assert (
            column(predict(*data, *flags), "mean_probabilities") == column(answers, "mean_probabilities")
        ).all()
    labels = write_table(
        tmp_path / "y.csv", [["filename", "colour"], *([n, n.split("/")[0]] for n in names[::-1])]
    )
    assert evaluate(*flags, "--data", tmp_path / "new", "--labels", labels)["monte_carlo"]["accuracy"] == 1
    paths[5].write_bytes(b"damaged")
    assert names[5] in run("predict", tmp_path / "new", *flags, status=1).stderr
    assert (
        "was trained on"
        in run("calibrate", *flags, "--data", tmp_path / "old", "--out", "-", status=1).stderr
    )


def test_grey_images_and_arrays_of_pixels_train_the_same_model(tmp_path):
    paths = write_photos(tmp_path / "photos", 1, seed=1, grey=True)
    Image.fromarray(np.full((6, 8), 255, np.uint8)).save(paths[0])
    pixels = np.array([np.array(Image.open(path)) for path in paths])
    answers = []
    for data in (
        ["--data", tmp_path / "photos"],
        [*labelled(tmp_path, pixels, np.array(COLOURS)), "--scaling", "image"],
    ):
        run("train", *data, "--hidden", 4, "--epochs", 2, "--seed", 1, "--out", tmp_path / "m.onnx")
        answers.append(
            column(predict(*paths, "--model", tmp_path / "m.onnx"), "deterministic", "probabilities")
        )
    np.testing.assert_allclose(*answers, atol=1e-6)


def test_a_model_without_names_numbers_the_folders_in_order(tmp_path):
    body = "axes = Constant<value_ints=[2,3]>() m = ReduceMean<keepdims=0>(x, axes) "
    body += "d = Dropout(m, rate) y = Softmax(d)"
    model = write_model(tmp_path / "m.onnx", "(float[N,3,4,4] x) => (float[N,3] y)", body)
    write_photos(tmp_path / "photos", 2, seed=1)
    flags = ["--model", model, "--data", tmp_path / "photos"]
    assert "--pixels" in run("evaluate", *flags, status=1).stderr
    done = run("evaluate", *flags, "--pixels", "caffe", "--json")  # which puts blue first
    assert json.loads(done.stdout)["deterministic"]["accuracy"] == 1 and "blue, green, red" in done.stderr


def test_masks_are_found_by_name_and_resized_with_their_images(tmp_path):
    _, masks = scenes(3, seed=1)
    for folder in "images", "masks":
        (tmp_path / folder).mkdir()
    for i, mask in enumerate(masks.repeat(3, 1).repeat(2, 2).astype(np.uint8)):
        Image.fromarray(255 * np.eye(3, dtype=np.uint8)[mask]).save(tmp_path / "images" / f"scene{i}.png")
        Image.fromarray(mask).save(tmp_path / "masks" / f"scene{i}_mask.png")
    flags = ["--model", segmenter(tmp_path), "--pixels", "0-1", "--resize", "nearest"]
    rows = [["image", "mask"], *([f"images/scene{i}.png", f"masks/scene{i}_mask.png"] for i in range(3))]
    for data in (
        [tmp_path / "images", "--labels", tmp_path / "masks"],
        [write_table(tmp_path / "x.csv", rows), "--target", "mask"],
    ):
        result = evaluate(*flags, "--data", *data)
        assert result["deterministic"]["dice"] == 1 and "scene" in result["most_uncertain"][0]["id"]


def test_a_json_document_holds_one_input_or_a_list_of_them(tmp_path):
    rows = flowers(3, seed=1)[0].tolist()
    records = [dict(zip(FEATURES, row, strict=True)) for row in rows]
    flags = ["--model", FLOWERS, "--seed", 1]
    expected = predict(write_lines(tmp_path / "x.jsonl", rows), *flags)
    several = [rows, records, [{"input": row} for row in rows], {"inputs": rows}, {"inputs": records}]
    for indent in None, 2:
        for count, documents in (3, several), (1, [rows[0], records[0], {"input": rows[0]}]):
            for document in documents:
                (tmp_path / "x.json").write_text(json.dumps(document, indent=indent))
                assert predict(tmp_path / "x.json", *flags) == expected[:count], document
    assert len(predict(ROOT / "examples" / "digit.json")) == 1
    (tmp_path / "x.json").write_text(json.dumps([records[0], {}], indent=2))
    assert "line 8" in run("predict", tmp_path / "x.json", *flags, status=1).stderr
