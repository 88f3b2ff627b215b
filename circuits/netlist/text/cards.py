"""Turns files into cards: logical lines with no comments, and with includes put in their place."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from _cosim.errors import ModelError, warn
from _cosim.files import MAX_BYTES, read_text
from circuits.netlist.text import kicad

MAX_INCLUDE_DEPTH = 20
MAX_INCLUDES = 2000
MAX_LINES = 1_000_000
# The first line of a numerical device's model. Each of its lines is a card, so they are kept apart.
NUMERICAL = re.compile(r"(?i)\.model\s+\S+\s+(numd|nbjt|numos)\b(.*)")

_LINE_END = re.compile(r"\r*\n|\r")
_PLAIN_LINE = re.compile(r"\w[\w \t.+-]*")  # with nothing to cut, respell or join
_COMMENT = re.compile(r'"[^"]*"|(;|(?<!\S)(?:\$(?!\S)|//))|(?<!\S)(\$[^\s,()]*)')
_FIRST_NODES = re.compile(r"(?m)^[ \t]*[^\W\d]\S*[ \t]+(\S+)[ \t]+(\S+)")
_DOLLAR_NET = re.compile(r"\$([dgn]_|\d+n\d)")
_FILE = re.compile(r"(?i)\.(inc\w*|lib)\s+\$\S*$")
_COMMAND_IS = re.compile(r"^(\.\w+)\s*=\s*")  # as in .temp=100
_KICAD_NET = re.compile(r"\b(Net-|unconnected-)\(([^\s()]*)\)")  # as newer KiCads respell it
# KiCad exports a symbol's fields as they stand if a value in them has quotes.
_KICAD_FIELDS = re.compile(r'^X?(\S+ .*)type="X" model="(.*)" lib=""$')
_INVISIBLE = dict.fromkeys(map(ord, "\x1a\ufeff\u200b"))
_TYPESET = str.maketrans("\u2212\u2013\u201c\u201d\u2018\u2019", "--\"\"''") | _INVISIBLE
_READ_AS_FIRST_LINE = """
    .subckt .model .param .include .inc .lib .func .tran .options .option .temp .global .ic .print
    .control""".split()
_ANALYSES = ("tran", "op", "dc", "ac")
_NOT_NETLISTS = {
    **dict.fromkeys(
        (".urdf", ".xacro", ".xml", ".mjcf"), "a mechanism. Give it as the URDF: urdf= or --urdf"
    ),
    ".asc": "LTspice's schematic. Give the .net file of View > SPICE Netlist",
    ".sch": "a schematic. Export a SPICE netlist from it",
    ".kicad_pcb": "a board's layout. Give its .kicad_sch",
}


class CardError(ModelError):
    """An error that already names its file and line."""


class Card(NamedTuple):
    text: str
    path: str
    line: int
    included: bool = False
    from_library: bool = False  # only the definitions of such a file count

    @property
    def origin(self) -> str:
        return f"{self.path}, line {self.line}: "

    @property
    def keyword(self) -> str:
        first = self.text.split(None, 1)[0].lower()
        return first.partition("/")[0]  # PSpice has such as .tran/op

    @property
    def rest(self) -> str:
        return "".join(self.text.split(None, 1)[1:])

    def error(self, problem: object) -> CardError:
        shown = self.text if len(self.text) <= 200 else f"{self.text[:200]} ..."
        return CardError(f"{self.origin}{problem}\n    {shown}")

    @contextmanager
    def blamed(self, within: str = "") -> Iterator[None]:
        """Give the errors of a block this card's place and text."""
        try:
            yield
        except CardError:
            raise
        except ModelError as problem:
            raise self.error(f"{problem}{f' (Inside {within}.)' if within else ''}") from None
        except RecursionError:
            raise self.error("Its parameters or functions are nested too deep.") from None
        except ArithmeticError:
            raise self.error("A number is out of range. Check the values.") from None


def _lines_of(text: str) -> list[str]:
    return _LINE_END.split(text) if "\r" in text else text.split("\n")


def _dollar_names(text: str) -> set[str]:
    """Return the words with a dollar sign that stand where only a node can."""
    lines = _FIRST_NODES.findall(text) if "$" in text else []
    return {word.lower() for words in lines for word in words if word[0] == "$"}


