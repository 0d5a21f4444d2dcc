"""A file's bytes as a perceptual hash and as a network's input."""

import io
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageOps, UnidentifiedImageError
from scipy.fft import dctn

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")  # not EPS, which would start Ghostscript
MOST_PIXELS = 40_000_000
SHORTEST_SIDE = 16
SIDE = 224
WIDEST = 4 / 3  # a longer picture is padded to this shape before it is squeezed into a square
PLAIN = 24  # of 255: a border's colour varies less, even in a JPEG
_WHITE = (255, 255, 255)
_HASHED_SIDE = 32
_MARKED = 3 * ([0] * PLAIN + [255] * (256 - PLAIN))


class BadPicture(Exception):
    """It will be no better next time. The text ends the sentence "The picture was not used:"."""


class Decoded(NamedTuple):
    phash: int
    pixels: NDArray[np.int32]


def decode(content: bytes) -> Decoded:
    image = upright(content)
    return Decoded(phash(image), pixels(_trimmed(image)))


def upright(content: bytes) -> Image.Image:
    """The first frame in RGB, turned as its camera was, on white, and not much larger than is needed."""
    if not content:
        raise BadPicture("it is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        if min(image.size) < SHORTEST_SIDE:
            raise BadPicture(f"it is only {image.width} by {image.height} pixels")
        image.draft("RGB", (2 * SIDE, 2 * SIDE))  # a JPEG is then decoded at a half, a quarter or an eighth
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # `convert` would clip 16 bits, not scale them
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image = image.reduce(max(min(image.size) // (2 * SIDE), 1))
        if image.mode == "RGBA":
            image = Image.alpha_composite(Image.new("RGBA", image.size, _WHITE), image).convert("RGB")
    except BadPicture:
        raise
    except Image.DecompressionBombError:
        raise BadPicture(f"it has more than {MOST_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise BadPicture(f"its format is not one of {', '.join(FORMATS)}") from None
    except Exception as error:  # Pillow's decoders raise a dozen kinds
        raise BadPicture(f"it is damaged or cut off ({str(error)[:100]})") from None
    return image


def phash(image: Image.Image) -> int:
    """The bits of `imagehash.phash`, so that it compares with a shop's own `image_phash`."""
    grey = image.convert("L").resize((_HASHED_SIDE, _HASHED_SIDE), Image.Resampling.LANCZOS)
    slow = dctn(np.asarray(grey, np.float64))[:8, :8]
    return int.from_bytes(np.packbits(slow > np.median(slow)).tobytes())


def pixels(image: Image.Image) -> NDArray[np.int32]:
    """One number for each pixel, with red in its lowest byte."""
    longer = max(image.size)
    width, height = (max(round(SIDE * min(side * WIDEST / longer, 1)), 1) for side in image.size)
    square = Image.new("RGB", (SIDE, SIDE), _WHITE)
    square.paste(image.resize((width, height), Image.Resampling.BICUBIC), ((SIDE - width) // 2, (SIDE - height) // 2))
    row: NDArray[np.int32] = np.frombuffer(square.tobytes("raw", "RGBX"), "<i4") & 0xFFFFFF
    return row


def _trimmed(image: Image.Image) -> Image.Image:
    """Without plain borders. Twice, since a shop's frame may lie around a maker's white."""
    for attempt in range(2):
        corner = Image.new("RGB", image.size, image.getpixel((0, 0)))
        box = ImageChops.difference(image, corner).point(_MARKED).getbbox()
        if not box and not attempt:
            raise BadPicture("it is blank")
        image = image.crop(box) if box else image
    return image
