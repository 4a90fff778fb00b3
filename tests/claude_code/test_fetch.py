"""`WebFetch` against a real HTTPS server on loopback."""

import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import trustme

from support.rigs import refused

FILES = {}
OPEN, CLOSED = "127.0.0.2", "127.0.0.3"


def test_it_keeps_to_the_sites_through_a_redirect_and_an_upgrade(rig):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.headers["host"] + self.path)
            self.send_response(302 if self.path == "/away" else 200)
            self.send_header("location", f"https://{CLOSED}/")
            self.send_header("content-length", "0")
            self.end_headers()

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(OPEN, CLOSED).configure_cert(context)
    authority.cert_pem.write_to_path(rig.folder / "ca.pem")
    rig.install(f'gates: {{web: {{fetch: ["{CLOSED}:443"], sandbox: false}}}}')
    env = {"NODE_EXTRA_CA_CERTS": str(rig.folder / "ca.pem"), "HTTPS_PROXY": ""}
    urls = [f"https://{OPEN}/", f"https://{OPEN}/away", f"https://{CLOSED}/", f"http://{CLOSED}/"]
    with ThreadingHTTPServer(("", 443), Handler) as server:  # The network is the rig's own.
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        results = rig.run(*map(rig.fetch, urls), env=env).results
        server.shutdown()
    assert asked == [f"{OPEN}/", f"{OPEN}/away"], results
    assert [*map(refused, results)] == [False, False, True, True]
