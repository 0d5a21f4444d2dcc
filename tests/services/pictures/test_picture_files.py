"""Decoding and fetching. Every connection here goes to a server that the test has started on loopback."""

import asyncio
import gzip
import socket
import ssl
import subprocess
import time
import tracemalloc
from contextlib import closing
from ipaddress import ip_network

import numpy as np
import pytest
from aiohttp.abc import AbstractResolver
from hypothesis import given
from hypothesis import strategies as st
from picture_support import Shop, drawing, encoded
from PIL import Image, ImageOps

from offermatch.services.pictures import fetching
from offermatch.services.pictures.addresses import Guard
from offermatch.services.pictures.decoding import BadPicture, decode
from offermatch.services.pictures.fetching import Fetcher, NotNow, source_of

PICTURE = drawing(1)
OWN_SERVER = Guard((ip_network("127.0.0.1"),))


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(PICTURE.rotate(90, expand=True), exif=exif)


def distance(left, right):
    colours = [each.pixels.view(np.uint8).astype(float) for each in (left, right)]
    return (left.phash ^ right.phash).bit_count(), np.abs(colours[0] - colours[1]).mean()


@pytest.mark.parametrize(
    "make",
    [
        rotated,
        lambda: encoded(PICTURE.convert("CMYK")),
        lambda: encoded(PICTURE, "GIF", save_all=True, append_images=[drawing(2)]),
        lambda: encoded(PICTURE, "WEBP", save_all=True, append_images=[drawing(2)]),
        lambda: encoded(PICTURE, "AVIF", speed=10),
        lambda: encoded(PICTURE.resize((2400, 2000))),
        lambda: encoded(PICTURE.resize((120, 100)), quality=40),
    ],
)
def test_another_form_of_a_picture_reads_the_same(make):
    bits, colour = distance(decode(make()), decode(encoded(PICTURE, "PNG")))
    assert bits <= 4
    assert colour < 8


def test_transparency_is_white_and_sixteen_bits_are_scaled():
    clear, white = Image.new("RGBA", (300, 300), (0, 0, 0, 0)), Image.new("RGB", (300, 300), "white")
    for image in (clear, white):
        image.paste(PICTURE, (20, 50))
    assert distance(decode(encoded(clear, "PNG")), decode(encoded(white, "PNG"))) == (0, 0)
    deep = Image.fromarray(np.asarray(grey := PICTURE.convert("L")).astype(np.uint16) * 257)
    assert distance(decode(encoded(deep, "PNG")), decode(encoded(grey, "PNG"))) == (0, 0)


def test_the_network_does_not_see_padding():
    padded = ImageOps.expand(PICTURE, (60, 10, 60, 10), "white")
    assert distance(decode(encoded(padded, "PNG")), decode(encoded(PICTURE, "PNG")))[1] == 0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: encoded(PICTURE)[:2000], "cut off"),
        (lambda: encoded(Image.new("1", (8000, 8000)), "PNG"), "40,000,000 pixels"),
        (lambda: encoded(Image.new("RGB", (1, 1)), "GIF"), "only 1 by 1"),
        (lambda: encoded(Image.new("RGB", (99, 99), "grey")), "blank"),
        (lambda: encoded(PICTURE, "EPS"), "not one of JPEG"),
        (lambda: b"", "empty"),
        (lambda: b"<html>Not found</html>", "not one of JPEG"),
    ],
)
def test_a_bad_file_names_its_fault(make, cause):
    with pytest.raises(BadPicture, match=cause):
        decode(make())


SMALL = [encoded(PICTURE.resize((40, 30)), kind) for kind in ("JPEG", "PNG", "GIF", "WEBP", "BMP")]


