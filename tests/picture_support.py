"""Made-up pictures, and a server of our own on loopback."""

import io
import random
import threading
from collections import Counter
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image, ImageDraw


def drawing(seed, size=(240, 200)):
    pick = random.Random(seed)
    image = Image.new("RGB", size, tuple(pick.choices(range(200), k=3)))
    draw = ImageDraw.Draw(image)
    for _ in range(14):
        left, top = pick.randrange(-40, size[0]), pick.randrange(-40, size[1])
        box = (left, top, left + pick.randrange(30, 120), top + pick.randrange(30, 120))
        pick.choice([draw.ellipse, draw.rectangle])(box, tuple(pick.choices(range(256), k=3)))
    return image


def encoded(image, kind="JPEG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


class Shop(ThreadingHTTPServer):
    """Serves `pages`: bytes, or a function of the request. `/N.jpg` is the drawing N, once `open` is set."""

    daemon_threads = True
    tls = None

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Request)
        self.pages, self.asked, self.open = {}, Counter(), threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def link(self, path, host=None):
        return f"http://{host or self.server_address[0]}:{self.server_port}/{path}"

    def finish_request(self, request, address):
        with self.tls.wrap_socket(request, server_side=True) if self.tls else nullcontext(request) as connection:
            super().finish_request(connection, address)

    def close(self):
        self.open.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path[1:].partition("?")[0]
        self.server.asked[path] += 1
        self.server.open.wait(60)
        page = self.server.pages.get(path) or encoded(drawing(int(path.partition(".")[0])))
        page(self) if callable(page) else self.reply(200, page)

    def reply(self, status, content=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
