"""What two pictures' vectors add to a pair's log-odds."""

from collections.abc import Collection

import numpy as np

from offermatch.services.domain.offers import Reading, unpack_vectors
from offermatch.services.scoring.evidence import SIMILAR_PICTURE_BITS, Worth

_WORTH_OF_A_HASH = Worth().same_picture


def look_log_odds(left: Reading, right: Reading, placeholders: Collection[object] = ()) -> float:
    """Zero unless both have a look of one space, and neither shows a placeholder."""
    ours, theirs = left.look, right.look
    if not (ours and theirs) or ours.space != theirs.space:
        return 0.0
    if left.picture in placeholders or right.picture in placeholders:
        return 0.0
    scale, cosine = ours.scale, float(np.dot(*unpack_vectors([ours.vector, theirs.vector])))
    # Close hashes are evidence already. Looks can still object: a hash sees neither colour nor print.
    hashed = left.picture and right.picture and (left.picture ^ right.picture).bit_count() <= SIMILAR_PICTURE_BITS
    most = max(scale.most - _WORTH_OF_A_HASH, 0.0) if hashed else scale.most
    slope, even = scale.slope, scale.even
    # Among a hundred cartons a high cosine says little. A thin crowd lowers nothing: the others may be yet to come.
    if scale.crowded and (crowds := [each.crowd for each in (ours, theirs) if each.crowd is not None]):
        slope, lean, start = scale.crowded
        even = max(even, start + lean * sum(crowds) / len(crowds))
    return min(max(slope * (cosine - even), scale.least), most)
