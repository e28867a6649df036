"""Spreading numpy work over the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count

from .progress import track

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each thread holds a batch in memory, and beyond this many they mostly wait for the interpreter.
MAX_THREADS = 8


def on_all_cores(work: Callable[[Job], Result], jobs: Sequence[Job], title: str) -> list[Result]:
    """``work(job)`` for each job, in order. Threads will do, as numpy releases the interpreter."""
    pool = ThreadPoolExecutor(min(cpu_count(), MAX_THREADS))
    try:
        return list(track(pool.map(work, jobs), title, len(jobs)))
    finally:
        pool.shutdown(cancel_futures=True)