@given(st.sampled_from(SMALL), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_damage_never_crashes(content, at, noise):
    try:
        shape = decode(content[:at] + noise + content[at + len(noise) :]).pixels.shape
    except BadPicture:
        return
    assert shape == (224 * 224,)


def test_only_a_feed_names_files_and_only_below_its_folder(tmp_path):
    (folder := tmp_path / "feed" / "pictures").mkdir(parents=True)
    for path in (folder / "a.jpg", tmp_path / "secret.jpg"):
        path.write_bytes(b"1")
    (folder / "link.jpg").symlink_to(tmp_path / "secret.jpg")
    for link in ("pictures/a.jpg", "pictures/%61.jpg", "pictures\\a.jpg", str(folder / "a.jpg")):
        assert source_of(link, folder.parent) == folder / "a.jpg"
        with pytest.raises(BadPicture, match="only a feed file"):
            source_of(link, None)
    outside = ("../secret.jpg", "../absent.jpg", "%2e%2e/secret.jpg", str(tmp_path / "secret.jpg"), "pictures/link.jpg")
    causes = dict.fromkeys(outside, "leads out") | dict.fromkeys(("pictures", "a\0", "a" * 5000), "no such file")
    for link, cause in (causes | {f"file://{tmp_path}/secret.jpg": "nor a path"}).items():
        with pytest.raises(BadPicture, match=cause):
            source_of(link, folder.parent)


def test_which_addresses_are_public():
    """A pure check of numbers: nothing is contacted."""
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 0x7f.1 2130706433"
    private += " :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:127.0.0.1 ::7f00:1 64:ff9b::a00:1 2002:a00:1::"
    assert not any(map(Guard().admits, private.split()))
    assert all(map(Guard().admits, ["11.1.2.3", "2a00::1", "64:ff9b::b01:203"]))
    assert Guard([ip_network("10.1.0.0/16")]).admits("10.1.2.3")


class Names(AbstractResolver):
    """A stand-in for DNS, which gives its answers in turn."""

    def __init__(self, *answers):
        self.answers = list(answers)

    async def resolve(self, host, port=0, family=socket.AF_INET):
        address = self.answers.pop(0)
        return [{"hostname": host, "host": address, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    async def close(self):
        pass


@pytest.fixture
def shop():
    with closing(Shop()) as server:
        yield server


def fetch(links, guard=OWN_SERVER, **options):
    """For each link its bytes, or its error."""

    async def every():
        fetcher = Fetcher(guard, **options)

        async def one(link):
            async with fetcher.holding(link) as content:
                return content

        try:
            return await asyncio.gather(*map(one, links), return_exceptions=True)
        finally:
            await fetcher.close()

    return asyncio.run(every())


def test_a_private_address_is_not_contacted_by_number_or_by_name(shop):
    links = [shop.link("1.jpg"), shop.link("1.jpg", "shop.test")]
    assert ["not public" in str(each) for each in fetch(links, Guard(), resolver=Names("127.0.0.1"))] == [True] * 2
    assert not shop.asked
    assert fetch(links, resolver=Names("127.0.0.1")) == [encoded(PICTURE)] * 2


def test_each_redirect_is_checked(shop):
    with closing(Shop("127.0.0.2")) as inner:
        targets = {"number": inner.link("1.jpg"), "name": inner.link("1.jpg", "inner.test"), "file": "file:///a.jpg"}
        targets |= {"loop": "/loop", "fine": "/1.jpg"}
        shop.pages = {path: lambda request, to=to: request.reply(302, Location=to) for path, to in targets.items()}
        number, name, file, loop, fine = fetch(map(shop.link, targets), resolver=Names("127.0.0.2"))
        assert not inner.asked
    assert ["not public" in str(each) for each in (number, name)] == [True] * 2
    assert (type(file), type(loop), fine) == (BadPicture, BadPicture, encoded(PICTURE))


def test_bytes_and_time_are_bounded(shop, monkeypatch):
    def drip(request):
        request.reply(200)
        for _ in range(100):
            request.wfile.write(b"1")
            time.sleep(0.05)

    monkeypatch.setattr(fetching, "LARGEST_FILE", 1000)
    shop.pages = {
        "unannounced": bytes(2000),
        "announced": lambda request: request.reply(200, Content_Length="2000"),
        "gone": lambda request: request.reply(404),
        "busy": lambda request: request.reply(503),
        "drip": drip,
        "cut": lambda request: request.reply(200, b"1", Content_Length="9"),
    }
    errors = fetch([*map(shop.link, shop.pages), "http://[", "http://"], seconds=1)
    assert list(map(type, errors)) == [BadPicture] * 3 + [NotNow] * 3 + [BadPicture] * 2
    assert "more than 1 seconds" in str(errors[4])
    assert "cut off" in str(errors[5])


def test_a_host_that_always_compresses_is_read_within_the_limit(shop):
    packed = {"picture": gzip.compress(encoded(PICTURE)), "swelling": gzip.compress(bytes(2**26), 1)}
    shop.pages = {
        path: lambda request, content=content: request.reply(200, content, Content_Encoding="gzip")
        for path, content in packed.items()
    }
    tracemalloc.start()
    picture, swelling = fetch(map(shop.link, packed))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (picture, "larger than" in str(swelling), peak < 2 * fetching.LARGEST_FILE) == (encoded(PICTURE), True, True)


def test_https_needs_a_certificate_that_the_system_trusts(shop, monkeypatch):
    name = ["-subj", "/CN=shop", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    subprocess.run(["openssl", "req", "-x509", *name, *key, "-out", "shop.pem"], check=True, capture_output=True)
    shop.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    shop.tls.load_cert_chain("shop.pem", "key.pem")
    link = shop.link("1.jpg").replace("http:", "https:")
    assert "certificate is not trusted" in str(fetch([link])[0])
    monkeypatch.setenv("SSL_CERT_FILE", "shop.pem")
    assert fetch([link]) == [encoded(PICTURE)]


def test_a_host_gets_few_requests_at_once_and_none_while_it_keeps_failing(shop):
    running, most = [], []

    def busy(request):
        running.append(1)
        time.sleep(0.03)
        most.append(len(running))
        running.pop()
        request.reply(503)

    shop.pages["busy"] = busy
    assert set(map(type, fetch([shop.link("busy")] * 40, per_host=2))) == {NotNow}
    assert max(most) == 2
    assert shop.asked["busy"] <= fetching.FAILURES_IN_A_ROW + 2
