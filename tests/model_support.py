"""A stand-in for a chat server. Its replies have the shapes that OpenAI's API reference gives."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import made_up_feed

from offermatch.services.model_review.exam import built_in

EXAM = {each.text: [pair.place + 1 for pair in each.pairs if pair.expected] for each in built_in("any")}


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": usage}


def said(decision, *candidates, reason="They name one model"):
    return completion(json.dumps({"reason": reason, "decision": decision, "candidates": candidates}))


def error(message, kind="invalid_request_error", code=None):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def text_of(body):
    return body["messages"][-1]["content"]


def capable(on_queue=lambda question: said("match", 1)):
    """It knows the built-in exam by heart."""

    def reply(body):
        if (right := EXAM.get(text_of(body))) is None:
            return on_queue(json.loads(text_of(body)))
        return said("match", *right) if right else said("none")

    return reply


def doubts(count):
    """Each product from two shops, at prices so far apart that the second offer waits for review."""
    listed = sorted(made_up_feed(count, shops=1), key=lambda each: int(each["offer_id"]))
    return [each | {"shop": shop, "price": price} for shop, price in (("a", 120), ("b", 12)) for each in listed]


@contextmanager
def chat_server(reply):
    """`reply` gets a request's body. It gives a completion; a status, a body and headers; or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers, body))
            if (given := reply(body)) is not None:
                status, content, headers = given if isinstance(given, tuple) else (200, given, {})
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.handle_error = lambda *_: None  # a client that has timed out or been killed
        server.asked = lambda: [text_of(body) for *_, body in server.requests if text_of(body) not in EXAM]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
