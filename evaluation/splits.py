"""Dividing patients, never rows, so that each part has its share of the events."""

import numpy as np

from evaluation.labels import Labels
from patients.data import Integers, Mask
from patients.table import SPAN, Table


def events_by_patient(table: Table) -> Integers:
    return np.bincount(table.event_key // SPAN, minlength=len(table.patients))


def draw_held_out(events: Integers, share: float, seed: int) -> Mask:
    """A systematic sample: every so-manyth patient, in order of their number of events."""
    random = np.random.default_rng(seed)
    order = _most_events_first(events, random)
    owed = np.floor(random.random() + share * np.arange(len(events) + 1))
    held_out = np.zeros(len(events), dtype=bool)
    held_out[order] = np.diff(owed) > 0
    return held_out


def draw_folds(table: Table, patients: Mask, folds: int, seed: int) -> Integers:
    """A fold number for each of the chosen patients, and -1 for the others."""
    random, chosen = np.random.default_rng(seed), np.flatnonzero(patients)
    order = chosen[_most_events_first(events_by_patient(table)[chosen], random)]
    rounds = np.tile(np.arange(folds), (len(order) // folds + 1, 1))
    fold = np.full(len(patients), -1)
    fold[order] = random.permuted(rounds, axis=1).ravel()[: len(order)]
    return fold


def stratified_folds(
    table: Table, labels: Labels, patients: Mask, folds: int, seed: int
) -> list[Mask]:
    """Each fold's patients. An event with no row before it teaches nothing, and does not count."""
    warned = np.bincount(table.patient[labels.positive], minlength=len(patients)) > 0
    first, second = (draw_folds(table, patients & part, folds, seed) for part in (warned, ~warned))
    return [np.maximum(first, second) == number for number in range(folds)]


def _most_events_first(events: Integers, random: np.random.Generator) -> Integers:
    return np.lexsort((random.random(len(events)), -events))
