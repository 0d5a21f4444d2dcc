"""What a rematch mends, and how long an upgrade holds the lock: `repairs.py DATA [STREAM [SPLIT]]`.

The upgrade is measured only inside the local stack, on its PostgreSQL and Milvus.
"""

import os
import shutil
import sys
import time
import uuid
from pathlib import Path

import psycopg
from common import TOOLS, Stream, offermatch, print_table, scratch_folder

from offermatch.services.maintenance.reindexing import reindex
from offermatch.services.maintenance.upgrading import Upgrade
from offermatch.services.runtime.settings import Settings

sys.path.append(str(TOOLS.parent / "tests"))
from catalog_support import mirrored_model


def rematches(stream: Stream, folder: Path) -> list[dict]:
    def row(name: str, out: Path, said: str = "", cpu: float | str = "") -> dict:
        return {"run": name, "mean F1": stream.score(out / "assignments.jsonl")["mean_f1"], "CPU s": cpu, "": said}

    rows = []
    for policy in ("best-guess", "careful"):
        offermatch("match", stream.offers, "--policy", policy, "--out", out := folder / policy)
        rows.append(row(f"match, {policy}", out))
        again = shutil.copytree(out, folder / f"{policy}-again")
        done = offermatch("catalog", "rematch", "--all", "--policy", "best-guess", "--catalog", again)
        rows.append(row("then rematch, best-guess", again, done.output.strip(), done.cpu_seconds))
    return rows


def upgrade(source: Path, folder: Path, server: str, milvus: str) -> dict:
    name, switch, locked = f"bench_{uuid.uuid4().hex}", Upgrade._switch, []
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    location = f"{server.rpartition('/')[0]}/{name}"
    offermatch("catalog", "export", "--catalog", source, "--out", folder / "export")
    offermatch("catalog", "import", "--from", folder / "export", "--catalog", location, "--milvus", milvus)

    def timed(*arguments: object) -> bool:
        began = time.perf_counter()
        switched = switch(*arguments)
        locked.append(time.perf_counter() - began)
        return switched

    Upgrade._switch, started = timed, time.perf_counter()
    reindex(Settings(model=mirrored_model(folder / "model"), milvus=milvus), location)
    return {"upgrade, s": time.perf_counter() - started, "switch, s": max(locked)}


if __name__ == "__main__":
    data, name, split = (*sys.argv[1:], *("pricerunner", "test")[len(sys.argv) - 2 :])
    with scratch_folder() as scratch:
        print_table(rematches(Stream(Path(data), name, split), scratch))
        if server := os.environ.get("STACK_POSTGRES"):
            print_table([upgrade(scratch / "careful", scratch, server, os.environ["STACK_MILVUS"])])
