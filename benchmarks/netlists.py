"""Runs every transient in a folder of netlists, here and in ngspice, and counts the outcomes.

    python benchmarks/netlists.py FOLDER... [--keep SCRATCH] [--only REGEX] [--newer NGSPICE]

Both programs run a netlist's first transient, and neither runs its script. They agree if each node
that they share differs by under 1% of its peak, as a root mean square over the run; or, for a node
that oscillates freely, if its period does, and its amplitude from peak to peak or as a root mean
square, which a spike does not spoil. A step that is a little late spoils the first figure, so a
node also agrees if it does once its edges are lined up, none being moved by more than 0.1% of the
run plus 1% of the time since the start. Digital nets, where they are recorded by default, must have
the same level for 99% of the run. A KiCad project counts as a netlist.

Where they differ, ngspice is run again with tighter tolerances, shorter steps, and ladders for its
lossy lines; and so is a newer ngspice, if one is given. If it then agrees, the difference was its
own. If its two runs are as far from each other as from ours, as with chaos, the netlist is
unsettled, which does not count as agreeing.

No two programs draw the same noise. A netlist with random sources is run here with twelve seeds,
and is alike if ngspice's run has statistics that could be one of those. That is counted apart too.
"""

import argparse
import math
import multiprocessing
import re
import resource
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from likeness import BOUND, difference, net_difference, strangeness
from netlist_peer import TRAN, Peer, Waves, limit, text_of

import cosim as cs

SUFFIXES = (".cir", ".cir.out", ".sp", ".net", ".deck", ".spice", ".kicad_pro")
RANDOM = re.compile(r"(?im)^[^*\n]*\btr(noise|random)\b")
SEEDS = 12
# BSIM and models compiled from Verilog, which cosim does not set out to have.
ASIDE = re.compile(r"(?i)MOSFET level (4|5|8|9|10|14|49|5\d) |binned|Verilog|'d_cosim'")
WARM_UP = """Every kernel is loaded once, so that no netlist's time is spent on that
V1 a 0 SIN(0 1 1k)
D1 a b 1N4148
Q1 b a 0 2N3904
M1 b a 0 2N7002
B1 c 0 V=v(a)**2
T1 c 0 d 0 Z0=50 TD=1m
X1 d e not_gate
.tran 1u
"""


def netlists(folder: Path) -> Iterator[Path]:
    """eSim's NAME.cir is a drawing, and its netlist is NAME.cir.out."""
    for path in sorted(folder.rglob("*")):
        is_netlist = path.name.lower().endswith(SUFFIXES) and path.is_file()
        if is_netlist and not Path(f"{path}.out").exists() and TRAN.search(text_of(path)):
            yield path


def cause_of(problem: Exception) -> str:
    return re.sub(r"^.*?, line \d+: ", "", str(problem).splitlines()[0])[:110]


def run(path: Path, seconds: int, seed: int = 0) -> tuple[cs.Simulation, cs.Result]:
    """The process is ended if reading and running take longer than this."""
    limit(math.ceil(time.process_time()) + seconds)
    sim = cs.load(path, threads=1, energy=False, seed=seed)
    result = sim.run()
    limit(resource.RLIM_INFINITY)
    return sim, result


def judge_by_chance(path: Path, peer: Peer) -> tuple[str, str]:
    theirs = peer.voltages(path)
    results = (run(path, peer.seconds, seed)[1] for seed in range(SEEDS))
    ours = ({name: each[name] for name in ["time", *each] if name in theirs} for each in results)
    share, what = strangeness(ours, theirs)
    return ("alike", "in its statistics") if share <= 1 else ("differs", f"in {what}")


