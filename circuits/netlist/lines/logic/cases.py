"""Finds which cases of a PINDLY rule may apply to a transition of its output.

A condition is 1, 0, or 1/2 if it depends on more than the transition.
"""

import re

TRANSITIONS = ("lh", "hl", "zh", "zl", "lz", "hz")
CASE = re.compile(r"(?s)(.*?)\bdelay\s*\(([^,]+),([^,]+),([^)]+)\)")
_MARKS = {"'0": 0.0, "?": 0.5, "'1": 1.0}
_GROUP = re.compile(r"(\w*)\s*\(([^()]*)\)")


def _factor(text: str, transition: str) -> float:
    word = text.strip("~ \t")
    truth = _MARKS.get(word, 0.5)
    if re.fullmatch(r"trn_[lhz$]{2}", word):
        truth = float(
            all(mark in ("$", end) for mark, end in zip(word[4:], transition, strict=True))
        )
    return 1.0 - truth if text.count("~") & 1 else truth


def _flat(text: str, transition: str) -> float:
    return max(
        0.5 if "^" in term else min(_factor(factor, transition) for factor in term.split("&"))
        for term in text.split("|")
    )


def _truth(condition: str, transition: str) -> float:
    def mark(group: re.Match[str]) -> str:
        return "?" if group[1] else list(_MARKS)[int(2 * _flat(group[2], transition))]

    count = 1
    while count:
        condition, count = _GROUP.subn(mark, condition)
    return _flat(condition, transition)


def delays_for(transition: str, cases: list[tuple[str, float]]) -> list[float]:
    """Return the delays of the cases, each a condition with a delay, that may be the first true."""
    delays = []
    for condition, delay in cases:
        truth = _truth(condition.strip(", \t") or "'1", transition)
        delays += [delay] * (truth > 0)
        if truth == 1:
            break
    return delays or [0.0]
