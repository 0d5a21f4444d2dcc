"""How fast `serve` takes offers, and then answers: `serving.py DATA [OFFERS [CATALOG_URL MILVUS]]`.

Times are wall-clock, taken by a client on the same machine, one request at a time.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import httpx
import numpy as np
from common import OFFERMATCH, print_table, scratch_folder
from generator import Generator
from playwright.sync_api import sync_playwright

TRIALS, AT_ONCE = 200, 2_000
# From the key to the first frame after the next question is in the page.
PRESS = """key => new Promise(async done => {
  await new Promise(read => setTimeout(read, 400));
  if (key === "s") document.querySelector(".tick-all")?.click();
  const start = performance.now();
  const shown = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  new MutationObserver((_, self) => { self.disconnect(); shown(); })
    .observe(document.getElementById("main"), {childList: true});
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


@contextmanager
def serving(*arguments: object) -> Iterator[httpx.Client]:
    command = [OFFERMATCH, "serve", "--port", "0", "--hide-pictures", *arguments]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            address, hooks = process.stdout.readline().split()[-1], {"response": [_require_success]}
            options = {"follow_redirects": True, "trust_env": False, "timeout": 600, "event_hooks": hooks}
            with httpx.Client(base_url=address, headers={"X-Reviewer": "bench"}, **options) as client:
                client.pid = process.pid
                yield client
            used = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
            print(f"Memory at the end, without mapped files: {int(used) / 1024:,.0f} MB\n")
        finally:
            process.terminate()


def _require_success(response: httpx.Response) -> None:
    if response.is_error:
        sys.exit(f"{response.url}: {response.read()[-2_000:]}")


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def row(work: str, milliseconds: list[float]) -> dict:
    figures = np.percentile(milliseconds, [50, 95, 100]).tolist()
    return {"work": work, "times": len(milliseconds)} | dict(zip(("median ms", "95%", "most"), figures, strict=True))


def timed(work: str, call: Callable, inputs: Iterable) -> dict:
    milliseconds = []
    for each in inputs:
        started = time.perf_counter()
        call(each)
        milliseconds.append(1_000 * (time.perf_counter() - started))
    return row(work, milliseconds)


def answering(client: httpx.Client, chance: random.Random) -> dict:
    page = client.get("/review").text

    def answer(action: str) -> None:
        nonlocal page
        asked = re.findall(r'name="question" value="([^"]+)"', page) or sys.exit("No question: give more offers.")
        form = {"question": asked, "action": action, "same": asked * (action == "same"), "once": chance.random()}
        page = client.post("/review", data=form, headers={"X-In-Place": "1"}).text

    return timed("answer, and get the next question", answer, chance.choices(("same", "different"), k=TRIALS))


def in_a_browser(address: str, chance: random.Random) -> dict:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(extra_http_headers={"X-Reviewer": "bench"})
        page.goto(f"{address}/review")
        return row(
            "the same in Chromium, key to paint", [page.evaluate(PRESS, key) for key in chance.choices("sd", k=TRIALS)]
        )


def is_found(client: httpx.Client, offer: dict) -> bool:
    own = client.get(f"/api/offers/{offer['shop']}/{offer['offer_id']}").json()["product_id"]
    return own in [
        each["product_id"] for each in client.get("/api/products", params={"q": offer["title"]}).json()["products"]
    ]


def fill(place: list[object], stored: list[dict]) -> None:
    with serving(*place) as client:
        started = time.perf_counter()
        for start in range(0, len(stored), AT_ONCE):
            lines = "\n".join(map(json.dumps, stored[start : start + AT_ONCE]))
            client.post("/api/offers", content=lines, headers={"Content-Type": "application/x-ndjson"})
        print(f"{len(stored) / (time.perf_counter() - started):,.0f} new offers a second, {AT_ONCE:,} to a request")


def measure(place: list[object], stored: list[dict], unseen: list[dict]) -> None:
    chance, started = random.Random(0), time.perf_counter()
    with serving(*place) as client:
        while client.get("/api/products").json()["behind"]:
            time.sleep(0.1)
        waiting = sum(client.get("/api/quality").json()["waiting"].values())
        client.get("/review")
        print(f"Started again in {time.perf_counter() - started:.1f} s: {len(stored):,} offers, {waiting:,} questions")
        some = chance.sample(stored, TRIALS)
        words = [" ".join(each["title"].split()[: chance.randint(1, 4)]) for each in some]
        keys = [f"{each['shop']}/{each['offer_id']}" for each in some]
        in_chromium = [partial(in_a_browser, str(client.base_url).rstrip("/"), chance)] * bool(shutil.which("chromium"))
        names = [f"reviewer {number}" for number in range(TRIALS)]
        plain = {
            "next question": (lambda each: client.get("/review", headers={"X-Reviewer": each}), names),
            "look up": (lambda each: client.post("/api/lookup", json=each), unseen),
            "search page, by words": (lambda each: client.get("/products", params={"q": each}), words),
            "search page, by whole title": (lambda each: client.get("/products", params={"q": each["title"]}), some),
            "search page, by id": (lambda each: client.get("/products", params={"q": each["offer_id"]}), some),
            "product page": (lambda each: client.get(f"/offers/{each}"), keys),
            "post one new offer": (lambda each: client.post("/api/offers", json=each), unseen),
        }
        trials = [partial(timed, work, *each) for work, each in plain.items()]
        rows = []
        for trial in [partial(answering, client, chance), *in_chromium, *trials]:
            before = cpu_seconds(client.pid)
            rows.append(trial() | {"server CPU, mean ms": 1_000 * (cpu_seconds(client.pid) - before) / TRIALS})
        print_table(rows)
        print(f"Found on the first page by their own title: {sum(map(partial(is_found, client), some))} of {TRIALS}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3, 5):
        sys.exit(__doc__)
    servers = ["--catalog", sys.argv[3], "--milvus", sys.argv[4]] if sys.argv[3:] else []
    size = int(sys.argv[2]) if sys.argv[2:] else 100_000
    offers = list(islice(Generator(Path(sys.argv[1])).offers(), size + TRIALS))
    with scratch_folder() as folder:
        fill(["--out", folder, *servers], offers[:size])
        measure(["--out", folder, *servers], offers[:size], offers[size:])
