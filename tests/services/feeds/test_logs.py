import json
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from offermatch.services.domain.changes import Outgoing
from offermatch.services.feeds.logs import FileSink


def events(sequences, stamp="a"):
    values = (json.dumps({"event_id": f"{stamp}{each}", "sequence": each}).encode() for each in sequences)
    return [Outgoing(each, "decisions", None, value) for each, value in zip(sequences, values, strict=True)]


def content(sent):
    return b"".join(each.value + b"\n" for each in sent)


@settings(max_examples=60)
@given(st.integers(0, 12), st.integers(0, 400), st.integers(1, 12), st.booleans())
def test_wherever_a_write_stopped_each_event_is_logged_once(tmp_path_factory, marked, more_bytes, at_once, restart):
    """The catalog knows of `marked` events as sent. The file has those, and some bytes of the rest."""
    folder, every = tmp_path_factory.mktemp("out"), events(range(1, 13))
    sink, log = FileSink(folder), folder / "decisions.jsonl"
    log.write_bytes(content(every[:marked]) + content(every[marked:])[:more_bytes])
    sink = FileSink(folder) if restart else sink
    for start in range(marked, len(every), at_once):
        sink.send(every[start : start + at_once])
    assert log.read_bytes() == content(every)


def test_a_restored_catalog_that_uses_a_sequence_again_loses_no_event():
    before, after = events(range(1, 6)), events(range(3, 5), "b")
    FileSink(Path()).send(before)
    FileSink(Path()).send(after)
    assert Path("decisions.jsonl").read_bytes() == content(before + after)
