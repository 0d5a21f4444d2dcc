"""Frames through the Python API."""

from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import DRILL, KETTLE, offer

from offermatch.services.api import Matcher, OffermatchError

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
TABLE = pa.table(
    {
        "shop": pa.array(["a", "b", "c", "d"]).dictionary_encode(),
        "offer_id": [1, 2, 3, 4],
        "title": [DRILL, DRILL, None, KETTLE],
        "Price": pa.array([19.99, None, 5, float("nan")], pa.float32()),
        "ean": [4006381333931, None, None, None],
        "attributes": [{"colour": "green"}, {"colour": None}, None, None],
        "image_urls": [["https://a.example/1.jpg"], [], None, None],
        "updated_at": pa.array([NOON, NOON, None, None], pa.timestamp("ns", "Asia/Tokyo")),
        "buyer": ["ann", "bob", None, None],
    }
)
KINDS = {
    "arrow": lambda: TABLE,
    "polars": lambda: pl.from_arrow(TABLE),
    "pandas": lambda: TABLE.to_pandas().set_axis([7, 7, 0, 3]),
    "pandas, nullable": lambda: TABLE.to_pandas().convert_dtypes(),
    "pandas, on arrow": lambda: TABLE.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.fixture
def matcher():
    with Matcher("out", batch_size=3) as opened:
        yield opened


def column(frame, name):
    return pa.table(frame)[name].to_pylist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_comes_back_with_its_products(matcher, kind):
    frame = KINDS[kind]()
    results = matcher.match(frame)
    assert [(each.offer_id, each.price, each.warnings) for each in results.decisions] == [
        ("1", 19.99, []),
        ("2", None, []),
        ("4", None, []),
    ]
    assert {"colour": "green", "gtin": "04006381333931"}.items() <= results.decisions[0].attributes.items()
    assert [(each.origin.line, each.cause) for each in results.dead_letters] == [(3, "missing_field")]
    early, late = (offer("a", DRILL, price=1, updated_at=NOON + timedelta(seconds=each)) for each in (-1, 1))

    assigned = matcher.assign(frame)  # all repeats by now
    assert (type(assigned), len(frame.columns)) == (type(frame), TABLE.num_columns)
    drill, kettle = matcher.product_of("a", "1"), matcher.product_of("d", "4")
    assert column(assigned, "product_id") == [drill, drill, None, kettle]
    assert column(assigned, "outcome") == ["new", "match", "dead_letter", "new"]
    assert column(assigned, "probability")[1:3] == [results.decisions[1].probability, None]
    assert column(assigned, "error") == [None, None, "title is missing or empty", None]
    assert column(assigned, "buyer") == ["ann", "bob", None, None]
    assert [len(matcher.match([each]).decisions) for each in (early, late)] == [0, 1]


def test_pandas_columns_of_mixed_values_and_their_records(matcher):
    midnight = pd.Timestamp(2026, 3, 1, tzinfo=timezone(timedelta(hours=-5)))
    frame = pd.DataFrame(
        {
            "sku": ["x", 2, np.int64(3)],
            "Text": [DRILL, KETTLE, "Garden hose"],
            "price": ["9,50", Decimal("1.299"), pd.NA],
            "updated_at": [midnight, pd.NaT, pd.NaT],
        }
    )
    decisions = matcher.match(frame, "volt", columns={"title": "Text"}, currency="EUR").decisions
    assert [(each.shop, each.offer_id, each.price, each.currency) for each in decisions] == [
        ("volt", "x", 9.5, "EUR"),
        ("volt", "2", 1.299, "EUR"),
        ("volt", "3", None, None),
    ]
    assert not matcher.match([offer("volt", DRILL, "x", updated_at="2026-03-01T04:59:00Z")]).decisions
    records = frame.rename(columns={"sku": "offer_id", "Text": "title"}).assign(shop="b").to_dict("records")
    assert [each.warnings for each in matcher.match(records).decisions] == [[]] * 3


def test_deletions_and_an_empty_frame(matcher):
    matcher.match([offer("a", DRILL)])
    gone = pl.DataFrame({"shop": ["a"], "offer_id": ["1"], "deleted": [True]})
    assert matcher.assign(gone).row(0)[3:] == (None, "removed", None, None)
    assert matcher.assign(TABLE.slice(0, 0).to_reader()).column_names[-4:-2] == ["product_id", "outcome"]


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (TABLE.drop_columns("shop"), "no column that names the shop"),
        (TABLE.drop_columns("title"), "no header with a title column"),
        (TABLE.append_column("Discount", [["10%"] * 4]), "Discount"),
        (TABLE.append_column("product_id", [["mine"] * 4]), "has a column product_id already"),
        (pl.from_arrow(TABLE).lazy(), "cannot take a LazyFrame"),
    ],
)
def test_a_frame_that_is_not_understood_changes_nothing(matcher, frame, named):
    with pytest.raises(OffermatchError, match=named):
        matcher.assign(frame)
    assert matcher.product_of("a", "1") is None


@pytest.mark.parametrize("offers", ["feed.csv", pl.LazyFrame({"title": [DRILL]}), pd.Series([DRILL])])
def test_no_text_or_column_name_becomes_a_dead_letter(matcher, offers):
    with pytest.raises(OffermatchError):
        matcher.match(offers)


def test_a_remedy_names_the_argument_for_a_flag(matcher):
    frame = pd.DataFrame({"sku": [1], "title": [DRILL], "price": [9], "Discount": ["10%"]})
    for unclear in (frame, frame.rename(columns={"title": "zz"})):
        with pytest.raises(OffermatchError, match="In Python, write --map FIELD=COLUMN as columns="):
            matcher.assign(unclear, "a")
    assert list(matcher.assign(frame, "a", columns={"ignore": "Discount"})["outcome"]) == ["new"]
