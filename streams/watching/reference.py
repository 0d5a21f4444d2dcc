"""Writes the tables of docs/metrics.md: `python -m offermatch.streams.watching.reference docs/metrics.md`."""

import sys
from pathlib import Path

from offermatch.services.domain.steps import Stopwatch
from offermatch.streams.metrics import Metrics

MARK = "<!-- Generated from streams/metrics.py, from here on. -->\n"


def brought_up_to_date(page: str) -> str:
    lines = [page.partition(MARK)[0] + MARK.strip()]
    for section, instruments in Metrics(Stopwatch()).sections.items():
        lines += ["", f"### {section}", "", "| Metric | Type | Meaning |", "|---|---|---|"]
        for instrument in instruments:
            [family] = instrument.collect()
            name = family.name + "_total" * (family.type == "counter")
            labels = f"{{{', '.join(instrument.labels)}}}" if instrument.labels else ""
            lines.append(f"| `{name}{labels}` | {family.type} | {family.documentation} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(brought_up_to_date(path.read_text()))
