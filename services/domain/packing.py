"""Offers and their extracted fields as bytes, for the catalog and for another process."""

import msgspec

from offermatch.services.domain.offers import Extraction, Offer

KEPT_BYTES = 6_000_000  # some 15,000 extractions, which take seven times that as objects

pack = msgspec.msgpack.Encoder().encode
unpack_offer = msgspec.msgpack.Decoder(Offer).decode


class _RecentExtractions(dict[bytes, Extraction]):
    """One offer is a candidate for many. The bytes are the key, so nothing here can be out of date."""

    _decode = msgspec.msgpack.Decoder(Extraction).decode
    _size = 0

    def __missing__(self, packed: bytes) -> Extraction:
        self._keep(packed, extraction := self._decode(packed))
        return extraction

    def pack(self, extraction: Extraction) -> bytes:
        if (packed := pack(extraction)) not in self:
            self._keep(packed, extraction)
        return packed

    def _keep(self, packed: bytes, extraction: Extraction) -> None:
        self._size += len(packed)
        if self._size > KEPT_BYTES:
            self._size = 0
            self.clear()
        self[packed] = extraction


_recent = _RecentExtractions()
pack_extraction, unpack_extraction = _recent.pack, _recent.__getitem__
