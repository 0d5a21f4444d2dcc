from hypothesis import given, settings
from hypothesis import strategies as st
from support import deletion, message, offer, verdict

from offermatch.services.feeds.ordering import VERDICT_OFFSETS, before_deletions


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), max_size=12))
def test_only_the_last_deletions_of_judged_offers_follow_the_verdicts(steps):
    feed = [
        message((deletion(shop) if deletes else offer(shop, "kettle")) | {"step": at}, offset=at)
        for at, (shop, deletes) in enumerate(steps)
    ]
    said = message(verdict("a", "b", True), offset=VERDICT_OFFSETS)
    order = list(before_deletions(feed, [said], {"a/1", "b/1"}))
    assert [each.offset for each in order] == sorted({each.offset for each in order})
    cut, places = order.index(said), [feed.index(each) for each in order if each is not said]
    for shop in "abc":
        assert [at for at in places if steps[at][0] == shop] == [at for at, step in enumerate(steps) if step[0] == shop]
    last = {at for at, (shop, _) in enumerate(steps) if shop != "c" and (shop, False) not in steps[at:]}
    assert set(places[cut:]) == last
