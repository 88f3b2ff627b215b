"""The poses of the bodies over a run, thinned to what a replay needs."""

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float64]
POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_MOST_FRAMES = 1200
_MOST_VALUES = 2**20
_MOST_CHUNKS = 128


class PoseTrack:
    """Keeps a frame for each stretch of time, and doubles the stretch when there are too many."""

    def __init__(self, bodies: list[str]) -> None:
        self.bodies = bodies
        width = 1 + len(POSE) * len(bodies)  # the time, then each body's pose
        self._chunks: tuple[Frames, ...] = (np.empty((0, width)),)  # only the first is thinned
        self._chunks[0].flags.writeable = False
        self._rows = 0  # in the others
        self._stretch = 1e-9  # s
        self._most = max(100, min(_MOST_FRAMES, _MOST_VALUES // width))

    @property
    def frames(self) -> Frames:
        """(frames, 1 + 7 bodies), up to the latest."""
        return self._thinned()[0]

    def __copy__(self) -> "PoseTrack":
        twin = object.__new__(PoseTrack)
        vars(twin).update(vars(self))
        return twin

    def add(self, rows: Frames) -> None:
        """The rows are kept as they are, and thinned only now and then."""
        rows.flags.writeable = False  # so that no snapshot copies it
        self._chunks, self._rows = (*self._chunks, rows), self._rows + len(rows)
        if self._rows > 2 * self._most or len(self._chunks) > _MOST_CHUNKS:
            frames, self._stretch = self._thinned()
            frames.flags.writeable = False
            self._chunks, self._rows = (frames,), 0

    def _thinned(self) -> tuple[Frames, float]:
        """Return the first row of each stretch and the latest row, and the stretch."""
        times, stretch = np.concatenate([chunk[:, 0] for chunk in self._chunks]), self._stretch
        while True:
            is_kept = np.diff(np.floor(times / stretch), prepend=-np.inf) > 0
            if np.count_nonzero(is_kept) < self._most:
                break
            stretch *= 2
        if len(times):
            is_kept[times.searchsorted(times[-1])] = True
        masks = np.split(is_kept, np.cumsum([len(chunk) for chunk in self._chunks[:-1]], dtype=int))
        return np.concatenate([c[m] for c, m in zip(self._chunks, masks, strict=True)]), stretch
