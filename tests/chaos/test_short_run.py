import pytest

from chaos.checker import check
from chaos.faults import FAULTS
from chaos.running import FaultRun, made_up_offers

WORKERS = 3
NAMES = [name for name in FAULTS if name != "kafka crash"]  # which is a part of "log cut"


@pytest.mark.servers
def test_every_fault_once_breaks_no_guarantee(triton, tmp_path):
    run = FaultRun(made_up_offers(600), seed=1, workers=WORKERS, faults=len(NAMES), names=NAMES)
    evidence = run(tmp_path, batch_size=16)
    assert {name for name, _, _ in run.struck} == set(NAMES)
    assert check(evidence) == {}
