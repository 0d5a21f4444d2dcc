"""An offer's place in the graph of scored pairs, as the catalog keeps it."""

import struct
from functools import lru_cache
from zlib import crc32

import numpy as np
from msgspec import Struct

# An edge names the other end and its shop, so that a rival can be weighed without reading it.
EDGE = np.dtype([("node", "<i8"), ("shop", "<u4"), ("log_odds", "<f2"), ("flags", "<u2")])
PACKED_EDGE = struct.Struct("<qIeH")


class Hold:
    """Why an offer stays with the others of its anchor."""

    NONE = 0
    INHERITED = 1  # they were one product before they had these edges
    IMPORTED = 2  # it keeps an imported product's id alive
    CONFIRMED = 3  # an import put it there


class Vertex(Struct, gc=False):
    node: int  # rises with time, and is new for each version of the offer
    key: str
    stamp: int  # of the model, policy and rules that made its edges
    shop_penalty: float
    edges: bytes = b""  # all that it scored itself, and the plausible ones that others did
    anchor: str | None = None  # a product id
    hold: int = Hold.NONE


@lru_cache(maxsize=1 << 14)
def shop_number(shop: str) -> int:
    return crc32(shop.encode())
