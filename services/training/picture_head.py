"""Fine-tunes what comes after a frozen image network: whitening, and then ArcFace. A CPU takes seconds."""

import numpy as np
from scipy import sparse

from offermatch.services.domain.offers import Vectors
from offermatch.services.pictures.head import Head
from offermatch.services.scoring.terms import Indices

SHRINKAGE = 3.0  # of the mean variance; more trusts the network, and less the labels
MARGIN, SHARPNESS = 0.3, 16.0
RATE = 0.1
BATCH, EPOCHS, FEWEST_STEPS = 512, 4, 30


def fit_head(network: str, features: Vectors, classes: Indices, whiten: bool = True) -> Head:
    """Whitening turns down all that varies within a class, so it suits products and not categories."""
    _, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    mean, weights = features.mean(axis=0), np.eye(features.shape[1], dtype=np.float32)
    shared = sizes[classes] > 1
    features, classes = features[shared], np.unique(classes[shared], return_inverse=True)[1]
    if len(set(classes.tolist())) < 2:
        return Head(network, mean)
    if whiten:
        weights = _whitening(features - centres_of(features, classes)[classes])
    return Head(network, mean, weights @ _arcface(Head(network, mean, weights)(features), classes))


def centres_of(vectors: Vectors, classes: Indices) -> Vectors:
    members = sparse.csr_array((np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))))
    centres: Vectors = members @ vectors / members.sum(axis=1)[:, None]
    return centres


def _whitening(deviations: Vectors) -> Vectors:
    """Symmetric, so that heads from different folds keep the network's axes, and their vectors compare."""
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(deviations))
    weights: Vectors = (axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-9)) @ axes.T
    return weights


def _arcface(vectors: Vectors, classes: Indices) -> Vectors:
    import torch
    from torch.nn.functional import cross_entropy, normalize, one_hot

    from offermatch.services.training.export import device

    given, wanted = torch.from_numpy(vectors).to(device()), torch.from_numpy(classes).to(device())
    centres = normalize(torch.from_numpy(centres_of(vectors, classes))).to(device()).requires_grad_()
    turn = torch.eye(vectors.shape[1], device=device(), requires_grad=True)
    optimizer, pick = torch.optim.SGD([turn, centres], RATE, momentum=0.9), np.random.default_rng(1)
    for _ in range(max(EPOCHS * len(vectors) // BATCH, FEWEST_STEPS)):
        rows = pick.choice(len(vectors), min(BATCH, len(vectors)), replace=False)
        cosines = normalize(given[rows] @ turn) @ normalize(centres).T
        widened = torch.cos(torch.acos(cosines.clamp(-0.999, 0.999)) + MARGIN)
        own = one_hot(wanted[rows], len(centres)).bool()
        optimizer.zero_grad()
        torch.autograd.backward(cross_entropy(SHARPNESS * torch.where(own, widened, cosines), wanted[rows]))
        optimizer.step()
    learned: Vectors = turn.detach().cpu().numpy()
    return learned
