"""Spreads work over the machine's cores."""

import gc
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")
# Each process takes about 200 MB.
_MOST_PROCESSES = 8
_work: list[Callable[[str], Any]] = []


def on_every_core(work: Callable[[str], Result], names: Sequence[str]) -> list[Result]:
    """In order. Forked processes inherit `work`, which could not be pickled. Forking is safe only on Linux,
    and with no other thread.
    """
    count = min(len(names), len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1
    if count < 2 or threading.active_count() > 1:
        return list(map(work, names))
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _work.append, (work,)) as pool:
        return list(pool.map(_do, names))


def _do(name: str) -> Any:
    """Garbage is collected between names only. The first loads Google's SDK, which is not worth searching."""
    gc.disable()
    result = _work[-1](name)
    if gc.get_freeze_count():
        gc.collect()
    else:
        gc.freeze()
    return result
