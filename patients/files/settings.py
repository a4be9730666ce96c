"""What an export says of its cohort, beside the tables."""

import json
from dataclasses import dataclass, field

from patients.files.packing import File
from patients.files.problems import stop

SETTINGS_FILE = "cohort.json"


@dataclass(frozen=True)
class Settings:
    """`aliases` has, by variable, the spellings that were merged into it."""

    step: str | None = None
    time_zone: str | None = None
    simulated: bool = False
    aliases: dict[str, list[str]] = field(default_factory=dict)


def settings_in(files: list[File]) -> Settings:
    try:
        found = json.loads(dict(files).get(SETTINGS_FILE, "{}"))
        return Settings(
            str(found.get("step") or "") or None,
            str(found.get("time_zone") or "") or None,
            bool(found.get("simulated")),
            {name: list(map(str, more)) for name, more in found.get("aliases", {}).items()},
        )
    except (AttributeError, RecursionError, TypeError, ValueError):
        stop(SETTINGS_FILE, None, "It is not as the export wrote it. Leave it out.")
