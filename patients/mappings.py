"""Keeping the choices that read a clinic's files, for next month's."""

from dataclasses import asdict, replace

from django.db import transaction

from core.errors import Refusal
from core.models import audit, validate
from core.rights import Actor, Right, require
from patients.files.formats import Contents
from patients.files.options import NO_MAPPING, Options
from patients.models import Cohort, SavedMapping


def load_mappings(cohort: Cohort) -> dict[str, Options]:
    """The newest first."""
    return {saved.name: Options(**saved.options) for saved in cohort.mappings.all()}


@transaction.atomic
def remember_mapping(*, by: Actor, cohort: Cohort, name: str, contents: Contents) -> None:
    """Leaving out faulty lines is never saved: someone must see next month's."""
    require(by, Right.IMPORT, cohort.pk)
    if name == NO_MAPPING:
        raise Refusal(f"“{NO_MAPPING}” stands for no mapping. Choose another name.")
    tables = {
        table.sheet.file: {table.sheet[key].name: role for key, role in table.roles.items()}
        for table in contents.tables
        if not table.is_fixed
    }
    options = replace(contents.options, tables=tables, columns={}, leave_out=False, mapping=None)
    cohort.mappings.filter(name=name).delete()
    saved = SavedMapping(cohort=cohort, name=name, options=asdict(options))
    validate(saved)
    saved.save()
    audit(by, "added", saved, cohort.pk)


@transaction.atomic
def forget_mapping(*, by: Actor, saved: SavedMapping) -> None:
    require(by, Right.IMPORT, saved.cohort_id)
    audit(by, "deleted", saved, saved.cohort_id)
    saved.delete()
