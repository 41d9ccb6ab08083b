"""The CPU time of a call, as a chart."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

MARKERS = "osD^v<>"


def save(costs: dict[str, dict[str, float]], file: Path) -> None:
    """`costs` has CPU seconds by workload, and then by contestant."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    names = dict.fromkeys(name for row in costs.values() for name in row)
    for name, marker in zip(names, MARKERS, strict=False):
        points = {title: row[name] * 1000 for title, row in costs.items() if name in row}
        axes.plot(list(points.values()), list(points), marker, label=name)
    axes.set(xscale="log", xlabel="CPU time of one call, in milliseconds")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(file, metadata={"Date": None})
