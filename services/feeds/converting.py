"""An update as the message that would give it again: what `offermatch convert` prints."""

import msgspec

from offermatch.services.domain.offers import Update, split_key


def as_message(update: Update) -> bytes:
    if update.offer and update.updated_at is None:
        return msgspec.json.encode(update.offer)
    shop, offer_id = split_key(update.key)
    fields = msgspec.to_builtins(update.offer) or {"shop": shop, "offer_id": offer_id, "deleted": True}
    return msgspec.json.encode(fields if update.updated_at is None else fields | {"updated_at": update.updated_at})
