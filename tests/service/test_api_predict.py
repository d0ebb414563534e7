"""The answers of /predict, and the forms of body that it takes."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import small_models
from support.datasets import FLOWERS, TRAINED
from support.onnx_models import build, save
from support.small_models import LABELS
from support.wire import DIGIT, npy

X = [[1, -2, 0.5], [0.25, 3, -1]]
HEADER = ["model", "model_version", "samples", "seed"]


def entropy(p):
    return -np.sum(p * np.log(np.maximum(p, 1e-300)), axis=-1)


def test_the_embedded_model_reads_a_digit(digits):
    answer = digits.predict(DIGIT)
    assert (answer["model"], answer["samples"], answer["class"]) == ("digits", 100, 1)
    assert answer["model_version"] == digits.get("/model").json()["version"]


def test_each_statistic_follows_from_the_draws(small):
    answer = small.predict({"input": X}, samples=50, draws=True)
    draws = np.array(answer.pop("draws"))
    mean = draws.mean(axis=0)
    plain = answer.pop("deterministic")
    assert plain["label"] == LABELS[plain["class"]] == LABELS[np.argmax(plain["probabilities"])]
    assert answer.pop("label") == LABELS[mean.argmax()]
    expected = {
        "class": mean.argmax(),
        "mean_probabilities": mean,
        "std_probabilities": draws.std(axis=0),
        "predictive_entropy": entropy(mean),
        "expected_entropy": entropy(draws).mean(),
        "mutual_information": entropy(mean) - entropy(draws).mean(),
        "variation_ratio": 1 - np.bincount(draws.argmax(axis=1)).max() / 50,
    }
    assert list(answer) == [*HEADER, *expected, "standard_error"]
    for name, value in expected.items():
        assert answer[name] == pytest.approx(value, abs=1e-5), name
    assert answer["standard_error"] > 0


@pytest.mark.parametrize("sampling, group", [("independent", 1), ("balanced", 10)])
def test_the_standard_error_is_that_of_the_independent_groups(small, sampling, group):
    answer = small.predict({"input": X}, samples=200, seed=1, draws=True, sampling=sampling)
    means = np.reshape(answer["draws"], (200 // group, group, -1)).mean(axis=1)
    assert answer["standard_error"] == pytest.approx(
        means.std(axis=0, ddof=1).max() / len(means) ** 0.5, rel=1e-4
    )


def test_the_worked_example(serve, tmp_path):
    answer = serve("--model", small_models.worked_example(tmp_path)).predict(
        {"input": [5, 1, 6], "draws": True}
    )
    assert list(answer) == [*HEADER, "mean", "std", "standard_error", "draws", "deterministic"]
    assert answer["deterministic"] == {"values": pytest.approx([1.2645, -0.8395], abs=1e-5)}
    assert set(np.round(np.array(answer["draws"]) / [1.2645, -0.8395], 4).flat) == {0, 2}


def test_multilabel_has_an_entropy_for_each_label(serve, tmp_path):
    answer = serve("--model", small_models.multilabel(tmp_path)).predict({"input": [1, 2, 3, 4]})
    p = np.array(answer["mean_probabilities"])
    assert answer["predictive_entropy"] == pytest.approx(entropy(np.stack([p, 1 - p], axis=1)), abs=1e-5)
    assert len(answer["mutual_information"]) == 3 and "class" not in answer


def test_one_sample_has_no_spread(small):
    answer = small.predict({"input": X}, samples=1)
    nulls = {name for name, value in answer.items() if value is None}
    assert nulls == {"std_probabilities", "mutual_information", "variation_ratio", "standard_error"}


def test_tolerance_reports_the_samples_used(small):
    assert 1 < small.predict({"input": X}, samples=10_000, tolerance=0.1)["samples_used"] < 10_000


def test_a_fresh_seed_is_reported_and_replays(small):
    first, second = (small.post("/predict", {"input": X}) for _ in range(2))
    seed = first.json()["seed"]
    assert seed != second.json()["seed"] and 0 <= seed < 2**53
    assert small.post("/predict", {"input": X}, seed=seed).body == first.body
    assert small.post("/predict", {"seed": seed, "input": X, "samples": 100.0}).body == first.body
    assert small.predict({"input": X}, seed=2**63 - 1)["seed"] == 2**63 - 1


def test_the_settings_give_the_defaults(serve):
    answer = serve("--samples", 7, "--seed", 0, "--name", "mine").predict(DIGIT)
    assert (answer["samples"], answer["seed"], answer["model"]) == (7, 0, "mine")


@pytest.mark.parametrize(
    "body",
    [
        json.dumps({"input": [X]}),
        json.dumps({"input": X[0] + X[1]}),
        json.dumps({"input": [X[0] + X[1]]}),
        "\ufeff" + json.dumps({"input": X}, indent="\t").replace("\n", "\r\n") + "\r\n",
        '{"\\u0069nput":[[1e0,-20E-1,0.5],[25e-2 , 3.000,-1 ]]}',
        npy(np.float32(X)),
        npy(np.float16(X).ravel()),
        npy(np.asfortranarray(X, ">f8")),
    ],
    ids=range(8),
)
def test_every_form_of_one_input_gets_the_same_bytes(small, body):
    body = body.encode() if isinstance(body, str) else body
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    expected = small.post("/predict", {"input": X}, seed=5).body
    assert small.post("/predict", body, form, seed=5).body == expected
    assert small.post("/predict", iter([body[:9], body[9:]]), seed=5).body == expected, "chunked"


def test_a_large_batch_is_the_same_on_any_threads_and_in_any_form(serve, tmp_path):
    """It is read in several chunks, and written in several pieces."""
    model = small_models.classifier(tmp_path)
    inputs = np.random.default_rng(0).normal(size=(6000, 2, 3)).astype(np.float32)
    one, three = (serve("--model", model, "--threads", n, "--seed", 1, "--samples", 8) for n in (1, 3))
    reply = three.post("/predict", {"inputs": inputs.tolist()})
    assert reply.body == one.post("/predict", {"inputs": inputs.tolist()}).body
    assert reply.body == three.post("/predict", npy(inputs.astype(np.float64))).body
    answer = reply.json()
    assert list(answer) == [*HEADER, "predictions"] and len(answer["predictions"]) == 6000
    for index in (0, 2500, 5999):
        alone = one.predict({"input": inputs[index].tolist()})["mean_probabilities"]
        assert answer["predictions"][index]["mean_probabilities"] == pytest.approx(alone, abs=1e-5)


def test_an_array_with_a_batch_axis_is_a_batch_even_of_one(small):
    assert len(small.predict(npy(np.float32([X])))["predictions"]) == 1


def test_sequences_of_a_batch_may_differ_in_length(serve, tmp_path):
    server = serve("--model", small_models.tokens(tmp_path), "--max-steps", 5, "--max-inputs", 3, "--seed", 1)
    sequences = [[1, 2, 3, 4, 5], [6], [0, 3]]
    for prediction, sequence in zip(
        server.predict({"inputs": sequences})["predictions"], sequences, strict=True
    ):
        alone = server.predict({"input": sequence})
        assert prediction["mean_probabilities"] == pytest.approx(alone["mean_probabilities"], abs=1e-6)
    assert len(server.predict(npy(np.int64([[1, 2], [3, 4]])))["predictions"]) == 2
    for inputs, status, words in [
        ([[1], [7]], 400, "inputs[1]"),
        ([[1.5]], 400, "1.5"),
        ([1, 2], 400, 'under "input"'),
        ([[1] * 6], 413, "6 steps"),
        ([[1]] * 4, 413, "3 inputs"),
    ]:
        reply = server.post("/predict", {"inputs": inputs})
        assert reply.status == status and words in reply.json()["error"]["message"]


def test_a_calibration_adds_its_fields(serve, tmp_path):
    server = serve(*small_models.calibrated_classifier(tmp_path))
    answer = server.predict({"input": X}, coverage=0.9, seed=1)
    assert answer["calibration_version"] == server.get("/model").json()["calibration"]["version"]
    assert answer["class"] in answer["prediction_set"]
    assert answer["prediction_set_labels"] == [LABELS[i] for i in answer["prediction_set"]]
    fewer = server.predict({"input": X}, samples=2, seed=1)
    assert fewer["calibrated_probabilities"] == pytest.approx(answer["calibrated_probabilities"], abs=1e-5)

    answer = serve(*small_models.calibrated_regression(tmp_path)).predict({"input": [5, 1, 6]}, coverage=0.9)
    assert [low < high for low, high in answer["interval"]] == [True, True]


def test_only_a_doubtful_input_is_referred(serve):
    server = serve("--model", FLOWERS, "--calibration", TRAINED / "flowers.calibration.json")
    centre_of_a_class, between_two = [5.0, 3.4, 1.5, 0.3], [6.25, 2.9, 4.6, 1.65]
    answers = server.predict({"inputs": [centre_of_a_class, between_two]}, max_error=0.05, seed=1)
    assert [answer["refer"] for answer in answers["predictions"]] == [False, True]


def test_model_describes_it(small):
    model = small.get("/model").json()
    assert (model["name"], model["task"], model["classes"]) == ("small", "classification", LABELS)
    assert model["input_shape"] == [2, 3] and [site["rate"] for site in model["dropout_sites"]] == [0.5]


def test_masks_are_shared_unless_asked_or_calibrated(serve, tmp_path):
    """The dropout is on the outputs, so their relative spread depends on the masks alone."""
    flags = small_models.calibrated_regression(tmp_path)
    plain, calibrated = serve(*flags[:2]), serve(*flags)
    body = {"inputs": [[1, 2, 3], [2, 4, 6]], "seed": 1, "samples": 5, "sampling": "independent"}

    def spreads(server, **query):
        predictions = server.predict(body, **query)["predictions"]
        return np.abs([np.divide(each["std"], each["deterministic"]["values"]) for each in predictions])

    for shared in (spreads(plain), spreads(plain, masks="shared")):
        assert shared[1] == pytest.approx(shared[0], rel=1e-4)
    own = spreads(plain, masks="per-input")
    assert own[1] != pytest.approx(own[0], rel=1e-3)
    assert spreads(calibrated) == pytest.approx(own)
    alone = plain.predict({"input": [2, 4, 6]}, seed=1, samples=5, sampling="independent", masks="per-input")
    assert np.abs(np.divide(alone["std"], alone["deterministic"]["values"])) == pytest.approx(own[1])
    assert "can't be shared" in calibrated.post("/predict", body, masks="shared").json()["error"]["message"]
    assert "shared|per-input" in plain.post("/predict", body, masks="own").json()["error"]["message"]


def test_idle_threads_share_a_large_step_and_change_no_bit(serve, tmp_path):
    body = "a = Conv(x, first) b = Relu(a) c = Conv(b, second) y = GlobalAveragePool(c)"
    model = build("float[N,3,96,96] x", body, first=(48, 3, 3, 3), second=(48, 48, 3, 3))
    flags = "--model", save(model, tmp_path), "--task", "regression"
    image = npy(np.random.default_rng(0).normal(size=(1, 3, 96, 96)).astype(np.float32))
    alone, shared = (serve(*flags, "--threads", threads) for threads in (1, 3))
    expected = alone.predict(image, seed=1)
    with ThreadPoolExecutor(2) as clients:
        assert list(clients.map(lambda _: shared.predict(image, seed=1), range(4))) == [expected] * 4
