"""The definitions of the method, row by row and with no cleverness, to hold the real code to."""

import operator
import re
from fractions import Fraction
from statistics import fmean, linear_regression, median, stdev

from patients.features import Kind
from rules.language.structure import Category, Comparison, Group

SIGNS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}


class Reference:
    """`diary` is (patient, day, variable, value), `events` (patient, day, type, last day)."""

    def __init__(self, diary, events, attributes, groups):
        self.diary, self.events, self.attributes, self.groups = diary, events, attributes, groups
        self.rows = sorted({(patient, day) for patient, day, _, _ in diary})

    def readings(self, patient, variable, first, last):
        return [
            (day, value)
            for who, day, name, value in self.diary
            if (who, name) == (patient, variable) and first <= day <= last
        ]

    def today(self, patient, day, variable):
        if variable in self.attributes[patient]:
            return [value for value in [self.attributes[patient][variable]] if value != ""]
        return [value for _, value in self.readings(patient, variable, day, day)]

    def event_days(self, patient):
        return sorted({day for who, day, *_ in self.events if who == patient})

    def feature(self, feature, patient, day):
        name, kind = feature.name, feature.kind
        span = int(feature.window.days) if feature.window else 0
        window = self.readings(patient, name, day - span + 1, day)
        values, days = [value for _, value in window], [when for when, _ in window]
        earlier = [when for when in self.event_days(patient) if when < day]
        members = [self.today(patient, day, member) for member in self.groups.get(name, [])]
        highest = [max(each) for each in members if each]
        counts = feature.condition and (lambda v: compare(v, feature.condition))
        match kind:
            case Kind.VALUE:
                return self.today(patient, day, name)
            case Kind.CHANGE:
                usual = [value for _, value in self.readings(patient, name, -999, day - 2)]
                return [value - fmean(usual) for value in self.today(patient, day, name) if usual]
            case Kind.MIN | Kind.MAX | Kind.MEAN:
                return [{"min": min, "max": max, "mean": fmean}[kind](values)] if values else []
            case Kind.SD:
                return [stdev(values)] if len(values) > 1 else []
            case Kind.SKEW:
                n = len(values)
                if n < 3 or len(set(values)) == 1:
                    return []
                cubes = sum(((value - fmean(values)) / stdev(values)) ** 3 for value in values)
                return [n / (n - 1) / (n - 2) * cubes]
            case Kind.SLOPE:
                return [linear_regression(days, values).slope] if len(set(days)) > 1 else []
            case Kind.LAST:
                return self.today(patient, max(days), name) if days else []
            case Kind.AGO:
                return self.today(patient, day - span, name)
            case Kind.STREAK:
                length = 0
                while any(map(counts, self.today(patient, day - length, name))):
                    length += 1
                return [length] if self.today(patient, day, name) else []
            case Kind.TOTAL:
                return [sum(highest)] if highest else []
            case Kind.COUNT:
                return [sum(map(counts or (lambda v: v > 0), highest))] if highest else []
            case Kind.DAYS_SINCE_EVENT:
                return [day - earlier[-1]] if earlier else []
            case Kind.EVENTS:
                return [sum(when > day - span for when in earlier)]

    def holds(self, clause, patient, day):
        if isinstance(clause, Group):
            return sum(self.holds(each, patient, day) for each in clause.clauses) >= clause.needed
        if isinstance(clause, Comparison):
            values = self.feature(clause.feature, patient, day)
            return any(compare(round(value, 9), clause.threshold) for value in values)
        texts = [text.lower() for text in self.today(patient, day, clause.variable)]
        if isinstance(clause, Category):
            return any((text == clause.value.lower()) != clause.negated for text in texts)
        pattern = r"\b" + r"\W+".join(clause.phrase.lower().split()) + r"\b"
        return any(bool(re.search(pattern, text)) != clause.negated for text in texts)

    def alerts(self, rules):
        return [
            row
            for row in self.rows
            if any(r.clauses and all(self.holds(c, *row) for c in r.clauses) for r in rules)
        ]

    def figures(self, alerts, horizon, notice, miss_cost, followup_end):
        counts = dict.fromkeys(["tp", "fp", "fn", "tn"], 0)
        judged_alerts = set()
        for patient, day in self.rows:
            ahead = [when - day for when in self.event_days(patient) if 0 <= when - day <= horizon]
            if (
                any(who == patient and start < day <= end for who, start, _, end in self.events)
                or any(gap < notice for gap in ahead)
                or (not ahead and day + horizon > followup_end[patient])
            ):
                continue
            fired = (patient, day) in alerts
            counts[("tp" if ahead else "fp") if fired else ("fn" if ahead else "tn")] += 1
            judged_alerts |= {(patient, day)} if fired else set()
        events = [(who, day) for who in self.attributes for day in self.event_days(who)]
        notices = [
            max(gaps)
            for who, day in events
            if (gaps := [gap for gap in range(horizon + 1) if (who, day - gap) in judged_alerts])
        ]
        tp, fp, fn, tn = counts.values()
        return counts | {
            "precision": share(tp, tp + fp),
            "recall": share(tp, tp + fn),
            "cost": fp + miss_cost * fn,
            "never_alert_cost": miss_cost * (tp + fn),
            "always_alert_cost": fp + tn,
            "alerts_per_100_days": share(100 * (tp + fp), tp + fp + fn + tn),
            "rows_left_out": len(self.rows) - sum(counts.values()),
            "events": len(events),
            "events_caught": len(notices),
            "events_caught_ahead": sum(gap > 0 for gap in notices),
            "median_notice_days": median(notices) if notices else None,
        }


def compare(value, threshold):
    return SIGNS[threshold.operator](value, threshold.value)


def share(part, whole):
    return float(Fraction(part, whole)) if whole else None
