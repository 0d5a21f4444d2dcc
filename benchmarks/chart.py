"""Draws docs/accuracy-speed.svg from the tables under "Beside the peers" in docs/performance.md: `chart.py`."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
OWN, PEER = "#0b6bcb", "#666666"


def tables() -> list[list[list[str]]]:
    section = (DOCS / "performance.md").read_text().split("## Beside the peers")[1].split("\n#")[0]
    blocks = [block.replace("`", "").splitlines() for block in section.split("\n\n") if "| Mean F1 |" in block]
    return [[[cell.strip() for cell in line.strip("|").split("|")] for line in lines] for lines in blocks]


def main() -> None:
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "offermatch"}
    streams = tables()
    figure, panels = plt.subplots(1, len(streams), figsize=(9, 3.4), sharey=True, layout="constrained")
    for panel, (header, _, *rows) in zip(panels, streams, strict=True):
        for name, rate, *_, mean_f1 in rows:
            point, colour = (float(rate.replace(",", "")), float(mean_f1)), OWN if name.startswith("match") else PEER
            panel.scatter(*point, color=colour)
            panel.annotate(name, point, (0, 6), textcoords="offset points", ha="center", color=colour, fontsize=9)
        panel.set(title=header[0], xlabel="New offers a second", xscale="log", xlim=(60, 20_000), ylim=(0.4, 1))
        panel.xaxis.set_major_formatter("{x:,.0f}")
    panels[0].set(ylabel="Mean F1")
    figure.savefig(DOCS / "accuracy-speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
