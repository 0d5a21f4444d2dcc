"""Offer to decision on Kafka, at a steady rate: `latency.py DATA RATE [OFFERS [WORKER FLAG...]]`, inside the stack.

Each offer's time runs from when it was due to be sent, so a sender that falls behind hides no delay.
"""

import gzip
import itertools
import json
import sys
import threading
import time
from pathlib import Path

import numpy as np
from cluster import Worker, warm_worker
from common import Stream, print_table

LEFT_OUT_SECONDS = 2  # of traffic, while the first batches load and connect


def send(worker: Worker, offers: list[dict], times: list[float]) -> None:
    for offer, due in zip(offers, times, strict=True):
        if (early := due - time.time()) > 0:
            time.sleep(max(early, 0.002))
        worker.send(offer)
        worker.producer.poll(0)


def main(data: str, rate: str, count: str = "8750", *flags: str) -> None:
    with gzip.open(Stream(Path(data), "pricerunner").offers) as lines:
        offers = list(map(json.loads, itertools.islice(lines, int(count))))
    with warm_worker(*flags) as worker:
        before, started = worker.seconds(), time.time()
        times = [started + at / float(rate) for at in range(len(offers))]
        threading.Thread(target=send, args=(worker, offers, times), daemon=True).start()
        arrivals, after = worker.arrivals(len(offers), wait=0.005), worker.seconds()

    due = {(each["shop"], str(each["offer_id"])): at for each, at in zip(offers, times, strict=True)}
    sent = np.array([due[each["shop"], each["offer_id"]] for _, each in arrivals])
    delays = (np.array([read for read, _ in arrivals]) - sent)[sent >= started + LEFT_OUT_SECONDS] * 1_000
    shares = {"50%": 50, "90%": 90, "99%": 99, "most": 100}
    row = {label: round(np.percentile(delays, share)) for label, share in shares.items()}
    print_table([{"ms from offer to decision": f"{rate} offers a second"} | row])
    each = {step: round((after[step] - before[step]) / len(offers) * 1e6) for step in after}
    print_table([{"µs a new offer": "worker"} | each])


if __name__ == "__main__":
    main(*sys.argv[1:])
