from cosim.link.client import Link
from cosim.link.protocol import LinkError
from cosim.snapshot import Snapshot
from cosim.storage import load_result
from cosim.sweeps.run import sweep
from cosim.sweeps.table import SweepResult
from cosim.viewer.viewer import Viewer

__all__ = ["Link", "LinkError", "Snapshot", "SweepResult", "Viewer", "load_result", "sweep"]
