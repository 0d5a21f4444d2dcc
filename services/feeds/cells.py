"""A typed cell of a workbook or of Parquet, as the text that a CSV file would have."""

import math
from datetime import datetime, time
from decimal import Decimal

from offermatch.services.feeds.rows import Number

_PRECISION = 15  # digits that Excel keeps of a number


def cell_text(value: object) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return str(value).strip()
    return Number(f"{Decimal(f'{value:.{_PRECISION}g}' if isinstance(value, float) else value):f}")
