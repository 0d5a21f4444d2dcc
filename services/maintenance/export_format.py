"""The files of an export. All but the last three are what a user writes for an import."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Extraction
from offermatch.services.domain.products import CanonicalRecord, Review
from offermatch.services.domain.statistics import ShopCounts
from offermatch.services.feeds.feed import Feed

PRODUCTS, OFFERS, ASSIGNMENTS, VERDICTS = "products.jsonl", "offers.jsonl", "assignments.jsonl", "verdicts.jsonl"
STATES, STATISTICS, MANIFEST = "states.jsonl", "statistics.json", "export.json"
FORMAT = 1


class Manifest(Struct):
    """Written last, so an export that has one is whole."""

    format: int
    sequence: int
    sizes: dict[str, int]  # of each file, in bytes
    model: str | None = None  # the folder of the catalog's own
    closed: bool = False


class ProductState(
    Struct, omit_defaults=True, rename={"canonical": "headline", "has_reference_offer": "has_datasheet"}
):
    """What a product's members cannot tell about it."""

    product_id: str
    born: int
    canonical: CanonicalRecord
    attributes: dict[str, str] = {}  # of its record, which settle a tie among the members
    imported: bool = False
    has_reference_offer: bool = False
    ended: bool = False  # merged or removed
    merged_into: str | None = None
    review: Review | None = None


class Counted(Struct):
    """What the catalog has counted of its words and shops, so that a copy scores as it does."""

    words: list[tuple[int, int]]  # a place among the counts, and its count
    shops: dict[str, ShopCounts]


class Items(Struct):
    """Beside a verdict on a deleted offer: how the two read, to tell whether it comes back as the same item."""

    items: tuple[Extraction, Extraction] | None = None


@dataclass(frozen=True)
class Sources:
    """What an import reads."""

    offers: list[Feed] = field(default_factory=list)
    products: Feed | None = None
    assignments: Path | None = None
    verdicts: list[Feed] = field(default_factory=list)
    states: Path | None = None
    sequence: int = 0
    model: Path | None = None
    statistics: Path | None = None
    closed: bool = False

    @classmethod
    def of_export(cls, folder: Path) -> Self:
        remedy = "Give a folder as `offermatch catalog export` wrote it, or name each file with its flag."
        try:
            manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
            if manifest.format > FORMAT:
                raise OffermatchError(f"The export {folder} is from a later release", "Upgrade offermatch.")
            for name, size in manifest.sizes.items():
                if (folder / name).stat().st_size != size:
                    raise ValueError(f"{name} is cut off or changed")
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise OffermatchError(f"{folder} is not a complete export: {error}", remedy) from None
        offers, products, verdicts = (Feed.at(folder / name) for name in (OFFERS, PRODUCTS, VERDICTS))
        assignments = folder / ASSIGNMENTS if manifest.sizes.get(ASSIGNMENTS) else None
        model = folder / manifest.model if manifest.model else None
        counted = folder / STATISTICS if STATISTICS in manifest.sizes else None
        files = [offers], products, assignments, [verdicts], folder / STATES
        return cls(*files, manifest.sequence, model, counted, manifest.closed)
