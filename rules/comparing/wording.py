"""A comparison, and a model's inputs, in words."""

from dataclasses import replace

from core.formats import counted, number
from evaluation.comparison.inputs import Input, Part, source_of
from evaluation.comparison.standings import Standing
from evaluation.figures import Figures
from patients.features import Feature, Kind
from patients.vocabulary import Vocabulary
from rules.language.printer import feature_text
from rules.language.sentences import Speaker
from rules.language.structure import Category, Leaf, Words, feature_of


def headline(rules: Standing, best: Standing, events: int, words: Vocabulary) -> str:
    if not rules.alerts_per_100_days:
        return "The rules raise no alert, so there is no alert load at which to compare."
    return (
        f"At {counted(rules.alerts_per_100_days, 'alert')} per 100 {words.diary_day}s, rules catch "
        f"{number(rules.events_caught)} of {counted(events, words.event)}, and the best model "
        f"{number(best.events_caught)}."
    )


def finding(best: Standing, models: int, chance: float) -> str:
    interval = best.more_caught_interval
    text = f"The best model is the {best.label.lower()}."
    if not interval or not best.alerts_per_100_days:
        beats = best.auprc_interval and best.auprc_interval.low > chance
        verdict = "above" if beats else "not clearly above"
        text += f" Its AUPRC of {best.auprc:.3f} is {verdict} the {chance:.3f} of chance."
    else:
        span = f"95% interval of its lead: {number(interval.low)} to {number(interval.high)}"
        if interval.low <= 0 <= interval.high:
            text += f" The difference could be chance ({span})."
        else:
            text += f" It catches {'more' if interval.low > 0 else 'fewer'} beyond chance ({span})."
    return text + f" Being the best of {models} flatters it." * (models > 1)


def score_note(missing: tuple[str, ...], own: Figures | None, words: Vocabulary) -> str:
    """A graded score is cut at the rules' load, which is not how a clinic knows it."""
    notes = [f"Without {', '.join(missing)}."] if missing else []
    if own:
        load = f"{counted(own.alerts_per_100_days or 0, 'alert')} per 100 {words.diary_day}s"
        notes.append(f"At its usual trigger it catches {own.events_caught:,}, with {load}.")
    return " ".join(notes)


def sources_of(clause: Leaf) -> list[str]:
    """What a clause reads, as `Matter.source` names it."""
    feature = feature_of(clause)
    features = [Feature(part.variable) for part in feature.parts] or [source_of(feature)]
    return list(map(feature_text, features))


def source_label(source: Feature, speaker: Speaker) -> str:
    if source.kind is Kind.EVENTS:
        return f"Earlier {speaker.words.event}s"
    return (
        f"All {source.name} readings" if source.kind is Kind.TOTAL else speaker.title(source.name)
    )


def input_label(each: Input, speaker: Speaker) -> str:
    feature, name = each.feature, speaker.title(each.feature.name)
    match each.part:
        case Part.TEXT:
            kind = Words if speaker.variables[feature.name].type == "text" else Category
            return speaker.clause(kind(feature.name, each.text))
        case Part.REPORTED if feature.window:
            return f"{name} was reported within {feature.window.in_words}"
        case Part.REPORTED:
            return f"{name} was reported that {speaker.words.row}"
        case Part.CARRIED:
            return f"{name} is carried forward from an earlier {speaker.words.row}"
        case Part.EARLIER if feature.window:
            ended = replace(feature.window, minutes=feature.window.minutes * each.back)
            return f"{speaker.feature(feature)}, {ended.in_words} earlier"
    text = speaker.feature(feature).rstrip(",")
    return f"{text} (lowest reading)" if each.part is Part.LOWEST else text


def input_value(each: Input, value: float | None, speaker: Speaker) -> str:
    if value is None:
        return "not reported"
    if each.part in (Part.TEXT, Part.REPORTED, Part.CARRIED):
        return "yes" if value else "no"
    return speaker.quantity(each.feature, float(f"{value:.4g}"))
