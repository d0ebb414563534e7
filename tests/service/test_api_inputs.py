"""Raw inputs on the wire: ids, forms, and a tensor for each feature. test_records.py and its like
test what the encoders make of them."""

import base64
import io
import json
import struct

import numpy as np
import pytest
from PIL import Image
from support.folders import column, step, write_folder
from support.server import Server
from support.wire import OIP_LENGTH, PIXELS, npy, oip_outputs, wait_for_metric
from test_text_inputs import BERT, text_folder

X = [1, 2, 3, 4, 5, 6]
CITY = step("lookup", categories=["Oslo", 'São "Paulo"'], codes=[10, 20])
COLUMNS = [
    column("age", step("impute", value=40)),
    column("city", CITY),
    column("plan", step("lookup", categories=[20_000_000, 20_000_001], codes=[1, 2])),
]
NUMPY_TYPES = {"FP32": "<f4", "FP64": "<f8", "INT64": "<i8", "BOOL": "?"}


def png(scale=1):
    file = io.BytesIO()
    Image.fromarray(np.uint8(PIXELS).reshape(28, 28) // scale).save(file, "PNG")
    return file.getvalue()


def post_form(server, *parts, ending=b"--a b--\r\n", **query):
    """Each part is a name and its contents. Bytes are sent as a file."""
    body = b""
    for name, value in parts:
        filename = '; filename="a; name=b"' if isinstance(value, bytes) else ""
        head = (
            f'--a b\r\ncontent-disposition: form-data{filename}; name="{name}"\r\nContent-Type: x/y\r\n\r\n'
        )
        body += head.encode() + (value if filename else str(value).encode()) + b"\r\n"
    return server.post(
        "/predict", body + ending, {"Content-Type": 'multipart/form-data; boundary="a b"'}, **query
    )


def infer(server, binary, *tensors, **parameters):
    """Each tensor is a name, a datatype and its values."""
    entries, data = [], b""
    for name, datatype, values in tensors:
        entry = {"name": name, "datatype": datatype, "shape": np.shape(values)}
        items = np.array(values, object).ravel().tolist()
        if not binary:
            entry["data"] = [base64.b64encode(x).decode() if isinstance(x, bytes) else x for x in items]
        elif datatype == "BYTES":
            strings = [x if isinstance(x, bytes) else x.encode() for x in items]
            own = b"".join(struct.pack("<I", len(x)) + x for x in strings)
        else:
            own = np.array([np.nan if x is None else x for x in items], NUMPY_TYPES[datatype]).tobytes()
        if binary:
            entry["parameters"], data = {"binary_data_size": len(own)}, data + own
        entries.append(entry)
    text = json.dumps({"inputs": entries, "parameters": parameters}).encode()
    path = f"/v2/models/{server.get('/model').json()['name']}/infer"
    return server.post(path, text + data, {OIP_LENGTH: len(text)})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Its ordinary pass gives back what the network was given."""
    folder = write_folder(tmp_path_factory.mktemp("table"), "float[N,3] x", inputs=[{"columns": COLUMNS}])
    with Server("--model", folder, "--name", "table", "--threads", 2) as server:
        yield server


def test_ids_come_back(small):
    assert small.predict({"id": 'a "b" é', "input": X})["id"] == 'a "b" é'
    ids = [2**70, "x" * 100_000, None, -1.5]
    assert [each["id"] for each in small.predict({"inputs": [X] * 4, "ids": ids})["predictions"]] == ids


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"inputs": [X, X], "ids": [1]}, "2 inputs, and fewer ids"),
        ({"inputs": [X], "ids": [1, 2]}, "more ids"),
        ({"inputs": [X], "ids": 1}, "a list of ids"),
        ({"inputs": [X], "id": 1}, '"ids" with "inputs"'),
        ({"input": X, "id": {}}, "a string, a number or null"),
        ('{"input": [1, 2, 3, 4, 5, 6], "id": NaN}', "a string, a number or null"),
        (b'{"input": [1, 2, 3, 4, 5, 6], "id": "\xff"}', "UTF-8"),
    ],
)
def test_bad_ids(small, body, words):
    reply = small.post("/predict", body)
    assert reply.status == 400 and words in reply.json()["error"]["message"]


def test_a_batch_may_mix_forms(small, digits):
    first, second = small.predict({"inputs": [X, {"x": X}]})["predictions"]
    assert first == second
    first, second = digits.predict({"inputs": [PIXELS, {"b64": base64.b64encode(png()).decode()}]})[
        "predictions"
    ]
    assert first == second


def test_many_records_keep_their_order_and_the_first_fault_is_named(table):
    records = [{"age": i, "city": "Oslo", "plan": 20_000_000} for i in range(20_000)]
    answers = table.predict({"inputs": records}, samples=1, fields="deterministic")["predictions"]
    assert [each["deterministic"]["values"][0] for each in answers] == list(range(20_000))
    records[15_000]["city"] = records[19_000]["city"] = "Lima"
    error = table.post("/predict", {"inputs": records}).json()["error"]
    assert error["code"] == "invalid_value" and error["message"].startswith("inputs[15000]: 'city'")
    wait_for_metric(table, "memory_reserved_bytes", 0)


def test_a_form_of_files(digits):
    one, dim = (digits.predict(png(scale), seed=1, samples=7) for scale in (1, 2))
    assert post_form(digits, ("seed", 1), ("photo", png()), ("samples", 7)).json() == one
    assert post_form(digits, ("array", npy(np.float32(PIXELS))), seed=1, samples=7).json() == one
    answers = post_form(digits, ("file", png()), ("file", png(2)), seed=1, samples=7).json()["predictions"]
    for answer, alone in zip(answers, (one, dim), strict=True):
        assert answer["mean_probabilities"] == pytest.approx(alone["mean_probabilities"], abs=1e-6)
    assert len(post_form(digits, ("inputs", png())).json()["predictions"]) == 1


def test_a_form_of_features(table):
    answer = post_form(table, ("plan", 20_000_001), ("city", 'São "Paulo"'), ("age", 31)).json()
    assert answer["deterministic"]["values"] == [31, 20, 2]


def test_bad_forms(digits, table):
    for reply, words in [
        (post_form(digits, ("file", png()), ending=b""), "before its closing boundary"),
        (post_form(digits, ("samples", 5)), "no file"),
        (post_form(digits, ("file", png()), ("sample", 5)), "'sample' is no file"),
        (post_form(digits, ("file", png()), ("file", b"GIF89a" + bytes(20))), "files[1]"),
        (post_form(table, ("age", 1), ("age", 2)), "'age' twice"),
        (post_form(table, ("age", 1), ("photo", png())), "'photo' is none of the inputs"),
        (post_form(table, ("age", 1)), "'city'"),
        (digits.post("/predict", b"--x--", {"Content-Type": "multipart/form-data"}), "needs a boundary"),
        (digits.post("/predict", b"--x--", {"Content-Type": "multipart/form-data; boundary=y"}), "not have"),
    ]:
        assert reply.status == 400 and words in reply.json()["error"]["message"], reply.body


@pytest.mark.parametrize("binary", [False, True])
def test_a_tensor_for_each_feature(table, binary):
    age, city = ("age", "FP64", [31, None]), ("city", "BYTES", [["Oslo"], ['São "Paulo"']])
    plan = ("plan", "INT64", [20_000_001, 20_000_000])  # a float can't tell them apart
    found = oip_outputs(infer(table, binary, plan, age, city))
    assert found["deterministic_values"] == [[31, 10, 2], [40, 20, 1]]
    described = [tuple(each.values()) for each in table.get("/v2/models/table").json()["inputs"]]
    assert described[:2] == [("age", "FP64", [-1]), ("city", "BYTES", [-1])]

    for tensors, words in [
        ([plan, age], "'city'"),
        ([plan, age, age], "'age' twice"),
        ([plan, age, ("town", *city[1:])], "no input 'town'"),
        ([plan, age, ("city", "BYTES", ["Oslo"])], "size 2 in 'age' and 1 in 'city'"),
        ([plan, age, ("city", "BYTES", ["Oslo", "Lima"])], "[1]: 'city'"),
    ]:
        reply = infer(table, binary, *tensors)
        assert reply.status == 400 and words in reply.json()["error"]


@pytest.mark.parametrize("binary", [False, True])
def test_a_window_for_each_feature(serve, tmp_path, binary):
    server = serve("--model", write_folder(tmp_path, "float[N,2,2] x", inputs=[{"columns": COLUMNS[:2]}]))
    cities = [["Oslo", 'São "Paulo"'], ["Oslo", "Oslo"]]
    found = oip_outputs(
        infer(server, binary, ("age", "FP32", [[1, 2], [None, 4]]), ("city", "BYTES", cities))
    )
    assert found["deterministic_values"] == [[1, 10, 2, 20], [40, 10, 4, 10]]


@pytest.mark.parametrize("binary", [False, True])
def test_several_typed_tensors_with_a_shared_length(serve, tmp_path, binary):
    body = "f = Cast<to=1>(ids) m = Cast<to=1>(mask) y = Mul(f, m)"
    server = serve("--model", write_folder(tmp_path, "int64[N,T] ids, bool[N,T] mask", body), "--name", "m")
    ids, mask = [[1, 2, 3], [4, 5, 6]], [[True, False, True], [False, True, True]]
    found = oip_outputs(infer(server, binary, ("mask", "BOOL", mask), ("ids", "INT64", ids)))
    assert found["deterministic_values"] == np.multiply(ids, mask).tolist()
    assert server.predict({"input": {"mask": mask[0], "ids": ids[0]}})["deterministic"]["values"] == [1, 0, 3]
    described = [tuple(each.values()) for each in server.get("/v2/models/m").json()["inputs"]]
    assert described == [("ids", "INT64", [-1, -1]), ("mask", "BOOL", [-1, -1])]
    reply = infer(server, binary, ("mask", "BOOL", [[True], [True]]), ("ids", "INT64", ids))
    assert reply.status == 400 and "needs them equal" in reply.json()["error"]
    assert "'ids', 'mask'" in server.post("/predict", npy(np.int64(ids))).json()["error"]["message"]


@pytest.mark.parametrize("binary", [False, True])
def test_image_files_as_bytes(digits, binary):
    expected = oip_outputs(infer(digits, True, ("input", "FP32", [PIXELS, np.array(PIXELS) // 2]), seed=1))
    assert oip_outputs(infer(digits, binary, ("input", "BYTES", [png(), png(2)]), seed=1)) == expected


def test_the_files_own_name_for_its_input(small):
    own, usual = (oip_outputs(infer(small, False, (name, "FP32", [X]), seed=1)) for name in ("x", "input"))
    assert own == usual


@pytest.mark.parametrize("order", "CF")
def test_an_array_may_have_missing_values_where_they_are_filled_in(serve, tmp_path, order):
    columns = [column(name, step("impute", value=9)) for name in "ab"]
    server = serve("--model", write_folder(tmp_path, "float[N,2] x", inputs=[{"columns": columns}]))
    answers = server.predict(npy(np.array([[np.nan, 1], [2, 3], [4, np.nan]], order=order)))["predictions"]
    assert [each["deterministic"]["values"] for each in answers] == [[9, 1], [2, 3], [4, 9]]


@pytest.mark.parametrize("binary", [False, True])
def test_texts_as_bytes(serve, tmp_path, binary):
    network = "int64[N,T] x", "y = Gather(table, x)", {"table": (7, 3)}
    server = serve("--model", text_folder(tmp_path, BERT, *network, task="classification"), "--max-steps", 4)
    texts = ["fine café", "cafés"]
    expected = [each["class"] for each in server.predict({"inputs": texts}, seed=1)["predictions"]]
    assert np.shape(expected) == (2, 2), "without the special tokens"
    assert oip_outputs(infer(server, binary, ("text", "BYTES", texts), seed=1))["class"] == expected
    assert "ragged" in infer(server, binary, ("input", "BYTES", ["fine", "cafés"])).json()["error"]

    long = ("text", "BYTES", ["fine fine fine"])
    assert "5 tokens" in infer(server, binary, long).json()["error"]
    assert infer(server, binary, long, truncate=True).json()["parameters"]["truncated"] is True
    answers = server.predict({"inputs": ["fine", "fine fine fine"], "truncate": True})["predictions"]
    assert [(each["truncated"], len(each["tokens"])) for each in answers] == [(False, 1), (True, 2)]
