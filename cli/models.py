"""Commands that make models: train and triton-repository."""

from pathlib import Path
from typing import Annotated

from typer import Option

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError


def train(
    offers: Annotated[list[Path], Option(metavar="FILE", help="Offers, as JSON lines. May be repeated.")],
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    labels: Annotated[
        list[Path] | None, Option(metavar="FILE", help="CSV: shop, offer_id, label. One file for each catalog.")
    ] = None,
    pairs: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="CSV: left_shop, left_offer_id, right_shop, right_offer_id, match."),
    ] = None,
    valid: Annotated[list[Path] | None, Option(metavar="FILE", help="Pairs that only say when to stop.")] = None,
    general: Annotated[
        bool, Option("--general", help="For catalogs unlike these: keep the default rules, and tag only brand and mpn.")
    ] = False,
    config: options.Config = None,
) -> None:
    """Train a model on offers: from labels, from labelled pairs, or with neither from made-up pairs."""
    from offermatch.services.feeds.files import Feed, read_offers
    from offermatch.services.runtime.settings import load_settings
    from offermatch.services.training.examples import Lesson, lesson_from_labels, lesson_from_pairs
    from offermatch.services.training.trainer import Trainer

    if valid and not (labels or pairs):
        raise OffermatchError("--valid comes with nothing to train on", "Add --pairs or --labels.")
    settings = load_settings(config)
    with display.progress() as show:
        known = read_offers(list(map(Feed.at, offers)), display.BadLines())
        lessons = [lesson_from_labels(known, path) for path in labels or ()]
        lessons += [lesson_from_pairs(known, path) for path in pairs or ()]
        held_out = [lesson_from_pairs(known, path) for path in valid or ()]
        report = Trainer(settings, show, general).train(lessons or [Lesson(list(known.values()))], held_out, out)
    display.say(f"Fitted {report.trees} trees to {report.examples:,} pairs. Use the model with --model {out}")
    if not report.tuned_encoder:
        display.say("The torch extra is not installed, so the encoder's neural weights are the shipped ones.")


def triton_repository(
    out: Annotated[Path, Option(metavar="DIR", help="The repository. Models already in it stay.")],
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Write a model's encoder into a Triton model repository."""
    from offermatch.services.encoding.triton_repository import write_repository
    from offermatch.services.runtime.model import Model
    from offermatch.services.runtime.settings import load_settings

    loaded = Model.load(load_settings(config, model=model).model)
    display.say(f"Wrote {write_repository(loaded.encoder, loaded.fingerprint, out)}")
