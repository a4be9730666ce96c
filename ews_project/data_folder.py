"""The folder that holds the secret key and, with SQLite, the database."""

import os
import secrets
from pathlib import Path

import platformdirs
from django.core.files import locks

SHORTEST_KEY = 50


def open_data_folder() -> tuple[Path, str]:
    """The folder and the secret key. Both are made on first use, for this account alone."""
    folder = Path(os.environ.get("EWS_DATA_DIR") or platformdirs.user_data_dir("ews"))
    folder = folder.expanduser().absolute()
    os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return folder, _given_key() or _own_key(folder)
    except OSError as error:
        raise SystemExit(
            f"Cannot keep data in {folder}: {error.strerror}. Set EWS_DATA_DIR."
        ) from None


def _given_key() -> str:
    key = os.environ.get("EWS_SECRET_KEY", "")
    if key and len(key) < SHORTEST_KEY:
        raise SystemExit(
            f"Set EWS_SECRET_KEY to {SHORTEST_KEY} random characters or more, the same in every "
            "process. `openssl rand -hex 32` makes such a key."
        )
    return key


def _own_key(folder: Path) -> str:
    with (folder / "secret_key").open("a+") as file:
        locks.lock(file, locks.LOCK_EX)
        file.seek(0)
        if not (key := file.read().strip()):
            file.write(key := secrets.token_urlsafe(SHORTEST_KEY))
    return key
