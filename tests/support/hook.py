"""A webhook's receiver on loopback."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

from tests.support.server import serving

SECRET = "T0-very-secret"


@contextmanager
def receiving():
    """It answers with its `status`, and keeps the bodies that it accepted."""
    hook = SimpleNamespace(status=200, bodies=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            hook.bodies += [body] * (hook.status == 200)
            self.send_response(hook.status)
            self.send_header("Location", self.path)
            self.end_headers()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with serving(Handler) as address:
        hook.address = f"{address}/{SECRET}"
        yield hook
