"""The poses of the bodies over a run, thinned to what a replay needs."""

import numpy as np
from numpy.typing import NDArray

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_MOST_FRAMES = 1200
_MOST_VALUES = 2**20


class PoseTrack:
    """Keeps a frame for each stretch of time, and doubles the stretch when there are too many."""

    def __init__(self, bodies: list[str]) -> None:
        self.bodies = bodies
        # (frames, 1 + 7 bodies): the time, then each body's pose. The last frame is the latest.
        self.frames: NDArray[np.float64] = np.empty((0, 1 + len(POSE) * len(bodies)))
        self._stretch = 1e-9  # s
        self._most = max(100, min(_MOST_FRAMES, _MOST_VALUES // self.frames.shape[1]))

    def add(self, rows: NDArray[np.float64]) -> None:
        frames = np.concatenate([self.frames, rows])
        while True:
            kept = np.diff(np.floor(frames[:, 0] / self._stretch), prepend=-1) > 0
            kept[-1] = True
            if kept.sum() <= self._most:
                break
            self._stretch *= 2
        self.frames = frames[kept]
        self.frames.flags.writeable = False
