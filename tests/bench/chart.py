"""The chart of docs/performance.md."""

import matplotlib.style
from matplotlib.figure import Figure

from bench.results import fastest_framework, number, ratio

INK, FAINT, REQUEST, ENGINE = "#1f2328", "#d8dee4", "#0b62c4", "#9cc3ee"
STYLE = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "mcdrop",  # The same results give the same bytes.
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "ytick.left": False,
}


@matplotlib.style.context(STYLE)
def draw(rows, path):
    """A line a model, on a log axis: the ratios of a whole request and of the engine, and the target."""
    rows = sorted(rows, key=ratio)
    places = range(len(rows))
    requests = [ratio(row) for row in rows]
    engines = [fastest_framework(row)[1] / row["engine_us"] for row in rows]

    figure = Figure((8, 1.4 + 0.22 * len(rows)), layout="constrained")
    figure.suptitle("How many times as fast as the fastest framework: one input, 100 samples, one core")
    axes = figure.subplots()
    axes.hlines(places, requests, engines, color=ENGINE)
    axes.plot(requests, places, "o", color=REQUEST, label="Whole HTTP request", zorder=3)
    axes.plot(engines, places, "o", color=ENGINE, label="Engine alone")
    axes.plot([row["target"] for row in rows], places, "|", color=INK, label="Target for a request", zorder=4)
    axes.axvline(1, color=INK, linewidth=0.8)

    axes.set_xscale("log")
    low, high = min(1, *requests) / 1.2, max(*engines, *requests) * 1.2
    ticks = [tick for tick in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200) if low < tick < high]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set(xlim=(low, high), ylim=(-0.7, len(rows) - 0.3))
    axes.set_yticks(places, [row["model"] for row in rows])
    for place, value in zip(places, requests, strict=True):
        axes.text(
            1.07,
            place,
            f"{number(value)}x",
            color=REQUEST,
            ha="right",
            va="center",
            transform=axes.get_yaxis_transform(),
        )
    axes.grid(color=FAINT, linewidth=0.5)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
