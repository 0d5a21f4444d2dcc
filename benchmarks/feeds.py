"""`convert` on real shops' feeds, and on large files made by repeating some: `feeds.py DATA [MEGABYTES] [ROWS...]`."""

import itertools
import json
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow
from common import OFFERMATCH, offermatch, print_table, run, scratch_folder
from pyarrow import parquet


def sample(path: Path) -> dict:
    offers = [json.loads(line) for line in offermatch("convert", path).output.split("\n")[:-1]]
    ids = {(each["shop"], each["offer_id"]) for each in offers}
    counts = {f"with a {name}": sum(name in each for each in offers) for name in ("price", "gtin")}
    return {"feed": path.name, "offers": len(offers), "distinct ids": len(ids), **counts}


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


def repeat_rows(source: Path, target: Path, count: int) -> None:
    """As one row group, which is the hardest to stream. Each row has a SKU and a description of its own."""
    rows = parquet.read_table(source)
    table = rows.take([at % len(rows) for at in range(count)])
    descriptions = itertools.cycle(rows["description"].to_pylist())
    for name, values in (
        ("sku", map(str, range(count))),
        ("description", map("{} {}".format, range(count), descriptions)),
    ):
        table = table.set_column(table.column_names.index(name), name, pyarrow.array(values, pyarrow.string()))
    parquet.write_table(table, target, row_group_size=count)


def converted(feed: Path, items: int) -> dict:
    finished = run("sh", "-c", '"$0" convert "$1" | wc -l', OFFERMATCH, feed)
    if (written := int(finished.output)) != items:
        sys.exit(f"{items:,} items gave {written:,} offers")
    size, rate = round(feed.stat().st_size / 10**6), round(items / finished.cpu_seconds)
    return {
        "feed": feed.name,
        "MB": size,
        "items": items,
        "items a CPU second": rate,
        "peak MB": round(finished.peak_megabytes),
    }


def main(data: Path, megabytes: int, row_counts: list[int], scratch: Path) -> None:
    print_table([sample(path) for folder in ("feeds", "feeds/more") for path in sorted((data / folder).glob("*.*"))])
    xml, table = scratch / "large.xml", scratch / "large.parquet"
    rows = [converted(xml, repeat(data / "feeds/google-1.xml", xml, megabytes * 10**6))]
    for count in row_counts:
        # In a process of its own, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(repeat_rows, data / "feeds/more/products.parquet", table, count).result()
        rows.append(converted(table, count))
    print_table(rows)


if __name__ == "__main__":
    size, *counts = list(map(int, sys.argv[2:])) or [200]
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), size, counts or [100_000, 1_000_000], folder)
