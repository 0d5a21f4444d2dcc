"""Exchange rates: the user's for comparing prices, and rough ones for telling cheap from dear."""

import math
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from offermatch.services.domain.errors import OffermatchError

# About how many units a euro buys. They only set how strict the price check is, so a factor of two does no harm.
_MAGNITUDES = {
    1: "EUR USD GBP CHF CAD AUD NZD SGD BGN",
    4: "PLN ILS RON AED SAR MYR BRL PEN",
    10: "SEK NOK DKK CNY HKD",
    30: "CZK MXN ZAR TWD THB TRY UAH",
    100: "JPY INR RUB RSD PHP ISK",
    400: "HUF PKR KZT",
    1_500: "KRW CLP ARS NGN COP",
    20_000: "IDR VND",
}
_PER_EURO = {code: units for units, codes in _MAGNITUDES.items() for code in codes.split()}


def rough_euros(price: float, currency: str | None) -> float:
    """Zero, the most lenient, for a currency that is not known."""
    return price / _PER_EURO.get(currency or "", math.inf)


@dataclass(frozen=True)
class Rates:
    units: dict[str, float] = field(default_factory=dict)  # of each currency, for one and the same amount

    @classmethod
    def load(cls, path: Path | None) -> Self:
        try:
            table = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
            for code, units in table.items():
                if len(code) != 3 or type(units) not in (int, float) or not 1e-9 < units < 1e12:
                    raise ValueError(f"{code} = {units!r} is not a currency code and a number above 0")
            if path and len(table) < 2:
                raise ValueError("it names fewer than two currencies")
        except (OSError, ValueError) as error:
            raise OffermatchError(
                f"The rates in {path} cannot be read: {error}", "Write lines such as EUR = 1."
            ) from None
        return cls({code.upper(): units for code, units in table.items()})

    def between(self, source: str | None, target: str | None) -> float | None:
        if source == target:
            return 1.0
        if source in self.units and target in self.units:
            return self.units[target] / self.units[source]
        return None
