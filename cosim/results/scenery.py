"""What the live view and the report draw of a mechanism: triangles, in the frames of its bodies."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from physics.geometry.primitives import Cylinder, Plane
from physics.joints.kinds import PRISMATIC, REVOLUTE
from physics.model.builder import Model, assembly_of
from physics.model.couplings import Tie

Points = NDArray[np.float64]
COLORS = ("#3b82c4", "#e8823a", "#4aa96c", "#d1495b", "#8e6bbf", "#c9a227", "#3aa6a6", "#a0715a")
_FIXED, _FLOOR = (0.55, 0.57, 0.6, 1.0), (0.88, 0.89, 0.9, 1.0)
CORD_COLOR = (0.25, 0.27, 0.3, 1.0)
_COILS, _SIDES = 10, 8  # of a spring, and of each coil
_MOST_SWUNG = 50  # hinges
_LEAST_SIZE = 0.05  # m, of a mechanism that has no extent of its own


class DrawnMesh(NamedTuple):
    body: int
    vertices: Points  # (n, 3) m
    faces: NDArray[np.int64]  # (m, 3)
    color: tuple[float, ...]  # red, green, blue and alpha, from 0 to 1


class DrawnCord(NamedTuple):
    """A spring or a cable. Its mesh runs from z = 0 to 1, and is stretched between its ends."""

    bodies: tuple[int, int]
    ends: Points  # (2, 3) m, in the frame of each
    vertices: Points
    faces: NDArray[np.int64]

    def place(self, positions: Points, orientations: Points) -> tuple[Points, Points, float]:
        """Return the position, the quaternion and the length of its mesh."""
        bodies = list(self.bodies)
        start, end = positions[bodies] + turned(orientations[bodies], self.ends)
        x, y, z = end - start
        length = float(np.linalg.norm(end - start))
        quat = np.array([-y, x, 0.0, length + z] if x or y or z > 0 else [1.0, 0.0, 0.0, 0.0])
        return start, quat / np.linalg.norm(quat), length


class Scenery:
    """A moving body with no shape is drawn as rods, from its joint to its mass and its children."""

    def __init__(self, model: Model, positions: Points, orientations: Points) -> None:
        """The poses are (frames, bodies, 3 or 4): all that the camera should take in."""
        self._tree, self.pieces = assembly_of(model).tree, []
        self._ties = [tie for tie in assembly_of(model).ties if tie.ends]
        meshes: dict[int, Any] = {}
        planes = []
        for body, geom in zip(assembly_of(model).geom_bodies, model.geoms, strict=True):
            if geom.visual and isinstance(geom.shape, Plane):
                planes.append((body, geom))
            elif geom.visual:
                if id(geom.shape) not in meshes:
                    meshes[id(geom.shape)] = geom.shape.to_mesh()
                vertices, faces = meshes[id(geom.shape)]
                color = self._color(body) if geom.color is None else tuple(geom.color)
                self.pieces.append(
                    DrawnMesh(body, turned(geom.quat, vertices) + geom.pos, faces, color)
                )
        self._frame(positions, orientations)
        bare = set(np.flatnonzero(assembly_of(model).tree.root)) - {
            piece.body for piece in self.pieces
        }
        self.pieces += [piece for body in sorted(bare) for piece in self._rods(int(body))]
        self._frame(positions, orientations)
        self.cords = [self._cord(tie) for tie in self._ties]
        for body, geom in planes:
            self.pieces.append(self._floor(body, geom, positions[0, body], orientations[0, body]))

    def _frame(self, positions: Points, orientations: Points) -> None:
        """Find the middle of all that is drawn, and its size."""
        tree = self._tree
        marks: list[tuple[Any, Any]] = [
            (body, tree.com[body : body + 1] * [[0], [1]]) for body in np.flatnonzero(tree.root)
        ]
        marks += [(tie.ends[k], tie.ends[k + 2][None]) for tie in self._ties for k in range(2)]
        for piece in self.pieces:
            box = np.array([piece.vertices.min(axis=0), piece.vertices.max(axis=0)]).T
            marks.append((piece.body, np.array(np.meshgrid(*box)).reshape(3, -1).T))
        spots = [
            turned(orientations[:, body, None], points) + positions[:, body, None]
            for body, points in marks
        ]
        cloud = np.concatenate([each.reshape(-1, 3) for each in spots] or [np.zeros((1, 3))])
        low, high = cloud.min(axis=0), cloud.max(axis=0)
        self.middle: Points = (low + high) / 2
        self.size = float(np.linalg.norm(high - low)) or _LEAST_SIZE  # m

    def _color(self, body: int) -> tuple[float, ...]:
        if not self._tree.root[body]:
            return _FIXED
        return (*(x / 255 for x in bytes.fromhex(COLORS[body % len(COLORS)][1:])), 1.0)

    def _rods(self, body: int) -> Iterator[DrawnMesh]:
        tree, radius, color = self._tree, 0.02 * self.size, self._color(body)
        ends = [end for end in (tree.com[body], *tree.offset[tree.parent == body]) if end.any()]
        axis = (
            tree.axis[body] if tree.kind[body] in (REVOLUTE, PRISMATIC) else np.array([0, 0, 1.0])
        )
        if not ends and tree.kind[body] == REVOLUTE:  # a spoke, so that it is seen to turn
            ends = [14 * radius * _square_to(axis)]
        half = (5 if tree.kind[body] == PRISMATIC else 2) * radius * axis
        yield DrawnMesh(body, *_rod(-half, half, 2.5 * radius), color)
        for end in ends:
            yield DrawnMesh(body, *_rod(np.zeros(3), end, radius), color)

    def _cord(self, tie: Tie) -> DrawnCord:
        """A tube, whose sections stay level so that stretching it leaves them as they are."""
        z = np.linspace(0.0, 1.0, 2 if tie.is_cable else _COILS * _SIDES + 1)
        coil = 0.02 * self.size * np.minimum(1.0, _COILS * np.minimum(z, 1.0 - z))
        around = 0.003 * self.size * np.exp(2j * np.pi * np.arange(_SIDES) / _SIDES)
        points = (coil * np.exp(2j * np.pi * _COILS * z))[:, None] + around
        vertices = np.column_stack([points.real.ravel(), points.imag.ravel(), z.repeat(_SIDES)])
        here = np.arange(len(vertices)).reshape(-1, _SIDES)
        beside = np.roll(here, -1, axis=1)
        corners = [here[:-1], beside[:-1], beside[1:], here[:-1], beside[1:], here[1:]]
        faces = np.stack(corners, axis=-1).reshape(-1, 3)
        return DrawnCord(tie.ends[:2], np.array(tie.ends[2:]), vertices, faces)

    def _floor(self, body: int, geom: Any, position: Points, orientation: Points) -> DrawnMesh:
        """A plane has no edge, so draw the part of it that lies under the rest."""
        in_body = turned(orientation * [-1, -1, -1, 1], self.middle - position)
        under = turned(geom.quat * np.array([-1, -1, -1, 1]), in_body - geom.pos) * [1, 1, 0]
        corners, faces = geom.shape.to_mesh()
        corners = under + 1.5 * self.size * np.sign(corners)
        color = _FLOOR if geom.color is None else tuple(geom.color)
        return DrawnMesh(body, turned(geom.quat, corners) + geom.pos, faces, color)


def turned(quaternion: Any, points: Any) -> Points:
    """Rotate by (x, y, z, w); both may be stacks."""
    axis, real = np.asarray(quaternion)[..., :3], np.asarray(quaternion)[..., 3:]
    return points + 2.0 * np.cross(axis, np.cross(axis, points) + real * points)


def swung(model: Model, positions: Points, orientations: Points) -> tuple[Points, Points]:
    """Return a pose, and those that each hinge leads to on its own, so that a camera sees all."""
    from scipy.spatial.transform import Rotation

    tree, frames = assembly_of(model).tree, [(positions, orientations)]
    for hinge in np.flatnonzero(tree.kind == REVOLUTE)[:_MOST_SWUNG]:
        carried = np.zeros((len(positions), 1), bool)
        for body in range(hinge, len(positions)):
            carried[body] = body == hinge or carried[tree.parent[body]]
        axis, pivot = turned(orientations[hinge], tree.axis[hinge]), positions[hinge]
        for angle in np.clip(
            np.pi * np.array([-1, -0.5, 0.5]), tree.lower[hinge], tree.upper[hinge]
        ):
            turn = Rotation.from_rotvec(angle * axis)
            moved = turn.apply(positions - pivot) + pivot
            facing = (turn * Rotation.from_quat(orientations)).as_quat()
            frames.append(
                (np.where(carried, moved, positions), np.where(carried, facing, orientations))
            )
    return np.array([frame[0] for frame in frames]), np.array([frame[1] for frame in frames])


def place_riders(model: Model, poses: Points) -> None:
    """Fill in each welded body's part of (frames, bodies, 7), from its parent's."""
    from scipy.spatial.transform import Rotation

    tree = assembly_of(model).tree
    for body in tree.riders:
        parent = poses[:, tree.parent[body]]
        turn = Rotation.from_quat(parent[:, 3:])
        poses[:, body, :3] = parent[:, :3] + turn.apply(np.array(tree.offset[body]))
        poses[:, body, 3:] = (turn * Rotation.from_quat(np.array(tree.rotation[body]))).as_quat()


def _square_to(direction: Points) -> Points:
    found = np.cross(direction, np.eye(3)[np.argmin(np.abs(direction))])
    return found / np.linalg.norm(found)


def _rod(start: Points, end: Points, radius: float) -> tuple[Points, NDArray[np.int64]]:
    length = float(np.linalg.norm(end - start))
    along = (end - start) / length
    vertices, faces = Cylinder(radius, length).to_mesh()
    axes = np.array([_square_to(along), np.cross(along, _square_to(along)), along])
    return vertices @ axes + (start + end) / 2, faces
