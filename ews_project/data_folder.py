"""The folder that holds the secret key and, with SQLite, the database."""

import os
import secrets
from pathlib import Path

import platformdirs
from django.core.files import locks


def open_data_folder() -> tuple[Path, str]:
    """The folder and its secret key, both made on first use and for this account alone."""
    folder = Path(os.environ.get("EWS_DATA_DIR") or platformdirs.user_data_dir("ews"))
    folder = folder.expanduser().absolute()
    os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "secret_key").open("a+") as file:
            locks.lock(file, locks.LOCK_EX)
            file.seek(0)
            if not (key := file.read().strip()):
                file.write(key := secrets.token_urlsafe(50))
    except OSError as error:
        raise SystemExit(
            f"Cannot keep data in {folder}: {error.strerror}. Set EWS_DATA_DIR."
        ) from None
    return folder, key
