"""`train --images`: the picture half of a model, and the looks that the rest of training sees."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import (
    ImageEmbedding,
    Offer,
    Vectors,
    pack_vectors,
    unpack_vectors,
    with_picture,
)
from offermatch.services.evaluation.grouping import components
from offermatch.services.feeds.files import Feed
from offermatch.services.pictures.head import Head
from offermatch.services.pictures.viewer import Viewer, links_of
from offermatch.services.runtime.model import PICTURE_HEAD, PICTURES, Model
from offermatch.services.runtime.pictures.picture_network import network_in, picture_network
from offermatch.services.runtime.pictures.viewing import allow_files, open_viewer
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.terms import Indices
from offermatch.services.training.picture_head import centres_of, fit_head
from offermatch.services.training.picture_scale import cautious_scale, fit_scale
from offermatch.services.training.reading import Progress, Read, products_of
from offermatch.services.training.recipe import has_torch

FOLDS = 4
FEWEST_PICTURES = FEWEST_MATCHES = 20
AT_ONCE = 64
UNSEEN = 1  # a stamp for readings that get no picture here, made-up offers' among them


@dataclass
class PictureTeacher:
    settings: Settings
    feeds: Sequence[Feed]
    progress: Progress

    def teach(self, parts: Sequence[Read], base: Model | None, folder: Path) -> str:
        """Writes the model's picture files, and adds pictures to the readings. Returns a note for the card."""
        real = [(dataset, read) for dataset, read in parts if not dataset.made_up]
        viewer, network = open_viewer(self.settings, base), picture_network(self.settings, base)
        allow_files(viewer, self.feeds)
        offers = [offer for dataset, _ in real for offer in dataset.offers]
        places = [(read, at) for _, read in real for at in range(len(read))]
        rows, hashes, features = self._see(viewer, offers)
        note, embeddings = f"Hashed {len(rows):,} pictures.", list[ImageEmbedding | None]([None] * len(rows))
        if network:
            shutil.copyfile(network.path, folder / PICTURES)
            head, vectors = network.head, network.head(table := unpack_vectors(features))
            note = f"Kept the picture network {head.network} as it was."
            if not (base and PICTURES in base.manifest.checksums):
                head, vectors, note = self._tune(head, table, [offers[at] for at in rows], products_of(real)[rows])
            head.save(folder / PICTURE_HEAD)
            space = network_in(folder).space
            embeddings = [ImageEmbedding(space, vector, head.scale) for vector in pack_vectors(vectors)]
        for row, phash, embedding in zip(rows, hashes, embeddings, strict=True):
            read, at = places[row]
            read[at] = with_picture(read[at], phash, embedding, UNSEEN)
        for _, read in parts:
            read[:] = [each if each.seen else with_picture(each, None, None, UNSEEN) for each in read]
        viewer.gallery.close()
        return note

    def _see(self, viewer: Viewer, offers: Sequence[Offer]) -> tuple[list[int], list[int | None], list[bytes]]:
        linked = [at for at, offer in enumerate(offers) if links_of(offer)]
        sights = []
        for start in range(0, len(linked), AT_ONCE):
            self.progress(f"looking at pictures: {start:,} of {len(linked):,}")
            sights += viewer.sights([offers[at] for at in linked[start : start + AT_ONCE]])
        seen = [(at, sight) for at, sight in zip(linked, sights, strict=True) if sight and not sight.problem]
        if len(seen) < FEWEST_PICTURES:
            why = next((f"; of the first that failed, {each.problem}" for each in sights if each and each.problem), "")
            cause = f"Only {len(seen)} offers have a usable picture{why}"
            raise OffermatchError(cause, f"Give at least {FEWEST_PICTURES}, or leave --images out.")
        return [at for at, _ in seen], [each.phash for _, each in seen], [each.features for _, each in seen]

    def _tune(
        self, plain: Head, features: Vectors, offers: list[Offer], products: Indices
    ) -> tuple[Head, Vectors, str]:
        if not has_torch():
            raise OffermatchError("Tuning an image network needs torch", "Install offermatch[torch].")
        self.progress("tuning the picture network")
        what = f"the picture network {plain.network} on {len(features):,} pictures"
        texts = LoadedModel.load(self.settings.model_copy(update={"images": False, "model": None, "triton": None}))
        titles = unpack_vectors([profile.vector for profile in texts.profiles(offers)])
        if len(products) - len(set(products.tolist())) >= FEWEST_MATCHES:
            vectors = out_of_fold(plain.network, features, products)
            head = replace(fit_head(plain.network, features, products), scale=fit_scale(vectors, titles, products))
            return head, vectors, f"Tuned {what}, with ArcFace on their products."
        # An offer with no category is a class of its own, and so teaches nothing.
        names = [offer.category or f"\0{at}" for at, offer in enumerate(offers)]
        categories = np.unique(np.array(names, object), return_inverse=True)[1]
        head = fit_head(plain.network, features, categories, whiten=False)
        how = "with ArcFace on their categories" if (np.bincount(categories) > 1).sum() > 1 else "by centring alone"
        return replace(head, scale=cautious_scale(head(features))), head(features), f"Tuned {what}, {how}."


def out_of_fold(network: str, features: Vectors, products: Indices) -> Vectors:
    """Each by a head that saw neither its product nor the one most like it, which it must be told from."""
    _, products = np.unique(products, return_inverse=True)
    centres = Head(network, features.mean(axis=0))(centres_of(features, products))
    closest = []
    for start in range(0, len(centres), 1_024):
        cosines = centres[start : start + 1_024] @ centres.T
        np.fill_diagonal(cosines[:, start:], -1)
        closest += cosines.argmax(axis=1).tolist()
    kin = components(list(enumerate(closest)), len(centres))
    folds = np.random.default_rng(1).permutation(kin.max() + 1)[kin][products] % FOLDS
    vectors = np.empty_like(features)
    for fold in np.unique(folds):
        held = folds == fold
        vectors[held] = (
            fit_head(network, features[~held], products[~held])
            if not held.all()
            else Head(network, features.mean(axis=0))
        )(features[held])
    return vectors


def inherit_pictures(base: Model, folder: Path) -> None:
    for name in {PICTURES, PICTURE_HEAD} & base.manifest.checksums.keys():
        shutil.copyfile(base.folder / name, folder / name)
