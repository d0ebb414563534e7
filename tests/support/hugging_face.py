"""Holds mcdrop to Hugging Face's libraries, and downloads published models."""

import random
from pathlib import Path

import numpy as np
import pytest

from support.text import random_text, tokenize
from support.wire import is_sanitized

SIGMAS = 5
ROUNDING = 1e-4


def compare(server, case, samples=4000):
    """`case` is from tests/frameworks/hugging_face_models.py. Returns the answer."""
    answer = server.predict({"input": case["input"]}, samples=samples, seed=1, truncate=True)
    if case["task"] == "regression":
        plain, mean, std = answer["deterministic"]["values"], answer["mean"], answer["std"]
    else:
        plain = answer["deterministic"]["probabilities"]
        mean, std = answer["mean_probabilities"], answer["std_probabilities"]
    assert np.shape(plain) == np.shape(case["deterministic"])
    np.testing.assert_allclose(plain, case["deterministic"], rtol=ROUNDING, atol=ROUNDING)
    noise = SIGMAS * np.sqrt(1 / samples + 1 / case["passes"])
    rare = noise**2 / 10  # events that one side never drew
    np.testing.assert_array_less(
        np.abs(np.subtract(mean, case["mean"])), noise * np.array(case["std"]) + rare
    )
    np.testing.assert_array_less(
        np.abs(np.subtract(std, case["std"])), noise * np.array(case["std_noise"]) + rare
    )
    if "offsets" in case:
        assert [[token["start"], token["end"]] for token in answer["tokens"]] == case["offsets"]
    return answer


def reference_tokens(library, request):
    encoding = library.encode(request["text"], request.get("pair"))
    fields = zip(encoding.ids, encoding.type_ids, encoding.offsets, encoding.special_tokens_mask, strict=True)
    return [[token, type_id, *offsets, special] for token, type_id, offsets, special in fields]


def compare_tokens(folder, library, count, direction="right"):
    """Holds the folder's tokenizer to one of the `tokenizers` library, on `count` generated texts."""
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


def download(model, patterns=("*.json", "*.txt", "model.safetensors")):
    """The model's folder in the cache, with the files that match. Skips the test if they can't be had."""
    if is_sanitized():
        pytest.skip("published models are too slow under a sanitizer")
    hub = pytest.importorskip("huggingface_hub")
    try:
        return Path(hub.snapshot_download(model, allow_patterns=list(patterns), ignore_patterns=["*/*"]))
    except Exception as error:  # its HTTP client has errors of its own
        pytest.skip(f"{model} can't be downloaded: {type(error).__name__}")
