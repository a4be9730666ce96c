"""Logs as JSON lines that hold no patient data.

Any text may quote a patient: an exception's message, a statement, an address. So nothing is
filtered out. A line is built only from what cannot: our own wording, row numbers and code places.
"""

import json
import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import Enum
from http import HTTPMethod
from pathlib import PurePath
from typing import Any

from django.db.models import Model
from django.http import HttpRequest

log = logging.getLogger(__name__)
# These keep values apart from their wording, or never see more than a job's number.
QUOTED = {"ews_project", "alerts", "rules", "evaluation", "patients", "core", "celery", "kombu"}
PLACEHOLDER = re.compile(r"%(\(\w+\))?[\d.]*[a-z]")
WITHHELD = "..."


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": _message(record),
        }
        if isinstance(request := getattr(record, "request", None), HttpRequest):
            line["method"] = request.method if request.method in list(HTTPMethod) else WITHHELD
            line["route"] = request.resolver_match and request.resolver_match.route
        for name in ("status_code", "milliseconds", "job"):
            if isinstance(number := getattr(record, name, None), int):
                line[name] = number
        if record.exc_info:
            line["errors"] = list(_chain(record.exc_info[1]))
        return json.dumps(line)


def log_everything() -> None:
    """Python would print warnings, uncaught errors and stray loggers itself, with their text."""

    def uncaught(error: BaseException | None) -> None:
        log.critical("An error was not caught", exc_info=error)

    logging.captureWarnings(True)
    logging.lastResort = logging.root.handlers[0]
    sys.excepthook = lambda kind, error, trace: uncaught(error)
    sys.unraisablehook = lambda raised: uncaught(raised.exc_value)
    threading.excepthook = lambda raised: uncaught(raised.exc_value)


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] not in QUOTED or not isinstance(record.msg, str):
        return f"Logged at {_place(record.pathname, record.lineno, record.funcName)}"
    values = iter(record.args if isinstance(record.args, tuple) else ())
    return PLACEHOLDER.sub(lambda _: _harmless(next(values, None)), record.msg)


def _harmless(value: object) -> str:
    if isinstance(value, Model):
        return f"{value._meta.verbose_name} {value.pk}"
    if isinstance(value, BaseException):
        return type(value).__name__
    return str(value) if isinstance(value, int | Enum) else WITHHELD


def _chain(error: BaseException | None) -> Iterator[dict[str, Any]]:
    """The error and what led to it, each with the database's or the system's code for it."""
    seen = []
    while error and error not in seen:
        seen.append(error)
        codes = (getattr(error, name, None) for name in ("sqlstate", "sqlite_errorname", "errno"))
        yield {
            "type": f"{type(error).__module__}.{type(error).__qualname__}",
            "code": next(filter(None, codes), None),
            "trace": [
                _place(frame.f_code.co_filename, line, frame.f_code.co_name)
                for frame, line in traceback.walk_tb(error.__traceback__)
            ],
        }
        error = error.__cause__ or error.__context__


def _place(file: str, line: int, function: str) -> str:
    return f"{'/'.join(PurePath(file).parts[-3:])}:{line} in {function}"
