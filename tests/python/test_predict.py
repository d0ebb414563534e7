"""Model.predict and its Answers, against the JSON of /predict."""

import concurrent.futures
import ssl

import mcdrop
import numpy as np
import pandas
import pytest
from support import small_models, wait_until
from support.tools import output
from support.wire import PIXELS

ROWS = np.random.default_rng(0).normal(size=(9, 2, 3)).astype(np.float32)


def assert_same(answers, others):
    assert list(answers) == list(others)
    for name, array in answers.items():
        assert (array.dtype, array.shape) == (others[name].dtype, others[name].shape), name
        if array.dtype.kind == "f":
            np.testing.assert_allclose(array, others[name], rtol=1e-5, atol=1e-6, err_msg=name)
        else:
            np.testing.assert_array_equal(array, others[name], err_msg=name)


def test_the_arrays_are_the_fields_of_the_api(small):
    answers = mcdrop.connect(small.url).predict(ROWS, samples=np.int64(5), seed=3, draws=True)
    reply = small.predict({"inputs": ROWS.tolist()}, samples=5, seed=3, draws=True)
    assert (answers.model_version, answers.samples, answers.seed) == (reply["model_version"], 5, 3)
    for name in "class", "label", "mean_probabilities", "mutual_information", "draws":
        wanted = np.array([each[name] for each in reply["predictions"]], answers[name].dtype)
        np.testing.assert_array_equal(answers[name], wanted, strict=True)
    assert answers["deterministic_class"].tolist() == [
        p["deterministic"]["class"] for p in reply["predictions"]
    ]
    answers["mean_probabilities"][0] = 0  # they are the caller's own
    with pytest.raises(KeyError, match="they have class, label"):
        answers["entropy"]


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        list,
        iter,
        np.asfortranarray,
        lambda rows: rows.astype(">f8"),
        lambda rows: rows.astype(object),  # goes as JSON
        lambda rows: rows.reshape(-1, 6),
        lambda rows: pandas.DataFrame(rows.reshape(-1, 6)),
    ],
)
def test_each_form_of_a_batch(small, form):
    model = mcdrop.connect(small.url)
    assert_same(model.predict(form(ROWS), seed=1), model.predict(ROWS, seed=1))


def test_one_input_is_a_batch_of_one(small):
    model = mcdrop.connect(small.url)
    assert_same(
        model.predict(ROWS[0], seed=1, samples=1), model.predict(ROWS[:1].astype(object), seed=1, samples=1)
    )


def test_lengths_may_differ(tmp_path):
    with mcdrop.load(small_models.tokens(tmp_path)) as model:
        both = model.predict([[1, 2, 3], np.array([4])], seed=1)["mean_probabilities"]
        np.testing.assert_allclose(both[1:], model.predict([[4]], seed=1)["mean_probabilities"], rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, object])
@pytest.mark.parametrize("limit", [("--max-inputs", 2), ("--max-body", 1300)])
def test_a_long_batch_goes_in_parts_with_one_seed(serve, small, tmp_path, dtype, limit):
    rows, reports = np.tile(ROWS, (4, 1, 1)), []
    model = mcdrop.connect(serve("--model", small_models.classifier(tmp_path), *limit).url)
    answers = model.predict(rows.astype(dtype), progress=lambda *report: reports.append(report))
    assert len(reports) > 3 and reports == sorted(set(reports)) and reports[-1] == (36, 36)
    assert_same(answers, mcdrop.connect(small.url).predict(rows, seed=answers.seed))

    rows[-1] = np.nan
    with pytest.raises(mcdrop.RequestError, match=r"rows \d+ to 35"):
        model.predict(rows.astype(dtype))


def test_a_part_that_is_too_large_is_halved(serve, tmp_path):
    server = serve("--model", small_models.classifier(tmp_path), "--max-memory", "1M", "--threads", 1)
    answers = mcdrop.connect(server.url).predict(np.tile(ROWS, (10, 1, 1)), samples=1000, draws=True)
    assert answers["draws"].shape == (90, 1000, 3)
    assert server.metrics()['mcdrop_refusals_total{reason="too_large"}'] > 0


def test_progress_shows_only_after_a_while(small, capsys, monkeypatch):
    model = mcdrop.connect(small.url)
    monkeypatch.setattr("mcdrop.model.PART_ROWS", 3)
    monkeypatch.setattr("mcdrop.progress.QUIET_S", 1000)
    model.predict(ROWS)
    monkeypatch.setattr("mcdrop.progress.QUIET_S", 0)
    model.predict(ROWS, progress=False)
    assert capsys.readouterr() == ("", "")
    model.predict(ROWS)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("mcdrop: 3 of 9 inputs (33%)") and lines[-1].startswith("mcdrop: 9 of 9")


