"""Which encounters are unplanned visits, and which of them are one event."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from patients.files.fhir.resources import Json, Resource, codes_of

# The class EMER; HL7's priorities emergency and urgent; SNOMED's emergency, urgent and high.
UNPLANNED = ("EMER", "EM", "UR", "25876001", "103391001", "394849002")
STAYS = {"IMP", "ACUTE", "NONAC", "OBSENC"}
# An admission so soon after a visit's end follows from it.
HANDOVER = timedelta(hours=6)


@dataclass(eq=False)
class Visit:
    """`start` and `end` are as they were written."""

    resource: Resource
    parent: Resource | None
    start: str
    end: str
    is_unplanned: bool
    is_stay: bool


def visit_of(resource: Resource, parent: Resource | None, chosen: Collection[str]) -> Visit:
    encounter: Json = resource.json
    classes = {
        each.get("class", {}).get("code")
        for each in (encounter, *encounter.get("classHistory", []))
    }
    codes = classes | set(codes_of(encounter.get("priority", {})))
    period = encounter.get("period", {})
    return Visit(
        resource,
        parent,
        str(period.get("start", "")),
        str(period.get("end", "")),
        is_unplanned=bool(codes & {code.upper() for code in chosen or UNPLANNED}),
        is_stay=bool(classes & STAYS),
    )


def join(visits: list[Visit]) -> tuple[list[Visit], int]:
    """One patient's events, each lasting to the end of its admission, and how many joined one."""
    events = [visit for visit in visits if visit.is_unplanned and not instant(visit.start)]
    dated = [(start, visit) for visit in visits if (start := instant(visit.start))]
    joined, event, until = 0, None, None
    for start, visit in sorted(dated, key=lambda pair: (pair[0], not pair[1].is_unplanned)):
        end = instant(visit.end, is_end=True)
        if event and until and _follows(event, visit, start - until):
            joined += 1
            if not end or end > until:
                event.end, until = visit.end, end or max(start, until)
        elif visit.is_unplanned:
            event, until = visit, end or start
            events.append(visit)
    return events, joined


def instant(text: str, *, is_end: bool = False) -> datetime | None:
    """Good for putting times in order. The import reads them itself."""
    try:
        time = datetime.fromisoformat(text)
        time += timedelta(seconds=86_399 * (is_end and len(text) == 10))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _follows(event: Visit, visit: Visit, gap: timedelta) -> bool:
    if visit.is_stay or event.parent is visit.resource or visit.parent is event.resource:
        return gap <= HANDOVER
    return visit.is_unplanned and gap <= timedelta(0)
