"""Judges rows against their targets, and words them for the terminal and the docs."""

from bench.peers.sgemm import Sgemm


def is_contest(row):
    return "peers" in row


def fastest_framework(row):
    """Its name and microseconds. The plain C version is reported beside it, since nobody ships that."""
    times = {name: peer["us"] for name, peer in row["peers"].items() if name != Sgemm.name}
    name = min(times, key=times.get)
    return name + (" with XLA" if row["peers"][name].get("variant") == "XLA" else ""), times[name]


def ratio(row):
    return fastest_framework(row)[1] / row["ours_us"]


def verdict(row):
    """ "yes", "no", "not against sgemm", or "" for a row without a target."""
    if is_contest(row) and row["target"]:
        if ratio(row) < row["target"]:
            return "no"
        against_all = min(peer["us"] for peer in row["peers"].values()) / row["ours_us"]
        return "yes" if against_all >= row["target"] else "not against sgemm"
    if "at_most" in row or "at_least" in row:
        return "yes" if row.get("at_least", 0) <= row["value"] <= row.get("at_most", row["value"]) else "no"
    return ""


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def amount(value, unit):
    return value + unit if unit in ("x", "%") else f"{value} {unit}"


def contest_cells(row):
    peer, peer_us = fastest_framework(row)
    sgemm_us = row["peers"].get(Sgemm.name, {}).get("us")
    return {
        "Engine alone, µs": number(row["engine_us"]) if "engine_us" in row else "",
        "mcdrop, µs": number(row["ours_us"]),
        "Fastest peer": peer,
        "Peer, µs": number(peer_us),
        "Ratio": number(ratio(row)) + "x",
        "sgemm in C, µs": f"{number(sgemm_us)} ({number(sgemm_us / row['ours_us'])}x)" if sgemm_us else "",
        "Target": f"{row['target']}x" if row["target"] else "",
    }


def figure_cells(row):
    bounds = [
        (word, row[key]) for key, word in (("at_most", "at most"), ("at_least", "at least")) if key in row
    ]
    return {
        "Result": amount(number(row["value"]), row["unit"]),
        "Detail": row["detail"],
        "Target": "".join(f"{word} {amount(str(bound), row['unit'])}" for word, bound in bounds),
    }


def cells(row):
    """A row's text by column."""
    middle = contest_cells(row) if is_contest(row) else figure_cells(row)
    return {"Model": row["model"], "Case": row["case"], **middle, "Met": verdict(row)}


def line(row):
    """For the terminal."""
    text = cells(row)
    if is_contest(row):
        middle = "{mcdrop, µs:>9} µs  {Fastest peer:>14} {Peer, µs:>9} µs {Ratio:>7}".format_map(text)
        extras = {"engine": text["Engine alone, µs"], "sgemm": text["sgemm in C, µs"]}
        aside = ", ".join(f"{name} {value}" for name, value in extras.items() if value)
    else:
        middle, aside = text["Result"], text["Detail"]
    judged = f"target {text['Target']}, met: {text['Met']}" if text["Met"] else ""
    parts = f"{row['model']:20} {row['case']:13}", middle, judged, aside and f"[{aside}]"
    return "  ".join(filter(None, parts))
