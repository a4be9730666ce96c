import argparse
from typing import Any

from celery.signals import setup_logging, worker_process_init, worker_ready
from django.conf import settings
from django.db import connections

from alerts.health import Loop
from alerts.loops import show_pulse
from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.jobs import QUEUES
from evaluation.frozen import start_dropping_outdated
from ews_project.celery import app
from ews_project.services import become_service


class Command(BaseCommand):
    help = "Run jobs. It needs REDIS_URL."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--processes", type=int, default=1, help="jobs at once; default: 1")
        parser.add_argument(
            "--jobs", nargs="+", choices=QUEUES, default=QUEUES, help="default: all kinds"
        )

    def handle(self, *args: Any, processes: int, jobs: list[str], **options: Any) -> None:
        if not settings.REDIS_URL:
            raise Refusal("Set REDIS_URL to use workers. Without it, `ews serve` runs the jobs.")
        if processes < 1:
            raise Refusal("--processes must be 1 or more.")

        def show_pulses(**signal: Any) -> None:
            for queue in jobs:
                show_pulse(Loop(queue))

        become_service()
        connections.close_all()
        worker_process_init.connect(start_dropping_outdated)
        worker_ready.connect(show_pulses, weak=False)
        # With any receiver, Celery leaves our logging as it is.
        setup_logging.connect(lambda **signal: None, weak=False)
        alone = [f"--without-{talk}" for talk in ("gossip", "heartbeat", "mingle")]
        app.worker_main(
            ["--quiet", "worker", f"--concurrency={processes}", "-Q", ",".join(jobs), *alone]
        )
