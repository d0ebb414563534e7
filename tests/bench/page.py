"""Rewrites the generated parts of docs/performance.md, and its chart, from the results of a run."""

import json
import re
import statistics
import sys

from support import ROOT

from bench import RESULTS
from bench.chart import draw
from bench.results import cells, is_contest, number, ratio, verdict

PAGE = ROOT / "docs" / "performance.md"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
LEAST_SHOWN = 8
NOT_MEASURED = "These results do not cover it.\n"


def table(rows):
    """Markdown, from rows of text by column. Columns that are empty throughout are left out."""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[name] for name in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plain(rows):
    return table([cells(row) for row in rows])


def without(column, rows):
    return [cells(row) | {column: ""} for row in rows]


def conditions(results):
    machine = results["machine"]
    commands = [
        f"make bench BENCH_FLAGS='{r['flags']}'" if r["flags"] else "make bench" for r in results["runs"]
    ]
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    return (
        f"- Command: {', then '.join(f'`{command}`' for command in commands)}.\n"
        f"- Hardware: {machine['processor']}, {machine['cores']} cores, with mcdrop's "
        f"`{machine['instruction_set']}` kernels, on {machine['system']}. The load average beforehand was "
        f"{max(run['load_before'] for run in results['runs']):.1f}.\n"
        f"- Peers: {packages}.\n"
    )


def summary(sections):
    ratios = [ratio(row) for row in sections["models"]]
    verdicts = [verdict(row) for rows in sections.values() for row in rows if verdict(row)]
    return (
        f"Over {len(ratios)} models, a whole request is {number(min(ratios))} to {number(max(ratios))} times "
        f"as fast as the fastest framework's bare call; the median is {number(statistics.median(ratios))}. "
        f"Of the {len(verdicts)} targets on this page, {verdicts.count('no')} are missed, and "
        f"{verdicts.count('not against sgemm')} more would be against the plain C version.\n"
    )


def throughput(rows):
    (contest,) = filter(is_contest, rows)
    servers = [{"Server": "mcdrop", "Requests a second": number(1e6 / contest["ours_us"])}]
    servers[0] |= {"mcdrop's ratio": "", "Target": "", "Met": ""}
    for name, peer in contest["peers"].items():
        text = cells(contest | {"peers": {name: peer}})
        servers.append(
            {"Server": f"{name} + ONNX Runtime", "Requests a second": number(1e6 / peer["us"])}
            | {"mcdrop's ratio": text["Ratio"], "Target": text["Target"], "Met": text["Met"]}
        )
    return table(servers) + "\n" + plain(row for row in rows if not is_contest(row))


def contests_then_figures(rows):
    return plain(filter(is_contest, rows)) + "\n" + plain(row for row in rows if not is_contest(row))


def sizes(rows):
    """A grid of ratios, with a miss in bold."""
    cases = list(dict.fromkeys(row["case"] for row in rows))
    grid = {row["model"]: {"Model": row["model"]} | dict.fromkeys(cases, "") for row in rows}
    for row in rows:
        text = cells(row)["Ratio"]
        grid[row["model"]][row["case"]] = f"**{text}**" if verdict(row) == "no" else text
    return table(list(grid.values()))


def least(sections):
    engine_rows = [row | {"case": f"engine, {row['case']}"} for row in sections.get("sizes", [])]
    return plain(sorted(sections["models"] + engine_rows, key=ratio)[:LEAST_SHOWN])


def parts(results):
    """The text of each generated part that the results cover."""
    sections = results["sections"]
    writers = {
        "digits": lambda rows: table(without("Model", rows)),
        "models": lambda rows: table(without("Case", rows)),
        "throughput": throughput,
        "sizes": sizes,
        "transformer": contests_then_figures,
    }
    tables = {name: writers.get(name, plain)(rows) for name, rows in sections.items()}
    return tables | {
        "conditions": conditions(results),
        "summary": summary(sections),
        "least": least(sections),
    }


def main():
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {"sections": {}}
    if "models" not in results["sections"]:
        sys.exit(f"{RESULTS} has no results for the models. Run `make bench` first.")
    texts = parts(results)
    page = GENERATED.sub(lambda part: part[1] + texts.get(part[2], NOT_MEASURED) + part[3], PAGE.read_text())
    PAGE.write_text(page)
    draw(results["sections"]["models"], PAGE.with_suffix(".svg"))


if __name__ == "__main__":
    main()
