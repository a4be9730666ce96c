"""The `ews` command."""

import os
import sys
from importlib.metadata import version

USAGE = """\
usage: ews COMMAND [options]

  demo            load a simulated cohort, learn rules and serve them
  serve           serve the pages and the API
  worker          run jobs (with REDIS_URL)
  beat            escalate, and queue lost jobs again (with REDIS_URL)
  notifier        send notifications
  backup          write all data to one file
  restore         fill an empty database from a backup
  add_user        make a user, or give one a role, a cohort or an API token
  reset_user      unlock a user, or reset their password or second factor
  import_cohort   import diary files
  undo_import     take an import back
  export_cohort   write a cohort as files
  export_study    write a study's labelled rows
  export_patient  write all that is held on one patient
  erase_patient   erase a patient, also from studies
  compact         rewrite the database's files without deleted rows
  learn           make a study and learn rules for it
  score           apply a rules file to a whole cohort
  compare         set learned rules beside black-box models and standard scores
  select_groups   find the fewest groups of variables that predict as well
  simulate        write a simulated cohort as files

`ews COMMAND --help` gives the options. `ews help` also lists Django's commands."""
# Django's own would leave no audit record, and know nothing of roles.
REPLACED = {
    "changepassword": "ews reset_user NAME --password",
    "createsuperuser": "ews add_user NAME --role admin",
}


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
    elif sys.argv[1:] == ["--version"]:
        print(version("ews"))
    elif instead := REPLACED.get(sys.argv[1]):
        raise SystemExit(f"Use `{instead}` instead.")
    else:
        os.environ["DJANGO_SETTINGS_MODULE"] = "ews_project.settings"
        from django.core.management import execute_from_command_line

        execute_from_command_line()
