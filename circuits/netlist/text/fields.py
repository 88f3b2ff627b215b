"""Splits the text of a card into words and assignments."""

import functools
import re
from typing import NamedTuple

from _cosim.errors import ModelError

_NAME_IS = re.compile(r"([^\s=(){},'\"<>!*+]+)\s*=(?!=)\s*")
_NEXT_NAME = re.compile(r"[\s,+]*[^\s=(){},'\"<>!*+]+\s*=(?!=)")
_GAP = re.compile(r"[\s,()=]*")
_SPACE = re.compile(r"\s*")
_COMMAS = re.compile(r"[\s,]*")
_PLAIN = re.compile(r"[^\s,(){}='\"]*")
_SPECIAL = re.compile(r"[,(){}='\"]")
_BRACES = re.compile(r"[{}]")
_OPERATORS = "+-*/^?:<>=&|!,"


class Fields(NamedTuple):
    words: list[str]  # before the first assignment; brackets and commas only separate them
    named: dict[str, str]  # by lower-case name
    trailing: list[str]  # the words among and after the assignments


def split(text: str) -> Fields:
    """A value runs on over spaces for as long as brackets or operators join it."""
    if not _SPECIAL.search(text):
        return Fields(text.split(), {}, [])
    words, named, trailing = _split(text)
    return Fields(words.copy(), named.copy(), trailing.copy())


@functools.lru_cache(maxsize=1024)  # a subcircuit's lines come again for each instance
def _split(text: str) -> Fields:
    fields, at = Fields([], {}, []), 0
    while (at := _skip(_GAP, text, at)) < len(text):
        if name := _NAME_IS.match(text, at):
            at = _value_end(text, name.end())
            fields.named[name[1].lower()] = text[name.end() : at].strip().rstrip(",")
        else:
            start, at = at, _word_end(text, at)
            (fields.trailing if fields.named else fields.words).append(text[start:at])
    return fields


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def group_end(text: str, at: int) -> int:
    """Return the place after the braces or quotes that open at `at`."""
    if text[at] == "{":
        depth = 0
        for brace in _BRACES.finditer(text, at):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                return brace.end()
    elif text[at] == "}":
        raise ModelError("A } has no { before it. Remove it, or add the other.")
    elif (end := text.find(text[at], at + 1)) >= 0:
        return end + 1
    raise ModelError(f"A {text[at]} is never closed. Close it.")


def _word_end(text: str, start: int) -> int:
    at = start
    while (at := _skip(_PLAIN, text, at)) < len(text) and text[at] in "{}'\"":
        at = at + 1 if text[at] in "'\"" and at > start else group_end(text, at)
    return at


def _value_end(text: str, at: int) -> int:
    if _NEXT_NAME.match(text, at):
        return at
    depth = 0
    while (at := _skip(_PLAIN, text, at)) < len(text):
        mark = text[at]
        if mark in "{}" or (mark in "'\"" and not text[at - 1].isalnum()):
            at = group_end(text, at)
            continue
        depth += (mark == "(") - (mark == ")")
        if depth < 0 or (
            not depth and (mark == "," or mark.isspace()) and _NEXT_NAME.match(text, at)
        ):
            break
        if not mark.isspace():
            at = _skip(_COMMAS, text, at + 1) if mark == "," else at + 1
            continue
        after = _skip(_SPACE, text, at)
        joined = text[at - 1] in _OPERATORS or text[after : after + 1] in _OPERATORS + "("
        if not (depth or joined):
            break
        at = after
    return at
