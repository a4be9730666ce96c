"""A webhook of our own, on this machine."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from types import SimpleNamespace


@contextmanager
def receiving():
    """It records each call, and answers with `status` once `answering` is set."""
    hook = SimpleNamespace(calls=[], status=204, answering=Event())
    hook.answering.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            hook.calls.append(
                SimpleNamespace(path=self.path, headers=self.headers, body=body, **json.loads(body))
            )
            hook.answering.wait()
            self.send_response(hook.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def do_GET(self):
            hook.calls.append(SimpleNamespace(path=self.path))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}/hook?ward=1"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hook
        finally:
            hook.answering.set()
            server.shutdown()
