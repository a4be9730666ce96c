"""Long numeric work on several cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
# Takes the share done and what is happening. It raises when the work is no longer wanted.
Progress = Callable[[float, str], None]
# Each fit under way holds its own inputs in memory.
MOST_THREADS = 2


def side_by_side(jobs: Sequence[Callable[[], T]], report: Callable[[float], None]) -> list[T]:
    """Run the jobs on threads, while this one reports the share done at least every second.

    When `report` raises, the jobs under way finish and the others are dropped.
    """
    threads = ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1))
    try:
        futures = [threads.submit(job) for job in jobs]
        waiting = set(futures)
        while waiting:
            report(1 - len(waiting) / len(jobs))
            waiting = wait(waiting, timeout=1, return_when=FIRST_COMPLETED).not_done
        return [future.result() for future in futures]
    finally:
        threads.shutdown(cancel_futures=True)
