"""Every way of saving the same rows gives the same answers, and a bad file gives its place."""

import gzip
import io
import json
import re
import struct

import numpy as np
import pytest
from support import run
from support.datasets import (
    FEATURES,
    FLOWERS,
    SPECIES,
    evaluate,
    flowers,
    labelled,
    predict,
    write_csv,
    write_npy,
)

INPUTS, CLASSES = flowers(40, seed=5)
MODEL = ["--model", FLOWERS, "--seed", 1, "--samples", 4]


def table(separator=",", decimal=".", header=FEATURES, end="\n", cell="{}", rows=INPUTS):
    lines = [[cell.format(value).replace(".", decimal) for value in row] for row in rows]
    return "".join(separator.join(line) + end for line in ([header] if header else []) + lines)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def json_lines(make):
    return "".join(json.dumps(make(row)) + "\n" for row in INPUTS.tolist())


def indexed(text):
    return "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(text.splitlines()))


FORMS = {
    "no header": table(header=None),
    "no last line end": table().rstrip(),
    "mark and CRLF": "\ufeff" + table(end="\r\n"),
    "CR": table(end="\r"),
    "decimal commas": table(";", ","),
    "decimal commas without a header": table(";", ",", header=None),
    "quoted decimal commas": table(",", ",", cell='"{}"'),
    "semicolons and points": table(";"),
    "declared separator": "sep=;\n" + table(";", ","),
    "tabs": table("\t"),
    "bars": table("|"),
    "padding": table(" , "),
    "savetxt": table(" ", header=None, cell="{:.18e}"),
    "savetxt with a header": "# " + table() + "# the end\n",
    "aligned": table(" ", header=None, cell="{:8.2f}"),
    "all quoted": table(cell='"{}"', header=[f'"{name}"' for name in FEATURES]),
    "blank rows": "\n,,,\n" + table(end="\n\n") + " ,,, \n,,,\n",
    "a comment with commas": table() + "# one, two, three, four\n",
    "R row names": " ".join(f'"{name}"' for name in FEATURES)
    + "\n"
    + "".join(f'"{i + 1}" {line}\n' for i, line in enumerate(table(" ", header=None).splitlines())),
    "R row names, unquoted": indexed(table())[1:],
    "title": 'Survey of "wild" flowers, spring 2024\nYear,2024\n\n' + table(),
    "padded title": "Survey;;;\n;;;\n" + table(";", ","),
    "title without a header": "Survey\n\n" + table(header=None),
    "trailing separators": table(end=",\n"),
    "other capitals": table(header=[name.upper().replace(" ", "_") for name in FEATURES]),
    "other order": table(header=FEATURES[::-1], rows=INPUTS[:, ::-1]),
    "a column of notes": table(end=',"a, ""b""\nc"\n'),
    "pandas index": indexed(table()),
    "pandas header": table(header=list("0123")),
    "pandas header and index": indexed(table(header=list("0123"))),
    "gzip": gzip.compress(table().encode()),
    "npy": npy(INPUTS),
    "npy big-endian": npy(INPUTS.astype(">f4")),
    "npy Fortran": npy(np.asfortranarray(INPUTS)),
    "npy Fortran gzip": gzip.compress(npy(np.asfortranarray(INPUTS))),
    "IDX": struct.pack(">HBBII", 0, 0x0E, 2, *INPUTS.shape) + INPUTS.astype(">f8").tobytes(),
    "JSON lists": json_lines(lambda row: row) + "\n",
    "JSON inputs": json_lines(lambda row: {"note": {"a": ["é"]}, "input": row}),
    "JSON records": json_lines(lambda row: dict(sorted(zip(FEATURES, row, strict=True), key=lambda p: p[1]))),
}


def save(folder, contents):
    path = folder / "data"
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


@pytest.fixture(scope="module")
def clean():
    answers = run("predict", "-", *MODEL, input=table()).stdout
    assert len(set(answers.splitlines())) == len(INPUTS)
    return answers


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answers(form, clean, tmp_path):
    assert run("predict", save(tmp_path, FORMS[form]), *MODEL).stdout == clean


