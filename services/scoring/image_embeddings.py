"""What two pictures' vectors add to a pair's log-odds."""

import numpy as np

from offermatch.services.domain.offers import Extraction, Scale, Vectors, unpack_vectors
from offermatch.services.scoring.evidence import SIMILAR_PICTURE_BITS, EvidenceWeights

CLEARLY_OTHER = -2.0  # log-odds
_WORTH_OF_A_HASH = EvidenceWeights().same_picture


def is_tuned(extraction: Extraction) -> bool:
    """Only labelled matches can show how far one product's pictures lie apart, and so let a look count against."""
    return bool(extraction.embedding and extraction.embedding.scale.least)


def embedding_log_odds(left: Extraction, right: Extraction, text: float = 0.0) -> float:
    """Zero unless both have an embedding of one space. `text` is the pair model's score."""
    ours, theirs = left.embedding, right.embedding
    if not (ours and theirs) or ours.space != theirs.space:
        return 0.0
    scale, cosine = ours.scale, float(np.dot(*unpack_vectors([ours.vector, theirs.vector])))
    # Close hashes are evidence already. Looks can still object: a hash sees neither colour nor print.
    hashed = left.picture and right.picture and (left.picture ^ right.picture).bit_count() <= SIMILAR_PICTURE_BITS
    most = max(scale.most - _WORTH_OF_A_HASH, 0.0) if hashed else scale.most
    densities = [each.density for each in (ours, theirs) if each.density is not None]
    worth = min(float(worth_of(scale, cosine, sum(densities) / len(densities) if densities else None)), most)
    # Trees that saw few products are surer of a title than they may be, and no look could overrule them.
    if worth < 0 and scale.vouched is not None and text > scale.vouched:
        worth -= (text - scale.vouched) * min(worth / CLEARLY_OTHER, 1.0)
    return worth


def worth_of(scale: Scale, cosines: Vectors | float, densities: Vectors | float | None) -> Vectors:
    """Among a hundred cartons a high cosine says little."""
    line = scale.slope * (cosines - scale.even)
    if scale.by_density and densities is not None:
        slope, lean, start = scale.by_density
        line = slope * (cosines - start - lean * np.maximum(densities, scale.thinnest))
    worth: Vectors = np.minimum(np.maximum(line, scale.least), scale.most)
    return worth
