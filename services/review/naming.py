"""An offer as people write it: SHOP/ID, with no escapes, though either part may hold a slash."""

from offermatch.services.domain.offers import StoredOffer, offer_key, split_key
from offermatch.services.domain.ports import Catalog

MOST_SLASHES = 20  # in a shop's name


def spelled(key: str) -> str:
    return "/".join(split_key(key))


def offer_named(catalog: Catalog, text: str) -> StoredOffer | None:
    """By its key, or else as `spelled` writes it."""
    parts = text.split("/", MOST_SLASHES + 1)
    keys = [text, *(offer_key("/".join(parts[:at]), "/".join(parts[at:])) for at in range(1, len(parts)))]
    found = catalog.offers(set(keys))
    return next((found[key] for key in keys if key in found), None)
