"""The logs of a command that keeps running: lines for people, or one JSON object a line."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from offermatch.cli.display import plain
from offermatch.services.domain.errors import OffermatchError

_FIELDS = ("agent", "dependency", "duty")  # given as `extra`


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: getattr(record, name) for name in _FIELDS if hasattr(record, name)},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _TextLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain(super().formatMessage(record))


def start_logging(form: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if form == "json" else _TextLines("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(form == "json")
    logging.getLogger("offermatch").setLevel(logging.INFO)
    logging.getLogger("offermatch.streams").setLevel(logging.WARNING)  # Faust logs under the name of its subclass


@contextmanager
def logged(form: str) -> Iterator[None]:
    """Starts the logs. In JSON, the error that ends the command is one more line of them."""
    start_logging(form)
    try:
        yield
    except Exception as error:
        if form != "json":
            raise
        logging.getLogger("offermatch").critical("%s", error, exc_info=not isinstance(error, OffermatchError))
        sys.exit(1)
