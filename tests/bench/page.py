"""Rewrites the generated parts of docs/performance.md, and its charts, from the results of a run."""

import json
import re
import sys

from support import ROOT

from bench import RESULTS, distilbert
from bench.chart import draw_errors, draw_ratios
from bench.models import MODELS
from bench.results import cells, number, ratio
from bench.timing import THREADS

DOCS = ROOT / "docs"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
NOT_MEASURED = "These results do not cover it.\n"


def table(rows):
    """Markdown, from rows of text by column. Columns that are empty throughout are left out."""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[name] for name in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def conditions(machine):
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    return (
        f"The figures are from `make bench` on {machine['cores']} cores of an {machine['processor']}, "
        f"with mcdrop's `{machine['instruction_set']}` kernels, on {machine['system']}.\n"
        f"The peers are {packages}.\n"
    )


def request_pairs(sections):
    """For each model that has both, its rows for one thread and for two."""
    by_model = {}
    for row in sections["requests"] + sections.get("transformer", []):
        by_model.setdefault(row["model"], {})[row["case"]] = row
    return [[rows[case] for case in THREADS] for rows in by_model.values() if len(rows) == len(THREADS)]


def request_cells(one, two):
    first, second = cells(one), cells(two)
    return {
        "Model": one["model"],
        "Samples": str(one["samples"]),
        "mcdrop, one thread": first["mcdrop"],
        "Fastest peer": first["Fastest peer"],
        "Ratio": first["Ratio"],
        "mcdrop, two threads": second["mcdrop"],
        "Fastest peer on two": second["Fastest peer"],
        "Ratio on two": second["Ratio"],
    }


def throughput_cells(row):
    return {
        "Model": row["model"],
        "mcdrop, requests a second": number(1e6 / row["ours_us"]),
        "FastAPI and ONNX Runtime": number(1e6 / row["peers_us"]["FastAPI"]),
        "Ratio": cells(row)["Ratio"],
        "mcdrop's peak memory": f"{row['resident_mb']:.0f} MB",
    }


def parts(results):
    """The text of each generated part that the results cover."""
    sections, pairs = results["sections"], request_pairs(results["sections"])
    described = {model.name: model.about for model in MODELS} | {distilbert.NAME: distilbert.ABOUT}
    texts = {
        name: table(list(map(throughput_cells if name == "throughput" else cells, rows)))
        for name, rows in sections.items()
    }
    one, two = ([number(value) for value in sorted(map(ratio, rows))] for rows in zip(*pairs, strict=True))
    return texts | {
        "summary": f"At equal samples, a whole request is {one[0]} to {one[-1]} times as fast as the fastest "
        f"framework's bare call on one thread, and {two[0]} to {two[-1]} times on two.\n",
        "conditions": conditions(results["machine"]),
        "models": table([{"Model": name, "What it is": about} for name, about in described.items()]),
        "requests": table([request_cells(*pair) for pair in pairs]),
    }


def main():
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {"sections": {}}
    sections = results["sections"]
    if "requests" not in sections:
        sys.exit(f"{RESULTS} has no times of requests. Run `make bench` first.")
    texts, page = parts(results), DOCS / "performance.md"
    text = GENERATED.sub(lambda part: part[1] + texts.get(part[2], NOT_MEASURED) + part[3], page.read_text())
    page.write_text(text)
    draw_ratios(request_pairs(sections), DOCS / "performance.svg")
    if "accuracy" in sections:
        draw_errors(sections["accuracy"], DOCS / "performance-error.svg")


if __name__ == "__main__":
    main()
