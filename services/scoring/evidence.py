"""What barcodes, pictures and equal wording add to the trees' log-odds.

They are rules, not features: labels are often made from barcodes, seldom come with pictures, and part equal titles
for reasons that the offers do not show.
"""

from typing import NamedTuple

from offermatch.services.attributes.phrasing import transposed
from offermatch.services.domain.offers import Reading


class Evidence(NamedTuple):
    code: str
    log_odds: float


SAME_GTIN = Evidence("same_gtin", 6.0)  # not enough for unrelated titles
OTHER_GTIN = Evidence("other_gtin", -3.0)  # makers renumber, and regions have their own
SAME_PICTURE = Evidence("same_picture", 5.0)  # shops reuse one picture for every size
SIMILAR_PICTURE = Evidence("similar_picture", 3.5)
SAME_WORDS = Evidence("same_words", 2.0)
FEWEST_WORDS, FEWEST_PLAIN_WORDS = 3, 5
MOST_RESPACED = 6  # characters
SAME_PICTURE_BITS = 4  # resizing and recompression flip about this many of 64
SIMILAR_PICTURE_BITS = 10


def evidence_between(left: Reading, right: Reading) -> list[Evidence]:
    evidence = []
    if abs(len(left.text) - len(right.text)) <= MOST_RESPACED and _say_the_same(left, right):
        evidence.append(SAME_WORDS)
    if left.gtin and right.gtin:
        evidence.append(SAME_GTIN if left.gtin == right.gtin else OTHER_GTIN)
    if left.picture and right.picture and (bits := (left.picture ^ right.picture).bit_count()) <= SIMILAR_PICTURE_BITS:
        evidence.append(SAME_PICTURE if bits <= SAME_PICTURE_BITS else SIMILAR_PICTURE)
    return evidence


def _say_the_same(left: Reading, right: Reading) -> bool:
    respaced = left.text.replace(" ", "") == right.text.replace(" ", "")
    if not respaced and (set(left.words) != set(right.words) or transposed(left, right)):
        return False
    ours, theirs = sorted(left.text.split()), sorted(right.text.split())
    # A few words with no number name a kind of thing, not a product: "oak picture frame".
    if min(len(ours), len(theirs)) < (FEWEST_WORDS if left.numbers and right.numbers else FEWEST_PLAIN_WORDS):
        return False
    if not respaced and ours != theirs:  # the amounts may still be equal: 3.4 fl oz and 100 ml
        return len(ours) == len(theirs) and set(left.facts) == set(right.facts)
    return all(
        right.attributes.get(name, values) == values for name, values in left.attributes.items() if name != "model"
    )
