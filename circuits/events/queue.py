"""The events to come: a list in order of time for each driver, and a heap of the drivers.

A driver's first event lies in its own words, and most drivers never have a second. Events and
drivers are referred to by their first words, and 0 stands for none. The heap's places count from 1;
each has a driver as its link, and that driver's time as its word.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from circuits.events.network import (
    DRIVER_SHIFT,
    FREE_EVENT,
    NEXT,
    PLACE,
    QUEUE_FULL,
    QUEUED,
    TIME,
    VALUE,
    EventMemory,
    EventNetwork,
    call_on,
    driver_word,
    put,
    put_link,
    set_driver,
)


@inline_kernel
def next_due(network: EventNetwork) -> float:
    return network.memory.words[network.wires.first_heap_word + 1]


@inline_kernel
def _seat(memory: EventMemory, heap: int, place: int, row: int, due: float) -> None:
    put(memory, heap + place, due)
    memory.links[heap + place] = row
    put_link(memory, row + PLACE, place)


@inline_kernel
def _move(memory: EventMemory, heap: int, place: int, other: int) -> None:
    _seat(memory, heap, place, memory.links[heap + other], memory.words[heap + other])


@inline_kernel
def _sift(memory: EventMemory, heap: int, place: int, count: int, row: int, due: float) -> None:
    """Seat a driver at or from a place in a heap of `count`, as its time demands."""
    words = memory.words
    while place > 1 and words[heap + (place >> 1)] > due:
        _move(memory, heap, place, place >> 1)
        place >>= 1
    while 2 * place <= count:
        child = 2 * place
        if child < count and words[heap + child + 1] < words[heap + child]:
            child += 1
        if words[heap + child] >= due:
            break
        _move(memory, heap, place, child)
        place = child
    _seat(memory, heap, place, row, due)


@inline_kernel
def _free(memory: EventMemory, event: int) -> int:
    """Give an event back, and return the one that followed it."""
    following = memory.links[event + NEXT]
    put_link(memory, event + NEXT, memory.links[FREE_EVENT])
    put_link(memory, FREE_EVENT, event)
    return following


@kernel
def _cut_after(memory: EventMemory, last: int) -> None:
    event = memory.links[last + NEXT]
    while event != 0:
        event = _free(memory, event)
    put_link(memory, last + NEXT, 0)


@kernel
def _append(memory: EventMemory, last: int, time: float, value: float, cut: float) -> None:
    words, links = memory.words, memory.links
    while links[last + NEXT] != 0 and words[links[last + NEXT] + TIME] < cut:
        last = links[last + NEXT]
    _cut_after(memory, last)
    event = links[FREE_EVENT]
    if event == 0:
        memory.fault = QUEUE_FULL
        return
    put_link(memory, FREE_EVENT, links[event + NEXT])
    put(memory, event + TIME, time)
    put(memory, event + VALUE, value)
    put_link(memory, event + NEXT, 0)
    put_link(memory, last + NEXT, event)


@inline_kernel
def schedule(network: EventNetwork, driver: int, time: float, value: float, cut: float) -> None:
    """Add an event, in place of the driver's events from the time `cut` on."""
    memory, row = network.memory, driver_word(network.wires, driver)
    words, links = memory.words, memory.links
    place, count = links[row + PLACE], links[QUEUED]
    if place == 0:
        place = count = count + 1
        put_link(memory, QUEUED, count)
    elif words[row + TIME] < cut:
        _append(memory, row, time, value, cut)
        return
    else:
        _cut_after(memory, row)
    put(memory, row + TIME, time)
    put(memory, row + VALUE, value)
    _sift(memory, network.wires.first_heap_word, place, count, row, time)


@inline_kernel
def take_event(network: EventNetwork) -> None:
    """Carry out the earliest event."""
    wires, memory = network.wires, network.memory
    words, links, heap = memory.words, memory.links, wires.first_heap_word
    row, count = links[heap + 1], links[QUEUED]
    value, following = words[row + VALUE], links[row + NEXT]
    if following != 0:
        put(memory, row + TIME, words[following + TIME])
        put(memory, row + VALUE, words[following + VALUE])
        put_link(memory, row + NEXT, _free(memory, following))
        _sift(memory, heap, 1, count, row, words[row + TIME])
    else:
        put_link(memory, row + PLACE, 0)
        put_link(memory, QUEUED, count - 1)
        if count > 1:
            _sift(memory, heap, 1, count - 1, links[heap + count], words[heap + count])
        else:
            put(memory, heap + 1, math.inf)
    driver = (row - wires.first_driver_word) >> DRIVER_SHIFT
    set_driver(network, driver, value)
    if wires.wakes[driver]:
        call_on(network, wires.cell[driver])


def busiest_cell(network: EventNetwork) -> int:
    """Return the cell that has the most events waiting on one output."""

    def length(driver: int) -> int:
        links, count = network.memory.links, 0
        event = links[driver_word(network.wires, driver) + NEXT]
        while event:
            event, count = links[event + NEXT], count + 1
        return count

    return int(network.wires.cell[max(range(len(network.wires.cell)), key=length)])
