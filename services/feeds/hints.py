"""The values of `--map`, `--currency`, `--encoding` and `--dialect`. One that starts with `SHOP:` is for that feed."""

from collections.abc import Sequence
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.dialects.definition import ATTRIBUTE, FIELDS, load
from offermatch.services.feeds.prices import parse_currency
from offermatch.services.feeds.rows import Hints

_IGNORE = "ignore"


def hints_for(
    shops: Sequence[str],
    columns: Sequence[str],
    currencies: Sequence[str],
    encodings: Sequence[str],
    dialects: Sequence[str] = (),
) -> list[Hints]:
    def given(values: Sequence[str], shop: str) -> list[str]:
        """Those for every feed, then those for this one, which so outrank them."""
        general = [value for value in values if not any(value.startswith(f"{each}:") for each in shops)]
        return general + [value.removeprefix(f"{shop}:") for value in values if value.startswith(f"{shop}:")]

    return [
        Hints(
            {field: column for field, column in map(_mapping, given(columns, shop)) if field != _IGNORE},
            [None, *map(_currency, given(currencies, shop))][-1],
            [None, *given(encodings, shop)][-1],
            shared=len(shops) > 1,
            ignored=tuple(column for field, column in map(_mapping, given(columns, shop)) if field == _IGNORE),
            dialects=tuple(load(Path(each)) for each in given(dialects, shop)),
        )
        for shop in shops
    ]


def _mapping(text: str) -> tuple[str, str]:
    field, _, column = (part.strip() for part in text.partition("="))
    field = field if field.startswith(ATTRIBUTE) else {"id": "offer_id"}.get(field.lower(), field.lower())
    if not column or not (field in (*FIELDS, _IGNORE) or field.removeprefix(ATTRIBUTE) not in ("", field)):
        remedy = f"Write FIELD=COLUMN, where FIELD is {', '.join(FIELDS)}, {ATTRIBUTE}NAME or ignore."
        raise OffermatchError(f"--map {text} is not understood", remedy)
    return field, column


def _currency(text: str) -> str:
    try:
        code = parse_currency(text)
    except ValueError:
        code = None
    if not code:
        raise OffermatchError(f"--currency {text} is not understood", "Give a code such as EUR, or SHOP:EUR.")
    return code
