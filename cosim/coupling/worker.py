"""The physics thread, and how Ctrl-C is held back until both threads can stop."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` is slow, for its enums
import threading
from types import FrameType

from _cosim.jit.entry import entry_point
from _cosim.records.native import call
from cosim.coupling.physics_job import POSTED, STOP, PhysicsJob, serve


class PhysicsThread:
    """Takes physics jobs without the GIL, from `start` to `stop`."""

    def __init__(self, job: PhysicsJob) -> None:
        self._job = job
        self._entry = entry_point(serve, PhysicsJob, label="the physics thread")
        self._thread: threading.Thread | None = None
        self._posted = 0  # jobs, when it was last stopped

    def start(self) -> None:
        if self._thread is None:
            self._job.counters[STOP] = 0
            self._thread = threading.Thread(
                target=call, args=(self._entry, self._job, 0), name="cosim physics", daemon=True
            )
            self._thread.start()

    def start_if_wanted(self) -> None:
        """While the sides take turns, no job is posted, and a thread would only wait."""
        if self._thread is None and self._job.counters[POSTED] != self._posted:
            self.start()

    def stop(self) -> None:
        if self._thread is not None:
            self._job.counters[STOP] = 1
            self._thread.join()
            self._thread = None
        self._posted = int(self._job.counters[POSTED])


class Interrupts:
    """While `deferred`, a first Ctrl-C is only noted: raised in a callback, it could be lost."""

    def __init__(self) -> None:
        self.deferred = True
        self._noted = self._installed = False

    def __enter__(self) -> "Interrupts":
        on_main = threading.current_thread() is threading.main_thread()
        self._installed = on_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._installed:
            signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if self._installed:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if kind is None:
            self.check()

    def _handle(self, _number: int, _frame: FrameType | None) -> None:
        if self._noted or not self.deferred:
            raise KeyboardInterrupt
        self._noted = True

    def check(self) -> None:
        if self._noted:
            self._noted = False
            raise KeyboardInterrupt
