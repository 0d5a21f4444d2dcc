import pytest

from .reader import Reader


@pytest.fixture
def reader(monkeypatch):
    with Reader(monkeypatch) as opened:
        yield opened