@pytest.mark.parametrize(
    ("rows", "parameters", "error", "words"),
    [
        (np.ones((2, 5)), {}, mcdrop.RequestError, r"\[2, 5\].*\[2, 3\]"),
        (ROWS, {"samples": 0}, mcdrop.RequestError, "samples"),
        (ROWS, {"covrage": 0.9}, mcdrop.RequestError, "covrage"),
        (ROWS, {"verbose": 0}, mcdrop.RequestError, "verbose"),
        (ROWS, {"coverage": 0.9}, mcdrop.RequestError, "calibration"),
        (ROWS[:0], {}, ValueError, "no inputs"),
        ([], {}, ValueError, "no inputs"),
        ([{"x": {1}}], {}, TypeError, "row 0: .* set"),
    ],
)
def test_errors(small, rows, parameters, error, words):
    with pytest.raises(error, match=words):
        mcdrop.connect(small.url).predict(rows, **parameters)


def test_sets_and_referrals_in_a_frame(serve, tmp_path):
    server = serve(*small_models.calibrated_classifier(tmp_path))
    model, guarantees = mcdrop.connect(server.url), {"coverage": 0.99, "max_error": 0.2, "seed": 1}
    frame = pandas.DataFrame(ROWS.reshape(-1, 6), index=list("abcdefghi"))
    answers = model.predict(frame, **guarantees)
    assert_same(answers, model.predict(ROWS.astype(object), **guarantees))
    table, wanted = (
        answers.to_pandas(),
        server.predict({"inputs": ROWS.tolist()}, **guarantees)["predictions"],
    )
    assert list(table.index) == list(frame.index)
    assert list(map(set, table["prediction_set"])) == [set(each["prediction_set_labels"]) for each in wanted]
    assert list(table["refer"]) == [each["refer"] for each in wanted]
    np.testing.assert_array_equal(table["mean_probabilities[<b>]"], answers["mean_probabilities"][:, 1])


def test_intervals_in_a_frame(serve, tmp_path):
    model = mcdrop.connect(serve(*small_models.calibrated_regression(tmp_path)).url)
    answers = model.predict(ROWS[:, 0], coverage=0.9)
    np.testing.assert_array_equal(answers.to_pandas()["interval_high[1]"], answers["interval"][:, 1, 1])


def test_a_key_and_tls(serve, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    output("openssl", *request.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key)
    tls = ssl.create_default_context(cafile=certificate)
    url = serve("--tls-cert", certificate, "--tls-key", key, env={"MCD_API_KEY": "k"}, tls=tls).url
    with pytest.raises(mcdrop.UnreachableError, match="certificate"):
        mcdrop.connect(url, api_key="k")
    with pytest.raises(mcdrop.RequestError) as refusal:
        mcdrop.connect(url, tls=tls)
    assert refusal.value.status == 401
    assert mcdrop.connect(url + "/", api_key="k", tls=tls).predict(np.zeros((3, 784)))["class"].shape == (3,)


def test_it_outlives_an_idle_connection_and_reports_a_stopped_server(serve):
    server = serve("--idle-timeout", 0.1)
    model = mcdrop.connect(server.url)
    wait_until(lambda: server.metrics()["mcdrop_connections"] == 1, "the idle connection's end")
    assert len(model.predict(np.zeros((2, 784)))["class"]) == 2
    server.stop()
    with pytest.raises(ConnectionError, match=str(server.port)):
        model.predict(np.zeros((2, 784)))


def test_threads_share_a_model(small):
    model = mcdrop.connect(small.url)
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda seed: model.predict(ROWS, seed=seed).seed, range(60))) == list(
            range(60)
        )


def test_one_of_several_models(serve, tmp_path):
    small_models.classifier(tmp_path)
    small_models.multilabel(tmp_path)
    url = serve("--models", tmp_path).url
    for rows in np.ones((2, 4)), np.ones((2, 4), object):
        assert mcdrop.connect(url, model="tags").predict(rows).model == "tags"
    with pytest.raises(mcdrop.RequestError, match="small.*tags"):
        mcdrop.connect(url)


def test_a_reason_is_empty_for_an_ordinary_input(digits):
    model, rows = mcdrop.connect(digits.url, model="digits"), np.outer([1, 1000], np.ravel(PIXELS))
    answers = model.predict(rows, seed=1)
    assert [bool(reason) for reason in answers["ood_reason"]] == [False, True]
    assert_same(answers, model.predict(rows.astype(object), seed=1))
