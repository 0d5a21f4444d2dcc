"""One shop's offers beside their rivals': what `match --reference` writes."""

import time
from pathlib import Path
from typing import NamedTuple

from offermatch.services.catalog.market_reader import MarketReader, Period, reading_market
from offermatch.services.comparison import pair_sheets, pairs, standing_sheets
from offermatch.services.comparison.changes import UNDERCUT, changes
from offermatch.services.comparison.gaps import gaps
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.nearest import unmatched
from offermatch.services.comparison.position import left_out, positions
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.edited_files import replace_keeping_edits
from offermatch.services.feeds.xlsx import MOST_ROWS, write_workbook
from offermatch.services.matcher import Matcher
from offermatch.services.pricing.currencies import Rates

MOST_WARNINGS = 10


class Compared(NamedTuple):
    pairs: dict[str, int]  # the rows of the sheets of pairs
    position: dict[str, int]
    kept: Path | None  # the workbook before it, if someone had edited that
    warnings: list[str]


def compare_prices(matcher: Matcher, location: str, shop: str, rates: Rates, path: Path, fed: bool) -> Compared:
    """`fed` says that the run was given feeds, and not only answers."""
    matcher.catalog.spare_memory()
    with reading_market(location) as reader:
        market, period = Market(reader, shop, rates), _period(reader, shop, fed)
        since = max(period.since, reader.horizon(time.time()))
        changed = changes(market, reader.ended_after(since), matcher.catalog)
        standings, missing, doubtful = positions(market), gaps(market), pairs.doubtful(market)
        alone, matched = unmatched(market, doubtful, matcher.catalog, matcher.index), pairs.count_matched(market)
        if max(matched, len(standings), len(changed), len(missing), len(doubtful)) >= MOST_ROWS:
            cause = f"The offers are matched, but the comparison has more than the {MOST_ROWS:,} rows of a sheet"
            raise OffermatchError(cause, "Use assignments.jsonl, or compare fewer shops.")
        sheets = [
            standing_sheets.position_sheet(standings),
            standing_sheets.changes_sheet(changed, since),
            standing_sheets.gaps_sheet(missing),
            pair_sheets.prices_sheet(pairs.matched(market)),
            pair_sheets.doubtful_sheet(doubtful),
            pair_sheets.unmatched_sheet(alone),
            pair_sheets.answers_sheet(pairs.answered(market)),
        ]
        kept = replace_keeping_edits(path, lambda file: write_workbook(file, sheets))
        reader.keep_period(period)  # last, so that a run which fails loses no changes
    position = {
        "items": len(standings),
        "undercut": sum((each.rank or 1) > 1 for each in standings),
        "newly_undercut": sum(each.kind == UNDERCUT for each in changed),
        "changes": len(changed),
        "gaps": len(missing),
    }
    # Without these, the count of items with a cheaper rival would look whole.
    causes = sorted(left_out(market).items(), key=lambda each: (-each[1], each[0]))[:MOST_WARNINGS]
    warnings = [f"A rival's price is left out for {count:,} of your items. {cause}." for cause, count in causes]
    return Compared({"matched": matched, "doubtful": len(doubtful), "unmatched": len(alone)}, position, kept, warnings)


def _period(reader: MarketReader, shop: str, fed: bool) -> Period:
    """From the last comparison until now. A run that only brings answers must not empty the sheet of changes."""
    now = time.time()
    if not (last := reader.periods().get(shop)):
        return Period(shop, now, now)
    another_day = time.localtime(last.made_at)[:3] != time.localtime(now)[:3]
    return Period(shop, last.made_at, now) if reader.last_change() > last.made_at or (fed and another_day) else last
