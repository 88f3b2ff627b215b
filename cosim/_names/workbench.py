from cosim.snapshot import Snapshot
from cosim.storage import load_result

__all__ = ["Snapshot", "load_result"]
