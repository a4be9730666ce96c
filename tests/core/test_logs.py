import json
import logging
import subprocess
import sys

from core.logs import JsonLines
from core.models import Job

LEAKS = """
import logging, threading, warnings
from core.logs import log_everything

def fail():
    try:
        {}["MARKED"]
    except KeyError as error:
        raise ValueError("MARKED") from error

class Dying:
    __del__ = lambda self: fail()

log_everything()
warnings.warn("MARKED")
logging.getLogger("waitress").error("Exception while serving /MARKED")
logging.getLogger("celery.app.trace").error("Task raised %(exc)s", {"exc": "MARKED"})
logging.getLogger("core").error(ValueError("MARKED"))
thread = threading.Thread(target=fail)
thread.start()
thread.join()
Dying()
fail()
"""


def test_a_line_keeps_its_wording_and_row_numbers_and_no_other_value():
    values = (Job(pk=7), 3, "P-17", 38.5, OSError("P-17"))
    record = logging.LogRecord("core.x", 40, "x.py", 1, "%s, try %d: %r %.1f %s", values, None)
    assert json.loads(JsonLines().format(record))["message"] == "job 7, try 3: ... ... OSError"


def test_warnings_libraries_and_uncaught_errors_give_their_place_and_not_their_text(site):
    start = "import django; django.setup()"
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "ews_project.settings"}
    done = subprocess.run(
        [sys.executable, "-c", start + LEAKS], env=environment, capture_output=True, text=True
    )
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert (len(lines), "MARKED" in done.stderr) == (7, False)
    errors = lines[-1]["errors"]
    assert [each["type"] for each in errors] == ["builtins.ValueError", "builtins.KeyError"]
    assert errors[1]["trace"] == ["<string>:7 in fail"]
