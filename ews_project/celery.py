"""The Celery app, and the workers that run inside the web process when there is no Redis."""

import os
from threading import Thread

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ews_project.settings")


def _make_app() -> Celery:
    made = Celery("ews", set_as_current=False)
    made.config_from_object("django.conf:settings", namespace="CELERY")
    made.autodiscover_tasks()
    made.autodiscover_tasks(["rules.comparing"])
    return made


app = _make_app()
app.set_default()


def start_embedded_worker(queue: str) -> Thread:
    """On an app of its own, since that is where Celery notes which queues a worker takes."""
    worker = _make_app().WorkController(
        queues=[queue],
        pool_cls="solo",
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    thread = Thread(target=worker.start, name=queue, daemon=True)
    thread.start()
    return thread
