"""Which messages count as read."""

from hypothesis import given
from hypothesis import strategies as st
from support import DRILL, message, offer

from offermatch.services.domain.changes import Refusal
from offermatch.services.ingest.change_detection import detect_changes


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 6)), min_size=1, max_size=5), st.data())
def test_each_message_of_a_truncated_log_is_new_once_whatever_is_read_again(leaders, data):
    """Each leader keeps a part of the log, and adds to it. A worker that lost its partition may repeat any of it."""
    written, positions, end = [], {}, 0
    for epoch, (kept, added) in enumerate(leaders):
        start = min(kept, end)
        end = start + added
        new = [message(b"%d" % epoch, source="log", offset=offset, epoch=epoch) for offset in range(start, end)]
        written += new
        batch = new + data.draw(st.lists(st.sampled_from(written), max_size=4))
        work = detect_changes([(each, Refusal(each, None)) for each in batch], 0, positions, {})
        assert [each.key for each in work.refusals] == new
        positions = work.positions
        assert positions["log"].follows(new[-1])


def test_an_older_price_in_milliseconds_is_stale_and_debeziums_deletion_is_not(harness):
    def row(price, milliseconds):
        return offer("a", DRILL, price=price, updated_at=milliseconds, __deleted="false")

    assert [each["price"] for each in harness.send(row(50, 1_714_564_800_002), row(99, 1_714_564_800_001))] == [50]
    only_its_key = offer("a", "", price=0, updated_at=0, __deleted="true")
    assert [each["outcome"] for each in harness.send(only_its_key)] == ["removed"]
    assert harness.send(row(99, 1_714_564_800_001)) == []
