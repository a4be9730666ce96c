"""The web application, with the threads that keep jobs, deadlines and notifications moving."""

import gc

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from ews_project.celery import start_embedded_worker

application = get_wsgi_application()

# Models need the apps loaded.
from alerts.health import Loop  # noqa: E402
from alerts.loops import show_pulse, start_escalating, start_notifying  # noqa: E402
from core.jobs import QUEUES  # noqa: E402
from evaluation.frozen import start_dropping_outdated  # noqa: E402
from ews_project.services import start_chores  # noqa: E402
from patients.snapshots import start_forgetting  # noqa: E402

if not settings.REDIS_URL:
    for queue in QUEUES:
        show_pulse(Loop(queue), start_embedded_worker(queue).is_alive)
    start_chores()
# Beside `ews beat` and `ews notifier`, so that no alert hangs on a single process.
start_escalating()
start_notifying()
start_forgetting()
start_dropping_outdated()
# A full collection would walk every loaded module, and stall the entry that it falls into.
gc.freeze()
