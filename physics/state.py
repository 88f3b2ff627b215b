"""The records that the physics kernels work on."""

import numpy as np

from _cosim.record import Array, Floats, Floats2D, Ints, Record, Vectors
from physics.model import Model, Tree
from physics.spatial import Quaternions, Symmetrics

OK, NO_INERTIA, NOT_FINITE = range(3)


class WorldState(Record):
    """All that changes as time passes. With `Pushes`, a copy of it is a checkpoint."""

    time: float  # s
    q: Floats  # (coordinates,)
    v: Floats  # (dofs,)
    acceleration: Floats  # (dofs,) over the last step, but zero after an impact
    # One for each body, in the world.
    position: Vectors  # m, of its frame's origin
    orientation: Quaternions
    centre: Vectors  # m, of its mass
    linear_velocity: Vectors  # m/s, of its frame's origin
    angular_velocity: Vectors  # rad/s


class Pushes(Record):
    """What each `Rigidbody` handle sustains. Handles on one body add up."""

    body: Ints
    effort: Floats  # N m or N, along the joint, on child and parent alike
    force: Vectors  # N, at the centre of mass
    torque: Vectors  # N m
    friction: Floats  # N m or N
    damping: Floats
    reflected_inertia: Floats  # as the joint feels it
    gear_ratio: Floats
    added_mass: Floats  # kg
    lower: Floats  # stops on the joint
    upper: Floats


class Loads(Record):
    """The model's own figures plus all pushes, for each body."""

    effort: Floats
    force: Vectors
    torque: Vectors
    friction: Floats
    damping: Floats
    mass: Floats
    lower: Floats
    upper: Floats
    # For rotors of inertia J geared by N: the sums of N^2 J, N J and J.
    rotor_reflected: Floats
    rotor_geared: Floats
    rotor_own: Floats


class Spatial(Record):
    """Spatial quantities of each body in world axes, about the centre of mass of its root."""

    velocity: Vectors  # the linear part; the angular is `WorldState.angular_velocity`
    bias_angular: Vectors  # the acceleration with every dof's acceleration zero, less gravity
    bias_linear: Vectors
    moment: Vectors  # what its joint must supply for that, children included
    force: Vectors
    mass: Floats  # these three: its spatial inertia, and later that of its subtree
    first_moment: Vectors
    inertia: Symmetrics


class Dofs(Record):
    """Workspace for each degree of freedom."""

    angular: Vectors  # its motion subspace, about the root's centre of mass
    linear: Vectors
    start_v: Floats
    change: Floats  # of velocity over the step
    shift: Floats  # of position, back to within the limits


class Rows(Record):
    """The joints that have friction, or a stop within reach, in this step."""

    count: int
    body: Ints
    impulse: Floats
    least: Floats  # bounds on the impulse
    most: Floats
    target: Floats
    response: Floats2D  # (rows, dofs) M^-1 of a unit impulse


class Mechanism(Record):
    tree: Tree
    state: WorldState
    pushes: Pushes
    loads: Loads
    spatial: Spatial
    dofs: Dofs
    rows: Rows
    mass_matrix: Floats  # then its factors
    gravity: Floats  # (3,) m/s^2
    step: float  # s
    task: int  # what `run_mechanism` does
    steps_left: int
    culprit: int  # the body that a failure is blamed on


def _sized(record: Record, length: int) -> None:
    for name, field in record._fields.items():
        if isinstance(field, Array):
            setattr(record, name, np.zeros((length, *(n or 0 for n in field.layout.shape[1:]))))


def make_mechanism(model: Model, handles: list[int]) -> Mechanism:
    """Allocate the state of a model, with a row of pushes for the body of each handle."""
    tree = model.tree
    bodies, dofs = len(tree.parent), len(tree.dof_body)
    hinges = int(np.count_nonzero(tree.axis.any(axis=1)))
    mechanism = Mechanism(tree=tree, mass_matrix=np.zeros(tree.row_start[-1]), gravity=np.zeros(3))
    for name, record, length in (
        ("state", WorldState(), bodies),
        ("pushes", Pushes(), len(handles)),
        ("loads", Loads(), bodies),
        ("spatial", Spatial(), bodies),
        ("dofs", Dofs(), dofs),
        ("rows", Rows(), hinges),
    ):
        _sized(record, length)
        setattr(mechanism, name, record)
    state, pushes = mechanism.state, mechanism.pushes
    state.q, state.v = np.array(model.start_q), np.array(model.start_v)
    state.acceleration = np.zeros(dofs)
    state.orientation[0, 3] = 1.0
    pushes.body[:], pushes.gear_ratio[:] = handles, 1.0
    pushes.lower[:], pushes.upper[:] = -np.inf, np.inf
    mechanism.rows.response = np.zeros((hinges, dofs))
    return mechanism
