"""Keeps a process out of a catalog that is not the one it knows: of another encoder, taken over, or gone back."""

from typing import Any

from sqlalchemy import ColumnElement, select, true

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database
from offermatch.services.domain.errors import OffermatchError


class Fenced(OffermatchError):
    """This process must end. Nothing of what it was doing is committed, and no message is to blame."""


class Standby(OffermatchError):
    """The catalog is being built for this process's encoder. It can be opened once it has switched."""


def check_encoder(database: Database, state: Any, encoder: str | None) -> None:
    """On opening. An empty catalog fits any encoder, unless others may be using it."""
    if not encoder or state.encoder in (None, encoder) or not (state.last_entry or database.team):
        return
    if encoder == state.next_encoder:
        cause = f"`offermatch catalog reindex` has not switched the catalog {database.name} to its new encoder yet"
        raise Standby(cause, "Let it switch, or run it again: with the same --model, it carries on where it stopped.")
    cause = f"The catalog {database.name} holds vectors of the encoder {state.encoder}, not of {encoder}"
    remedy = "Use the --model that built it, or move it to this one with `offermatch catalog reindex`."
    raise OffermatchError(cause, remedy)


def check_unchanged(name: str, state: Any, owner: str | None, encoder: str | None, revision: int) -> None:
    """Before each batch. The other arguments are as this process knew them before it read `state`."""
    if owner and state.owner != owner:
        raise Fenced(
            f"Another offermatch process has taken over the catalog {name}",
            "Run only one process on this catalog, and start this one again if it should be that one.",
        )
    if encoder and state.encoder != encoder:
        cause = f"The catalog {name} has switched to the encoder {state.encoder}, and this process has {encoder}"
        raise Fenced(
            cause, "Nothing is lost: start it without --model, or with the one that `catalog reindex` was given."
        )
    if state.revision < revision:
        cause = f"The catalog {name} has gone back in time, as after a restore"
        raise Fenced(cause, "Start this process again, and run `offermatch catalog republish`.")


def still_of(encoder: str | None) -> ColumnElement[bool]:
    """For a statement that must find nothing after a switch, however late its process learns of it."""
    return select(tables.state.alias().c.encoder).scalar_subquery() == encoder if encoder else true()
