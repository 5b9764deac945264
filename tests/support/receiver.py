"""An operator's webhook receiver, on loopback."""

import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from tests.support.servers import free_port

SECRET = "whsec_" + b64encode(b"a key that only these tests use.").decode()


class Receiver:
    """It is down, except within `listening`."""

    def __init__(self):
        self._port = free_port()
        self.settings = {
            "webhook_url": f"http://127.0.0.1:{self._port}/hook",
            "webhook_secret": SECRET,
        }
        self.status, self.requests = 204, []

    def messages(self):
        """Those that came, by id. A wrong signature raises."""
        verify = Webhook(SECRET).verify
        return {headers["webhook-id"]: verify(body, headers) for body, headers in self.requests}

    @contextmanager
    def listening(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append((body, dict(self.headers)))
                self.send_response(receiver.status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

        with ThreadingHTTPServer(("127.0.0.1", self._port), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                yield
            finally:
                server.shutdown()
