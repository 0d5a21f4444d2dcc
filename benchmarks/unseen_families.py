"""The pair network on families whose trades or languages it was not trained on: `unseen_families.py`.

Three networks train on the project's families alone. Each is measured on the same held-out families, once with their
trades or languages in training and once without. The word lists are always whole.
"""

from pathlib import Path

import numpy as np
import torch
from common import print_table

from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.training.families import catalogs_of, read_families
from offermatch.services.training.feature_matrices import FeatureMatrix
from offermatch.services.training.network_fitting import RATE, examples_of
from offermatch.services.training.pair_network import PairNetwork, fit, predict

FOLDER = Path(__file__).parents[1] / "knowledge/families"
STEPS = 3_000
LEFT_OUT = {
    "health, beauty, vehicles and industry": lambda file, _: file.startswith(("health", "vehicles")),
    "ar, el, fi, hu, ja, ko, th, tr": lambda _, language: language in {"ar", "el", "fi", "hu", "ja", "ko", "th", "tr"},
}


def matrices_of(families: list, loaded: LoadedModel) -> list[FeatureMatrix]:
    return [
        FeatureMatrix.of(each, loaded.profiles(each.offers), loaded.statistics, np.zeros(len(each.offers), bool))
        for each in catalogs_of(families, "families")
    ]


def trained(matrices: list[FeatureMatrix]) -> PairNetwork:
    torch.manual_seed(1)
    network, examples = PairNetwork(), examples_of(matrices)
    fit(network, examples, np.ones(len(examples.answers)), [False] * len(matrices), STEPS, RATE, lambda _: None)
    return network


def average_precision(network: PairNetwork, matrices: list[FeatureMatrix]) -> float:
    examples = examples_of(matrices)
    answers = examples.answers[np.argsort(-predict(network, examples, np.arange(len(examples.answers))))]
    return float((np.cumsum(answers) / np.arange(1, len(answers) + 1))[answers].mean())


def main() -> None:
    loaded = LoadedModel.load(Settings())
    every = [
        (path.name, header.rpartition("|")[2].strip(), family)
        for path in sorted(FOLDER.glob("*.txt"))
        for header, family in read_families(path)
    ]
    held, taught = every[::3], [each for at, each in enumerate(every) if at % 3]
    on_all, rows = trained(matrices_of([family for *_, family in taught], loaded)), []
    for name, is_left_out in LEFT_OUT.items():
        test = matrices_of([family for *kind, family in held if is_left_out(*kind)], loaded)
        without = trained(matrices_of([family for *kind, family in taught if not is_left_out(*kind)], loaded))
        figures = {"in training": average_precision(on_all, test), "left out": average_precision(without, test)}
        rows.append({"families of": name} | figures)
    print_table(rows)


if __name__ == "__main__":
    main()
