"""The answers in a run's workbooks, read once and checked before the run changes anything."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from offermatch.services.catalog.market_reader import reading_market
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.ports import Catalog
from offermatch.services.feeds.answers import SAME_AS, Answer, answers_in
from offermatch.services.feeds.edited_files import is_edited

_TRACKING = ("utm_", "gclid", "fbclid", "srsltid", "gad_")


def typed_answers(files: Sequence[Path], location: str) -> dict[Path, list[Answer]]:
    """Of the files that are tables. Links become offer keys."""
    typed = {path: answers for path in files if (answers := answers_in(path)) is not None}
    wanted = {_page(each.right) for answers in typed.values() for each in answers if each.by_link}
    keys = defaultdict[object, list[str]](list)
    if wanted:
        with reading_market(location) as reader:
            for offer in reader.offers():
                if offer.url and (page := _page(offer.url)) in wanted:
                    keys[page].append(offer.key)

    def by_key(path: Path, answer: Answer) -> Answer:
        if not answer.by_link:
            return answer
        if len(found := keys[_page(answer.right)]) != 1:
            have = f"{', '.join(sorted(found)[:5])} share" if found else "no offer has"
            cause = f"{path}, row {answer.line}: {have} the link {answer.right[:200]}"
            raise OffermatchError(cause, f"Write SHOP/ID under {SAME_AS}, or clear the cell.")
        return answer._replace(right=found[0])

    return {path: [by_key(path, each) for each in answers] for path, answers in typed.items()}


def protect_answers(path: Path, given: dict[Path, list[Answer]], catalog: Catalog, location: str) -> None:
    """The workbook is about to be replaced, and a person may have typed in it."""
    if not is_edited(path) or any(each.samefile(path) for each in given):
        return
    typed = typed_answers([path], location).get(path, [])
    kept = {each.keys: each.same for each in catalog.verdicts({each.left for each in typed})}
    known: dict[tuple[str, str], bool | None] = {_keys(each): each.same for some in given.values() for each in some}
    if any(known.get(_keys(each), kept.get(_keys(each))) != each.same for each in typed):
        raise OffermatchError(f"{path} holds answers that would be lost", f"Add --verdicts {path}, or move it away.")


def _keys(answer: Answer) -> tuple[str, str]:
    return min(answer.left, answer.right), max(answer.left, answer.right)


def _page(link: str) -> object:
    """A link from a browser lacks the feed's tracking parameters, or has others."""
    try:
        parts = urlsplit(link)
    except ValueError:
        return link
    query = frozenset(each for each in parse_qsl(parts.query) if not each[0].startswith(_TRACKING))
    return parts.netloc.lower().removeprefix("www."), unquote(parts.path).rstrip("/"), query
