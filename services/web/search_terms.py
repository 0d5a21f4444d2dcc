"""Offers and queries as terms. They are made here, so that both databases find the same, in every script.

A term is a word in Latin letters, a number, two characters of a script without spaces, or a digest.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from itertools import pairwise

from offermatch.services.attributes.marking import terms
from offermatch.services.attributes.text import compatible, without_markup
from offermatch.services.catalog.databases import Term
from offermatch.services.catalog.search_index import Listing
from offermatch.services.domain.offers import split_key

SEARCHED_TEXT = 500  # characters of each field
LONGEST_TERM = 40
SHORTEST_PREFIX = 3
MOST_TERMS = 10_000  # of a document, beside its last offer's; PostgreSQL takes 1 MB
# Thai, Lao, Tibetan, Burmese, Khmer, kana, Han and Hangul: no space tells where a word starts.
_UNSPACED = re.compile(
    "([\u0e01-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]+)"
)
_DASH_BETWEEN_LETTERS = re.compile(r"(?<=[A-Za-z])-(?=[A-Za-z])")


def documents(listings: Iterable[Listing]) -> dict[str, list[str]]:
    """By product id. Each term stands once, so an offer that says nothing new takes next to no room."""
    parts: dict[str, list[set[str]]] = defaultdict(lambda: [set()])
    for listing in listings:
        if len((own := parts[listing.product_id])[-1]) > MOST_TERMS:
            own.append(set())
        own[-1].update(_of_listing(listing))
    return {product_id: [" ".join(sorted(each)) for each in own] for product_id, own in parts.items()}


def words(text: str, *, sought: bool = False) -> list[str]:
    """A stored run's last character stands alone too, so that each of its characters begins a term."""
    text = text[:SEARCHED_TEXT]
    pieces = [text] if text.isascii() and "&" not in text else _UNSPACED.split(compatible(without_markup(text)))
    found = [term[:LONGEST_TERM] for spaced in pieces[::2] for term in terms(spaced)]
    for run in pieces[1::2]:
        found += map("".join, pairwise(run))
        found += run[-1] if len(run) == 1 or not sought else ""
    return found


def closed_up(text: str) -> str:
    """People write a code with or without its dashes, as in SM-G991B and SMG991B."""
    return _DASH_BETWEEN_LETTERS.sub("", text)


def as_beginning(word: str) -> Term:
    """Unless it would find too much, as a number or two letters would."""
    return Term(word, len(word) >= SHORTEST_PREFIX and word.isalpha() if word.isascii() else len(word) == 1)


def barcode_term(text: str) -> str:
    return re.sub(r"[^0-9]", "", text).lstrip("0")[:LONGEST_TERM] or "0"


def id_term(offer_id: str) -> str:
    return _digest(f"id {offer_id}")


def title_term(title: str) -> str:
    """Equal for titles with the same words in any order. One with no words, as of signs alone, counts as written."""
    return _title_term(title, words(title))


def _title_term(title: str, its_words: list[str]) -> str:
    return _digest(f"title {' '.join(sorted(its_words)) or ''.join(title[:SEARCHED_TEXT].split())}")


def _digest(text: str) -> str:
    """No word or number starts with a zero."""
    return "0" + blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def _of_listing(listing: Listing) -> list[str]:
    (shop, offer_id), title = split_key(listing.key), words(listing.title)
    texts = [text for text in (shop, listing.brand, listing.mpn) if text]
    texts += [closed for text in (listing.title, *texts) if (closed := closed_up(text)) != text]
    others = (word for text in texts for word in words(text))
    barcode = [barcode_term(listing.gtin)] if listing.gtin else []
    return [*title, *others, *barcode, id_term(offer_id), _title_term(listing.title, title)]
