"""Candidate recall: whether the search puts a true partner before the scorer at all."""

from collections.abc import Mapping

import numpy as np

from offermatch.services.candidates.exact import nearest_earlier, sharing_a_key
from offermatch.services.domain.offers import Offer, unpack_vectors
from offermatch.services.domain.ports import NO_ENTRY
from offermatch.services.evaluation.intervals import Shares, codes
from offermatch.services.runtime.wiring import LoadedModel


def candidate_recall(loaded: LoadedModel, offers: Mapping[str, Offer], labels: Mapping[str, str]) -> dict[str, Shares]:
    """`offers` are in arrival order. Those with no label compete as candidates, and are nobody's partner."""
    profiles = loaded.profiles(list(offers.values()))
    truth = codes(labels.get(key, at) for at, key in enumerate(offers))
    _, nearest = nearest_earlier(unpack_vectors([profile.vector for profile in profiles]))
    near = ((nearest != NO_ENTRY) & (truth[nearest] == truth[:, None])).any(axis=1)
    keyed = np.array([truth[at] in truth[sharers] for at, sharers in enumerate(sharing_a_key(profiles))])
    had_partner = np.ones(len(truth), bool)
    had_partner[np.unique(truth, return_index=True)[1]] = False

    position = {key: at for at, key in enumerate(offers)}
    labelled = [position[key] for key in labels]
    return {
        "candidate_recall": Shares(near[labelled], had_partner[labelled]),
        "candidate_recall_with_keys": Shares((near | keyed)[labelled], had_partner[labelled]),
    }