@pytest.mark.parametrize("form", ["gzip", "npy Fortran", "IDX"])
def test_standard_input(form, clean):
    assert run("predict", *MODEL, input=FORMS[form], text=False).stdout.decode() == clean


HEADER = ",".join(FEATURES) + "\n"
GOOD = "1.5,2,3,4\n"
BAD = {
    "text": (HEADER + GOOD + "\n1,2,x,4\n", 'line 4, column 3 (petal length): "x" is not a number'),
    "empty": (HEADER + GOOD + "1,,3,4\n", "line 3, column 2 (sepal width): the cell is empty"),
    "first line": ("1,x,y,z\n" + GOOD * 3, "line 1, column 2"),
    "first line missing": ("NA,NA,NA,NA\n" + GOOD * 3, "line 1, column 1"),
    "first line short": ("1,2\n" + GOOD * 3, "line 1 has 2 columns"),
    "text under the header": (HEADER + "a,b,c,d\n" + GOOD * 3, "line 2, column 1"),
    "nan": (GOOD * 300 + "1,2,3,nan\n", "line 301, column 4"),
    "overflow": (GOOD + "1,2,3,1e39\n", "line 2, column 4: 1e39 is too large"),
    "long row": (GOOD * 3 + "1,2,3,4,5\n", "line 4 has 5 columns"),
    "open quote": (HEADER + GOOD + '1,"2,3,4\n' + GOOD, "line 3, column 2: the quote is never closed"),
    "mixed marks": ("1,5;2,5;3;4\n1.5;2;3;4\n", "line 2, column 1"),
    "thousands or decimals": ("1,234\t2\t3\t4\n", "--decimal"),
    "counting": ("0,1,2,3\n4,5,6,7\n", "--header"),
    "missing column": (table(header=[*FEATURES[:3], "stem"]), 'a column named "petal width"'),
    "column twice": (table(end=",1\n").replace(",1\n", ",petal width\n", 1), "more than one column"),
    "too wide": ("1.5,2,3,4,5\n", "5 input columns"),
    "nothing": ("", "no rows"),
    "header alone": (HEADER, "no rows"),
    "UTF-16": (table().encode("utf-16"), "--encoding"),
    "windows-1252": ((HEADER + GOOD * 20000 + "é").encode("cp1252"), "line 20002 is not UTF-8"),
    "all missing": (HEADER + GOOD + ",,,\n" + GOOD, "line 3: every cell is empty"),
    "a row behind a hash": (HEADER + GOOD + "# " + GOOD, "line 3, column 1"),
    "last name missing": ("a,b,c\n" + table(header=None), "has 3 names"),
    "swallowed rows": (HEADER[:-1] + ',note\n1,2,3,4,"a, b\n1,2,3,4,c\n1,2,3,4,5"\n', "look like rows"),
    "workbook": (b"PK\3\4" + bytes(99), "zip archive"),
    "cut gzip": (FORMS["gzip"][:-9], "cut short"),
    "cut npy": (FORMS["npy"][:-1], "cut short in row 40"),
    "cut Fortran npy": (FORMS["npy Fortran"][:-1], "1279 follow"),
    "two arrays": (FORMS["npy"] * 2, "goes on after"),
    "npy nan": (npy(np.array([[1, 2, 3, 4], [1, 2, np.nan, 4]])), "row 2, column 3"),
    "npy shape": (npy(np.zeros((3, 5))), "[5]"),
    "npy objects": (npy(np.array([None])), "pickled"),
    "huge IDX": (struct.pack(">HBBIII", 0, 8, 3, 9, 2**32 - 1, 2**32 - 1), "larger than 64 MiB"),
    "JSON null": ("[1,2,3,4]\n[1,null,3,4]\n", "line 2"),
    "JSON key missing": (
        FORMS["JSON records"] + '{"sepal width": 1}\n',
        'line 41: the key "petal width" is missing',
    ),
    "JSON under a comment": (
        "// flowers\n" + FORMS["JSON records"],
        "line 1: expected a JSON list or object",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_explained(case, tmp_path):
    contents, message = BAD[case]
    assert message in run("predict", save(tmp_path, contents), *MODEL, status=1).stderr


@pytest.mark.parametrize(
    "contents, flags, meant",
    [
        ("1,234\t2\t3\t4\n", ["--decimal", "."], "1234,2,3,4\n"),
        ("1,234\t2\t3\t4\n", ["--decimal", ","], "1.234,2,3,4\n"),
        ("1.234;2,5;3;4\n", [], "1234,2.5,3,4\n"),
        ("0,1,2,3\n4,5,6,7\n", ["--header", "no"], "[0,1,2,3]\n[4,5,6,7]\n"),
        ("0,1,2,3\n4,5,6,7\n", ["--header", "yes"], "[4,5,6,7]\n"),
        ("7:1:2:TRUE:false:x\n", ["--separator", ":", "--ignore", "1,last"], "1,2,1,0\n"),
    ],
)
def test_settings_settle_what_is_ambiguous(contents, flags, meant):
    assert run("predict", *MODEL, *flags, input=contents).stdout == run("predict", *MODEL, input=meant).stdout


def test_rows_that_cross_the_window_and_blocks_of_fortran_order(tmp_path):
    images = np.random.default_rng(1).integers(0, 256, (700, 28, 28))
    flags = ["--seed", 1, "--samples", 1]
    expected = run("predict", write_npy(tmp_path / "c.npy", images.astype(np.uint8)), *flags).stdout
    for path in (
        write_npy(tmp_path / "f.npy", np.asfortranarray(images[..., None])),
        save(tmp_path, table(header=None, end="\r\n", rows=images.reshape(700, -1))),
    ):
        assert run("predict", path, *flags).stdout == expected


WIDE = np.random.default_rng(2).normal(size=(6, 784)).astype(np.float32).astype(float)
PIXEL_NAMES = [f"p{i}" for i in range(784)]


@pytest.mark.parametrize(
    "form",
    [
        {"cell": "{:.18e}", "separator": " "},
        {"separator": ", "},
        {"separator": ";", "decimal": ","},
        {"cell": '"{}"'},
        {"cell": "{:26}"},
    ],
)
def test_wide_rows_give_the_same_answers(form, tmp_path):
    flags = ["--seed", 1, "--samples", 1]
    expected = run("predict", write_npy(tmp_path / "c.npy", WIDE), *flags).stdout
    assert run("predict", save(tmp_path, table(header=None, rows=WIDE, **form)), *flags).stdout == expected
    rows = np.insert(WIDE, 300, 7, axis=1)
    text = table(header=[*PIXEL_NAMES[:300], "id", *PIXEL_NAMES[300:]], rows=rows, **form)
    with_ids = run("predict", save(tmp_path, text), "--ignore", "id", *flags).stdout
    assert re.subn(r'"id":"7[.,]0[0e+]*",', "", with_ids) == (expected, len(rows))


@pytest.mark.parametrize(
    ("cell", "message"),
    [("", "is empty"), ("1e39", "too large"), ("1-2", "not a number"), ("1 2", "not a number")],
)
def test_a_bad_cell_in_a_wide_row_is_placed(cell, message, tmp_path):
    rows = WIDE.tolist()
    rows[4][500] = cell
    error = run("predict", save(tmp_path, table(header=None, rows=rows)), status=1).stderr
    assert "line 5, column 501" in error and message in error


NAMES = np.array(SPECIES)[CLASSES]
ONE_HOT = np.eye(3, dtype=int)[CLASSES]
LABELS = {
    "text": "\n".join(NAMES),
    "text under a title and a header": "Survey\nspecies\n" + "\n".join(NAMES),
    "capitals": "\n".join(f" {name.upper()}" for name in NAMES),
    "numbers": "\n".join(map(str, CLASSES)),
    "reals under a header": "y\n" + "\n".join(f"{number:.18e}" for number in CLASSES),
    "ids": "id,species\n" + "".join(f"{i},{name}\n" for i, name in enumerate(NAMES)),
    "one line": json.dumps(NAMES.tolist()),
    "JSON records": "".join(json.dumps({"label": name}) + "\n" for name in NAMES),
    "npy text": npy(NAMES),
    "npy one-hot": npy(ONE_HOT.astype(bool)),
    "one-hot": table(header=None, rows=ONE_HOT),
    "one-hot by name": table(header=[f"species_{name}" for name in SPECIES[::-1]], rows=ONE_HOT[:, ::-1]),
}


@pytest.mark.parametrize("form", LABELS)
def test_every_form_of_labels(form, tmp_path):
    data = write_npy(tmp_path / "x.npy", INPUTS)
    answers = run("predict", data, *MODEL, "--masks", "per-input").stdout
    right = [json.loads(line)["class"] for line in answers.splitlines()] == CLASSES
    result = evaluate(*MODEL, "--data", data, "--labels", save(tmp_path, LABELS[form]))
    assert result["monte_carlo"]["accuracy"] == right.mean() > 0.8


BAD_LABELS = {
    "from 1": (npy(CLASSES + 1), "not a class's number, from 0 to 2"),
    "from 1 without the last class": (npy(np.minimum(CLASSES + 1, 2)), "seem to count from 1"),
    "unknown": ("\n".join([*NAMES[:-1], "tulip"]), 'line 40: the label "tulip" is not one of the classes'),
    "fraction": (npy(CLASSES + 0.5), "not a class's number"),
    "too few": ("\n".join(NAMES[1:]), "39 rows of labels, but the data has 40"),
    "too many": ("\n".join(["aster", *NAMES]), "41 rows of labels"),
    "two ones": (npy(np.ones((40, 3))), "3 ones"),
    "too wide": (npy(np.eye(4)[CLASSES]), "4 labels a row"),
    "other names": (table(header=["daisy", "aster", "tulip"], rows=ONE_HOT), "the model's names are"),
}


@pytest.mark.parametrize("case", BAD_LABELS)
def test_labels_are_never_mismatched(case, tmp_path):
    contents, message = BAD_LABELS[case]
    flags = ["--data", write_npy(tmp_path / "x.npy", INPUTS), "--labels", save(tmp_path, contents)]
    assert message in run("evaluate", *MODEL, *flags, status=1).stderr


def test_names_that_only_count_do_not_hide_labels_from_1(tmp_path):
    flags = labelled(tmp_path, INPUTS, np.minimum(CLASSES + 1, 2))
    flags += ["--classes", write_csv(tmp_path / "classes.txt", [[0], [1], [2]])]
    assert "seem to count from 1" in run("evaluate", *MODEL, *flags, status=1).stderr


def test_classes_name_labels_that_count_from_1(tmp_path):
    data = ["--data", write_npy(tmp_path / "x.npy", INPUTS)]
    classes = write_csv(tmp_path / "classes.txt", [[1], [2], [3]])
    named = evaluate(*MODEL, *data, "--labels", save(tmp_path, npy(CLASSES + 1)), "--classes", classes)
    assert (
        named["monte_carlo"]
        == evaluate(*MODEL, *data, "--labels", save(tmp_path, npy(CLASSES)))["monte_carlo"]
    )


LINES = table(header=None).splitlines()


@pytest.mark.parametrize("name, flags", [("id", []), ("PassengerId", []), ("tag", ["--id", "tag"])])
def test_answers_carry_their_rows_and_ids(name, flags, clean):
    ids = [f"# {i}" if i % 2 == 0 else f"00{i}" for i in range(len(LINES))]
    text = f"Survey\n\n{name},{HEADER}" + "".join(f"{i},{line}\n" for i, line in zip(ids, LINES, strict=True))
    done = run("predict", *MODEL, *flags, input=text + "# the end\n\n")
    expected = [
        json.loads(line) | {"row": row, "id": ids[row]} for row, line in enumerate(clean.splitlines())
    ]
    assert [json.loads(line) for line in done.stdout.splitlines()] == expected
    assert "skipped 4 lines" in done.stderr


def test_rows_behind_a_hash_without_a_header():
    answers = predict(*MODEL, "--id", 1, input=f"# 1,{GOOD}B,{GOOD}# 3,{GOOD}")
    assert [answer["id"] for answer in answers] == ["# 1", "B", "# 3"]


def test_json_ids_keep_their_types():
    ids = [None, 12345678901234567890, "é" * 200, {"a": [1]}]
    lines = "".join(json.dumps({"input": [1, 2, 3, 4]} | ({"id": i} if i else {})) + "\n" for i in ids)
    assert [answer.get("id") for answer in predict(*MODEL, input=lines)] == ids


def test_a_stray_quote_swallows_no_row(clean):
    notes = ["ok", '"big one', *["ok"] * (len(LINES) - 3), 'stem 5"']
    text = (
        HEADER[:-1] + ",note\n" + "".join(f"{line},{note}\n" for line, note in zip(LINES, notes, strict=True))
    )
    assert run("predict", *MODEL, input=text).stdout == clean


@pytest.mark.parametrize("encoding", ["windows-1252", "UTF-16", "UTF-8"])
def test_encodings(encoding, tmp_path):
    """Long enough that characters straddle the pieces in which a file is read."""
    ids = [f"{'€ä' * 300}{i}" for i in range(300)]
    data = save(tmp_path, (f"id,{HEADER}" + "".join(f"{i},{GOOD}" for i in ids)).encode(encoding))
    (classes := tmp_path / "classes").write_text("Gänse\nGönse\nMohn\n", encoding)
    flags = [] if encoding == "UTF-8" else ["--encoding", encoding]
    answers = predict(data, *MODEL, "--classes", classes, *flags)
    assert [answer["id"] for answer in answers] == ids
    assert answers[0]["label"] == ["Gänse", "Gönse", "Mohn"][answers[0]["class"]]


@pytest.mark.parametrize(
    "names, message",
    [
        (b"poppy\ndaisy\naster\n", "model's order"),
        (b"Daisy\nrose\ntulip\n", "model's order"),
        (b"a\nb\na\n", "more than one class"),
        (
            b"a\nG\xe4nse\nG\xf6nse\n",
            "line 2 is not UTF-8 text; save it as UTF-8, or give its encoding to --encoding",
        ),
    ],
)
def test_classes_cannot_relabel_a_model(names, message, tmp_path):
    assert message in run("predict", *MODEL, "--classes", save(tmp_path, names), input=GOOD, status=1).stderr


SHUFFLED = np.random.default_rng(1).permutation(len(INPUTS))


def with_ids(folder, data_name, labels_name, order, form="{}"):
    rows = [[form.format(i), *row] for i, row in enumerate(INPUTS)]
    labels = [[form.format(i), NAMES[i % len(NAMES)]] for i in order]
    data = write_csv(folder / "x.csv", rows, [data_name, *FEATURES])
    return ["--data", data, "--labels", write_csv(folder / "y.csv", labels, [labels_name, "species"])]


@pytest.fixture(scope="module")
def in_order(tmp_path_factory):
    return evaluate(*MODEL, *labelled(tmp_path_factory.mktemp("in_order"), INPUTS, CLASSES))


@pytest.mark.parametrize(
    "name, form, flags",
    [
        ("id", "{}", []),
        ("id", "A{}", ["--ignore", "id"]),
        ("customer_id", "{}", []),
        ("", "{}", []),
        ("sample", "s{}", ["--target", "species"]),
    ],
)
def test_labels_are_joined_by_id(name, form, flags, in_order, tmp_path):
    assert evaluate(*MODEL, *with_ids(tmp_path, name, name, [*SHUFFLED, 99], form), *flags) == in_order


@pytest.mark.parametrize(
    "name, order, message",
    [
        ("id", range(1, 41), 'no row with the id "0"'),
        ("id", [*SHUFFLED, 3], 'more than one row with the id "3"'),
        ("flower_id", SHUFFLED, "they differ"),
    ],
)
def test_ids_that_do_not_join_are_refused(name, order, message, tmp_path):
    assert message in run("evaluate", *MODEL, *with_ids(tmp_path, "id", name, order), status=1).stderr


def test_json_lines_need_no_target_and_join_by_id(in_order, tmp_path):
    rows = [{"id": i, "input": row, "label": NAMES[i]} for i, row in enumerate(INPUTS.tolist())]
    data = save(tmp_path, "".join(json.dumps(row) + "\n" for row in rows))
    assert evaluate(*MODEL, "--data", data) == in_order
    (labels := tmp_path / "y").write_text("".join(json.dumps(rows[i]) + "\n" for i in SHUFFLED))
    assert evaluate(*MODEL, "--data", data, "--labels", labels) == in_order
    assert "--target" in run("evaluate", *MODEL, "--data", "-", input=table(), status=1).stderr
