"""Endpoints on loopback that verify what they get with the `standardwebhooks` package."""

import json
import secrets
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook


def new_secret():
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


class Request(NamedTuple):
    at: float
    headers: dict
    raw: bytes
    body: dict

    @property
    def negotiation(self):
        return self.body["data"]["negotiation"]


class Receiver(ThreadingHTTPServer):
    """`answer` gives a request's status, or that with headers. Use it in a `with` block."""

    request_queue_size = 128

    def __init__(self, answer=lambda request: 204, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer, self.secret = answer, new_secret()
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/hook"
        self.requests, self.accepted = [], []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def endpoint(self, **settings):
        return {"url": self.url, "secret": self.secret, "first_retry": 0.02, **settings}

    @property
    def negotiations(self):
        return {request.negotiation for request in self.accepted}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        raw, headers = self.rfile.read(int(self.headers["content-length"])), dict(self.headers)
        body = Webhook(self.server.secret).verify(raw, headers)
        request = Request(time.monotonic(), headers, raw, body)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status < 300:
            self.server.accepted.append(request)
        self.send_response_only(status)
        usual = {"content-length": "0", "date": self.date_time_string()}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def endpoints_file(folder, **endpoints):
    path = folder / "webhooks.json"
    path.write_text(json.dumps({"endpoints": endpoints}))
    return path
