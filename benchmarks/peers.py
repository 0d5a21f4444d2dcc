"""Runs a peer in `tools/` several times, training it once: `peers.py NAME RUNS ARGUMENT...`.

It prints the median run's rate and CPU time, both over the span that the peer itself times.
"""

import copy
import importlib
import json
import sys
import time
from types import SimpleNamespace

from common import TOOLS


def main(name: str, runs: int, arguments: list[str]) -> None:
    sys.path.insert(0, str(TOOLS))
    peer, extractions, trained = importlib.import_module(name), [], []

    def clock() -> float:
        extractions.append((time.perf_counter(), time.process_time()))
        return extractions[-1][0]

    peer.time = SimpleNamespace(perf_counter=clock)

    def fit_once(*datasets: object) -> object:
        if not trained:
            trained.append(fit(*datasets))
        return copy.deepcopy(trained[0])

    if fit := getattr(peer, "fit", None):
        peer.fit = fit_once
    for _ in range(runs):
        peer.main(*arguments)
    spans = sorted(
        (end[0] - start[0], end[1] - start[1]) for start, end in zip(extractions[::2], extractions[1::2], strict=True)
    )
    print(json.dumps(dict(zip(("seconds", "cpu_seconds"), spans[runs // 2], strict=True))))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
