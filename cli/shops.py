"""Commands that stop, undo or replay one shop's offers. They run beside the workers."""

from collections import Counter
from datetime import UTC, datetime
from itertools import chain
from typing import Annotated

from typer import Argument, Option, Typer

from offermatch.cli import display, options
from offermatch.cli.repairing import Policy, Repair, Time, period, repairing, warn_of_unknown

app = Typer(no_args_is_help=True, help="Block a shop, undo its changes, remove its offers, or replay its dead letters.")

Shop = Annotated[str, Argument(metavar="SHOP", help="The shop's name, exactly as in its offers.")]


@app.command()
def block(shop: Shop, config: options.Config = None, catalog: options.Catalog = None) -> None:
    """Refuse the shop's messages, and hold them as dead letters. Its offers stay."""
    from offermatch.services.maintenance import shops

    with repairing(config, catalog=catalog) as repair:
        changed = shops.set_blocked(repair.catalog, shops.checked_shop(shop), True)
        display.say(f"{shop} is blocked" if changed else f"{shop} was blocked already")
        warn_of_unknown(repair.catalog, shop)


@app.command()
def unblock(shop: Shop, config: options.Config = None, catalog: options.Catalog = None) -> None:
    """Accept the shop's messages again. Its dead letters wait for `shop replay`."""
    from offermatch.services.maintenance import shops

    with repairing(config, catalog=catalog) as repair:
        changed = shops.set_blocked(repair.catalog, shops.checked_shop(shop), False)
        display.say(f"{shop} is unblocked" if changed else f"{shop} was not blocked")
        _warn_of_letters(repair, shop)


@app.command()
def remove(shop: Shop, config: options.Config = None, catalog: options.Catalog = None) -> None:
    """Remove all the shop's offers, as if it had deleted them."""
    from offermatch.services.maintenance import shops

    with repairing(config, catalog=catalog) as repair, display.progress() as show:
        warn_of_unknown(repair.catalog, shops.checked_shop(shop))
        count = shops.remove_offers(repair.catalog, shop, show)
        blocked = shops.is_blocked(repair.catalog, shop)
    display.say(f"Removed {count:,} offers of {shop}")
    if count and not blocked:
        display.warn(f"{shop} is not blocked, so what it sends next is matched again.")


@app.command()
def undo(
    shop: Shop,
    since: Annotated[str, Option(metavar="TIME", help="Put its offers back as they were at this time.")],
    until: Annotated[
        Time, Option(metavar="TIME", help="Leave alone the offers that changed at this time or later.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show each step, and write nothing.")] = False,
    policy: Policy = None,
    model: options.Model = None,
    rates: options.Rates = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Undo the shop's changes since a time: its prices, edits, new offers and deletions."""
    from offermatch.services.maintenance import shops, undoing
    from offermatch.services.maintenance.opening import guest_matcher

    shop, (start, end), counts = shops.checked_shop(shop), period(since, until), Counter[str]()
    flags = {"policy": policy, "model": model, "rates": rates, "triton": triton, "milvus": milvus}
    with repairing(config, not dry_run, catalog=catalog, **flags) as repair:
        batches = undoing.undoings(repair.catalog, shop, start or 0, end)
        if dry_run:
            for update in chain.from_iterable(batches):
                step, details = undoing.described(update)
                display.say(f"{step} {update.key}: {details}")
                counts[step] += 1
        else:
            with guest_matcher(repair.settings, repair.location) as matcher, display.progress() as show:
                counts = undoing.undo(matcher, batches, show)
        if not counts:
            warn_of_unknown(repair.catalog, shop)
    listed = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    display.say(f"{'Would undo' if dry_run else 'Undid'} {counts.total():,} offers of {shop}{listed and ': '}{listed}")


@app.command()
def replay(
    shop: Shop,
    since: Annotated[Time, Option(metavar="TIME", help="Only messages sent at this time or later.")] = None,
    until: Annotated[Time, Option(metavar="TIME", help="Only messages sent before this time.")] = None,
    discard: Annotated[bool, Option("--discard", help="Delete the held messages, and do not match them.")] = False,
    policy: Policy = None,
    model: options.Model = None,
    rates: options.Rates = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Match each offer's latest blocked or failed message, unless a newer version has come since."""
    from offermatch.services.maintenance import shops
    from offermatch.services.maintenance.opening import guest_matcher

    shop, (start, end) = shops.checked_shop(shop), period(since, until)
    flags = {"policy": policy, "model": model, "rates": rates, "triton": triton, "milvus": milvus}
    with repairing(config, True, catalog=catalog, **flags) as repair:
        if discard:
            display.say(
                f"Dead letters of {shop} discarded: {shops.discard_letters(repair.catalog, shop, start, end):,}"
            )
        else:
            with guest_matcher(repair.settings, repair.location) as matcher, display.progress() as show:
                outcomes = shops.replay_letters(repair.catalog, matcher, shop, start, end, show)
            counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
            display.say(f"Replayed {outcomes.total():,} dead letters of {shop}{counts and ': '}{counts}")
        _warn_of_letters(repair, shop)


def _warn_of_letters(repair: Repair, shop: str) -> None:
    from offermatch.services.maintenance.shops import count_letters

    if count := count_letters(repair.catalog, shop):
        display.warn(
            f"Dead letters of {shop} still held: {count:,}. `shop replay` matches them, or with --discard deletes them."
        )


@app.command("list")
def list_(config: options.Config = None, catalog: options.Catalog = None) -> None:
    """List the shops that are blocked, or have dead letters to replay."""
    from offermatch.services.catalog.selecting import shop_states

    with repairing(config, writes=False, catalog=catalog) as repair:
        rows = [
            (shop, datetime.fromtimestamp(since, UTC).isoformat(timespec="seconds") if since else "no", f"{letters:,}")
            for shop, since, letters in shop_states(repair.catalog)
        ]
    display.table([("shop", "blocked", "letters"), *rows])
