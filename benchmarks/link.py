"""Round trips a second over the link, beside a bare ZeroMQ echo on the same loopback."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zmq
from timing import Row, best_times, print_rows

import cosim as cs

TRIPS = 3000
MOTOR = """A motor on a source that the client sets
V1 in 0 0
XM1 in 0 dc_motor resistance=2.18 inductance=1m kt=0.05 inertia=2e-5
.tran 1m 10 uic
"""
BRIDGE = Path(__file__).parent.parent / "examples" / "firmware" / "drive.cir"
ECHO = """import zmq
socket = zmq.Context().socket(zmq.REP)
socket.bind("tcp://127.0.0.1:*")
print(socket.last_endpoint.decode(), flush=True)
while True:
    socket.send(socket.recv())
"""


@contextmanager
def server(*arguments: str) -> Iterator[str]:
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().split()[-1].decode()
        finally:
            process.kill()


def measure(work: str, netlist: Path, name: str) -> Row:
    serve = "-m", "cosim", "serve", str(netlist), "--address", "tcp://127.0.0.1:*"
    with (
        server(*serve) as address,
        server("-c", ECHO) as echo_address,
        cs.Link(address) as link,
        zmq.Context() as context,
        context.socket(zmq.REQ) as echo,
    ):
        echo.connect(echo_address)

        def control() -> None:
            speed = 0.0
            for _ in range(TRIPS):
                (speed,) = link.advance(1e-4, {name: 0.002 * (200 - speed)}, ["xm1.speed"])

        def bounce() -> None:
            for _ in range(TRIPS):
                echo.send(b"x" * 100)
                echo.recv()

        ours, peer = (TRIPS / seconds for seconds in best_times(control, bounce))
    return Row(work, f"{ours:,.0f} trips/s", f"bare echo {peer:,.0f}", f"{ours / peer:.2f}")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        netlist = Path(folder, "motor.cir")
        netlist.write_text(MOTOR)
        yield measure("Link: set, advance 100 us, read; a motor", netlist, "v1")
    yield measure("The same on a 20 kHz bridge", BRIDGE, "xu1.duty")


if __name__ == "__main__":
    print_rows(rows())
