"""Commands that work on a catalog as a whole."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from offermatch.cli import display, options, repairing
from offermatch.services.domain.errors import OffermatchError

app = Typer(no_args_is_help=True, help="Import, export, check or repair a whole catalog.")
app.command()(repairing.rematch)
app.command()(repairing.republish)


@app.command("import")
def import_(
    feeds: options.OptionalFeeds = None,
    products: Annotated[
        Path | None, Option(metavar="FILE", help="A table of your products: product_id, title, gtin and so on.")
    ] = None,
    assignments: Annotated[
        Path | None, Option(metavar="FILE", help="A table of known matches: shop, offer_id, product_id.")
    ] = None,
    verdicts: options.Verdicts = None,
    export: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Import a folder from `catalog export`, and no other input.")
    ] = None,
    closed: options.Closed = None,
    model: options.Model = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    image_allow: options.ImageAllow = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
    columns: options.Map = None,
    currency: options.Currency = None,
    encoding: options.Encoding = None,
    dialect: options.Dialect = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Load your products and their known offers, under your own ids. If it stops, run it again to resume."""
    from offermatch.schemas.events import to_json
    from offermatch.services.feeds.files import Feed
    from offermatch.services.maintenance.export_format import Sources
    from offermatch.services.maintenance.importing import import_catalog
    from offermatch.services.runtime.settings import load_settings

    pictures = {"images": images, "image_network": image_network, "image_allow": image_allow}
    settings = load_settings(
        config, closed=closed, model=model, catalog=catalog, triton=triton, milvus=milvus, **pictures
    )
    if bool(export) == bool(feeds or products or assignments or verdicts) or (feeds and not assignments):
        remedy = "Give --products FILE, or FEED... with --assignments FILE, or both; or only --from DIR."
        raise OffermatchError("It is not clear what to import", remedy)
    parsed = Feed.parse_all(
        [*(feeds or ()), *([f"products={products}"] if products else ())], columns, currency, encoding, dialect
    )
    listed = parsed.pop() if products else None
    answers = list(map(Feed.at, verdicts or ()))
    sources = Sources.of_export(export) if export else Sources(parsed, listed, assignments, answers)
    with display.progress() as show:
        done = import_catalog(settings, repairing.location_of(settings), sources, display.BadLines(), show)
    display.show_tallies(done.feeds, noun="rows")
    counts = ", ".join(f"{count:,} {name}" for name, count in done.counts.items())
    display.say(to_json(done).decode() if json else f"In {done.seconds:.1f} s: {counts or 'nothing to import'}")
    if done.counts["offers without an assignment"]:
        display.warn("Offers without an assignment were left out. Give the same feeds to `match` or `publish`.")
    if done.first_unmet:
        display.warn(f"No feed holds the assigned offer {done.first_unmet}. `convert` shows a feed's shop and ids.")
    if done.counts and not any(done.counts[name] for name in ("products", "offers", "verdicts", "unchanged", "stale")):
        raise OffermatchError(
            "Nothing could be imported", "Fix the faults that are listed above, and run the command again."
        )


@app.command()
def export(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    kind: Annotated[
        Literal["jsonl", "csv", "parquet"],
        Option(
            "--format", help="`jsonl`, the default, can be imported again. `csv` and `parquet` are tables for analysis."
        ),
    ] = "jsonl",
    config: options.Config = None,
    catalog: options.Catalog = None,
) -> None:
    """Write the whole catalog as JSON lines, or its offers, products, questions and prices as tables."""
    from offermatch.services.maintenance import export_format
    from offermatch.services.maintenance.exporting import export_catalog

    if kind != "jsonl":
        from offermatch.services.maintenance.table_export import export_tables

        with repairing.repairing(config, False, catalog=catalog) as repair, display.progress() as show:
            rows = export_tables(repair.catalog.database, out, kind, show)
        display.say(f"Wrote {', '.join(f'{count:,} {name}' for name, count in rows.items())} to {out}")
        return
    with repairing.repairing(config, False, catalog=catalog) as repair, display.progress() as show:
        revision = repair.catalog.head().revision
        lines = export_catalog(repair.location, out, show)
        if repair.catalog.head().revision != revision:  # a repair takes no lock
            (out / export_format.MANIFEST).unlink()
            raise OffermatchError("Another command changed the catalog during the export", "Export it again.")
    files = {
        "products": export_format.PRODUCTS,
        "offers": export_format.ASSIGNMENTS,
        "verdicts": export_format.VERDICTS,
    }
    counts = ", ".join(f"{lines[file]:,} {name}" for name, file in files.items())
    display.say(f"Wrote {counts} to {out}")


@app.command()
def reindex(
    model: options.Model = None,
    reread: Annotated[
        bool, Option("--reread", help="Also extract each offer's attributes and category again.")
    ] = False,
    switch: Annotated[
        bool, Option(help="With --no-switch, build the new encoder's index but do not use it yet.")
    ] = True,
    abandon: Annotated[bool, Option("--abandon", help="Delete the index that was built for another encoder.")] = False,
    config: options.Config = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Rebuild the search index, or move the catalog to a model that has another encoder."""
    from offermatch.services.maintenance import reindexing
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, model=model, catalog=catalog, triton=triton, milvus=milvus)
    if abandon:
        encoder = reindexing.abandon_build(settings, repairing.location_of(settings))
        display.say(f"Dropped the build for the encoder {encoder}" if encoder else "Nothing was being built")
        return
    with display.progress() as show:
        done = reindexing.reindex(settings, repairing.location_of(settings), reread, show, switch)
    if not done.live:
        display.say(f"The encoder {done.encoder} is ready beside the live one. Run this without --no-switch to switch")
        return
    if done.reread is not None:
        display.say(f"Extracted and encoded the offers of {done.reread:,} products again")
    display.say(f"The index is rebuilt, for the encoder {done.encoder}")
    if done.waiting:
        display.warn(f"The index for the encoder {done.waiting} is still unused. To switch to it, give its --model.")
