"""The web application, with the threads that keep jobs, deadlines and notifications moving."""

import gc

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from ews_project.celery import start_embedded_worker

application = get_wsgi_application()

# Models need the apps loaded.
from alerts.loops import show_worker_pulse, start_watching  # noqa: E402
from core.jobs import start_sweeping  # noqa: E402
from evaluation.frozen import start_dropping_outdated  # noqa: E402
from patients.uploads import start_expiring  # noqa: E402

if not settings.REDIS_URL:
    show_worker_pulse(start_embedded_worker().is_alive)
start_sweeping()
start_watching()
start_expiring()
start_dropping_outdated()
# A full collection would walk every loaded module, and stall the entry that it falls into.
gc.freeze()
