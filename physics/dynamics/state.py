"""The records that the physics kernels work on."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from _cosim.records.record import (
    ArrayForm,
    Flags,
    Floats,
    Floats2D,
    Ints,
    Record,
    Vectors,
    pack,
    sized,
)
from physics.doubts import DOUBTS_SHAPE
from physics.dynamics.gauge import Gauge, Trace
from physics.model.assembly import Assembly
from physics.model.ties import Strains, Ties, flatten_ties
from physics.model.tree import Tree
from physics.spatial import Quaternions, Symmetrics

# After the last three, Python makes room or builds the contact solver, and the step goes on.
OK, NO_INERTIA, NOT_FINITE, DETECTION_FAILED, NEEDS_SOLVER, NEEDS_FEATURES, NEEDS_ROWS = range(7)
REFRESH, BEGIN, FINISH, RUN, RESUME, PEEK = range(6)  # the tasks of `run_mechanism`

Measured = Annotated[NDArray[np.float64], ArrayForm("f8", (None, 4))]  # x, y, z and the magnitude


class WorldState(Record):
    """All that changes as time passes, beside `Pushes`, `Drives` and `Readings`."""

    time: float  # s
    last_step: float  # s; 0 at the start, and after a pose or a velocity has been set
    long_step: float  # s, the longest step of late; it fades as shorter ones pass
    memory: int  # which of the contact solver's three memories is of the last step
    residual: float  # m/s, by which the contact solver missed in the last step
    q: Floats  # (coordinates,)
    v: Floats  # (dofs,)
    acceleration: Floats  # (dofs,) over the last step, but zero after an impact
    reaction: Floats  # (dofs,) the part of that which is due to the contact solver
    doubts: Floats2D  # see `physics.doubts`
    was_iterated: Flags  # for the first root of each island: its warm start would not do
    # One for each body, in the world.
    position: Vectors  # m, of its frame's origin
    orientation: Quaternions
    angles: Vectors  # rad: roll, pitch and yaw, at the end of the last step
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
    # A coupling: q = ratio q(leader) + offset, give or take half the backlash.
    leader: Ints  # a body, or 0 for none
    ratio: Floats
    offset: Floats
    backlash: Floats
    grip: Floats  # N m or N, at which it slips; inf for a gear


class Drives(Record):
    """The actuators, and then the joints' springs; see `physics.model.actuators.Actuator`."""

    body: Ints
    u: Floats
    udot: Floats
    least: Floats  # u is taken to lie between these
    most: Floats
    bias: Floats
    input_gain: Floats
    stiffness: Floats
    damping: Floats


class Readings(Record):
    """What each body bore over the last step; see `Rigidbody`."""

    joint_force: Measured
    joint_force_local: Vectors
    joint_torque: Measured
    joint_torque_local: Vectors
    contact_force: Measured
    contact_torque: Measured
    contact_point: Vectors
    contact_normal_force: Floats
    contact_area: Floats
    friction_use: Floats
    in_contact: Floats  # 1 or 0


class Loads(Record):
    """The model's own figures plus all pushes, for each body."""

    pushed_count: int
    pushed: Ints  # the bodies that move and have a force, a torque or an added mass
    effort: Floats  # along the joint, were it at zero
    force: Vectors
    torque: Vectors
    friction: Floats
    damping: Floats
    stiffness: Floats  # of springs and position actuators
    mass: Floats
    lower: Floats
    upper: Floats
    is_geared: Flags  # its joint is tied to another, with no play and no slip
    # For rotors of inertia J geared by N: the sums of N^2 J, N J and J.
    rotor_reflected: Floats
    rotor_geared: Floats
    rotor_own: Floats
    outside_force: Vectors  # of contacts and loops; found only for the readings
    outside_torque: Vectors  # about the centre of mass


class Spatial(Record):
    """Spatial quantities of each lump in world axes, about the centre of mass of its root."""

    velocity: Vectors  # the linear part; the angular is `WorldState.angular_velocity`
    bias_angular: Vectors  # the acceleration with every dof's acceleration zero, less gravity
    bias_linear: Vectors
    moment: Vectors  # what its joint must supply for that, children included
    force: Vectors


