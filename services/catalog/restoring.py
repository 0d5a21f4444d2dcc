"""A catalog that comes back from a backup is behind its consumers and its index."""

from offermatch.services.catalog.bulk import beside_workers
from offermatch.services.domain.changes import Changes, Head
from offermatch.services.domain.ports import Catalog


def move_past(catalog: Catalog, sequence: int) -> bool:
    """Numbers all further events above one that consumers have seen. Returns whether the catalog was behind it."""

    def attempt(head: Head) -> bool:
        if behind := head.sequence < sequence:
            catalog.commit(Changes(after_sequence=sequence, restored=True), head.revision)
        return behind

    return beside_workers(catalog, attempt)
