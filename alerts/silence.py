"""Whom the rules cannot watch: patients who stopped reporting, and entries of doubtful origin."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from alerts.models import Policy, UnreadLine, span
from patients.models import Cohort, Details, Event, Patient, Reading

LISTED_FOR = timedelta(days=7)


def not_reporting(cohort: Cohort) -> QuerySet[Patient]:
    """With `last_entry`, the latest first. Not those past their follow-up, or in a known stay."""
    now = timezone.now()
    since = now - span(Policy.of(cohort).silence_limit)
    readings = Reading.objects.filter(patient=OuterRef("pk"), set_aside=False)
    recent = readings.filter(
        Q(time__gte=since) | Q(timed=False), step__gte=int(cohort.clock.steps_of([since])[0])
    )
    ends = Details.objects.filter(patient=OuterRef("pk")).exclude(followup_end=None)
    stays = Event.objects.filter(patient=OuterRef("pk"), time__lte=now, end__gte=now)
    silent: QuerySet[Patient] = (
        cohort.patients.alias(end=Subquery(ends.order_by("-pk").values("followup_end")[:1]))
        .filter(~Exists(recent), ~Exists(stays), Q(end=None) | Q(end__gte=now))
        .annotate(last_entry=Subquery(readings.order_by("-step", "-time").values("time")[:1]))
        .filter(Q(last_entry__isnull=False) | Q(source__at__lt=since))
        .order_by(F("last_entry").desc(nulls_last=True), "code")
    )
    return silent


def unlisted(cohort: Cohort) -> QuerySet[Patient]:
    """Ids that a live entry brought lately, and that no import has described."""
    lately = timezone.now() - LISTED_FOR
    return cohort.patients.filter(source__live=True, source__at__gt=lately, details=None)


def nameless_lines(cohorts: Iterable[Cohort]) -> QuerySet[UnreadLine]:
    """Recent lines that named no patient, so that no nurse could be asked about them."""
    lately = timezone.now() - LISTED_FOR
    lines = UnreadLine.objects.filter(cohort__in=cohorts, patient=None, source__at__gt=lately)
    return lines.select_related("source__by")
