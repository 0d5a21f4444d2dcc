"""A model's accuracy on the test streams: `accuracy.py DATA [--model DIR] [SET...]`."""

import argparse
import tempfile
from pathlib import Path

from common import Stream, offermatch, print_table

SETS = ("abt-buy", "shopee", "pricerunner", "altosight", "polish-household", "israel-grocery", "israel-grocery-gtin")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--model")
    arguments = parser.parse_intermixed_args()
    model = ["--model", arguments.model] if arguments.model else []
    rows = []
    for name in arguments.sets:
        stream = Stream(arguments.data, name)
        for policy in ("best-guess", "careful"):
            with tempfile.TemporaryDirectory() as out:
                offermatch("match", stream.offers, "--out", out, "--policy", policy, *model)
                rows.append({"set": name, "policy": policy, **stream.score(Path(out, "assignments.jsonl"))})
    print_table(rows)


if __name__ == "__main__":
    main()
