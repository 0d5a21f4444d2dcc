"""Peak memory on offers that each have 500 kB of attributes: `large_offers.py [COUNT...]`.

Run it inside the local stack.
"""

import json
import random
import re
import sys
from pathlib import Path

import psutil
from cluster import warm_worker
from common import Run, offermatch, print_table, scratch_folder

SHOPS = 4


def write_feeds(folder: Path, count: int) -> None:
    """The large offers; a short offer of each product, whose candidates they are; and their deletions."""
    pick = random.Random(1)
    words = ["".join(pick.choices("abcdefghiklmnoprstuv", k=7)) for _ in range(2_000)]
    with (
        (folder / "large").open("w") as large,
        (folder / "short").open("w") as short,
        (folder / "gone").open("w") as gone,
        (folder / "assigned").open("w") as assigned,
    ):
        for product in range(count // SHOPS):
            listing = {"offer_id": str(product), "title": f"Aquaro KT-{1000 + 7 * product} glass kettle"}
            attributes = {f"feature {at}": " ".join(pick.choices(words, k=124)) for at in range(500)}
            print(json.dumps(listing | {"shop": "late"}), file=short)
            for shop in range(SHOPS):
                name = {"shop": f"shop-{shop}", "offer_id": str(product)}
                print(json.dumps(listing | name | {"attributes": attributes}), file=large)
                print(json.dumps(name | {"deleted": True}), file=gone)
                print(json.dumps(name | {"product_id": str(product)}), file=assigned)


def through_a_worker(feed: Path, count: int) -> Run:
    """The worker is stopped while they are sent, so it meets them as a backlog, and waits long for a batch."""
    with warm_worker("--batch-size", "4096", "--batch-wait", "5") as worker, feed.open() as lines:
        process = psutil.Process(worker.process.pid)
        process.suspend()
        try:
            for line in lines:
                worker.send(json.loads(line))
                worker.producer.flush()
        finally:
            process.resume()
        worker.arrivals(count)
        peak_kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])
        return Run("", sum(process.cpu_times()[:2]), peak_kilobytes / 1024, 0)


def measure(count: int) -> list[dict]:
    with scratch_folder() as folder:
        write_feeds(folder, count)
        out, large = folder / "out", folder / "large"
        commands = {
            "match them": ("match", large, "--out", out),
            "match short offers with them": ("match", folder / "short", "--out", out),
            "rematch": ("catalog", "rematch", "--all", "--catalog", out),
            "delete them": ("match", folder / "gone", "--out", out),
            "import": ("catalog", "import", large, "--assignments", folder / "assigned", "--catalog", folder / "i.db"),
        }
        runs = {name: offermatch(*command) for name, command in commands.items()}
        runs["a worker"] = through_a_worker(large, count)
    return [
        {"offers": count, "command": name, "peak MB": done.peak_megabytes, "CPU seconds": done.cpu_seconds}
        for name, done in runs.items()
    ]


if __name__ == "__main__":
    print_table([row for count in sys.argv[1:] or (160, 1_600) for row in measure(int(count))])
