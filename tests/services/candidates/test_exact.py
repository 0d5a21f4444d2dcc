from offermatch.services.candidates.exact import within_reach
from offermatch.services.domain.offers import Offer


def test_a_variant_in_the_same_words_does_not_hide_the_next_nearest(loaded):
    own, variant = loaded.profiles([Offer("a", "1", "Rain jacket, blue"), Offer("b", "1", "Rain jacket, red")])
    names, known = [1, 2, 3, 4, 5, 6], {1: variant}
    assert within_reach(own, [0.95, 0.5, 0.45, 0.4, 0.35, 0.3], names, known) == [1, 2, 3, 4]
    assert within_reach(own, [0.95, 0.9, 0.85, 0.8, 0.75, 0.6], names, known) == [1, 2, 3, 4, 5]
    assert within_reach(own, [0.95, 0.5, 0.1, 0.1, 0.1, 0.1], names, known) == [1, 2]
