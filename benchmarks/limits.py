"""What `match` spends on input past each limit, and on awkward input just inside: `limits.py`."""

import json
import tempfile
from pathlib import Path

from common import OFFERMATCH, print_table, run

MEMORY_CAP = 10**9
OFFER = {"shop": "a", "offer_id": "1", "title": "Steel kettle"}
AWKWARD = ("1", "1 ", "1.", "1x", "1 x 1 ", "a1-", "1gb/", "a", "a ", "for ", "\u0301", "\ufdfa")


def line(**fields: object) -> bytes:
    return json.dumps(OFFER | fields).encode()


def oversized() -> dict[str, bytes]:
    return {
        "a line of 2 MB": line(description="x" * 2_000_000),
        "a line of 100 MB": line(description="x" * 100_000_000),
        "nesting of 500,000": b'{"a":' + b"[" * 500_000 + b"]" * 500_000 + b"}",
        "nesting of 65, among 250,000 lists": line(a=[[]] * 250_000, b=json.loads("[" * 64 + "]" * 64)),
        "a title of 1,000,000": line(title="1 " * 500_000),
        "60,000 attributes": line(attributes=dict.fromkeys(map(str, range(60_000)), "x")),
        "a price of 1,000,000 digits": line(price="1" * 1_000_000),
    }


def awkward(length: int) -> bytes:
    """Three shops with each title, so that they are compared too."""
    titles = [(piece * length)[:length] for piece in AWKWARD]
    return b"\n".join(line(shop=shop, offer_id=at, title=title) for at, title in enumerate(titles) for shop in "abc")


def measure(name: str, content: bytes) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        feed = Path(folder, "feed.jsonl")
        feed.write_bytes(content + b"\n" + line(shop="sound") + b"\n")
        done = run("prlimit", f"--data={MEMORY_CAP}", OFFERMATCH, "match", feed, "--out", folder, "--json")
        return {
            "input": name,
            "dead letters": done.json()["outcomes"].get("dead_letter", 0),
            "seconds": done.json()["seconds"],
            "CPU seconds, with the start": done.cpu_seconds,
        }


if __name__ == "__main__":
    rows = [measure("nothing else", b"")]
    rows += [measure(f"awkward titles of {length:,}", awkward(length)) for length in (500, 5_000)]
    print_table(rows + [measure(*each) for each in oversized().items()])
