"""Celery looks for an app's tasks here."""

from evaluation.assessment.jobs import select_groups

__all__ = ["select_groups"]
