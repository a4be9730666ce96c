"""The product's settings, kept away from the user's own data."""

import atexit
import os
import shutil
import tempfile

os.environ["EWS_DATA_DIR"] = tempfile.mkdtemp(prefix="ews-tests-")
atexit.register(shutil.rmtree, os.environ["EWS_DATA_DIR"], ignore_errors=True)
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ.pop("REDIS_URL", None)

from ews_project.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
