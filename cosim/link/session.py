"""Answers the link's requests, one JSON object at a time. It knows nothing of sockets."""

import json
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from _cosim.declarations import read_positive
from _cosim.errors import CosimError, ModelError, SimulationError, UnknownNameError, suggest
from cosim.inputs import Inputs
from cosim.link.protocol import MAX_ADVANCE, MAX_BYTES, VERSION, LinkError, encode
from cosim.worker import Interrupts

if TYPE_CHECKING:
    from cosim.simulation import Simulation

Message = dict[str, Any]
# The fields that each operation needs, and those that it may have.
_FIELDS = {
    "list": ((), ()),
    "set": (("inputs",), ()),
    "advance": (("duration",), ("inputs", "signals")),
    "read": (("signals",), ()),
    "reset": ((), ("signals",)),
    "stop": ((), ()),
}
_VALUES = {float, int, bool, str}
_MOST_REMEMBERED = 4096


class Session:
    def __init__(self, simulation: "Simulation", telemetry: str, interrupts: Interrupts) -> None:
        self.stopped = False
        self._simulation, self._telemetry = simulation, telemetry
        self._start = simulation.snapshot()
        self._interrupts = interrupts
        self._circuit_state = simulation._begun().engine.solver.state
        self._inputs = Inputs(simulation)
        self._readers: dict[str, Callable[[], float]] = {}
        self._recorded = [signal.name for signal in simulation._begun().recorder.signals]
        self._clock = 0.0, math.nan, 0  # a start, a period, and how many of them have passed

    def answer(self, frames: list[bytes]) -> bytes:
        """Return the reply to a request, whatever it holds."""
        try:
            request = _parse(frames)
            readers = [self._reader(name) for name in request.get("signals", ())]
            reply = getattr(self, f"_{request['op']}")(request) or {}
            if "signals" in request:
                reply["values"] = [_finite(read()) for read in readers]
            reply = {"ok": True, "time": self._simulation.time, **reply}
        except Exception as problem:  # a controller or a hook of the user's may raise anything
            text = str(problem) if isinstance(problem, CosimError) else repr(problem)
            reply = {"ok": False, "time": self._simulation.time, "kind": _kind(problem)}
            reply["error"] = " ".join([text, *getattr(problem, "__notes__", ())])
        return encode(reply)

    def telemetry(self) -> bytes:
        values = {name: _finite(self._reader(name)()) for name in self._recorded}
        return encode({"time": self._simulation.time, "values": values})

    def _reader(self, name: str) -> Callable[[], float]:
        if name not in self._readers:
            if len(self._readers) > _MOST_REMEMBERED + len(self._recorded):
                self._readers.clear()
            self._readers[name] = self._find_reader(name)
        return self._readers[name]

    def _find_reader(self, name: str) -> Callable[[], float]:
        try:
            signal = self._simulation._signal(name)
        except UnknownNameError as unknown:
            try:
                return self._inputs.find(name).read
            except UnknownNameError:
                raise unknown from None
        if name.rstrip().endswith(")") and signal.name not in self._recorded:
            return lambda: self._simulation.read(name)  # a reset undoes what finding it set up
        return signal.read

    def _list(self, _request: Message) -> Message:
        signals = self._simulation._begun().signals
        return {
            "signals": [{"name": name, "unit": self._unit(name)} for name in signals.names()],
            "inputs": [
                {"name": each.name, "unit": each.unit, "role": each.role, "value": each.read()}
                for each in self._inputs.values()
                if each.is_number
            ],
            "telemetry": self._telemetry,
        }

    def _unit(self, name: str) -> str:
        if name.startswith("i("):  # to find it would make the solver control that current's error
            return "A"
        return self._simulation._signal(name).unit

    def _set(self, request: Message) -> None:
        """Set all the inputs, or none of them."""
        changes = [(self._inputs.find(n), v) for n, v in request.get("inputs", {}).items()]
        done = []
        try:
            for each, value in changes:
                before = each.read()
                each.write(value)
                done.append((each, before))
        except ModelError:
            for each, before in reversed(done):
                each.write(before)
            raise

    def _advance(self, request: Message) -> None:
        """Stop at the times, and take the steps, of a controller under `sim.every`."""
        simulation, period = self._simulation, request["duration"]
        start, earlier, count = self._clock
        if period != earlier or start + count * period != simulation.time:
            start, period, count = simulation.time, read_positive(period, "s", "duration"), 0
            if not 1e-12 <= period <= MAX_ADVANCE:
                raise LinkError(f"duration must be from 1e-12 to {MAX_ADVANCE:g} s. Ask in parts.")
            simulation._check_on_ticks(period, "duration")
        self._set(request)
        self._clock = start, period, count + 1
        self._circuit_state.jump = True
        try:
            end, horizon = start + (count + 1) * period, simulation.circuit.stop or 0.0
            simulation._advance(end, self._interrupts, None, horizon)
        except Exception as problem:
            problem.add_note("Send reset to start again.")
            raise

    def _read(self, _request: Message) -> None:
        pass

    def _reset(self, _request: Message) -> None:
        self._simulation.restore(self._start)

    def _stop(self, _request: Message) -> None:
        self.stopped = True


def _parse(frames: list[bytes]) -> Message:
    if len(frames) != 1 or len(frames[0]) > MAX_BYTES:
        raise LinkError(f"A request is one frame of at most {MAX_BYTES} bytes.")
    try:
        request = json.loads(frames[0].decode())
    except (ValueError, RecursionError) as problem:
        raise LinkError(f"The request is not JSON in UTF-8: {problem}.") from None
    if not isinstance(request, dict):
        raise LinkError('A request is a JSON object, such as {"version": 1, "op": "list"}.')
    if request.get("version") != VERSION:
        raise LinkError(f'This server speaks version {VERSION}. Send "version": 1.', "version")
    op = request.get("op")
    if not isinstance(op, str) or op not in _FIELDS:
        raise LinkError(f'"op" must be one of {", ".join(_FIELDS)}.')
    needed, optional = _FIELDS[op]
    for name in request:
        if name not in optional and name not in needed and name not in ("version", "op"):
            raise LinkError(f"{op} has no field '{name}'. {suggest(name, [*needed, *optional])}")
    if needed and needed[0] not in request:
        raise LinkError(f'{op} needs the field "{needed[0]}".')
    signals, inputs = request.get("signals", []), request.get("inputs", {})
    if not isinstance(signals, list) or not {str}.issuperset(map(type, signals)):
        raise LinkError('"signals" is a list of names.')
    if not isinstance(inputs, dict) or not _VALUES.issuperset(map(type, inputs.values())):
        raise LinkError('"inputs" is an object that gives a number for each name.')
    return request


def _kind(problem: Exception) -> str:
    if isinstance(problem, LinkError):
        return problem.kind
    if isinstance(problem, SimulationError) or hasattr(problem, "__notes__"):
        return "simulation"
    return "name" if isinstance(problem, UnknownNameError) else "value"


def _finite(value: Any) -> float | None:
    return float(value) if isinstance(value, (float, int)) and math.isfinite(value) else None
