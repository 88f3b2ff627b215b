"""Writes the text of one LLVM function: instructions, in blocks that branch to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

from _cosim.jit.direct.values import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    NONE,
    NUMBERS,
    VECTOR,
    Items,
    Kind,
    Maybe,
    Several,
    Unsupported,
    Value,
    Word,
    common,
    items_of,
    tuple_of,
    zero,
)
from _cosim.records.record import LANES

_CASTS = {
    (BOOL, INT): "zext",
    (BOOL, FLOAT): "uitofp",
    (INT, FLOAT): "sitofp",
    (FLOAT, INT): "fptosi",
}
_ACCESSES = ("scalar", "float64", "int64", "uint32", "bool", "complex128")
# A load or a store with one of these marks overlaps none that has another.
MARKS = {name: f", !tbaa !{10 + 2 * k}" for k, name in enumerate(_ACCESSES)}
INVARIANT = ", !invariant.load !0"
METADATA = [
    "!0 = !{}",
    '!1 = !{!"cosim"}',
    '!2 = !{!"branch_weights", i32 1, i32 2000}',
    *(
        f'!{n} = !{{!{n + 1}, !{n + 1}, i64 0}}\n!{n + 1} = !{{!"{name}", !1, i64 0}}'
        for n, name in zip(range(10, 100, 2), _ACCESSES, strict=False)
    ),
]


@dataclass(eq=False)
class BasicBlock:
    label: str
    lines: list[str] = field(default_factory=list)
    end: str = "unreachable"


class Writer:
    def __init__(self, declarations: dict[str, None], is_kernel: bool, is_fused: bool) -> None:
        """`declarations` gathers what the module must say of functions and constants."""
        self.declarations = declarations
        self.is_kernel = is_kernel  # so it takes no negative index, and 1 / 0 is inf
        self.checks_bounds = not is_kernel
        self.liberty = " contract" * is_fused
        self.may_fail = False
        self.blocks: list[BasicBlock] = []
        self.block = self.new_block()
        self._registers = 0

    def new_block(self) -> BasicBlock:
        self.blocks.append(BasicBlock(f"b{len(self.blocks)}"))
        return self.blocks[-1]

    def register(self) -> str:
        self._registers += 1
        return f"%v{self._registers}"

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)

    def get(self, instruction: str) -> str:
        """Write an instruction, and return the register of its result."""
        register = self.register()
        self.block.lines.append(f"{register} = {instruction}")
        return register

    def value(self, kind: Kind, instruction: str) -> Value:
        return Value(kind, (self.get(instruction),))

    def slot(self) -> str:
        """Return the address of a word on the stack."""
        register = self.register()
        self.blocks[0].lines.insert(0, f"{register} = alloca i64")
        return register

    def outside(self, name: str, kind: Word, *arguments: Value) -> Value:
        """Call a function of LLVM's or of the C library."""
        types = [each.kind.words[0] for each in arguments]
        self.declarations[f"declare {kind.llvm} @{name}({', '.join(types)})"] = None
        return self.value(kind, f"call {kind.llvm} @{name}({listed(arguments)})")

    def jump(self, target: BasicBlock) -> None:
        self.block.end = f"br label %{target.label}"

    def branch(self, test: str, yes: BasicBlock, no: BasicBlock) -> None:
        self.block.end = f"br i1 {test}, label %{yes.label}, label %{no.label}"

    def fail_if(self, test: str) -> None:
        """Raise. Python learns what was raised by running the hook again."""
        rest, self.may_fail = self.new_block(), True
        self.block.end = f"br i1 {test}, label %fail, label %{rest.label}, !prof !2"
        self.block = rest

    def select(self, test: str, yes: Value, no: Value) -> Value:
        kind = common(yes.kind, no.kind)
        words = zip(kind.words, self.cast(yes, kind).words, self.cast(no, kind).words, strict=True)
        return Value(
            kind, tuple(self.get(f"select i1 {test}, {t} {a}, {t} {b}") for t, a, b in words)
        )

    def join(self, arrivals: Sequence[tuple[BasicBlock, Value]], target: BasicBlock) -> Value:
        """Return what is, in `target`, the value of whichever block has jumped there."""
        first = arrivals[0][1]
        if all(value == first for _, value in arrivals):
            return first
        kind = reduce(common, [value.kind for _, value in arrivals])
        rows = []
        for self.block, value in arrivals:
            rows.append(self.cast(value, kind).words)
        self.block = target
        words = []
        for llvm, column in zip(kind.words, zip(*rows, strict=True), strict=True):
            ways = [f"[{word}, %{b.label}]" for word, (b, _) in zip(column, arrivals, strict=True)]
            is_same = len(set(column)) == 1
            words.append(column[0] if is_same else self.get(f"phi {llvm} {', '.join(ways)}"))
        return Value(kind, tuple(words))

    def meet(self, arrivals: Sequence[tuple[BasicBlock, Value]]) -> Value:
        """Have these blocks jump to a new one, and return the value that they bring."""
        target = self.new_block()
        for self.block, _ in arrivals:
            self.jump(target)
        self.block = target
        return self.join(arrivals, target)

    def number(self, value: Value) -> Value:
        """Return a value as a plain number. None raises."""
        if isinstance(value.kind, Maybe):
            self.fail_if(self.get(f"xor i1 {value.words[1]}, true"))
            return Value(value.kind.number, value.words[:1])
        if value.kind not in NUMBERS:
            raise Unsupported(f"{value.kind} is not a number")
        return value

    def truth(self, value: Value) -> str:
        if value.kind is BOOL:
            return value.word
        if value == NONE:
            return "false"
        if isinstance(value.kind, Maybe):
            is_true = self.truth(Value(value.kind.number, value.words[:1]))
            return self.get(f"select i1 {value.words[1]}, i1 {is_true}, i1 false")
        if self.number(value).kind is INT:
            return self.get(f"icmp ne i64 {value.word}, 0")
        return self.get(f"fcmp une double {value.word}, 0.0")

    def cast(self, value: Value, kind: Kind) -> Value:
        if value.kind == kind or isinstance(kind, Items):
            return Value(kind, value.words)
        if isinstance(kind, Several):
            return tuple_of([*map(self.cast, items_of(value), kind.kinds)])
        if isinstance(kind, Maybe):
            if value == NONE:
                return zero(kind)
            inner = value.kind.number if isinstance(value.kind, Maybe) else value.kind
            word = self.cast(Value(inner, value.words[:1]), kind.number).word
            return Value(kind, (word, (*value.words, "true")[1]))
        if kind is COMPLEX:
            return self.complex(value, zero(FLOAT))
        if kind is VECTOR:
            word, llvm = self.cast(value, FLOAT).word, VECTOR.llvm
            first = self.get(f"insertelement {llvm} poison, double {word}, i64 0")
            mask = f"<{LANES} x i32> zeroinitializer"
            return self.value(kind, f"shufflevector {llvm} {first}, {llvm} poison, {mask}")
        value = self.number(value)
        if value.kind is kind:
            return value
        if kind is BOOL:
            return Value(BOOL, (self.truth(value),))
        how = _CASTS[value.kind, kind]  # type: ignore[index]
        return self.value(kind, f"{how} {listed([value])} to {kind.words[0]}")

    def complex(self, real: Value, imaginary: Value) -> Value:
        words = listed([self.cast(real, FLOAT)]), listed([self.cast(imaginary, FLOAT)])
        half = self.get(f"insertvalue {COMPLEX.llvm} poison, {words[0]}, 0")
        return self.value(COMPLEX, f"insertvalue {COMPLEX.llvm} {half}, {words[1]}, 1")

    def parts(self, value: Value) -> list[Value]:
        """Return the real and the imaginary part of a number."""
        whole = listed([self.cast(value, COMPLEX)])
        return [self.value(FLOAT, f"extractvalue {whole}, {k}") for k in range(2)]

    def index(self, value: Value) -> str:
        """Return a value that must be a whole number, as 64 bits."""
        if (value := self.number(value)).kind is FLOAT:
            raise Unsupported("a float stands for a whole number")
        return self.cast(value, INT).word

    def text(self) -> str:
        return "\n".join(f"{b.label}:\n" + "\n".join([*b.lines, b.end]) for b in self.blocks)


def listed(values: Sequence[Value]) -> str:
    """Return the words of these values with their types, as a call lists them."""
    pairs = (pair for value in values for pair in zip(value.kind.words, value.words, strict=True))
    return ", ".join(map(" ".join, pairs))
