"""Compiles the loops before the first batch or request, so that none waits for it."""

import numpy as np

from offermatch.services.attributes.extractor import Reader
from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.clustering.clusters import lone_links
from offermatch.services.clustering.link_model import LinkModel
from offermatch.services.domain.offers import Offer, Profile, unpack_vectors
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.loops import compile_from_now
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.scoring.statistics import Statistics, count_found


def warm_scorer(extractor: Reader, scorer: Scorer, statistics: Statistics) -> None:
    compile_from_now()
    offer = Offer("", "", "Sample SK-1700 kettle")
    sample = Profile("", offer, extractor.read([offer])[0], bytes(2 * DIMENSIONS))
    scorer.model([(sample, sample)], statistics)
    count_found([sample], [[sample]])
    nearest_earlier(unpack_vectors([sample.vector]))


def warm_clustering(links: LinkModel) -> None:
    compile_from_now()
    lone_links(links, np.zeros(1))
