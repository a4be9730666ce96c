"""Proposing a role for each column, from its heading and its cells."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from patients.data import fold
from patients.files import headings
from patients.files.dating import is_blank
from patients.files.headings import matching
from patients.files.hindsight import looks_like_outcome
from patients.files.numbers import MISSING, YES_NO, looks_numeric
from patients.files.options import Role
from patients.files.problems import SAMPLE
from patients.files.sheets import Sheet
from patients.files.tables import PATIENTS
from patients.files.times import bare_clock_time, clock_time, looks_dated
from patients.files.variables import PROSE, Catalogue

# So many patients must repeat a value, each their own, before it is taken for a fixed fact.
EVIDENCE = 10
EVENT_FILE = re.compile("(?<!pr)event|visit|admission|hospital|ereignis")
PATIENT_FILE = re.compile("(?<!out)(?<!in)patients")
DURATION = (r"time(_(days|weeks|months))?|days|weeks|months",)


class Proposal:
    """`roles` has the given ones, and a proposal for every other column."""

    def __init__(
        self, sheet: Sheet, given: Mapping[str, Role], catalogue: Catalogue, *, is_alone: bool
    ) -> None:
        self.sheet, self.catalogue, self.roles = sheet, catalogue, dict(given)
        self.is_alone, self.title = is_alone, fold(sheet.title.rpartition("/")[2])
        self._find_patient()
        self.is_single = not self.ids[self.ids != ""].duplicated().any()
        if PATIENT_FILE.search(self.title) and self._lists_patients():
            self._find_attributes()
        else:
            self._find_structure()
            self._rest(self._role_of)
        self.roles = {key: self.roles[key] for key in sheet.columns}

    def _find_patient(self) -> None:
        candidates = [key for key in self._named(headings.PATIENT) if not self._numbers_lines(key)]
        if not self._key(*PATIENTS) and (key := self._take(Role.PATIENT, candidates)):
            cells = self.sheet[key].cells
            named = cells != ""
            continued = named & ~named.shift(-1, fill_value=True)
            # One id that was forgotten must not give its line to the patient above.
            if cells[named].is_unique and continued.sum() >= max(2, named.sum() / 2):
                self.roles[key] = Role.PATIENT_ONCE
        self.ids = self.sheet[self._key(*PATIENTS) or ""].cells
        if self._key(Role.PATIENT_ONCE):
            self.ids = fill_down(self.ids)

    def _numbers_lines(self, key: str) -> bool:
        """A diary from a database has an `id` for each line, and its patient in another column."""
        if key != "id" or not self._named(headings.TIME) or self._named(headings.OUTCOME):
            return False
        steps = pd.to_numeric(self.sheet[key].cells, errors="coerce").diff().iloc[1:]
        return len(steps) > 1 and bool((steps == 1).all())

    def _lists_patients(self) -> bool:
        if self._key(Role.TIME) or any(map(self.catalogue.is_in_diary, self._free())):
            return False
        if self.is_alone:  # The folder format's list may come first, but so may a whole study.
            is_timed = self._named(headings.OUTCOME) and self._named(headings.OUTCOME_TIME)
            if not self.sheet.is_patients_file or self._key(Role.OUTCOME) or is_timed:
                return False
        return self.is_single or not self._named(headings.TIME)

    def _durations(self) -> list[str]:
        named = self._named((*headings.OUTCOME_TIME, *DURATION))
        return [k for k in named if self._mostly(k, looks_numeric) and len(self._sample(k)) > 1]

    def _find_attributes(self) -> None:
        """An outcome must not become a fact that rules can look up on the first day."""
        undeclared = [key for key in self._free() if key not in self.catalogue.variables]
        self._take(Role.FOLLOWUP_END, self._named(headings.FOLLOWUP_END, undeclared))
        outcomes = self._named(headings.OUTCOME[:2], undeclared)
        times = self._named(headings.OUTCOME_TIME, undeclared)
        if outcomes and (times or self._key(Role.OUTCOME_TIME)):
            self._take(Role.OUTCOME, outcomes)
            self._take(Role.OUTCOME_TIME, times)
        unfit = [*outcomes, *times, *self._named(headings.IDENTIFYING, undeclared)]
        if self.sheet.is_patients_file:  # The format allows any attribute, and these could be any.
            open_to_doubt = self._named((r"name|event|outcome|status",), undeclared)
            unfit = [key for key in unfit if key not in open_to_doubt]
            message = (
                "Imported as a fact that rules may use from the first day. If it names the "
                "patient, or was only known later, give it another role."
            )
            self.sheet.first.report.warnings += [
                self.sheet[key].problem(message)
                for key in open_to_doubt
                if not looks_like_outcome(self.sheet[key], Role.ATTRIBUTE)
            ]
        self._rest(lambda key: Role.IGNORE if key in unfit else Role.ATTRIBUTE)

    def _find_structure(self) -> None:
        dated = [key for key in self._free() if self._mostly(key, looks_dated)]
        timed = [*dated, *(key for key in self._free() if self._mostly(key, looks_numeric))]
        self._take(Role.FOLLOWUP_END, self._named(headings.FOLLOWUP_END, timed))
        is_long = self._find_long()
        of_events = self._named((*headings.EVENT_TYPE, *headings.EVENT_END, *headings.TIME))
        has_values = any(key not in (*dated, *of_events) for key in self._free())
        if not is_long and EVENT_FILE.search(self.title) and self._find_events(has_values):
            return

        outcomes = [] if self._key(Role.OUTCOME) else self._outcomes(is_long)
        self._take(Role.OUTCOME, outcomes)
        if (outcome := self._key(Role.OUTCOME)) and self._is_constant(outcome):
            self._take(Role.OUTCOME_TIME, self._named(headings.OUTCOME_TIME, timed))
            if self.is_single and not is_long:  # As survival data is written: time and status.
                counted = [key for key in timed if key not in dated]
                self._take(Role.OUTCOME_TIME, self._named(DURATION, counted))
        self._find_time(dated, timed, is_long)
        # A second outcome is no predictor of the first, and has a date only if its line has one.
        if self._key(Role.TIME) and not self._key(Role.OUTCOME_TIME):
            self.roles |= dict.fromkeys(self._named(headings.OUTCOME[:2], outcomes), Role.OUTCOME)
        else:
            self.roles |= dict.fromkeys(self._named(headings.OUTCOME, outcomes), Role.IGNORE)
        if self._key(Role.TIME):
            worded = [
                key for key in self._free() if key not in timed and not self.catalogue.find(key)
            ]
            alone = not is_long and all(key in dated for key in self._free() if key in timed)
            if is_long:  # On every line, it names the study's visit.
                worded = [key for key in worded if is_blank(self.sheet[key].cells).any()]
            self._take(Role.EVENT_TYPE, self._named(headings.EVENT_TYPE[: 1 + alone], worded))
            if self._key(Role.EVENT_TYPE):
                self._take(Role.EVENT_END, self._named(headings.EVENT_END))

    def _outcomes(self, is_long: bool) -> list[str]:
        """The columns that say whether something happened, the surest first."""
        named = [key for key in self._named(headings.OUTCOME) if not self.catalogue.find(key)]
        kinds = {
            key: len({YES_NO.get(fold(cell), fold(cell)) for cell in self._sample(key)})
            for key in named
        }
        # Beside a time to the outcome, a third code is often a competing event.
        most = 3 if self.is_single and self._durations() else 2
        few = [key for key in named if 0 < kinds[key] <= most]
        outcomes = self._named(headings.OUTCOME[:2], few)
        # One stray answer must not turn the events into readings.
        outcomes += [
            key
            for key in self._named(headings.OUTCOME[1:2], named)
            if self._mostly(key, lambda cell: fold(cell) in (*YES_NO, "0", "1"))
        ]
        if self.is_single and not is_long:
            return (
                outcomes
                + sorted(few, key=lambda k: kinds[k] > 2)
                + self._named(("outcome",), named)
            )
        # Other words under "event" name the event.
        return [key for key in outcomes if key != "event" or self._mostly(key, _is_answer)]

    def _find_long(self) -> bool:
        names = [k for k in self._named(headings.VARIABLE) if not self._mostly(k, looks_numeric)]
        values = self._named((*headings.VALUE, *headings.TYPED_VALUE))
        if self._key(Role.VALUE) or (values and (names or self._key(Role.VARIABLE))):
            self._take(Role.VALUE, values)
            self._take(Role.VARIABLE, names)
        # Half of a long table is still no wide one.
        self._take(Role.VARIABLE, self._named((r"variable",)))
        self._take(Role.VALUE, self._named((r"value",)))
        if is_long := bool(self._key(Role.VARIABLE, Role.VALUE)):
            self._take(Role.UNIT, self._named(headings.UNIT))
        return is_long

    def _find_events(self, has_values: bool) -> bool:
        """A file of visits that holds measurements is a diary."""
        is_folder = {"patient", "time", "type"} <= self.sheet.columns.keys()
        dated = [key for key in self._free() if self._mostly(key, looks_dated)]
        dated = [key for key in dated if not self._is_identifying(key)]
        starts = self._named((*headings.TIME, *headings.ADMISSION), dated)
        has_numbers = any(self._mostly(k, looks_numeric) for k in self._free() if k not in dated)
        is_graded = "adverse" in self.title and has_numbers and not self._named(headings.EVENT_TYPE)
        is_named = "event" in self.title and not is_graded
        is_admitted = starts and starts == self._named(headings.ADMISSION, dated)
        is_stays = is_admitted and re.search("admission|hospitali", self.title)
        is_list = (is_named or is_stays) and not self._named(headings.OUTCOME[:1])
        if has_values and not is_folder and not is_list:
            return False
        self._take(Role.EVENT_TYPE, self._named((r"type", *headings.EVENT_TYPE)))
        self._take(Role.EVENT_END, self._named(headings.EVENT_END))
        if not self._key(Role.TIME):
            self._take(Role.EVENT_DATE, [*starts, *dated])
            self._take(Role.EVENT_DATE, self._named(headings.TIME))
        self._find_clock()
        self._rest(lambda key: Role.IGNORE)
        return True

    def _find_time(self, dated: list[str], timed: list[str], is_long: bool) -> None:
        free = [key for key in dated if key in self._free() and not self._is_identifying(key)]
        self._take(Role.TIME, self._named(headings.TIME, free))
        moving = [key for key in free if not self.is_single and not self._is_constant(key)]
        if len(moving) == 1:
            self._take(Role.TIME, moving)
        if not moving:
            counted = self._named(headings.TIME, timed)
            self._take(Role.TIME, sorted(counted, key=lambda k: self._mostly(k, bare_clock_time)))
        if len(free) == 1 and (is_long or any(map(self.catalogue.is_in_diary, self._free()))):
            self._take(Role.TIME, free)
        if not moving:  # Its cells are no dates, and each is then reported.
            self._take(Role.TIME, self._named(headings.TIME[:1]))
        self._find_clock()

    def _find_clock(self) -> None:
        clocks = [key for key in self._named(headings.CLOCK) if self._mostly(key, clock_time)]
        clocks += [
            key
            for key in self._named(headings.CLOCK[:1])
            if not self.catalogue.find(key)
            and self._mostly(key, lambda cell: looks_numeric(cell) or bare_clock_time(cell))
        ]
        if self._key(Role.TIME, Role.EVENT_DATE):
            self._take(Role.CLOCK, clocks)

    def _role_of(self, key: str) -> Role:
        known, is_long = self.catalogue.find(key), self._key(Role.VARIABLE, Role.VALUE)
        if known and known.is_attribute:
            return Role.ATTRIBUTE
        if not known and (self._is_identifying(key) or self._mostly(key, looks_dated)):
            return Role.IGNORE
        if not known and matching(headings.FIXED, [key]) and self._is_constant(key):
            return Role.ATTRIBUTE
        if not known and self._key(Role.TIME) and matching(headings.TIME, [key]):
            return Role.IGNORE
        if is_long:
            return self._role_beside_value(key)
        is_whole_study = self.is_alone and self._key(Role.OUTCOME)
        if self.is_single and not self._key(Role.TIME) and not is_whole_study:
            return Role.READING if self.catalogue.is_in_diary(key) else Role.ATTRIBUTE
        return Role.ATTRIBUTE if not known and self._is_fixed_fact(key) else Role.READING

    def _role_beside_value(self, key: str) -> Role:
        """A further column of a long table speaks of the line's variable, or of the whole entry."""
        if not (self._key(Role.VARIABLE) and self._key(Role.VALUE)):
            return Role.IGNORE
        if matching((*headings.MORE_VALUES, *headings.TYPED_VALUE), [key]):
            return Role.VALUE
        if self.catalogue.find(key) or key in PROSE:
            return Role.READING
        is_answer = self._mostly(key, _is_answer)
        if not is_answer or matching((*headings.BOOKKEEPING, *headings.VARIABLE), [key]):
            return Role.IGNORE
        if self._is_fixed_fact(key):
            return Role.ATTRIBUTE
        cells = self.sheet[key].cells
        when = [self.sheet[self._key(role) or ""].cells for role in (Role.TIME, Role.CLOCK)]
        entries = cells[cells != ""].groupby([self.ids, *when])
        is_repeated = entries.size().max() > 1 and entries.nunique().max() == 1
        return Role.READING if is_repeated else Role.VALUE

    def _is_identifying(self, key: str) -> bool:
        return bool(matching((*headings.IDENTIFYING, *headings.PATIENT), [key]))

    def _is_fixed_fact(self, key: str) -> bool:
        cells = self.sheet[key].cells
        repeating = (self.ids[cells != ""].value_counts() >= 3).sum()
        # A drug at one dose is constant too, but it is not filled in on every line.
        is_full = (cells != "").groupby(self.ids).nunique().max() == 1
        return repeating >= EVIDENCE and is_full and cells.nunique() > 1 and self._is_constant(key)

    def _is_constant(self, key: str) -> bool:
        cells = self.sheet[key].cells
        filled = (cells != "") & (self.ids != "")
        return not (cells[filled].groupby(self.ids[filled]).nunique() > 1).any()

    def _sample(self, key: str) -> list[str]:
        distinct = self.sheet[key].cells.drop_duplicates().head(SAMPLE)
        return [cell for cell in distinct if fold(cell) not in MISSING]

    def _mostly(self, key: str, test: Callable[[str], object]) -> bool:
        sample = self._sample(key)
        return 2 * sum(bool(test(cell)) for cell in sample) >= max(1, len(sample))

    def _free(self) -> list[str]:
        return [key for key in self.sheet.columns if key not in self.roles]

    def _named(self, patterns: tuple[str, ...], among: list[str] | None = None) -> list[str]:
        return matching(patterns, (key for key in self._free() if among is None or key in among))

    def _key(self, *roles: Role) -> str | None:
        return next((key for key, role in self.roles.items() if role in roles), None)

    def _take(self, role: Role, candidates: list[str]) -> str | None:
        """Give the role to the first candidate that is free, unless a column has it."""
        free = [key for key in candidates if key not in self.roles]
        if free and not self._key(role):
            self.roles[free[0]] = role
        return self._key(role)

    def _rest(self, role_of: Callable[[str], Role]) -> None:
        self.roles |= {key: role_of(key) for key in self._free()}


def _is_answer(cell: str) -> bool:
    return fold(cell) in YES_NO or looks_numeric(cell)


def fill_down(cells: pd.Series) -> pd.Series:
    return cells.mask(cells == "").ffill().fillna("")
