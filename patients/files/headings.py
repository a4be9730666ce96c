"""What people call their columns, in English and German. A tuple has the surest pattern first."""

import re
from collections.abc import Iterable

from patients.data import fold

ID = r"(_?(id|no|nr|num|number|nummer|key|code))"
PATIENT = (
    rf"(patient(en)?|pat|subject|subj|participant|proband){ID}?|usubjid|pseudonym",
    rf"(user|person|record|case|study){ID}|pid|mrn|user|person",
    r"id",
)
ENTRY = r"(diary|entry|visit|event|report|sample|assessment|measurement|completion|survey)"
ENTERED = r"(recorded|measured|completed|reported|submitted)"
TIME = (
    r"(date_?)?time(_?stamp)?|date|datum|zeit(punkt)?|(study_?)?day|tag",
    rf"{ENTRY}_(date|day|time)|date_of_{ENTRY}|{ENTERED}_(at|on)|date_{ENTERED}",
    r"(study_)?(days|weeks?|hours?|months?)|woche|cycle|zyklus|visit(_(no|nr|number))?|time_?point"
    r"|uhrzeit",
)
# Only under the first of these is a number a time of day.
CLOCK = (
    rf"time(_of_(day|{ENTRY})|_{ENTERED})?|(uhr)?zeit|({ENTRY}|clock)_time|clock",
    r"(?!.*(sleep|bed|wak|schlaf)).*(time|zeit).*",
)
ADMISSION = (r"admission(_date|_time)?|admitted(_on|_at)?|date_of_admission|aufnahme(datum)?",)
VARIABLE = (
    r"variable(_name)?|parameter|item|measure(ment)?|test(_name)?|analyte|symptom|question",
    r"name|code|type|metric|messung|merkmal",
)
VALUE = (r"value|result|(mess)?wert|ergebnis", r"answer|response|score|severity|grade|reading")
# The same value, as databases keep it: in one column for each type.
TYPED_VALUE = (
    r"(value|result)_?(as_)?(num(ber|eric)?|text|str(ing)?)|(numeric|text)_(value|result)",
)
MORE_VALUES = (*VALUE, r"(value|result|wert)_?\d|frequency|interference|intensity")
# Numbers on a long table's line that say nothing about the patient.
BOOKKEEPING = (
    rf"(.*_)?{ID}|.*id|row|line|index|seq(uence)?|version|loinc|flag|.*(time|date|day|zeit).*",
    r"(.*_)?(ref(erence)?|normal|range|low(er)?|high(er)?|upper|min|max|[lu]ln)(_.*)?",
)
LABEL = (r".*label|description",)
UNIT = (r"units?|einheit",)
EVENT_TYPE = (r"(event|visit)_?type|event|ereignis", r"type|kind|reason|art|grund")
EVENT_END = (r"ende?(_date|_time)?|until|bis|discharged?(_date|_time)?",)
FOLLOWUP_END = (r"follow_?up_end|end_of_follow_?up|last_(contact|follow_?up|seen)",)
# A yes under these headings says that there was no event.
NO_EVENT = r"survived|survival|alive|censor(ed)?"
OUTCOME = (
    r"outcome|event|(survival|vital|event|os)_status|os_event",
    r"death|died|dead|deceased|hospitali[sz](ed|ation)|(re)?admitted|(unplanned|emergency)_visit",
    r"status|class|label|target|relapse|recurrence",
    NO_EVENT,
)
LIKE_OUTCOME = (
    *OUTCOME,
    r"(.*_)?(outcome|event|death|died|dead|deceased|mortality|readmi[a-z]+)(_.*)?",
    rf"(.*_)?({NO_EVENT})(_.*)?|(final|last|end|discharge|follow_?up)_status",
)
OUTCOME_TIME = (
    r"(outcome|event|death|survival|os)_(date|time|days?|weeks|months)",
    r"(date_of|(time|days|weeks|months)_to)_(outcome|event|death)|futime",
    r"discharge(_date|_time)?|follow_?up(_time|_days|_weeks|_months)?",
)
FIXED = (r"age|alter|sex|gender|geschlecht|diagnos[ie]s?|tumou?r|stage|arm|site|cent(er|re)",)
IDENTIFYING = (
    r"((first|last|full|patient|sur|vor|nach)_?)?name|initials|e_?mail|(tele)?phone|address"
    r"|dob|birth_?date|date_of_birth|geburtsdatum",
)
# The headings that tell the line of headings from a title above it.
ANCHORS = (*PATIENT, r"variable(_field_name)?|field_name")
# How to fill a column in, as in "Date (dd/mm/yyyy)" and "Admitted (y/n)".
HINT = re.compile(r"(_(dd|tt|mm|yy|yyyy|jjjj|hh|hhmm|ss|24_?h|utc|local|y_n|yes_no|ja_nein|0_1))+$")


def words(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", fold(heading)).strip("_")


def matching(patterns: tuple[str, ...], headings: Iterable[str]) -> list[str]:
    """The headings that fit, the surest first."""
    plain = {heading: HINT.sub("", words(heading)) for heading in headings}
    found = (h for pattern in patterns for h, text in plain.items() if re.fullmatch(pattern, text))
    return list(dict.fromkeys(found))
