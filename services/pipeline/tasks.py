"""What a worker process does. Each task is a function of its arguments and the model, and reads no catalog."""

import gc
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

import msgspec

from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer, Profile
from offermatch.services.domain.packing import pack, unpack_extraction
from offermatch.services.domain.statistics import Increments
from offermatch.services.interpreter import tune_for_batches
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.warming import warm_scorer
from offermatch.services.runtime.wiring import load_pair_model
from offermatch.services.scoring.pair_model import StackedModel
from offermatch.services.scoring.scorer import Scorer, pairs_of
from offermatch.services.scoring.statistics import Statistics, count_found
from offermatch.services.scoring.terms import Table

Found = Sequence[Sequence[Profile]]


class Scores(NamedTuple):
    outputs: Table  # of each offer with each of its candidates, in order
    increments: Increments


class _Packed(msgspec.Struct, array_like=True):
    """A batch and its candidates, each once. The batch comes first."""

    profiles: list[tuple[str, Offer, bytes, bytes]]
    sizes: list[int]  # of each offer's row of candidates
    candidates: list[int]


class _Loaded:
    extractor: Extractor
    pair_model: StackedModel


def load(settings: Settings, model_name: str) -> None:
    tune_for_batches()
    model, vocabulary = Model.load(settings.model), Vocabulary(settings.vocabulary)
    if model.name != model_name:
        raise OffermatchError(
            f"The model in {model.folder} has changed", "Run the command again to use the changed model."
        )
    _Loaded.extractor, _Loaded.pair_model = model.extractor(vocabulary), load_pair_model(settings, model, vocabulary)
    warm_scorer(_Loaded.extractor, Scorer(_Loaded.pair_model), Statistics(model.word_prior()))
    gc.freeze()


def extract(offers: bytes) -> list[bytes]:
    return list(map(pack, _Loaded.extractor.read(msgspec.msgpack.decode(offers, type=list[Offer]))))


def score(model: StackedModel, profiles: Sequence[Profile], found: Found, statistics: Statistics) -> Scores:
    increments = count_found(profiles, found)
    return Scores(model.outputs(pairs_of(profiles, found), statistics.plus(increments)), increments)


def pack_found(profiles: Sequence[Profile], found: Found) -> bytes:
    every = {id(each): each for each in chain(profiles, *found)}
    places = {identity: at for at, identity in enumerate(every)}
    rows = [(each.key, each.offer, pack(each.extraction), each.vector) for each in every.values()]
    return pack(_Packed(rows, list(map(len, found)), list(map(places.__getitem__, map(id, chain(*found))))))


def score_packed(packed: bytes, statistics: Statistics) -> Scores:
    given = msgspec.msgpack.decode(packed, type=_Packed)
    every = [Profile(key, offer, unpack_extraction(read), vector) for key, offer, read, vector in given.profiles]
    candidates = map(every.__getitem__, given.candidates)
    found = [list(islice(candidates, size)) for size in given.sizes]
    return score(_Loaded.pair_model, every[: len(found)], found, statistics)
