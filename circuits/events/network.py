"""The records of a logic network, and the one way in which its memory is written.

Cells read nets and own drivers. A driver puts a level on a net, and has a list of the levels that
are still to come. A level is 0, 1, or 1/2 for unknown; some nets carry a voltage instead.

The logic runs ahead of the circuit, and is wound back if an input changes meanwhile. So all that it
changes lies in one array of words, and the first write to each since the last `commit` is logged.
Each word has a whole number beside it, its link, for what is a count or a place.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Flags, Floats, Indices, Ints, Record
from circuits.model.state import CircuitState

LOW, HIGH, UNKNOWN = 0.0, 1.0, 0.5
RELEASED = math.inf  # what a driver gives that has let go of its net
NONE = -1

# The words: these two, and then the nets' levels, the drivers, the heap, the cells and the events.
QUEUED, FREE_EVENT, FIRST_LEVEL = range(3)
TIME, VALUE, NEXT, EVENT_WORDS = range(4)
PLACE, PRESENT, PROMISED = range(EVENT_WORDS, EVENT_WORDS + 3)  # a driver starts as an event does
DRIVER_SHIFT = 3
DRIVER_WORDS = 1 << DRIVER_SHIFT
CELL_WORDS = 4

FINE, QUEUE_FULL, NEVER_SETTLES = range(3)


class EventMemory(Record):
    """All that changes as time passes."""

    words: Floats
    links: Indices  # (words,)
    is_logged: Flags  # (words,)
    logged: Indices  # the first `log_count` are the words that have been written,
    before: Floats  # with what they held
    link_before: Indices
    log_count: int
    has_begun: bool  # time 0 is behind it
    ahead: float  # s, of the last events that have been run
    wake: float  # s, when the circuit must next stop for it
    budget: int  # how many instants it may run ahead
    is_seen: bool  # a net has changed that the circuit or a record sees
    must_show: bool
    sensed: Floats  # (senses,) what each last gave
    target: Floats  # (drives,) V
    arrival: Floats  # (drives,) s, when its ramp ends
    first_arrival: float
    staged: Floats  # (nets,) the watched ones' levels, to be shown at the next time point
    shown: Floats
    fault: int
    culprit: int  # a cell


class Wires(Record):
    """What is joined to what."""

    first_driver_word: int
    first_heap_word: int
    first_cell_word: int
    first_event_word: int
    # Cells. Each `first_` array has one more entry, for the end of the last.
    kind: Indices
    first_input: Indices
    input: Indices  # nets
    is_inverted: Flags  # of each input
    is_clock: Flags  # all that counts of the input is when its net becomes high
    first_output: Indices  # drivers
    first_number: Indices
    numbers: Floats
    # Drivers.
    net: Ints  # or NONE
    cell: Indices
    inverts: Flags
    is_inertial: Flags  # a pulse shorter than the delay is swallowed
    wakes: Flags  # its own cell is run after each of its events
    # Nets.
    first_reader: Indices
    reader: Indices  # cells
    first_writer: Indices
    writer: Indices  # drivers
    idle: Floats  # the level if nothing drives it
    is_sum: Flags  # its drivers' numbers add up
    # Senses, which give the mean of two switches' states or, with none, a voltage.
    sense_net: Indices
    lower_switch: Ints
    upper_switch: Ints
    plus: Indices
    minus: Indices
    # Drives, each of which sets a source.
    drive_net: Indices
    source: Indices
    low: Floats  # V
    high: Floats
    unknown: Floats
    rise: Floats  # s, from low to high
    fall: Floats


class EventNetwork(Record):
    wires: Wires
    memory: EventMemory
    state: CircuitState
    entry: int  # the address of `serve`
    task: int
    tick: float  # s, of a fixed step, or 0
    is_visible: Flags  # (nets,) it is driven into the circuit, or watched
    watched: Indices  # nets
    is_heard: Flags  # (drivers,) its net is visible, or some cell reads it
    only_clocks: Flags  # (drivers,) nothing hears more of it than whether it is high
    # Workspace.
    now: float  # s
    is_starting: bool  # time 0 is being settled, with no delays
    waiting: Indices  # a ring of the cells to run
    is_waiting: Flags
    first_waiting: int
    waiting_count: int


@inline_kernel
def _log(memory: EventMemory, word: int) -> None:
    if not memory.is_logged[word]:
        memory.is_logged[word] = True
        memory.logged[memory.log_count] = word
        memory.before[memory.log_count] = memory.words[word]
        memory.link_before[memory.log_count] = memory.links[word]
        memory.log_count += 1


@inline_kernel
def put(memory: EventMemory, word: int, value: float) -> None:
    _log(memory, word)
    memory.words[word] = value


@inline_kernel
def put_link(memory: EventMemory, word: int, link: int) -> None:
    _log(memory, word)
    memory.links[word] = link


@kernel
def commit(memory: EventMemory) -> None:
    for k in range(memory.log_count):
        memory.is_logged[memory.logged[k]] = False
    memory.log_count = 0


@kernel
def wind_back(memory: EventMemory) -> None:
    for k in range(memory.log_count):
        memory.words[memory.logged[k]] = memory.before[k]
        memory.links[memory.logged[k]] = memory.link_before[k]
    memory.is_seen, memory.fault = False, FINE
    commit(memory)


@inline_kernel
def driver_word(wires: Wires, driver: int) -> int:
    return wires.first_driver_word + DRIVER_WORDS * driver


@inline_kernel
def call_on(network: EventNetwork, cell: int) -> None:
    """Have a cell run, once, when the present instant's events are all in."""
    if not network.is_waiting[cell]:
        place = network.first_waiting + network.waiting_count
        network.waiting[place - len(network.waiting) * (place >= len(network.waiting))] = cell
        network.is_waiting[cell] = True
        network.waiting_count += 1


@inline_kernel
def set_net(network: EventNetwork, net: int, level: float) -> None:
    wires, memory = network.wires, network.memory
    if memory.words[FIRST_LEVEL + net] != level:
        put(memory, FIRST_LEVEL + net, level)
        memory.is_seen |= network.is_visible[net]
        for k in range(wires.first_reader[net], wires.first_reader[net + 1]):
            call_on(network, wires.reader[k])


@kernel
def _shared_level(network: EventNetwork, net: int) -> float:
    """Drivers that disagree make their net unknown."""
    wires, level = network.wires, RELEASED
    for k in range(wires.first_writer[net], wires.first_writer[net + 1]):
        each = network.memory.words[driver_word(wires, wires.writer[k]) + PRESENT]
        if level == RELEASED:
            level = each
        elif each != RELEASED:
            level = level + each if wires.is_sum[net] else each if level == each else UNKNOWN
    return level


@inline_kernel
def set_driver(network: EventNetwork, driver: int, value: float) -> None:
    wires = network.wires
    net, level = wires.net[driver], value
    if net == NONE:
        return
    if wires.first_writer[net + 1] - wires.first_writer[net] > 1:
        put(network.memory, driver_word(wires, driver) + PRESENT, value)
        level = _shared_level(network, net)
    set_net(network, net, wires.idle[net] if level == RELEASED else level)
