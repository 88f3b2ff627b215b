from cosim.link.client import Link
from cosim.link.protocol import LinkError
from cosim.snapshot import Snapshot
from cosim.storage import load_result

__all__ = ["Link", "LinkError", "Snapshot", "load_result"]
