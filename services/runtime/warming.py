"""Compiles the loops before the first batch or request, so that none waits for it."""

from offermatch.services.attributes.extractor import Reader
from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.domain.offers import Offer, Profile, unpack_vectors
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.loops import compile_from_now
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.scoring.words import WordWeights


def warm_loops(extractor: Reader, scorer: Scorer, weights: WordWeights) -> None:
    """It asks no server."""
    compile_from_now()
    offer = Offer("", "", "Sample SK-1700 kettle")
    sample = Profile("", offer, extractor.read([offer])[0], bytes(2 * DIMENSIONS))
    scorer.model([(sample, sample)], weights)
    nearest_earlier(unpack_vectors([sample.vector]))
