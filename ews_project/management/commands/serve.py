import argparse
import contextlib
import os
import socket
from typing import Any

import waitress
from django.conf import settings

from core.commands import Command as BaseCommand
from core.errors import Refusal
from ews_project.services import become_service
from patients.files.packing import LARGEST_FILE


class Command(BaseCommand):
    help = "Serve the pages and the API. Without REDIS_URL, jobs run in this process."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        try:
            listener = socket.create_server((host, port))
        except (OSError, OverflowError) as error:
            raise Refusal(f"Cannot serve on {host}:{port}: {error}. Try another --port.") from None
        port = listener.getsockname()[1]
        if "EWS_URL" not in os.environ:
            settings.SITE_URL = f"http://localhost:{port}"
        self.prepare()
        become_service()
        from ews_project.wsgi import application

        self.stdout.write(f"Serving on http://{host}:{port}/ (Ctrl-C stops)")
        self.stdout.flush()
        with contextlib.suppress(KeyboardInterrupt):
            waitress.serve(
                application,
                sockets=[listener],
                threads=8,
                max_request_body_size=2 * LARGEST_FILE,
                clear_untrusted_proxy_headers=not settings.SECURE_PROXY_SSL_HEADER,
            )

    def prepare(self) -> None:
        """Runs once the port is ours."""
