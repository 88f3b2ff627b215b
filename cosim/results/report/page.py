"""Fills the report's page. All that users wrote goes in as JSON or escaped, and stays text."""

import json
import math
from collections.abc import Mapping
from html import escape
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from cosim.results.details import Extras, RunDetails
from cosim.results.energy import EnergyRow
from cosim.results.recording.samples import Samples
from cosim.results.report.packing import PAGE, SignalPacker
from cosim.results.scenery import CORD_COLOR, Scenery, place_riders
from cosim.results.scope.bundle import bundle, first_traces, packed
from physics.model.builder import assembly_of

VERSION = 2


def report_page(run: RunDetails, samples: Samples, extras: Extras) -> str:
    packer, printed = SignalPacker(samples), [name for name in run.printed if name in run.units]
    first = first_traces(printed, list(run.units))
    stored = packer.signals(list(dict.fromkeys([*first, *printed, *run.units])))
    tables = _tables(run, extras.parameter_units)  # a measure that fails adds to the warnings
    contents = {
        "version": VERSION,
        "title": run.title or "cosim report",
        "complete": run.complete,
        "span": samples.span(),
        "rows": samples.length,
        "page": PAGE,
        "warnings": run.warnings,
        "first": first,
        "signals": [{"name": n, "unit": unit, **stored[n]} for n, unit in run.units.items()],
        "tables": tables,
        "replay": _replay(extras.model, extras.poses) if extras.poses else None,
    }
    return bundle(
        __package__,
        ("data.js", "replay.js", "tables.js"),
        data=json.dumps(contents, allow_nan=False).replace("<", "\\u003c"),
        sections="".join(extras.sections),
        blobs="\n".join(
            f'<script id="blob{number}" type="text/plain">{blob}</script>'
            for number, blob in enumerate(packer.blobs)
        ),
    )


def analysis_section(heading: str, content: str) -> str:
    """`content` is HTML from `_cosim.display`, which has escaped all that users wrote."""
    return f'<h2>{escape(heading)}</h2><div class="wide">{content}</div>'


def analysis_page(title: str, content: str) -> str:
    """Return the report of an analysis alone, which has no script."""
    page = Template((resources.files(__package__) / "analysis.html").read_text("utf-8"))
    return page.substitute(title=escape(title or "cosim report"), content=content)


def _cell(value: Any, unit: str = "") -> Any:
    """Return text, or a number with its unit for the page to give a prefix."""
    if unit and type(value) in (int, float) and math.isfinite(value):
        return value, unit
    return f"{value + 0.0:.6g}" if isinstance(value, float) else str(value)


def _tables(run: RunDetails, units: Mapping[str, str]) -> list[dict[str, Any]]:
    tables = []

    def add(title: str, heads: list[str], rows: Any, note: str = "") -> None:
        cells = [[x if isinstance(x, tuple) else _cell(x) for x in row] for row in rows]
        tables.extend([{"title": title, "heads": heads, "rows": cells, "note": note}] * bool(cells))

    add("Measures", ["name", "value"], run.measurements.items())
    for name, found in run.harmonics.items():
        heads, unit = ["frequency", "amplitude", "phase (degrees)"], run.units.get(name, "")
        lines = zip(*(column.tolist() for column in found[:3]), strict=True)
        spectrum = [(_cell(hertz, "Hz"), _cell(size, unit), phase) for hertz, size, phase in lines]
        add(f"Harmonics of {name}", heads, spectrum, f"The THD is {found.thd:.4%}.")
    if energy := run.energy:
        rows = [(name, *row) for name, row in [*energy.rows.items(), ("total", energy.total)]]
        note = f"The remainder is {energy.remainder:.3%} of {energy.scale:.4g} J."
        add("Energy (J)", ["", *EnergyRow._fields], rows if energy.rows else [], note)
    moved = [(name, f"{share:.3%}") for name, share in run.moved.items()]
    add("Check with tighter steps", ["signal", "moved"], moved)
    given = [(name, _cell(x, units.get(name, ""))) for name, x in run.parameters.items()]
    add("Parameters", ["name", "value"], given, "As they stood at the end.")
    add("Statistics", ["", ""], ((n.replace("_", " "), x) for n, x in run.statistics.items()))
    return tables


def _replay(model: Any, track: Any) -> dict[str, Any] | None:
    frames = track.frames
    frames = frames[np.isfinite(frames).all(axis=1)]
    if not len(frames) or not (model.geoms or assembly_of(model).tree.root.any()):
        return None
    poses = np.zeros((len(frames), len(assembly_of(model).body_names), 7))
    poses[:, :, 6] = 1.0
    poses[:, [assembly_of(model).bodies[name] for name in track.bodies]] = frames[:, 1:].reshape(
        len(frames), -1, 7
    )
    place_riders(model, poses)
    few = poses[:: len(poses) // 50 + 1]
    scenery = Scenery(model, few[:, :, :3], few[:, :, 3:])
    return {
        "times": packed(frames[:, 0], "<f8"),
        "bodies": poses.shape[1],
        "poses": packed(poses, "<f4"),
        "middle": scenery.middle.tolist(),
        "size": scenery.size,
        "pieces": [
            {
                "body": piece.body,
                "vertices": packed(piece.vertices, "<f4"),
                "faces": packed(piece.faces, "<u4"),
                "color": list(map(float, piece.color)),
            }
            for piece in scenery.pieces
        ]
        + [
            {
                "bodies": list(cord.bodies),
                "ends": cord.ends.tolist(),
                "vertices": packed(cord.vertices, "<f4"),
                "faces": packed(cord.faces, "<u4"),
                "color": list(CORD_COLOR),
            }
            for cord in scenery.cords
        ],
    }
