import pytest
from hypothesis import given
from hypothesis import strategies as st

from offermatch.services.attributes.tokenizer import MOST_FIELD_TOKENS, MOST_TOKENS, tokenize
from offermatch.services.domain.offers import Offer
from offermatch.services.scoring.alignment import SIGNS
from offermatch.services.scoring.pair_network import TokenPairs
from offermatch.services.scoring.terms import Pairs
from offermatch.services.scoring.tokens import listed_tokens


def tokens(title):
    return tokenize(Offer("a", "1", title)).split()


def signs(loaded, left, right):
    """Of each token of the left title."""
    profiles = loaded.profiles([Offer("a", "1", left), Offer("b", "1", right)])
    pairs = TokenPairs.of(Pairs.of([tuple(profiles)]), loaded.statistics, [False, False])
    rows = pairs.rows([0], pairs.lengths() * 0, pairs.lengths()[0])
    named = zip(listed_tokens(profiles[0]), rows.tolist(), strict=False)
    return {token: {name for name, value in zip(SIGNS, row, strict=False) if value} for token, row in named}


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("ＲＴＸ４０８０　ＳＵＰＥＲ", "RTX4080 Super"),
        ("Х670-P", "X670-P"),  # a Cyrillic Kha
        ("قهوة ٢٥٠", "قَهْوه 250"),
        ("کیف", "كيف"),
        ("Crème BRÛLÉE", "creme brulee"),
        ("1,5 l", "1.5L"),
    ],
)
def test_one_thing_written_in_two_ways_has_the_same_tokens(written, plain):
    assert tokens(written) == tokens(plain)


@pytest.mark.parametrize(
    ("left", "right", "token", "sign"),
    [
        ("小米手机黑色", "小米手机白色", "黑色", "contradicted"),
        ("headlight left", "Scheinwerfer rechts", "left", "contradicted"),
        ("shirt XXL", "shirt 2XL", "xxl", "synonym"),
        ("Elden Ring PS5", "Elden Ring PlayStation 5", "ps5", "synonym"),
        ("Berserk Vol. 7", "Berserk Volume 07", "7", "synonym"),
        ("Rocky IV", "Rocky 4", "iv", "synonym"),
        ("cola 1.5 l", "cola 1500 ml", "1.5:l", "synonym"),
    ],
)
def test_tokens_are_aligned_by_what_they_mean(loaded, left, right, token, sign):
    assert sign in signs(loaded, left, right)[token]


@given(st.text(min_size=1, max_size=300), st.text(max_size=60))
def test_any_text_gives_a_bounded_row_for_each_token(loaded, title, field):
    [profile] = loaded.profiles([Offer("a", "1", title, attributes={"note": field})])
    pairs = TokenPairs.of(Pairs.of([(profile, profile)]), loaded.statistics, [False])
    assert 1 <= len(listed_tokens(profile)) == pairs.lengths()[0] / 2 <= MOST_TOKENS + MOST_FIELD_TOKENS


def test_a_size_has_the_same_tokens_with_or_without_its_space():
    spaced, joined = (tokenize(Offer("a", "1", f"tyre 215/55{gap}R17")) for gap in (" ", ""))
    assert spaced == joined == "tyre 215 55 r17"
