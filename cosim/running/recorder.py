"""Drains the tapes into samples: each tape's rows as they are, or all on an even grid."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from _cosim.errors import SimulationError
from _cosim.units.quantities import format_quantity
from cosim.coupling.pieces.tapes import PieceTapes
from cosim.coupling.tape import Tape, aim_tape, keep_from, resize_tape, write_row
from cosim.results.recording.poses import POSE, PoseTrack
from cosim.results.recording.sampler import Sampler
from cosim.results.recording.samples import Place, Samples, Summaries
from cosim.results.recording.spool import Block, Rows, Spool
from cosim.running.signals import Signal

_TAPE_VALUES = 2**17
_LATEST_VALUES = 2**22  # what a run with no end keeps


class Recorder:
    def __init__(self, signals: Sequence[Signal], sample: float | None, start: float) -> None:
        self.signals = list(signals)
        self._start = start
        self._sides = [
            [k for k, signal in enumerate(signals) if signal.on_physics_side == side]
            for side in (False, True)
        ]
        self.circuit_tape, self.physics_tape = (
            Tape(rows=np.empty((max(64, _TAPE_VALUES // (len(side) + 1)), len(side) + 1)))
            for side in self._sides
        )
        found = {
            k: Place(block, column, signals[k].is_discrete, signals[k].wraps)
            for block, side in enumerate(self._sides)
            for column, k in enumerate(side, 1)
        }
        places = {signal.name: found[k] for k, signal in enumerate(signals)}
        self._taped = self.samples = Samples(places)  # the first stays empty, and reads blocks
        self._numbers = {name: k for k, name in enumerate(places)}
        self._sampler = None
        if sample:
            self._sampler = Sampler(places, 2 if self._sides[1] else 1, sample, start)
            self.samples = Samples({name: Place(0, k) for k, name in enumerate(places, 1)})
        self._last: Rows = self.circuit_tape.rows[:0].copy()  # the row before those on that tape
        self._kept = 0  # chunks
        self.is_stalled = False  # the last drain failed, and its rows are still on the tapes
        self.minds_aliasing = True
        self.spool: Spool | None = None  # where new chunks go, if not to memory
        self.forgets = False  # keep only the latest chunks
        # It gets each tape's number, signals and rows, whatever is kept of them.
        self.listener: Callable[[int, Sequence[Signal], Rows], None] | None = None
        self.poses: PoseTrack | None = None
        self.pieces: PieceTapes | None = None  # once the circuit has been cut
        self._drained = -1.0  # s
        # On each tape, the recorded signals come first. Then come poses, and what a watcher adds.
        self._taped_signals = [[signals[k] for k in side] for side in self._sides]
        self.aim()

    def follow_bodies(self, bodies: list[str], find: Callable[[str], Signal]) -> None:
        """Before the first step, add these bodies' poses to the physics tape."""
        self.poses = PoseTrack(bodies)
        self._widen([find(f"{body}.{axis}") for body in bodies for axis in POSE], 1)
        self.physics_tape.count = 0
        write_row(self.physics_tape, 0.0)

    def is_taped(self, name: str) -> bool:
        return any(signal.name == name for side in self._taped_signals for signal in side)

    def add_unrecorded(self, signal: Signal) -> None:
        """From now on, pass a signal to the listener. Its earlier rows are NaN."""
        self._widen([signal], int(signal.on_physics_side))

    def _widen(self, signals: list[Signal], side: int) -> None:
        tape = (self.circuit_tape, self.physics_tape)[side]
        self._taped_signals[side] = [*self._taped_signals[side], *signals]
        width = 1 + len(self._taped_signals[side])
        resize_tape(tape, max(64, _TAPE_VALUES // width, 2 * tape.count), width)
        self.aim()

    def aim(self) -> None:
        """Point the tapes at the signals. A changed resistance changes how its current is read."""
        tapes = self.circuit_tape, self.physics_tape
        for tape, signals in zip(tapes, self._taped_signals, strict=True):
            sums = [signal.terms() for signal in signals]
            aim_tape(tape, sums)
            if self.pieces and tape is self.circuit_tape:
                self.pieces.aim(sums, [signal.is_discrete for signal in signals])

    def check_room(self, end: float) -> None:
        """Refuse a run to `end` that would take too many samples."""
        if self._sampler:
            self._sampler.check_room(end, self.spool, not self.forgets)

    def aliasing(self) -> str:
        """Return a warning, or nothing."""
        return self._sampler.aliasing() if self._sampler and self.minds_aliasing else ""

    def drain(self, settled: float) -> None:
        """Pass on the rows up to `settled`, and leave room on both tapes."""
        tape, physics = self.circuit_tape, self.physics_tape
        if not tape.count and physics.count <= 1 and not self.pieces:
            return
        count = int(tape.rows[: tape.count, 0].searchsorted(settled, "right"))
        whole = [tape.rows[:count], physics.rows[: physics.count]]
        pieced = self.pieces.take(whole[0], self._drained, settled) if self.pieces else None
        wants_rows = self.listener or self._sampler or self.spool or self._start > self._drained
        if pieced and (wants_rows or pieced.has_nan() or np.isnan(whole[1]).any()):
            whole[0], pieced = pieced.table(), None
        if self.listener:  # it shares one copy with the samples
            whole = [rows.copy() for rows in whole]
        blocks = [rows[:, : 1 + len(side)] for rows, side in zip(whole, self._sides, strict=True)]
        del blocks[1 + bool(self._sides[1]) :]
        fault = None
        if len(blocks[0]) and any(map(_has_nan, blocks)):
            blocks, fault = self._up_to_nan(blocks)
        if pieced:
            self._keep([pieced, *(block.copy() for block in blocks[1:])])
        elif len(blocks[0]):
            self.is_stalled = True
            self._sample(self._sampler, blocks) if self._sampler else self._keep_whole(blocks)
            self.is_stalled = False
        if self.poses:
            first = len(self._sides[1])
            frames = whole[1][:, first : first + 1 + len(POSE) * len(self.poses.bodies)].copy()
            frames[:, 0] = whole[1][:, 0]
            self.poses.add(frames)
        for side, rows in enumerate(whole):
            if self.listener and len(rows):
                self.listener(side, self._taped_signals[side], rows)
        keep_from(tape, count)
        self._drained = settled
        if self.pieces:
            self.pieces.drop(settled)
        keep_from(physics, max(physics.count - 1, 0))
        if fault:
            raise fault

    def _up_to_nan(self, blocks: list[Rows]) -> tuple[list[Rows], SimulationError | None]:
        for row, column in np.argwhere(np.isnan(self._taped.table(tuple(blocks)))):
            fault = SimulationError(
                f"At t = {format_quantity(blocks[0][row, 0], 's')}, "
                f"{self.signals[column - 1].name} is NaN. Check the maths of the part that sets it."
            )
            whole = [block[~np.isnan(block).any(axis=1)] for block in blocks[1:]]
            return [blocks[0][:row], *whole], fault
        return blocks, None

    def _keep_whole(self, blocks: list[Rows]) -> None:
        first = blocks[0][:, 0].searchsorted(self._start) if self._start else 0
        if first < len(blocks[0]):
            blocks = [blocks[0][first:], *blocks[1:]]
            self._keep(blocks if self.listener else [block.copy() for block in blocks])

    def _sample(self, sampler: Sampler, blocks: list[Rows]) -> None:
        blocks = [np.concatenate([self._last, blocks[0]]), *(b.copy() for b in blocks[1:])]
        end = blocks[0][-1, 0]
        self.check_room(end)
        try:
            for table in sampler.tables(blocks):
                self._keep([table])
        except MemoryError:
            raise sampler.refusal(
                self.samples.length + sampler.due(end), "memory ran out"
            ) from None
        if (figures := sampler.summaries(blocks)) is not None:
            self.samples = self.samples.summarised(Summaries(self._numbers, figures))
        self._last = blocks[0][-1:].copy()

    def _keep(self, blocks: Sequence[Block]) -> None:
        chunk = list(blocks)
        for k, block in enumerate(blocks):
            if isinstance(block, np.ndarray):
                block.flags.writeable = False
                chunk[k] = self.spool.keep(block) if self.spool else block
        self.samples = self.samples.extended(tuple(chunk))
        self._kept += 1
        if self.forgets and self._kept % 8 == 0:
            self.samples = self.samples.latest(_LATEST_VALUES)


def _has_nan(rows: Rows) -> bool:
    return math.isnan(np.minimum.reduce(rows, None))