def _without_comment(line: str, names: set[str] | None) -> str:
    """A word that starts with $ starts a comment, unless it is one of `names` or a net of PSpice's.

    In a script, where `names` is None, it is a variable.
    """
    for match in _COMMENT.finditer(line):
        word = (match[2] or "").lower()
        is_name = names is None or word in names or _DOLLAR_NET.match(word) or _FILE.match(line)
        if match[1] or (word and not is_name):
            return line[: match.start()].rstrip()
    return line


def _cards_of(lines: list[str], first: int, template: Card) -> list[Card]:
    names, in_script, continues = _dollar_names("\n".join(lines)), False, False
    path, _, included, from_library = template[1:]
    cards: list[Card] = []
    more: dict[int, list[str]] = {}  # the lines that continue a card, by its place
    for number, line in enumerate(map(str.strip, lines), first):
        if not continues and _PLAIN_LINE.fullmatch(line):
            cards.append(tuple.__new__(Card, (line, path, number, included, from_library)))
            continue
        if not line or line[0] in "*#$":
            continue
        line = _KICAD_FIELDS.sub(r"X\1\2", line) if line.endswith('lib=""') else line
        line = _without_comment(line, None if in_script else names)
        line = _COMMAND_IS.sub(r"\1 ", _KICAD_NET.sub(r"\1_\2_", line))
        in_script = line.lower().startswith(".control") or (in_script and line[:1] != ".")
        text = line.removesuffix("\\\\")
        if cards and (continues or text.startswith(("+", ")")) or _fills(cards[-1], text)):
            more.setdefault(len(cards) - 1, []).append(text.removeprefix("+"))
        elif text:
            more[len(cards)] = []
            cards.append(Card(text, path, number, included, from_library))
        continues = text != line
    for k, parts in more.items():
        gap = "\n" if NUMERICAL.match(cards[k].text) else " "
        cards[k] = Card(gap.join([cards[k].text, *parts]).strip(), *cards[k][1:])
    return cards if all(cards[k].text for k in more) else [card for card in cards if card.text]


def _fills(card: Card, text: str) -> bool:
    """Say whether a line with no + can only be more of a model's parameters."""
    return card.text[:6].lower() == ".model" and re.match(r"\(|\w+\s*=", text) is not None


class Deck:
    """The cards of a netlist or a library, and of all that it includes."""

    def __init__(
        self, path: str | os.PathLike[str], *, is_library: bool = False, text: str | None = None
    ) -> None:
        """`text` stands for the file's, if it is given."""
        self.title = ""
        self.cards: list[Card] = []
        self.missing: list[str] = []  # libraries that are named but not there
        self.ended: list[Card] = []  # what follows `.end`
        self._open: list[tuple[str, str]] = []  # the file and section of each include under way
        self._files = self._characters = self._lines = 0
        if what := _NOT_NETLISTS.get(Path(path).suffix.lower()):
            raise ModelError(f"{path} is not a netlist, but {what}.")
        if text is None and Path(path).suffix.lower() in kicad.SUFFIXES:
            text, path = kicad.netlist_of(path), f"{os.fspath(path)} (as exported)"
        self._read(Card("", os.fspath(path), 0, is_library, is_library), "", text)

    def _read(self, template: Card, section: str, text: str | None = None) -> None:
        text = read_text(template.path) if text is None else text
        self._characters += len(text)
        self._lines += max(text.count("\n"), text.count("\r"))
        if self._characters > MAX_BYTES or self._lines > MAX_LINES:
            raise ModelError(
                f"With {template.path}, the netlist is past the limit of {MAX_LINES:,} lines or "
                f"{MAX_BYTES >> 20} MiB. Include only what it needs."
            )
        lines, first = _lines_of(text.translate(_TYPESET)), 1
        opening = lines[0].lower().split()[:1]
        if not template.included and not (opening and opening[0] in _READ_AS_FIRST_LINE):
            self.title = re.sub(r"(?i)^\.title\b", "", lines.pop(0).strip()).strip()
            first = 2
        if self.title.startswith("(export"):
            raise ModelError(f"{template.path} is KiCad's board netlist. Export a SPICE netlist.")
        self._open.append((os.path.realpath(template.path), section))
        cards = _in_section(_cards_of(lines, first, template), section)
        for card in _outside_control(cards):
            if card.text[0] != ".":
                self.cards.append(card)
                continue
            if card.keyword == ".end" and not template.included:
                self._end(list(cards))
                break
            if card.keyword in (".include", ".inc", ".incl", ".lib"):
                with card.blamed():
                    self._include(card)
            elif card.keyword != ".end":
                self.cards.append(card)
        self._open.pop()

    def _end(self, rest: list[Card]) -> None:
        """A script is no part of the circuit, and may give its analyses from after `.end`."""
        keywords, self.ended = [card.keyword for card in rest], rest
        if keywords[:1] != [".control"] or ".endc" not in keywords:
            return
        if not any(card.keyword[1:] in _ANALYSES for card in self.cards if card.text[0] == "."):
            end = keywords.index(".endc") + 1
            self.cards += _outside_control(iter(rest[:end]))
            self.ended = rest[end:]

    def _include(self, card: Card) -> None:
        name, section = _file_and_section(card)
        is_library = card.keyword == ".lib"
        path = find_file(name, Path(card.path).parent)
        if path is None and is_library:
            self.missing.append(name)
            return
        if path is None:
            raise ModelError(
                f"There is no file '{name}'. Put it beside the netlist, or mend its path."
            )
        key = os.path.realpath(path), section
        if key in self._open:
            chain = " > ".join(Path(file).name for file, _ in [*self._open, key])
            raise ModelError(f"The includes form a cycle: {chain}. Remove one of them.")
        self._files += 1
        if len(self._open) > MAX_INCLUDE_DEPTH or self._files > MAX_INCLUDES:
            raise ModelError(
                f"Includes are past the limit of {MAX_INCLUDE_DEPTH} deep or {MAX_INCLUDES:,} in "
                "all. Join some of the files."
            )
        only_definitions = card.from_library or (is_library and not section)
        self._read(Card("", str(path), 0, True, only_definitions), section)


