import gzip
import json

import pytest
from support import offer

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.files import Feed, read_offers
from offermatch.services.feeds.labels import read_labelled_pairs, read_labels

TEXT = "".join(json.dumps(offer("a", "Crème", str(number)), ensure_ascii=False) + "\n" for number in (1, 2))


def read(tmp_path, content):
    (tmp_path / "feed").write_bytes(content)
    refused = []
    offers = read_offers([Feed(tmp_path / "feed")], refused.append)
    return {key: each.title for key, each in offers.items()}, [(each.origin.line, each.cause) for each in refused]


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.rstrip().encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\n \n\n").encode(),
        gzip.compress(TEXT.encode()),
    ],
    ids=["plain", "no last newline", "bom", "utf-16", "crlf", "cr", "blank lines", "gzip"],
)
def test_a_feed_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == ({"a/1": "Crème", "a/2": "Crème"}, [])


@pytest.mark.parametrize(
    ("first", "cause"),
    [(b"\xff\xfe bad", "not_utf8"), (b"\0\0\0 bad", "not_json"), (b"x" * 3_000_000, "too_large")],
    ids=["like a bom", "nul bytes", "huge"],
)
def test_a_bad_first_line_costs_only_itself(tmp_path, first, cause):
    assert read(tmp_path, first + b"\n" + TEXT.encode()) == ({"a/1": "Crème", "a/2": "Crème"}, [(1, cause)])


def test_a_cut_off_archive_is_an_error(tmp_path):
    with pytest.raises(OffermatchError, match="feed cannot be read"):
        read(tmp_path, gzip.compress(TEXT.encode())[:-12])


def test_a_feed_argument_may_name_its_shop(tmp_path):
    for name in ("feed", "day=1"):
        (tmp_path / name).touch()
    assert (Feed.parse("mine=feed").shop, Feed.parse("day=1").shop) == ("mine", None)
    with pytest.raises(OffermatchError, match="no file at gone"):
        Feed.parse("mine=gone")


@pytest.mark.parametrize(
    "text",
    [
        "shop,offer_id,label\na,1,x\n",
        "My labels\n\nLabel;Shop;Offer ID\r\n;;\r\nx;a;1\r\n",
        'shop\toffer_id\tlabel\n"a"\t1\tx',
        "shop,offer_id,product_id,label\na,1,p,x\n",
        "shop,offer_id,product_id,outcome\na,1,x,match\nb,1,y,review\nc,1,,\nd,1,NULL,\ne,1\n",
        '{"shop": "a", "offer_id": 1, "product_id": "x"}\n{"shop": "b", "offer_id": 1, "product_id": null}',
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "labels").write_text(text)
    assert read_labels(tmp_path / "labels") == {"a/1": "x"}


@pytest.mark.parametrize(
    ("reader", "text", "named"),
    [
        (read_labels, "shop,id\n", "no header"),
        (read_labels, "shop,offer_id\na,1\n", "shop, offer_id, label or product_id"),
        (read_labels, "shop,offer_id,product_id,label\na,1,p\n", "line 2: label is empty"),
        (read_labels, "shop,offer_id,label\na,1,\n", "line 2: label is empty"),
        (read_labels, "shop,offer_id,label\na,1,x\na,1,y\n", "line 3: a/1 has a second label"),
        (read_labelled_pairs, "left_shop,left_offer_id,right_shop,right_offer_id,match\na,1,b,1,maybe", "'maybe'"),
    ],
)
def test_bad_labels_name_their_line(tmp_path, reader, text, named):
    (tmp_path / "labels").write_text(text)
    with pytest.raises(OffermatchError, match=named):
        reader(tmp_path / "labels")
