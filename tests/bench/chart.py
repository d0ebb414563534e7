"""The charts of docs/performance.md."""

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bench.results import fastest_peer, number, ratio

INK, FAINT, BLUE, PALE_BLUE, ORANGE = "#1f2328", "#d8dee4", "#0b62c4", "#9cc3ee", "#bc4c00"
STYLE = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "mcdrop",  # The same results give the same bytes.
    "text.color": INK,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}
METADATA = {"Date": None, "Creator": None}


@matplotlib.style.context(STYLE)
def draw_ratios(pairs, path):
    """Two bars a model, from 1 on a log axis. A pair is its rows for one thread and for two."""
    pairs = sorted(pairs, key=lambda pair: ratio(pair[0]))
    ratios = np.array([[ratio(row) for row in pair] for pair in pairs])
    places = np.arange(len(pairs))

    figure = Figure((8, 1.1 + 0.36 * len(pairs)), layout="constrained")
    figure.suptitle("A whole request: how many times as fast as the fastest framework, at equal samples")
    axes = figure.subplots()
    bars = zip(ratios.T, (0.2, -0.2), (BLUE, PALE_BLUE), ("One thread", "Two threads each"), strict=True)
    for values, offset, color, label in bars:
        drawn = axes.barh(places + offset, values - 1, 0.38, left=1, color=color, label=label)
        axes.bar_label(drawn, [f"{number(value)}x" for value in values], padding=3, fontsize=8)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set_xscale("log")
    ticks = 0.2, 0.5, 1, 2, 5, 10, 20, 50
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set(xlim=(min(1, ratios.min()) / 1.3, ratios.max() * 1.3), ylim=(-0.6, len(pairs) - 0.4))
    axes.set_yticks(places, [pair[0]["model"] for pair in pairs])
    axes.grid(axis="x")
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata=METADATA)


@matplotlib.style.context(STYLE)
def draw_errors(rows, path):
    """A panel a model, with a point for each count of samples."""
    figure = Figure((8, 3.3), layout="constrained")
    figure.suptitle("The error of the mean against time, from 10 samples to 100, on one thread")
    figure.supylabel("Root mean square error", fontsize=9)
    for axes, row in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows, strict=True):
        for side, label, color in ("ours", "mcdrop", BLUE), ("peer", fastest_peer(row)[0], ORANGE):
            times_us, errors = np.transpose(row["curves"][side])
            axes.loglog(times_us / 1e3, errors, "o-", color=color, markersize=3, label=label)
        axes.axhline(row["curves"]["peer"][-1][1], color=INK, linewidth=0.8, linestyle=":")
        for axis, steps in (axes.xaxis, (1, 3)), (axes.yaxis, (1, 2, 5)):
            axis.set_major_locator(LogLocator(subs=steps))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_formatter(NullFormatter())
        axes.set(title=row["model"], xlabel="Milliseconds")
        axes.margins(y=0.15)
        axes.grid()
        axes.legend(loc="upper right", frameon=False, fontsize=8)
    figure.savefig(path, metadata=METADATA)