def judge(path: Path, peers: list[Peer]) -> tuple[str, str]:
    try:
        sim, result = run(path, peers[0].seconds)
    except cs.CosimError as problem:
        return "refused" if isinstance(problem, cs.ModelError) else "stopped", cause_of(problem)
    usual = peers[0].voltages(path)
    ours: Waves = {name: result[name] for name in ["time", *result] if name in usual}
    ours["is_driven"] = any(isinstance(getattr(e, "value", 0), cs.Sine) for e in sim.circuit)
    nets = [name[2:-1] for name in result if name.startswith("d(") and "$" not in name][:80]
    stop = usual["time"][-1]
    short = max(min(np.median(np.diff(usual["time"])) / 4, stop / 20_000), stop / 400_000)
    misses, is_unsettled = [], False
    for peer, step in product(peers, (None, short)):
        theirs = peer.voltages(path, step)
        levels = peer.levels(path, nets, step and stop / 100_000) if nets and theirs else {}
        if not theirs or (misses and misses[0][1].startswith("d(") and not levels):
            continue
        misses.append(max(difference(ours, theirs), net_difference(result, levels)))
        if misses[-1][0] <= BOUND:
            notes = ["tightened"] * bool(step) + ["newer"] * (peer != peers[0])
            empty = "but has nothing to compare" * (len(ours) <= 2 and not levels)
            return "agrees", f"once ngspice is {' and '.join(notes)}" if notes else empty
        if RANDOM.search(text_of(path)):
            return judge_by_chance(path, peer)
        if step and peer == peers[0]:
            own = difference(usual | {"is_driven": ours["is_driven"]}, theirs)[0]
            is_unsettled = misses[-1][0] < 1.5 * own
    cause = "{1} by {0:.1%}".format(*min(misses)) + ", with a warning" * bool(result.warnings)
    return "unsettled" if is_unsettled else "differs", cause


def _send(pipe: Any, path: Path, peers: list[Peer]) -> None:
    pipe.send(judge(path, peers))


def outcome(path: Path, peers: list[Peer]) -> tuple[str, str]:
    """Judge a netlist in a process of its own, which is ended if it takes too long."""
    try:
        cs.load(path)
    except cs.CosimError as problem:
        if ASIDE.search(cause_of(problem)):
            return "aside", cause_of(problem)
    if not peers[0].voltages(path):
        return "not run by ngspice", ""
    ours, its = multiprocessing.Pipe()
    worker = multiprocessing.Process(target=_send, args=(its, path, peers))
    worker.start()
    its.close()
    try:
        return ours.recv()  # type: ignore[no-any-return]
    except EOFError:
        worker.join()
        return "stopped", "out of time" if (worker.exitcode or 0) < 0 else "a crash"
    finally:
        worker.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for ngspice's results")
    parser.add_argument("--only", default="", help="a pattern that a netlist's path must have")
    parser.add_argument("--seconds", type=int, default=20, help="of CPU time, for each run")
    parser.add_argument("--newer", help="the path of a later ngspice, for a second opinion")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    cs.loads(WARM_UP, threads=1, energy=False).run()
    counts: Counter[str] = Counter()
    causes: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (given.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        peers = [Peer(scratch, given.seconds, name) for name in ("ngspice", given.newer) if name]
        for path in (path for folder in given.folders for path in netlists(folder)):
            if re.search(given.only, str(path)):
                verdict, cause = outcome(path.resolve(), peers)
                print(f"{verdict}\t{path}\t{cause}", flush=True)
                counts[verdict] += 1
                is_figure = verdict in ("differs", "unsettled")
                causes[verdict, "" if is_figure else cause.partition(". ")[0]] += 1
    print("\n| Outcome | Cause | Netlists |\n|---|---|---|")
    for (verdict, cause), count in sorted(causes.items(), key=lambda item: (item[0][0], -item[1])):
        print(f"| {verdict} | {cause} | {count} |")
    total = counts.total() - counts["aside"] - counts["not run by ngspice"]
    print(f"\n{counts['agrees']} of {total} agree, and {counts['alike']} more are alike.")


if __name__ == "__main__":
    main()
