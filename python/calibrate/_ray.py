"""Ray, as an executor."""

import concurrent.futures
import importlib
import weakref
from collections.abc import Callable
from typing import Any

from . import _job
from ._errors import Error

_CANCEL_REQUESTS = 3


class RayExecutor(concurrent.futures.Executor):
    """Runs each job as a Ray task, on the cluster that `ray.init` joined. Workers need neither calibrate nor a disk.

    `options` are those of `ray.remote` for one task, such as `num_gpus=1` or `resources={"board": 1}`.
    """

    def __init__(self, **options: Any) -> None:
        try:
            self._ray = ray = importlib.import_module("ray")
        except ImportError as cause:
            raise Error("Ray is not installed", "Run `pip install ray`.") from cause
        if not ray.is_initialized():
            raise Error(
                "this process has joined no Ray cluster", "Call `ray.init()` first, with your cluster's address."
            )
        ray.cloudpickle.register_pickle_by_value(_job)

        def calibrate_job(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return function(*arguments, **keywords)

        # `measure` itself submits a lost job again.
        self._options: dict[str, Any] = {"num_cpus": 1, "max_retries": 0} | options
        self._task = ray.remote(**self._options)(calibrate_job)
        self._futures: weakref.WeakSet[_Future] = weakref.WeakSet()
        self._is_shut_down = False

    @property
    def max_workers(self) -> int:
        """How many of its tasks the cluster has room for now; at least 1."""
        needs = {"CPU": self._options["num_cpus"], "GPU": self._options.get("num_gpus")}
        needs |= self._options.get("resources") or {}
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        room = (min((node.get(name, 0) / need for name, need in needs.items() if need), default=1) for node in nodes)
        return max(1, sum(map(int, room)))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> concurrent.futures.Future[Any]:
        """Starts a task. Cancelling its future ends it, even while it runs."""
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")
        future = _Future(self._ray, self._task.remote(fn, args, kwargs))
        self._futures.add(future)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes no more jobs. The cluster stays up."""
        self._is_shut_down, futures = True, list(self._futures)
        if cancel_futures:
            for future in futures:
                future.cancel()
        if wait:
            concurrent.futures.wait([future for future in futures if not future.cancelled()])


class _Future(concurrent.futures.Future[Any]):
    def __init__(self, ray: Any, task: Any) -> None:
        super().__init__()
        self._ray, self._task, self._ended = ray, task, task.future()
        self._ended.add_done_callback(self._settle)

    def _settle(self, ended: concurrent.futures.Future[Any]) -> None:
        if not self.set_running_or_notify_cancel():
            return
        error = ended.exception()
        if error is None:
            self.set_result(ended.result())
        else:
            self.set_exception(error)

    def cancel(self) -> bool:
        is_cancelled = super().cancel()
        if is_cancelled and self._ray.is_initialized():
            # Ray may lose a request that comes while the task is on its way to a worker.
            for _ in range(_CANCEL_REQUESTS):
                self._ray.cancel(self._task, force=True)
                if concurrent.futures.wait([self._ended], timeout=1).done:
                    break
        return is_cancelled
