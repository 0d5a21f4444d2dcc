"""The grocery pictures as feeds, as altered copies, and behind a server on loopback."""

import csv
import io
import json
import random
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps


def pictures(data: Path, split: str, work: Path) -> list[dict]:
    """In a seeded order of arrival. The files are copied, since a feed can name only those below its folder."""
    source = data / "images" / "grocery"
    with (source / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    for row in rows:
        if not (work / row["image"]).exists():
            shutil.copyfile(source / row["image"], work / row["image"])
    random.Random(1).shuffle(rows)
    return rows


def write_stream(rows: list[dict], path: Path, prefix: str = "") -> tuple[Path, Path]:
    """Offers and labels. Each picture is an offer from a shop of its own, titled only by its family."""
    offers = [
        {"shop": Path(row["image"]).stem, "offer_id": "1", "title": row["family"], "image_url": prefix + row["image"]}
        for row in rows
    ]
    path.write_text("".join(json.dumps(each) + "\n" for each in offers))
    labels = "".join(f"{each['shop']},1,{row['label']}\n" for each, row in zip(offers, rows, strict=True))
    path.with_suffix(".csv").write_text("shop,offer_id,label\n" + labels)
    return path, path.with_suffix(".csv")


def _watermarked(image: Image.Image) -> Image.Image:
    draw = ImageDraw.Draw(image := image.copy(), "RGBA")
    draw.rectangle((0, image.height * 0.78, image.width, image.height * 0.92), (0, 0, 0, 110))
    draw.text((12, image.height * 0.78), "best-shop.example", (255, 255, 255, 220), font_size=image.width // 10)
    return image


CHANGES = {
    "resized": lambda image: image.resize((image.width // 2, image.height // 2)),
    "recompressed": lambda image: image,
    "padded": lambda image: ImageOps.expand(image, (45, 25, 45, 25), "white"),
    "watermarked": _watermarked,
}


def altered(original: Path, change: str) -> bytes:
    with Image.open(original) as image:
        CHANGES[change](image.convert("RGB")).save(
            file := io.BytesIO(), "JPEG", quality=25 if change == "recompressed" else 85
        )
    return file.getvalue()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def served(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()
