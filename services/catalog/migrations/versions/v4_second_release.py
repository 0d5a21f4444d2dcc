"""From the first release's tables to the second's. Each feature has one step, and no step needs another."""

import time
from collections.abc import Callable, Iterator, Sequence

import msgspec
from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, false, text

from offermatch.services.domain.edits import Edit, LoggedVerdict
from offermatch.services.domain.products import ProductSummary

revision = "4"
down_revision = "3"


def upgrade() -> None:
    _graph()
    _input_gaps()
    _failovers()
    _past_offers()
    _price_history()
    _plain_columns()
    _own_model()
    _model_review()
    _search()
    _closing()
    _index_timestamp()
    _edit_log()
    _postings()


def _index_timestamp() -> None:
    op.add_column("state", Column("indexed_at", BigInteger, nullable=False, server_default="0"))


def _edit_log() -> None:
    op.add_column("verdicts", Column("edit_id", Text))
    edits = op.create_table(
        "edits",
        Column("edit_id", Text, primary_key=True),
        Column("at", Double, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("reviewer", "action")),
        *(Column(name, Text) for name in ("request", "undone_by")),
        Column("entry", LargeBinary, nullable=False),
    )
    op.create_index("edits_by_reviewer", "edits", ["reviewer", "at"])
    op.create_index("edits_by_time", "edits", ["at"])
    keys = (Column(name, Text, primary_key=True) for name in ("subject", "edit_id"))
    subjects = op.create_table("edit_subjects", *keys, sqlite_with_rowid=False)
    op.create_table(
        "replies",
        Column("write_id", Text, primary_key=True),
        Column("at", Double, nullable=False, index=True),
        Column("request", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    connection = op.get_bind()
    for edit in _earlier_steps():
        row = (edit.edit_id, edit.at, edit.reviewer, edit.action, "", None, msgspec.msgpack.encode(edit))
        connection.execute(edits.insert().values(row))
        for key in {key for each in edit.given for key in (each.left_key, each.right_key)}:
            connection.execute(subjects.insert().values((key, edit.edit_id)))
    op.execute("DELETE FROM opinions WHERE question_id IN (SELECT question_id FROM questions WHERE kind = 'edit')")
    op.execute("DELETE FROM questions WHERE kind = 'edit'")
    op.drop_column("questions", "prior")


def _earlier_steps() -> Iterator[Edit]:
    """The first release kept steps in the queue. A question's verdicts go to the last step that agreed with them."""
    connection = op.get_bind()
    steps = "SELECT question_id, reviewer, stance, since FROM opinions WHERE stance != 'leased' ORDER BY since DESC"
    pairs = text(
        "SELECT v.left_key, v.right_key, v.same, v.reviewer, q.kind FROM questions q JOIN verdicts v"
        " ON v.left_key IN (q.left_key, q.right_key) AND v.right_key IN (q.left_key, q.right_key)"
        " WHERE question_id = :question AND state = :stance AND v.same = (state = 'same')"
        " AND prior IS NOT NULL AND edit_id IS NULL"
    )
    own = text("UPDATE verdicts SET edit_id = :edit WHERE left_key = :left AND right_key = :right")
    vote = text("UPDATE opinions SET subject = :edit WHERE question_id = :question AND reviewer = :reviewer")
    for number, (question, reviewer, stance, since) in enumerate(connection.execute(text(steps)).all()):
        edit = Edit(f"ed_{number:x}", reviewer, "skip" if stance == "skipped" else "opinion", since, "")
        edit.questions.append(question)
        connection.execute(vote, {"edit": edit.edit_id, "question": question, "reviewer": reviewer})
        for left, right, same, name, kind in connection.execute(pairs, {"question": question, "stance": stance}).all():
            connection.execute(own, {"edit": edit.edit_id, "left": left, "right": right})
            edit.given.append(LoggedVerdict(left, right, bool(same), name, None, edit.edit_id))
            edit.action = "verdict" if kind == "edit" else "answer"
        yield edit


def _postings() -> None:
    """The indexer fills them."""
    op.add_column("state", Column("posted", BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "postings",
        Column("word", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("entries", LargeBinary, nullable=False),
    )


def _input_gaps() -> None:
    for name, kind in (("epoch", BigInteger), ("checksum", BigInteger), ("read_at", Double)):
        op.add_column("positions", Column(name, kind))
    op.add_column("positions", Column("passed", BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "gaps",
        Column("noticed_at", Double, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("cause", "topic")),
        *(Column(name, BigInteger, nullable=False) for name in ("partition_number", "first_offset", "end_offset")),
    )


def _plain_columns() -> None:
    numbers = {"price": Double, "probability": Double, "offer_count": BigInteger, "shop_count": BigInteger}
    decode, summary = msgspec.msgpack.decode, msgspec.msgpack.Decoder(ProductSummary).decode

    def add(table: str, key: str, packed: str, names: Sequence[str], fields: Callable[..., dict[str, object]]) -> None:
        for name in names:
            op.add_column(table, Column(name, numbers.get(name, Text)))
        read = text(f"SELECT {key}, {packed} FROM {table} WHERE {key} > :last ORDER BY {key} LIMIT 200")
        write = text(f"UPDATE {table} SET {', '.join(f'{name} = :{name}' for name in names)} WHERE {key} = :last")
        connection, last = op.get_bind(), ""
        while page := connection.execute(read, {"last": last}).all():
            found = [(row[0], fields(*row[1:]) if row[1] else {}) for row in page]
            connection.execute(write, [{n: storable(each.get(n)) for n in names} | {"last": k} for k, each in found])
            last = page[-1][0]

    def storable(value: object) -> object:
        return value.replace("\0", "\ufffd") if isinstance(value, str) else value

    listing = ("title", "brand", "gtin", "mpn", "category", "condition", "price", "currency", "availability", "url")
    add(
        *("offers", "key", "offer, reasons", (*listing, "image_url", "probability")),
        lambda offer, reasons: decode(offer) | {"probability": reasons and decode(reasons)[1]},
    )
    record = ("status", "merged_into", "title", "brand", "category", "image_url", "offer_count", "shop_count")
    add("products", "product_id", "summary", record, lambda packed: msgspec.structs.asdict(summary(packed).record()))


def _failovers() -> None:
    op.create_table(
        "failovers",
        Column("timeline", BigInteger, primary_key=True, autoincrement=False),
        Column("noticed_at", Double, nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in ("revision", "sequence", "skipped")),
        *(Column(name, Boolean, nullable=False) for name in ("checked", "lost")),
    )


def _past_offers() -> None:
    op.add_column("state", Column("history_from", Double, nullable=False, server_default="0"))
    op.execute(text("UPDATE state SET history_from = :now WHERE sequence > 0").bindparams(now=time.time()))
    op.create_table(
        "past_offers",
        Column("ended_at", Double, primary_key=True),
        Column("sequence", BigInteger, primary_key=True, autoincrement=False),
        Column("key", Text, nullable=False),
        Column("offer", LargeBinary, nullable=False),
    )
    op.create_index("past_offers_by_offer", "past_offers", ["key"])


def _price_history() -> None:
    op.add_column("state", Column("price_history_days", BigInteger, nullable=False, server_default="90"))
    op.create_table(
        "past_prices",
        Column("ended_at", Double, primary_key=True),
        Column("sequence", BigInteger, primary_key=True, autoincrement=False),
        Column("key", Text, nullable=False),
        Column("listed", Boolean, nullable=False),
        Column("price", Double),
        *(Column(name, Text) for name in ("currency", "availability", "title", "product_id")),
        sqlite_with_rowid=False,
    )
    op.create_index("past_prices_by_offer", "past_prices", ["key"])
    times = (Column(name, Double, nullable=False) for name in ("since", "made_at"))
    op.create_table("comparisons", Column("shop", Text, primary_key=True), *times)


def _closing() -> None:
    op.add_column("state", Column("closed", Boolean, nullable=False, server_default=false()))


def _search() -> None:
    """`serve` fills the documents. Each product gets a revision of its own, so that it can do a few at a time."""
    op.add_column("products", Column("revised", BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE products SET revised = -sequence")
    op.create_index("products_by_revision", "products", ["revised"])
    op.create_table("search_progress", *(Column(name, BigInteger, nullable=False) for name in ("revised", "written")))
    op.execute("INSERT INTO search_progress SELECT -sequence - 1, 0 FROM state")
    op.create_table(
        "search_documents",
        Column("ordinal", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        *(Column(name, Text, nullable=False) for name in ("product_id", "terms")),
    )
    op.create_index("search_documents_by_product", "search_documents", ["product_id"])
    if op.get_bind().dialect.name != "sqlite":
        indexed = "array_to_tsvector(string_to_array(terms, ' '))"
        op.execute(f"CREATE INDEX search_index ON search_documents USING gin ({indexed}) WITH (fastupdate = off)")
        return
    op.execute(
        "CREATE VIRTUAL TABLE search_index USING fts5(terms, content=search_documents, content_rowid=ordinal, "
        "tokenize=ascii, detail=none, columnsize=0)"
    )
    for event, values in (("INSERT", "NULL, new.ordinal, new.terms"), ("DELETE", "'delete', old.ordinal, old.terms")):
        op.execute(
            f"CREATE TRIGGER search_index_{event.lower()} AFTER {event} ON search_documents "
            f"BEGIN INSERT INTO search_index (search_index, rowid, terms) VALUES ({values}); END"
        )


def _own_model() -> None:
    op.add_column("state", Column("model", Text))
    op.create_table(
        "model_files",
        Column("name", Text, primary_key=True),
        Column("part", BigInteger, primary_key=True, autoincrement=False),
        Column("content", LargeBinary, nullable=False),
    )


def _model_review() -> None:
    op.create_table(
        "model_reviewers",
        Column("model", Text, primary_key=True),
        Column("target", Double, nullable=False),
        Column("exam", Text, nullable=False),
        Column("failing", Boolean, nullable=False),
    )
    op.create_table(
        "model_answers",
        Column("question_id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("model", "outcome", "reason")),
        *(Column(name, BigInteger, nullable=False) for name in ("chosen", "input_tokens", "output_tokens")),
        Column("since", Double, nullable=False),
    )
    op.create_table(
        "model_pairs",
        *(Column(name, Text, primary_key=True) for name in ("left_key", "right_key", "question_id")),
        *(Column(name, Text, nullable=False) for name in ("model", "state")),
        Column("gist", BigInteger, nullable=False),
        Column("place", Integer, nullable=False),
        Column("expected", Boolean),
        Column("draw", Double, nullable=False),
        Column("checked", Boolean, nullable=False),
    )
    op.create_index("model_pairs_by_state", "model_pairs", ["model", "state", "question_id"])


def _graph() -> None:
    """Stored offers get their vertices when they are next touched."""
    for name in ("links", "relistings"):
        op.drop_column("state", name)
    op.add_column("verdicts", Column("leaver", Text))
    op.add_column("verdicts", Column("stamp", BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "vertices",
        Column("node", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("key", Text, nullable=False),
        Column("stamp", BigInteger, nullable=False),
        Column("shop_penalty", Double, nullable=False),
        Column("edges", LargeBinary, nullable=False),
        Column("anchor", Text),
        Column("hold", Integer, nullable=False),
    )
    op.create_index("vertices_by_key", "vertices", ["key"], unique=True)
    op.create_table(
        "word_counts",
        Column("revision", BigInteger, primary_key=True, autoincrement=False),
        Column("whole", Boolean, nullable=False),
        Column("increments", LargeBinary, nullable=False),
    )
    op.create_table(
        "shop_counts",
        Column("shop", Text, primary_key=True),
        Column("offers", BigInteger, nullable=False),
        Column("relistings", BigInteger, nullable=False),
    )
