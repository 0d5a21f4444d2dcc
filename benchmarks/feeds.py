"""`convert` on real shops' feeds, and on a large XML feed made by repeating one: `feeds.py DATA [MEGABYTES]`."""

import itertools
import json
import re
import sys
from pathlib import Path

from common import OFFERMATCH, offermatch, print_table, run, scratch_folder


def sample(path: Path) -> dict:
    offers = [json.loads(line) for line in offermatch("convert", path).output.split("\n")[:-1]]
    ids, priced = {each["offer_id"] for each in offers}, sum("price" in each for each in offers)
    return {"feed": path.name, "offers": len(offers), "distinct ids": len(ids), "with a price": priced}


def repeat(source: Path, target: Path, size: int) -> int:
    """Returns how many items it wrote, each with an id of its own."""
    text = source.read_bytes()
    items = re.findall(rb"(?s)<item>.*?</item>", text)
    with target.open("wb") as file:
        file.write(text[: text.index(b"<item>")])
        for count, item in enumerate(itertools.cycle(items), start=1):
            file.write(item.replace(b"<g:id>", b"<g:id>%d-" % count) + b"\n")
            if file.tell() >= size:
                break
        file.write(b"</channel></rss>\n")
    return count


def main(data: Path, megabytes: int, scratch: Path) -> None:
    print_table([sample(path) for path in sorted((data / "feeds").iterdir())])
    feed, offers = scratch / "large.xml", scratch / "offers.jsonl"
    items = repeat(data / "feeds/google-1.xml", feed, megabytes * 10**6)
    finished = run("sh", "-c", 'exec "$0" convert "$1" > "$2"', OFFERMATCH, feed, offers)
    with offers.open("rb") as file:
        if (written := sum(1 for _ in file)) != items:
            sys.exit(f"{items:,} items gave {written:,} offers")
    rate, peak = round(items / finished.cpu_seconds), round(finished.peak_megabytes)
    print_table([{"XML, MB": megabytes, "items": items, "items a CPU second": rate, "peak MB": peak}])


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000, folder)
