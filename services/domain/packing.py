"""Offers and readings as bytes, for the catalog and for another process."""

import msgspec

from offermatch.services.domain.offers import Offer, Reading

KEPT_BYTES = 6_000_000  # some 15,000 readings, which take seven times that as objects

pack = msgspec.msgpack.Encoder().encode
unpack_offer = msgspec.msgpack.Decoder(Offer).decode


class _RecentReadings(dict[bytes, Reading]):
    """One offer is a candidate for many. The bytes are the key, so nothing here can be out of date."""

    _decode = msgspec.msgpack.Decoder(Reading).decode
    _size = 0

    def __missing__(self, packed: bytes) -> Reading:
        self._keep(packed, reading := self._decode(packed))
        return reading

    def pack(self, reading: Reading) -> bytes:
        if (packed := pack(reading)) not in self:
            self._keep(packed, reading)
        return packed

    def _keep(self, packed: bytes, reading: Reading) -> None:
        self._size += len(packed)
        if self._size > KEPT_BYTES:
            self._size = 0
            self.clear()
        self[packed] = reading


_recent = _RecentReadings()
pack_reading, unpack_reading = _recent.pack, _recent.__getitem__
