"""Runs a stream of jobs side by side, without reading far ahead of them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Semaphore
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def map_in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], at_once: int
) -> Iterator[Result]:
    """Results in the order of the jobs.

    After a failure no new job starts; those under way finish, and then the error is raised.
    """
    free = Semaphore(at_once)
    failures: list[BaseException] = []
    started: deque[Future[Result]] = deque()

    def attempt(job: Job) -> Result:
        try:
            return work(job)
        except BaseException as error:
            failures.append(error)
            raise
        finally:
            free.release()

    with ThreadPoolExecutor(at_once) as pool:
        for job in jobs:
            free.acquire()
            if failures:
                break
            # The context tells Prefect which run a task belongs to.
            started.append(pool.submit(copy_context().run, attempt, job))
            while started and started[0].done():
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
