import argparse
from typing import Any

from celery.signals import worker_process_init, worker_ready
from django.conf import settings
from django.db import connections

from alerts.loops import show_worker_pulse, start_watching
from core.commands import Command as BaseCommand
from core.errors import Refusal
from evaluation.frozen import start_dropping_outdated
from ews_project.celery import app


class Command(BaseCommand):
    help = "Run learning jobs from Redis."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--processes", type=int, default=1, help="jobs at once; default: 1")

    def handle(self, *args: Any, processes: int, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise Refusal("Set REDIS_URL to use workers. Without it, `ews serve` runs the jobs.")
        connections.close_all()
        worker_ready.connect(_watch)
        worker_process_init.connect(start_dropping_outdated)
        app.worker_main(["worker", f"--concurrency={processes}"])


def _watch(**kwargs: Any) -> None:
    """In the main process, so deadlines and notifications go on while the server is down."""
    show_worker_pulse()
    start_watching()
