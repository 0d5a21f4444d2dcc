"""What a cosine between two looks is worth."""

import math

import numpy as np

from offermatch.services.candidates.density import densities_among
from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.domain.offers import Scale, Vectors
from offermatch.services.domain.ports import NO_ENTRY
from offermatch.services.pictures.head import CAUTIOUS
from offermatch.services.scoring.terms import Indices
from offermatch.services.training.logistic import fit_logistic

PULL = 0.01
SUREST = 8.0  # log-odds: a picture is evidence, never proof
ODD_PHOTOS = 0.005
LOW_DENSITIES = 0.05  # a quantile
PRODUCTS_TO_VOUCH = 10  # labelled ones, for each point of the odds that text keeps against a look
NEAREST_STRANGERS = 0.98  # the quantile of nearest looks from which an unlabelled pair starts to count


def fit_scale(embeddings: Vectors, titles: Vectors, products: Indices) -> Scale:
    """A likelihood ratio among offers with like titles, which is where the trees need help."""
    _, nearest = nearest_earlier(titles)
    left, column = np.nonzero(nearest != NO_ENTRY)
    right = nearest[left, column]
    # Titles may say nothing, so each offer also meets a member of its product, and a few meet strangers.
    order = np.argsort(products, kind="stable")
    alike = products[order[1:]] == products[order[:-1]]
    strangers = np.random.default_rng(1).integers(len(products), size=(2, len(products) // 4))
    left, right = np.hstack([[left, right], [order[1:][alike], order[:-1][alike]], strangers])
    left, right = left[left != right], right[left != right]
    cosines, same = np.einsum("ij,ij->i", embeddings[left], embeddings[right]), products[left] == products[right]
    if same.all():
        return cautious_scale(embeddings)
    balanced = np.where(same, 0.5 / same.mean(), 0.5 / (~same).mean())
    table = np.column_stack([cosines, np.ones(len(cosines))])
    slope, bias = fit_logistic(table, same, np.zeros(2), PULL, balanced).tolist()
    if slope <= 0:
        return cautious_scale(embeddings)
    # The line would go on falling, but some photos of one product have nothing in common.
    low = cosines <= np.quantile(cosines[same], ODD_PHOTOS)
    least = float(np.log(low[same].mean() / max(low[~same].mean(), ODD_PHOTOS)))
    around = densities_among(embeddings)
    table = np.column_stack([table, (around[left] + around[right]) / 2])
    near, constant, density = fit_logistic(table, same, np.zeros(3), PULL, balanced).tolist()
    by_density = (near, -density / near, -constant / near) if density < 0 < near else None
    thinnest, usual = np.quantile(around, [LOW_DENSITIES, 0.5]).tolist()
    vouched = max(math.log(len(np.unique(products)) / PRODUCTS_TO_VOUCH), 1.0)
    return Scale(-bias / slope, slope, min(max(least, -SUREST), 0.0), SUREST, by_density, thinnest, vouched, usual)


def cautious_scale(embeddings: Vectors) -> Scale:
    """With no labels, only a pair that is closer than nearly all others counts, and none counts against."""
    cosines = nearest_earlier(embeddings)[0]
    even = float(np.clip(np.quantile(cosines[cosines < 0.99], NEAREST_STRANGERS), 0.5, CAUTIOUS.even))
    return Scale(even, CAUTIOUS.most / (1 - even), 0.0, CAUTIOUS.most)
