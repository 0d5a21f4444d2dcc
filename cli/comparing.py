"""The compare command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError

if TYPE_CHECKING:
    from offermatch.services.pairwise.influences import Influence


def compare(
    titles: Annotated[list[str] | None, Argument(metavar="[TITLE TITLE]", help="Two titles, each in quotes.")] = None,
    offers: Annotated[Path | None, Option(metavar="FILE", help="The offers that --pairs names.")] = None,
    pairs: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of pairs: left_shop, left_offer_id, right_shop, right_offer_id."),
    ] = None,
    policy: options.Policy = None,
    model: options.Model = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    image_allow: options.ImageAllow = None,
    rates: options.Rates = None,
    json: Annotated[bool, Option("--json", help="Print the answer for two titles as JSON.")] = False,
    explain: Annotated[bool, Option("--explain", help="With `--pairs`, add the words that moved each score.")] = False,
    config: options.Config = None,
    triton: options.Triton = None,
) -> None:
    """Say whether two titles are one product, and why; or answer a file of pairs, one JSON line each."""
    from offermatch.schemas.events import to_json
    from offermatch.services.domain.offers import Offer
    from offermatch.services.feeds.files import Feed, read_offers
    from offermatch.services.feeds.labels import among, read_pairs
    from offermatch.services.pairwise import comparing
    from offermatch.services.runtime.pictures.optional import allow_files
    from offermatch.services.runtime.settings import load_settings
    from offermatch.services.runtime.wiring import LoadedModel

    pictures = {"images": images, "image_network": image_network, "image_allow": image_allow}
    settings = load_settings(config, policy=policy, model=model, rates=rates, triton=triton, **pictures)
    if offers and pairs and not titles:
        known = read_offers([Feed.at(offers)], display.BadLines())
        listed, positions = list(known.values()), among(read_pairs(pairs), known, pairs)
    elif titles and len(titles) == 2 and all(map(str.strip, titles)) and not (offers or pairs):
        if images:
            raise OffermatchError("Two titles have no pictures", "Give --images with --offers and --pairs.")
        readable = [title.encode(errors="replace").decode() for title in titles]
        listed, positions = [Offer(str(at), "1", title) for at, title in enumerate(readable)], [(0, 1)]
    else:
        raise OffermatchError("It is not clear what to compare", "Give two quoted titles, or --offers and --pairs.")
    loaded = LoadedModel.load(settings)
    allow_files(loaded.encode.pictures, [Feed.at(offers)] if offers else [])
    for answer in comparing.compare(loaded, listed, positions, explain or not pairs):
        if json or pairs:
            print(to_json(answer).decode())
        else:
            verdict = {"match": "Same product", "review": "Not sure: ask a person", "new": "Different products"}
            display.say(f"{verdict[answer.outcome]} (probability of a match: {answer.probability:.2f})")
            display.show_reasons(answer.reasons)
            _show_influences(answer.influences or [])


def _show_influences(influences: "list[Influence]") -> None:
    if influences:
        display.say("What moved the score, in log-odds:")
    for each in influences:
        holder = "both" if each.held_by == "both" else f"only the {each.held_by}"
        what = f'"{each.text}"' if each.kind == "word" else f"the {each.text}"
        display.say(f"  {each.log_odds:+5.1f}  {what}, in {holder}")
