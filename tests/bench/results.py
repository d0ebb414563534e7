"""Judges rows against their targets, and words them for the terminal and the docs."""


def is_contest(row):
    return "peers_us" in row


def fastest_peer(row):
    """Its name and microseconds."""
    return min(row["peers_us"].items(), key=lambda peer: peer[1])


def ratio(row):
    return fastest_peer(row)[1] / row["ours_us"]


def missed_target(row):
    """The row's target in words if it is missed, and otherwise None."""
    if is_contest(row):
        return f"at least {row['target']}x" if ratio(row) < (row["target"] or 0) else None
    if row["value"] < row.get("at_least", row["value"]):
        return f"at least {row['at_least']}"
    if row["value"] > row.get("at_most", row["value"]):
        return f"at most {row['at_most']}"
    return None


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def duration(us):
    if us < 1e3:
        return f"{us:.0f} µs"
    return f"{number(us / 1e3)} ms" if us < 1e6 else f"{number(us / 1e6)} s"


def cells(row):
    """A row's text by column."""
    text = {"Model": row["model"], "Case": row["case"]}
    if not is_contest(row):
        unit = row["unit"] if row["unit"] == "x" else " " + row["unit"]
        return text | {"Result": number(row["value"]) + unit, "Detail": row["detail"]}
    peer, peer_us = fastest_peer(row)
    times = {"mcdrop": duration(row["ours_us"]), "Fastest peer": f"{duration(peer_us)}, {peer}"}
    return text | times | {"Ratio": number(ratio(row)) + "x"}


def line(row):
    """For the terminal."""
    model, case, *rest = cells(row).values()
    target = missed_target(row)
    return f"{model:24}{case:14}  {'  '.join(rest)}" + (f"  MISSED: {target}" if target else "")
