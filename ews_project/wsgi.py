"""The web application, with the threads that keep jobs moving."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from ews_project.celery import start_embedded_worker

application = get_wsgi_application()

from core.jobs import start_sweeping  # noqa: E402 (models need the apps loaded)

if not settings.REDIS_URL:
    start_embedded_worker()
start_sweeping()
