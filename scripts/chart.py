"""Draws the README's chart, with a panel for each output of `interlane bench --json`."""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

from matplotlib import pyplot

OURS, OTHERS, INK = "#1f6feb", "#afb8c1", "#57606a"


def draw(panel: Any, report: Any) -> None:
    """Each bar is the geometric mean of a record's conversions."""
    cells = report["cells"]
    records = list(dict.fromkeys(cell["record"] for cell in cells))
    ours, by_hand, *_ = report["geometric_mean"]
    for shift, name, colour in (-0.2, ours, OURS), (0.2, by_hand, OTHERS):
        speeds = [
            statistics.geometric_mean(c["fraction"][name] for c in cells if c["record"] == record)
            for record in records
        ]
        places = [i + shift for i in range(len(records))]
        bars = panel.bar(places, speeds, 0.4, color=colour, label=name)
        panel.bar_label(
            bars, fmt="%.2f", fontsize=8, color="white" if name == ours else INK, padding=-12
        )
    panel.axhline(1, color=INK, linewidth=0.8, linestyle="--", label=report["baseline"], zorder=0)
    panel.set_xticks(range(len(records)), records)
    panel.set_ylabel("Speed over a plain copy's")
    panel.set_title(report["hardware"], loc="left", fontsize=10)
    panel.spines[["top", "right"]].set_visible(False)
    panel.margins(x=0.02, y=0.12)
    panel.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 0.97), fontsize=9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, default="docs/images/speed.svg")
    arguments = parser.parse_args()
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "interlane"})
    count = len(arguments.reports)
    figure, panels = pyplot.subplots(
        count, figsize=(9, 2.8 * count), layout="constrained", squeeze=False
    )
    for (panel,), path in zip(panels, arguments.reports, strict=True):
        draw(panel, json.loads(path.read_text()))
    figure.savefig(arguments.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
