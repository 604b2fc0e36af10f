"""Thread-based parallelism, for functions that release the global interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each busy thread holds one batch, so this limit also bounds memory.
_MAX_THREAD_COUNT = 8


def get_thread_count() -> int:
    """Return the number of worker threads: the usable cores, up to `_MAX_THREAD_COUNT`."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MAX_THREAD_COUNT)


def start_in_thread(function: Callable[..., Result], *arguments: object) -> Future[Result]:
    """Return the future result of a call in a new thread, which inherits the event sink."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(copy_context().run, function, *arguments)
    pool.shutdown(wait=False)
    return future


def prefetch_items(items: Iterator[Item]) -> Iterator[Item]:
    """Yield `items`, each produced by a worker thread while the caller handles the previous one."""
    context, end = copy_context(), cast(Item, object())
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(context.run, lambda: next(items, end))
        while (item := pending.result()) is not end:
            pending = pool.submit(context.run, lambda: next(items, end))
            yield item


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in input order, reading `items` only as threads become free.

    A single item runs in the calling thread. Worker threads inherit the caller's event sink.
    """
    items = iter(items)
    head = list(islice(items, 2))
    if len(head) < 2:
        yield from map(function, head)
        return
    thread_count = get_thread_count()
    pool = ThreadPoolExecutor(thread_count)
    pending: deque[Future[Result]] = deque()
    try:
        # pop() releases the first two items, which may be large.
        for item in chain((head.pop(0) for _ in range(2)), items):
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
