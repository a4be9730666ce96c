"""The Celery app, and the worker that runs inside the web process when there is no Redis."""

import os
from threading import Thread

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ews_project.settings")
app = Celery("ews")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()
app.autodiscover_tasks(["rules.comparing"])


def start_embedded_worker() -> Thread:
    worker = app.WorkController(
        pool_cls="solo", without_heartbeat=True, without_mingle=True, without_gossip=True
    )
    thread = Thread(target=worker.start, name="worker", daemon=True)
    thread.start()
    return thread
