"""Keeps jobs running on an executor, and stores each result as soon as it is back."""

import asyncio
import contextlib
import os
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from . import _job
from ._errors import Error

# The wait before each probe of an executor that lost a job. A scheduler takes a while to notice that a node is dead, and
# until then may send the probe there too.
_PROBE_WAITS_SECONDS = (0, 0.5, 2, 4)
# How often a wait looks for Ctrl-C, where a lock would not.
_POLL_SECONDS = 0.2
# Each executor has errors of its own, and a cancellation or a worker's exit is no `Exception`.
_LOSSES = (Exception, asyncio.CancelledError, SystemExit)


class Unusable(Exception):
    """The executor runs no job at all. Its argument is the executor's own error."""


def workers_of(executor: Any) -> int:
    """How many jobs an executor runs at once, where it says; otherwise the cores of this machine."""
    client = getattr(executor, "_client", None)
    if hasattr(client, "nthreads"):
        return max(1, sum(client.nthreads().values()))  # type: ignore[union-attr]
    return int(getattr(executor, "max_workers", 0) or getattr(executor, "_max_workers", 0) or os.cpu_count() or 1)


def _pool_like(pool: Any, workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, pool._mp_context, pool._initializer, pool._initargs)


class Jobs:
    """At most `slots` are on the executor at once; any more wait here, and start when a slot is free.

    Each has a thread that waits for its `result()`, since that is all that every kind of future has.
    """

    def __init__(self, executor: Any, slots: int, probe: Callable[[], None]) -> None:
        self._executor, self._probe, self._slots = executor, probe, threading.Semaphore(slots)
        self._ended: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        self._futures: dict[int, Any] = {}
        self._submitting, self._storing, self._is_stopped = threading.Lock(), threading.Lock(), False
        self._own_pools: list[ProcessPoolExecutor] = []
        self.under_way = 0
        self.durations: list[float] = []

    def start(self, job: Callable[[], _job.Outcome], store: Callable[[_job.Outcome], None]) -> None:
        # A process pool forks at its first job, which is safest before there is any other thread.
        future = self._submit(job) if self._slots.acquire(blocking=False) else None
        self.under_way += 1
        threading.Thread(target=self._attend, args=(job, store, future), daemon=True).start()

    def wait(self) -> None:
        """Returns once a job has been stored, or raises what kept it from that."""
        before = self.under_way
        while self.under_way == before or not self._ended.empty():
            with contextlib.suppress(queue.Empty):
                error = self._ended.get(timeout=_POLL_SECONDS)
                self.under_way -= 1
                if error is not None:
                    raise error

    def stop(self) -> None:
        """Cancels whatever the executor can. Nothing is stored after this."""
        with self._storing, self._submitting:
            self._is_stopped, futures = True, list(self._futures.values())
        for future in futures:
            # An executor that is broken has nothing left to cancel.
            with contextlib.suppress(Exception):
                future.cancel()
        for pool in self._own_pools:
            pool.shutdown(wait=False, cancel_futures=True)

    def _submit(self, job: Callable[[], Any], executor: Any = None) -> Any:
        with self._submitting:
            if self._is_stopped:
                raise Error("the campaign was stopped")
            try:
                future = (executor or self._executor).submit(job)
            except Exception as cause:
                if executor is not None or not self._is_broken_pool(cause):
                    raise Unusable(cause) from cause
                # One lost worker breaks a process pool for good.
                self._executor = _pool_like(self._executor, workers_of(self._executor))
                self._own_pools.append(self._executor)
                future = self._executor.submit(job)
            self._futures[id(future)] = future
            return future

    def _is_broken_pool(self, cause: BaseException) -> bool:
        return isinstance(cause, BrokenExecutor) and isinstance(self._executor, ProcessPoolExecutor)

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        finally:
            with self._submitting:
                del self._futures[id(future)]

    def _attend(self, job: Callable[[], _job.Outcome], store: Callable[[_job.Outcome], None], future: Any) -> None:
        try:
            if future is None:
                self._slots.acquire()
            began = time.monotonic()
            try:
                outcome = self._outcome(job, future)
            finally:
                self._slots.release()
            self.durations.append(time.monotonic() - began)
            with self._storing:
                if not self._is_stopped:
                    store(outcome)
            self._ended.put(None)
        except BaseException as error:  # noqa: BLE001 - `wait` raises it.
            self._ended.put(error)

    def _outcome(self, job: Callable[[], _job.Outcome], future: Any) -> _job.Outcome:
        """A job never raises for its simulator, so any error here is the executor's. The search has it run again."""
        future = self._submit(job) if future is None else future
        try:
            outcome: _job.Outcome = self._result(future)
            return outcome
        except _LOSSES as cause:
            loss = cause
        self._check_executor()
        if self._is_broken_pool(loss):
            # Every job of the pool was lost. Alone, this one shows whether it is what kills its worker.
            alone = _pool_like(self._executor, 1)
            try:
                with contextlib.suppress(BrokenExecutor):
                    again: _job.Outcome = self._result(self._submit(job, alone))
                    return again
            finally:
                alone.shutdown(wait=False)
        return "preempted", [], f"its worker was lost, with {type(loss).__name__}", str(loss)

    def _check_executor(self) -> None:
        """Returns once a job that does nothing gets through."""
        for wait in _PROBE_WAITS_SECONDS:
            time.sleep(wait)
            probe = self._submit(self._probe)
            try:
                self._result(probe)
                return
            except _LOSSES as cause:
                last_cause = cause
        raise Unusable(last_cause) from last_cause
