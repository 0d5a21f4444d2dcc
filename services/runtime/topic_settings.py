"""One table below `topics` in the settings: how a topic's messages become offers."""

import difflib
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from offermatch.services.feeds.field_mapping import ATTRIBUTE, FIELDS
from offermatch.services.feeds.prices import parse_currency


def flat(table: object, start: str = "") -> object:
    """TOML reads `sasl.username = ...` as a table within a table."""
    if not isinstance(table, dict):
        return table
    found: dict[str, object] = {}
    for name, value in table.items():
        inner = flat(value, f"{start}{name}.")
        text = str(value).lower() if isinstance(value, int | float) else value
        found |= inner if isinstance(inner, dict) else {start + name: text}
    return found


def _known(fields: dict[str, str]) -> dict[str, str]:
    for name in fields:
        if name not in FIELDS and not name.startswith(ATTRIBUTE):
            meant = "".join(f"; the nearest is {each}" for each in difflib.get_close_matches(name, FIELDS, 1))
            raise ValueError(f"{name} is not a field of an offer{meant}")
    return fields


class TopicSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    shop: Annotated[str, Field(min_length=1)] | None = None
    currency: Annotated[str, AfterValidator(parse_currency)] | None = None
    price_divisor: Annotated[int, Field(ge=1, le=10**9)] = 1
    fields: Annotated[dict[str, str], BeforeValidator(flat), AfterValidator(_known)] = {}
