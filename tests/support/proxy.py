"""A TLS proxy on loopback that, like nginx's `$host`, drops the port from Host."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.servers import certificate


@contextmanager
def tls_proxy(address, folder):
    """The HTTPS address that leads to `address`."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            headers["host"] = headers["host"].partition(":")[0]
            reply = client.request(self.command, self.path, headers=headers, content=body)
            client.cookies.clear()  # They are the browser's.
            self.send_response_only(reply.status_code)
            for header in reply.headers.multi_items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = forward

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate(folder, "127.0.0.1")[1])
    with (
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server,
    ):
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
