"""What barcodes and pictures add to the trees' log-odds.

They are rules, not features, because labels are often made from these very fields, or come with none of them.
"""

from typing import NamedTuple

from offermatch.services.domain.offers import Reading


class Evidence(NamedTuple):
    code: str
    log_odds: float


SAME_GTIN = Evidence("same_gtin", 9.0)
OTHER_GTIN = Evidence("other_gtin", -3.0)  # makers renumber, and regions have their own
SAME_PICTURE = Evidence("same_picture", 5.0)  # shops reuse one picture for every size
SIMILAR_PICTURE = Evidence("similar_picture", 3.5)
SAME_PICTURE_BITS = 4  # resizing and recompression flip about this many of 64
SIMILAR_PICTURE_BITS = 10


def identifier_evidence(left: Reading, right: Reading) -> list[Evidence]:
    evidence = []
    if left.gtin and right.gtin:
        evidence.append(SAME_GTIN if left.gtin == right.gtin else OTHER_GTIN)
    if left.picture and right.picture and (bits := (left.picture ^ right.picture).bit_count()) <= SIMILAR_PICTURE_BITS:
        evidence.append(SAME_PICTURE if bits <= SAME_PICTURE_BITS else SIMILAR_PICTURE)
    return evidence