class Inertias(Record):
    """Spatial inertias in world axes, each about the centre of mass of its body's root."""

    mass: Floats
    first_moment: Vectors
    inertia: Symmetrics


class Dofs(Record):
    """Workspace for each degree of freedom."""

    angular: Vectors  # its motion subspace, about the root's centre of mass
    linear: Vectors
    start_v: Floats
    change: Floats  # of velocity over the step
    unheld: Floats  # the acceleration with no contact, friction, stop or coupling
    shift: Floats  # of position, back to within the limits
    padding: Floats  # inertia that it was given, where joints line up: see `alignment.py`


class JointRows(Record):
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
    ties: Ties
    strains: Strains
    state: WorldState
    pushes: Pushes
    loads: Loads
    drives: Drives
    readings: Readings
    spatial: Spatial
    inertias: Inertias  # of each lump
    subtrees: Inertias  # of each with all that it carries
    dofs: Dofs
    rows: JointRows
    gauge: Gauge
    mass_matrix: Floats
    factors: Floats  # of the mass matrix
    gravity: Floats  # (3,) m/s^2
    step: float  # s
    task: int  # what `run_mechanism` does
    steps_left: int
    kept_memory: int  # of the contact solver: one that a Simulation may yet go back to
    culprit: int  # the body that a failure is blamed on
    is_let_go: bool  # for a trial step, with no contact, friction, stop or coupling
    is_coupled: bool  # a push couples two joints
    is_shifted: bool  # the contact solver has left a correction of positions in `dofs.shift`
    # The addresses of entry points, or 0, and of the contact solver's record.
    run: int
    read_joints: int
    solve: int
    solver: int


def make_mechanism(model: Assembly, handles: list[int]) -> Mechanism:
    """Allocate the state of a model, with a row of pushes for the body of each handle."""
    tree = model.tree
    bodies, dofs = len(tree.parent), len(tree.dof_body)
    hinges = int(np.count_nonzero(tree.axis.any(axis=1)))
    entries, couplings = tree.row_start[-1], model.couplings
    mechanism = Mechanism(
        tree=tree,
        ties=flatten_ties(model.ties, tree.root),
        mass_matrix=np.zeros(entries),
        factors=np.zeros(entries),
        gravity=np.zeros(3),
    )
    for name, record, length in (
        ("state", WorldState(), bodies),
        ("pushes", Pushes(), len(handles) + len(couplings)),
        ("drives", Drives(), len(model.drives)),
        ("readings", Readings(), bodies),
        ("strains", Strains(), len(model.ties)),
        ("inertias", Inertias(), bodies),
        ("subtrees", Inertias(), bodies),
        ("loads", Loads(), bodies),
        ("spatial", Spatial(), bodies),
        ("dofs", Dofs(), dofs),
        ("rows", JointRows(), hinges),
    ):
        setattr(mechanism, name, sized(record, length))
    state, pushes = mechanism.state, mechanism.pushes
    state.q, state.v = np.array(model.start_q), np.array(model.start_v)
    state.acceleration, state.reaction = np.zeros(dofs), np.zeros(dofs)
    state.orientation[0, 3], state.doubts = 1.0, np.zeros(DOUBTS_SHAPE)
    pushes.body[: len(handles)], pushes.gear_ratio[:], pushes.grip[:] = handles, 1.0, np.inf
    for row, coupling in enumerate(couplings, len(handles)):
        pushes.body[row], pushes.leader[row], pushes.ratio[row] = coupling[:3]
        pushes.offset[row], pushes.backlash[row] = coupling[3:]
    mechanism.drives.least[:], mechanism.drives.most[:] = -np.inf, np.inf
    for row, drive in enumerate(model.drives):
        for name, value in drive.items():
            getattr(mechanism.drives, name)[row] = value
    pushes.lower[:], pushes.upper[:] = -np.inf, np.inf
    mechanism.rows.response = np.zeros((hinges, dofs))
    trace = pack(sized(Trace(), max(bodies, dofs)))
    mechanism.gauge = sized(Gauge(trace=trace, stretch=np.inf), max(bodies, dofs))
    return mechanism
