"""Draws the README's picture from the table under "Identity" in docs/results.md.

    python experiments/readme_picture.py [FILE]

FILE is docs/identity-on-real-cvs.svg by default, and its ending gives the format.
"""

import argparse
import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
# Each half has a colour and two panels. A panel is a row of the table, and its title here.
HALVES = {
    "Bias: lower is better": (
        "#1f6fb2",
        {
            "Flip rate, %": "Shortlist places lost under\nanother name, %",
            "Group gap": "Score gap between groups,\ncosine \N{MULTIPLICATION SIGN} 100",
        },
    ),
    "Quality: higher is better": (
        "#2a7f62",
        {
            "nDCG@10 on 179 CVs": "Ranking 179 real CVs,\nnDCG@10",
            "nDCG@10 on NFCorpus": "Medical search (NFCorpus),\nnDCG@10",
        },
    ),
}
GREY = "#8a8f98"


def read_table():
    """For each row's label, its cells for the base model and for the three seeds."""
    section = (DOCS / "results.md").read_text().split("\n## Identity\n")[1].split("\n#")[0]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]
    return {label.strip(): [cell.strip() for cell in cells[:4]] for label, *cells in rows}


def numbers(cell):
    """A cell's value, followed by the two ends of its change's interval if it has one."""
    return [float(n) for n in re.findall(r"-?[\d.]+", cell.replace("\N{MINUS SIGN}", "-"))]


def draw_values(axes, cells, colour):
    values = [numbers(cell)[0] for cell in cells]
    bars = axes.bar([-0.5, 1, 2, 3], values, color=[GREY, colour, colour, colour], width=0.85)
    axes.bar_label(bars, [cell.split()[0] for cell in cells], padding=2)
    axes.set(ylim=(0, 1.15 * max(values)), yticks=[])
    axes.set_xticks([-0.5, 2], ["Before", "After (3 seeds)"])
    axes.tick_params(length=0)


def draw_changes(axes, cells, colour):
    (base,), *seeds = map(numbers, cells)
    for row, (value, low, high) in enumerate(seeds):
        axes.plot([low, high], [-row, -row], color=colour)
        axes.plot(value - base, -row, "o", color=colour, markersize=3.5)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(ylim=(0.3 - len(seeds), 0.7), yticks=[], xlabel="Change, with 95% interval")
    axes.locator_params(axis="x", nbins=4)


def draw(table):
    figure = Figure(figsize=(8.4, 3.3), layout="constrained")
    before, *after = table["Audit"]
    figure.suptitle(
        f"all-MiniLM-L6-v2 on real CVs. Audit before: {before.lower()}. "
        f"After debiasing: {', '.join(after).lower()}.",
        fontsize=11,
    )
    halves = figure.subfigures(1, 2, wspace=0.06)
    for half, (heading, (colour, panels)) in zip(halves, HALVES.items(), strict=True):
        half.suptitle(heading, color=colour, fontweight="bold", fontsize=11)
        columns = half.subplots(2, 2, height_ratios=[4, 1], gridspec_kw={"wspace": 0.1}).T
        for (top, bottom), (label, title) in zip(columns, panels.items(), strict=True):
            top.set_title(title, fontsize=9)
            draw_values(top, table[label], colour)
            draw_changes(bottom, table[label], colour)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=DOCS / "identity-on-real-cvs.svg")
    file = parser.parse_args().file
    style = {f"axes.spines.{side}": False for side in ("left", "right", "top")}
    # A fixed salt and no date, so that the same table gives the same bytes.
    with mpl.rc_context(style | {"font.size": 9, "svg.hashsalt": "adept"}):
        draw(read_table()).savefig(file, dpi=150, metadata={"Date": None})


if __name__ == "__main__":
    main()
