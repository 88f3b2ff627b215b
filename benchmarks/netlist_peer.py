"""Has ngspice run a netlist's first transient, for `netlists.py`."""

import hashlib
import re
import resource
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ladders import with_ladders

import cosim as cs
from circuits.netlist.text.kicad import netlist_of

Waves = dict[str, Any]
DIALECTS = ([], ["-D", "ngbehavior=ltpsa"])
LEVELS = {
    state + strength: x for state, x in (("0", 0), ("1", 1), ("U", 0.5)) for strength in "sru"
}
MOST_POINTS = 1_000_000
SCRIPT = re.compile(r"(?ims)^[ \t]*\.control\b.*?^[ \t]*\.endc\b[^\n]*")
TRAN = re.compile(r"(?im)^[ \t]*\.?tran[ \t]+[^\n$;]*")
OTHER_COMMANDS = re.compile(r"(?im)^[ \t]*\.(tran|op|dc|ac|noise|tf|pz|pss|save|probe|end)\b.*")


def text_of(path: Path) -> str:
    try:
        return netlist_of(path) if path.suffix == ".kicad_pro" else path.read_text("latin-1")
    except cs.ModelError as problem:
        print(f"not exported\t{path}\t{str(problem).splitlines()[0]}")
        return ""


def for_peer(text: str, longest_step: float | None, is_newer: bool = False) -> str:
    """Return a netlist with no script and one analysis; with a longest step, a tight one."""
    found = TRAN.search(text)
    assert found
    words = found[0].split()[1:]
    options = re.findall(r"(?im)^[ \t]*(options? .*)", text[: found.start()])
    body = OTHER_COMMANDS.sub("*", SCRIPT.sub("*", text))
    if longest_step and (longer := with_ladders(body)) != body:
        body, longest_step = longer, 5 * longest_step  # it is far larger, and has no sharp edges
        options += ["options klu rshunt=1e13"] * is_newer  # a conductor may float
    if longest_step:
        times = [word for word in words if word.lower() != "uic"]
        words = [*[*times, "0"][:3], f"{longest_step:g}", *["uic"] * (len(times) < len(words))]
        options.append("options reltol=1e-5 method=gear")
    return "\n".join(
        [body, *(f".{each}" for each in options), f".tran {' '.join(words)}", ".end\n"]
    )


def read_raw(path: Path) -> Waves:
    head, _, body = path.read_bytes().partition(b"Binary:\n") if path.exists() else (b"",) * 3
    names = re.findall(r"(?m)^\t\d+\t(\S+)", head.decode("latin-1").lower())
    if not names or b"Transient" not in head:
        return {}
    rows = np.frombuffer(body, count=len(body) // (8 * len(names)) * len(names))
    return dict(zip(names, rows.reshape(-1, len(names)).T, strict=True))


def limit(seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Peer(NamedTuple):
    scratch: Path  # where its results are kept
    seconds: int  # of CPU time, for each run; a tight one has five times as much
    program: str = "ngspice"

    def voltages(self, path: Path, longest_step: float | None = None) -> Waves:
        """Return the nodes' voltages, or nothing if it does not reach the end in either dialect."""
        text = for_peer(text_of(path), longest_step, is_newer=self.program != "ngspice")
        key = f"{self.program.removeprefix('ngspice')}{path}{text}"
        kept = self.scratch / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.npz"
        if kept.exists():
            return dict(np.load(kept))
        netlist, raw, waves = kept.with_suffix(".cir"), kept.with_suffix(".raw"), {}
        netlist.write_text(text, "latin-1", "replace")
        for dialect in DIALECTS:
            raw.unlink(missing_ok=True)
            done = self._run([*dialect, "-r", raw, netlist], path.parent, longest_step)
            has_failed = done.returncode or re.search(rb"(?i)aborted|too small", done.stderr)
            waves = {} if has_failed else read_raw(raw)
            if waves or done.returncode < 0:
                break
        stride = len(waves.get("time", ())) // MOST_POINTS + 1
        waves = {n: y[::stride] for n, y in waves.items() if re.fullmatch(r"time|v\([^.#]+\)", n)}
        np.savez(kept, **waves)
        raw.unlink(missing_ok=True)
        return waves

    def levels(self, path: Path, nets: list[str], longest_step: float | None) -> Waves:
        """Return the levels of some digital nets at their events; NaN is one that is let go."""
        script = f".control\nrun\neprint {' '.join(nets)}\nquit\n.endc\n.end\n"
        text = for_peer(text_of(path), longest_step).removesuffix(".end\n") + script
        netlist = self.scratch / "nets.cir"
        netlist.write_text(text, "latin-1", "replace")
        for dialect in DIALECTS:
            said = self._run([*dialect, netlist], path.parent, longest_step).stdout.decode(
                "latin-1"
            )
            if rows := re.findall(r"(?m)^(\d\.\d+e[-+]\d+)((?:\s+[01U][srzu])+)\s*$", said):
                table = [[float(t), *(LEVELS.get(w, np.nan) for w in r.split())] for t, r in rows]
                return dict(zip(["time", *nets], np.transpose(table), strict=True))
        return {}

    def _run(self, arguments: list[Any], folder: Path, longest_step: float | None) -> Any:
        return subprocess.run(
            [self.program, "-b", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            preexec_fn=lambda: limit(self.seconds * (5 if longest_step else 1)),
        )
