"""What the inputs have lost, as the metrics and `doctor` read it. Neither opens the catalog, so neither migrates it."""

from sqlalchemy import func, select

from offermatch.services.catalog import migrations, tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.opened import explained
from offermatch.services.domain.positions import Gap, GapCause, Position

_GAPS, _POSITIONS = tables.gaps.c, tables.positions.c


def gaps_by_cause(database: Database) -> dict[GapCause, tuple[int, float]]:
    """How many messages in all, and when the latest gap was noticed."""
    query = select(_GAPS.cause, func.sum(_GAPS.end_offset - _GAPS.first_offset), func.max(_GAPS.noticed_at))
    with explained(database), database.engine.connect() as connection:
        return {cause: (int(size), at) for cause, size, at in connection.execute(query.group_by(_GAPS.cause))}


def positions_and_gaps(database: Database) -> tuple[dict[str, Position], list[Gap]]:
    """Of a catalog in any format, or in none yet. The latest gap comes first."""
    with explained(database), database.engine.connect() as connection:
        if not (version := migrations.version_of(connection)):
            return {}, []
        if version != migrations.LATEST:
            rows = connection.execute(select(_POSITIONS.source, _POSITIONS.next_offset))
            return {source: Position(offset) for source, offset in rows}, []
        positions = {source: Position(*rest) for source, *rest in connection.execute(select(tables.positions))}
        gaps = connection.execute(select(tables.gaps).order_by(_GAPS.noticed_at.desc()))
        return positions, [Gap(*row) for row in gaps]
