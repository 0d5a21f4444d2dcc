from contextlib import closing

import pytest
from support import eventually, made_up_feed

from offermatch.services.domain.offers import Offer
from offermatch.services.pipeline.worker_process import ProcessSetup, WorkerProcess
from offermatch.services.runtime.model import SHIPPED

OFFERS = [
    Offer(each["shop"], each["offer_id"], f"{each['title']} 1,5 l grün", gtin="12", image_phash="f0" * 8)
    for each in made_up_feed(70)
]


class Counting:
    def __init__(self, extractor):
        self.extractor, self.calls = extractor, 0

    def read(self, offers):
        self.calls += 1
        return self.extractor.read(offers)


@pytest.mark.parametrize("killed", [False, True])
def test_the_other_process_reads_the_same_and_is_not_missed(loaded, killed):
    own, expected = Counting(loaded.extractor), loaded.extractor.read(OFFERS)
    with closing(WorkerProcess(own, ProcessSetup({"model": str(SHIPPED)}))) as reader:

        def went_elsewhere():
            before = own.calls
            assert reader.read(OFFERS) == expected
            return own.calls == before

        eventually(went_elsewhere)
        if killed:
            reader._process.kill()
            reader._process.wait()
        assert [went_elsewhere(), went_elsewhere()] == [not killed] * 2
    assert reader._process.returncode is not None
