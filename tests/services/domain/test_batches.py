from hypothesis import given
from hypothesis import strategies as st

from offermatch.services.domain.batches import BATCH_BYTES, batched
from offermatch.services.domain.read_limit import MOST_READ, count_read, in_parts


@given(st.lists(st.integers(0, 2 * BATCH_BYTES), max_size=20), st.integers(1, 5))
def test_a_batch_ends_at_its_count_or_with_the_item_that_fills_it(sizes, count):
    cut = list(batched(sizes, count, lambda size: size))
    assert [size for batch in cut for size in batch] == sizes
    assert all(len(batch) <= count and sum(batch[:-1]) < BATCH_BYTES for batch in cut)
    assert all(len(batch) == count or sum(batch) >= BATCH_BYTES for batch in cut[:-1])


@given(st.lists(st.integers(0, 2 * MOST_READ), max_size=20))
def test_each_item_is_done_once_in_order_and_only_a_lone_one_passes_the_limit(sizes):
    def work(part):
        for size in part:
            count_read(size)
        return part

    parts = list(in_parts(work, sizes))
    assert [size for part in parts for size in part] == sizes
    assert all(len(part) == 1 or sum(part) < MOST_READ for part in parts)
    assert len(parts) == 1 or sum(sizes) >= MOST_READ