def _file_and_section(card: Card) -> tuple[str, str]:
    if quoted := re.fullmatch(r"""(["'])(.+?)\1\s*(\S*)""", card.rest):
        return quoted[2], quoted[3].lower()
    if not card.rest and card.keyword == ".lib":
        return "nom.lib", ""  # PSpice's own
    if not card.rest:
        raise ModelError(f"{card.keyword} needs the name of a file.")
    *name, last = card.rest.rsplit(None, 1)
    if card.keyword == ".lib" and name and not re.search(r"[./\\]", last):
        return name[0], last.lower()
    return card.rest, ""


def find_file(name: str, folder: Path) -> Path | None:
    """Find a file as Windows would, or else one of that name beside the file that asks for it."""
    wanted = PurePosixPath(name.replace("\\", "/"))
    for candidate in (wanted, PurePosixPath(wanted.name)):
        path = folder
        try:
            for part in candidate.parts:
                if not (path / part).exists():
                    part = next(
                        (n for n in sorted(os.listdir(path)) if n.lower() == part.lower()), part
                    )
                path /= part
            if path.is_file():
                return path
        except (OSError, ValueError):
            continue
    return None


def _in_section(cards: list[Card], section: str) -> Iterator[Card]:
    """Yield the cards between `.lib section` and `.endl`; with no section, those outside any."""
    has_sections = any(card.keyword == ".endl" for card in cards if card.text[0] == ".")
    if not (has_sections or section):
        yield from cards
        return
    present, found = "", not section
    for card in cards:
        if has_sections and card.keyword == ".lib" and re.fullmatch(r"[\w-]+", card.rest):
            present = card.rest.lower()
            found |= present == section
        elif card.keyword == ".endl":
            present = ""
        elif present == section:
            yield card
    if not found:
        raise ModelError(f"The library has no section '{section}'. Check its .lib lines.")


def _outside_control(cards: Iterator[Card]) -> Iterator[Card]:
    """Skip ngspice's scripts, which are never run, but keep their analyses and options."""
    opened, has_run = None, False
    for card in cards:
        if card.text[0] != "." and not opened:
            yield card
        elif card.keyword in (".control", ".endc", ".aliases", ".endaliases"):
            opened = None if card.keyword.startswith(".end") else card
        elif not opened:
            yield card
        elif card.keyword in (*_ANALYSES, "meas", "fourier") and "$" not in card.text:
            has_run = True
            yield card._replace(text=f".{card.text}")
        elif re.match(r"(?i)options?\s|set\s+(temp|tnom)\b", card.text) and not has_run:
            if "$" in card.text:
                _warn_not_run(card)
            else:
                yield card._replace(text=f".options {card.rest}")
        elif card.keyword in ("alter", "altermod", "alterparam"):
            _warn_not_run(card)
    if opened:
        raise opened.error("This block is never ended. Add .endc, or .endaliases.")


def _warn_not_run(card: Card) -> None:
    warn(f"{card.origin}A .control block is not run, so '{card.text}' changes nothing.")
