"""Changes to the catalog's positions that no message brings."""

from collections.abc import Mapping

from offermatch.services.catalog.bulk import beside_workers
from offermatch.services.domain.changes import Changes, Head
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.positions import Gap, Position
from offermatch.streams.topics import log

START = Position(0)


def stored_positions(catalog: Catalog, sources: list[str]) -> dict[str, Position]:
    return dict.fromkeys(sources, START) | catalog.positions(sources)


def move(catalog: Catalog, moves: Mapping[str, tuple[Position, Position, Gap | None]]) -> list[str]:
    """Moves each source from one position to another, unless a worker has moved it since. Returns those that moved."""

    def attempt(head: Head) -> list[str]:
        stored = stored_positions(catalog, list(moves))
        due = {source: (new, gap) for source, (old, new, gap) in moves.items() if stored[source] == old != new}
        if due:
            positions, gaps = {source: new for source, (new, _) in due.items()}, [gap for _, gap in due.values() if gap]
            catalog.commit(Changes(positions=positions, gaps=gaps), head.revision)
            for gap in gaps:
                log.error("%s; see 'Input was lost' in docs/runbook.md", gap)
        return list(due)

    return beside_workers(catalog, attempt)
