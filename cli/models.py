"""Commands that make models: train and triton-repository."""

from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from offermatch.cli import display, options
from offermatch.cli.repairing import location_of
from offermatch.services.domain.errors import OffermatchError


def train(
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    offers: Annotated[list[Path] | None, Option(metavar="FILE", help="The offers to learn from.")] = None,
    labels: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A table of shop, offer_id and label or product_id. Give one file for each catalog."
        ),
    ] = None,
    pairs: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A table of left_shop, left_offer_id, right_shop, right_offer_id, match."),
    ] = None,
    extra_labels: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="As --labels, for a set unlike a real feed. It sets no threshold."),
    ] = None,
    families: Annotated[
        Path | None, Option(metavar="DIR", help="Files of near-identical products, whose labels are all right.")
    ] = None,
    valid: Annotated[
        list[Path] | None, Option(metavar="FILE", help="More pairs of the same catalog. They join those of --pairs.")
    ] = None,
    catalog: Annotated[
        str | None, Option(metavar="PATH_OR_URL", help="Learn from this catalog's verdicts. Its workers may run.")
    ] = None,
    base: Annotated[
        Path | None, Option("--from", metavar="MODEL", help="Continue this model, and keep its encoder.")
    ] = None,
    precision: Annotated[
        float | None,
        Option(min=0.5, max=0.9999, help="The share of careful's matches that must be right. Default: 0.98."),
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="A sentence-transformers model to tune and add to the encoder.")
    ] = None,
    keep_encoder: Annotated[
        bool, Option("--keep-encoder", help="Keep the shipped encoder, so that catalogs built with it need no reindex.")
    ] = False,
    cross_encoder: Annotated[
        str | None, Option(metavar="NAME", help="A pretrained transformer to tune for close calls.")
    ] = None,
    general: Annotated[
        bool, Option("--general", help="For catalogs unlike these: keep the default rules, and tag only brand and mpn.")
    ] = False,
    taxonomy: Annotated[
        Path | None, Option(metavar="FILE", help="Categories, listed as Google's are. Default: the offers' own.")
    ] = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    image_allow: options.ImageAllow = None,
    config: options.Config = None,
) -> None:
    """Train a model on offers: from labels, labelled pairs or a catalog's verdicts, or from the offers alone."""
    from offermatch.services.categories.taxonomy_file import read_taxonomy
    from offermatch.services.feeds.files import Feed, read_offers
    from offermatch.services.runtime.settings import load_settings
    from offermatch.services.training.categories import copy_with_taxonomy
    from offermatch.services.training.datasets import Dataset, dataset_from_labels, dataset_from_pairs
    from offermatch.services.training.families import datasets_from_families
    from offermatch.services.training.recipe import USUAL_PRECISION, Recipe
    from offermatch.services.training.trainer import Trainer
    from offermatch.services.training.verdict_pairs import dataset_from_catalog
    from offermatch.services.training.verdicts import continue_on_verdicts

    if not (offers or catalog or taxonomy):
        raise OffermatchError("There is nothing to learn from", "Give --offers, or --catalog for its verdicts.")
    if (families or extra_labels) and not (offers and (labels or pairs)):
        cause = "--families and --extra-labels only add to other labels"
        raise OffermatchError(cause, "Give --offers with --labels or --pairs too.")
    if valid and not (labels or pairs):
        raise OffermatchError("--valid comes with nothing to train on", "Add --pairs or --labels.")
    if cross_encoder and not (labels or pairs):
        raise OffermatchError("A cross-encoder learns from labels, and there are none", "Add --labels or --pairs.")
    if taxonomy and catalog and not offers:
        raise OffermatchError("Verdicts teach no categories", "Give --taxonomy with --offers, or in a run of its own.")
    listed = read_taxonomy(taxonomy) if taxonomy else None
    recipe = Recipe(precision or USUAL_PRECISION, base, encoder, cross_encoder, general, keep_encoder, listed)
    settings = load_settings(config, images=images, image_network=image_network, image_allow=image_allow)
    with display.progress() as show:
        known = read_offers(feeds := list(map(Feed.at, offers or ())), display.BadLines())
        datasets = [dataset_from_labels(known, path) for path in labels or ()]
        datasets += [replace(dataset_from_labels(known, path), typical=False) for path in extra_labels or ()]
        files = [[path for path in both if path] for both in zip_longest(pairs or (), valid or ())]
        datasets += [dataset_from_pairs(known, *paths) for paths in files]
        datasets += datasets_from_families(families) if families else []
        catalog = catalog and location_of(load_settings(config, catalog=catalog))
        if catalog and not offers:
            card = continue_on_verdicts(settings, catalog, recipe, out)
        elif not offers:
            card = copy_with_taxonomy(settings, recipe, out)
        else:
            datasets = (datasets or [Dataset(list(known.values()))]) + (
                [dataset_from_catalog(catalog)] if catalog else []
            )
            card = Trainer(settings, show, recipe, feeds).train(datasets, out)
    for line in card.summary():
        display.say(line)
    display.say(f"Use the model with --model {out}")


def triton_repository(
    out: Annotated[Path, Option(metavar="DIR", help="Triton's model repository. The models already in it stay.")],
    model: options.Model = None,
    gpu: Annotated[bool, Option("--gpu", help="Require a GPU, and write transformers in half precision.")] = False,
    backend: Annotated[
        Literal["python", "onnxruntime"],
        Option(help="Triton's backend. Default: `python`. `onnxruntime` runs in NVIDIA's image as it is."),
    ] = "python",
    instances: Annotated[
        int,
        Option(min=1, max=64, metavar="N", help="Instances of each network, on the CPU or on each GPU. Default: 2."),
    ] = 2,
    load: Annotated[
        bool, Option("--load", help="Have the Triton at --triton load each network, and wait for it.")
    ] = False,
    triton: options.Triton = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    config: options.Config = None,
    catalog: Annotated[
        str | None, Option(metavar="PATH_OR_URL", help="Write this catalog's model, unless --model is given.")
    ] = None,
) -> None:
    """Write a model's neural networks into a Triton model repository."""
    from offermatch.services.encoding.triton_repository import Serving
    from offermatch.services.operations.triton_repository import write_networks
    from offermatch.services.runtime.own_model import with_own_model
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(
        config, model=model, images=images, image_network=image_network, catalog=catalog, triton=triton
    )
    if catalog:  # only by its flag, since this often runs where the database cannot be reached
        settings = with_own_model(settings, location_of(settings))
    for folder in write_networks(settings, out, Serving(backend, instances, gpu), load):
        display.say(f"{'Wrote and loaded' if load else 'Wrote'} {folder}")
