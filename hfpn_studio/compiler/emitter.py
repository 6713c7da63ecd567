"""Programs to LLVM's text form, at any vector width.

Each program becomes `void name(double *workspace, int64 repeats)`. A small one is a single function
that keeps its temporaries in registers. A large one is cut into short functions that talk through the
workspace, since LLVM's time grows faster than the length of a function.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple

from hfpn_studio.compiler import elementary
from hfpn_studio.compiler.bits import emit_joined, emit_part, emit_row_at, emit_steps, splat
from hfpn_studio.compiler.packing import Pack, packed
from hfpn_studio.compiler.program import Assign, Program, Rows, Statement, When, expressions_in, greater, lesser
from hfpn_studio.compiler.sharing import computed_once
from hfpn_studio.expressions.tree import Expr, fold, postorder, rebuild, symbol

SMALL_PROGRAM = 1500  # distinct nodes
PART_LENGTH = 250  # instructions
ABREAST = 4  # registers that one call of exp, log or a power fills: each alone would wait on its own last step

_ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_COMPARISONS = {">": "ogt", ">=": "oge", "<": "olt", "<=": "ole", "==": "oeq", "!=": "une"}
_INTRINSICS = {"abs": "fabs", "min": "minimum", "max": "maximum", "fma": "fmuladd"}
_MAGIC = 2.0**52  # adding it puts a small whole number in a double's lowest bits


class _Value(NamedTuple):
    name: str
    is_mask: bool = False


def emit(programs: Mapping[str, Program], rows: Rows, lanes: int, width: int = 0, register: int = 4) -> str:
    """The module for these programs. Large programs add rows for their temporaries to `rows`.

    With a `width`, a kernel does all its repeats for that many lanes before it turns to the next.
    A `register` holds so many doubles.
    """
    module = _Module(rows, width or lanes, lanes, register)
    for name, program in programs.items():
        module.kernel(name, program)
    return "\n".join([*module.shared.values(), *module.functions, '!0 = !{!"branch_weights", i32 1, i32 30}'])


def is_small(statements: Sequence[Statement], most: int) -> bool:
    return next(islice(postorder(*expressions_in(statements)), most, None), None) is None


class _Module:
    def __init__(self, rows: Rows, lanes: int, stride: int, register: int) -> None:
        self.rows = rows
        self.lanes, self.stride, self.register = lanes, stride, register
        self.real, self.whole, self.mask = (
            f"<{lanes} x {kind}>" if lanes > 1 else kind for kind in ("double", "i64", "i1")
        )
        self.shared: dict[str, str] = {}
        self.functions: list[str] = []
        self._pieces = count()

    def piece(self) -> Expr:
        """A new temporary."""
        return symbol(f"piece{next(self._pieces)}")

    def packed(self, statements: Sequence[Statement]) -> Iterable[Statement | Pack]:
        return packed(statements, max(1, ABREAST * self.register // self.lanes), self.piece)

    def kernel(self, name: str, program: Program) -> None:
        small = is_small(program.statements, SMALL_PROGRAM)
        function = _Function(self, small)
        carried = program.carried if small else ()
        for variable in carried:
            function.store(function.local(variable), function.load(function.row(variable)))
        function.lines += ["br label %loop", "loop:", "%left = phi i64 [%repeats, %entry], [%next, %again]"]
        if small:
            function.statements(self.packed(program.statements))
        else:
            function.outline(program.statements, program.rare)
        function.lines += ["br label %again", "again:", "%next = sub i64 %left, 1"]
        function.lines += ["%more = icmp sgt i64 %next, 0", "br i1 %more, label %loop, label %exit", "exit:"]
        for variable in carried:
            function.store(function.row(variable), function.load(function.local(variable)))
        if self.lanes < self.stride:
            part = f"void @{name}.part(ptr noalias %w, i64 %repeats) noinline"
            self.functions.append(function.text(f"internal {part}", "void"))
            function = _Function(self, small)
            for first in range(0, self.stride, self.lanes):
                own = function.instruction(f"getelementptr double, ptr %w, i64 {first}")
                function.lines.append(f"call void @{name}.part(ptr {own}, i64 %repeats)")
        header = f"void @{name}(ptr noalias %w, i64 %repeats)" + " noinline optnone" * program.rare
        self.functions.append(function.text(header, "void"))

    def function_for(self, op: str, count: int, inline: bool) -> str:
        """The name of the function that does `op`, declared or defined on first use."""
        if op not in elementary.FUNCTIONS:
            name = f"@llvm.{_INTRINSICS.get(op, op)}.{f'v{self.lanes}' * (self.lanes > 1)}f64"
            self.shared[name] = f"declare {self.real} {name}({', '.join([self.real] * count)})"
            return name
        name = f'@"{op}.{self.lanes}.{inline}"'
        if name not in self.shared:
            function = _Function(self, small=True)
            for i, argument in enumerate(elementary.ARGUMENTS[:count]):
                function.store(function.local(argument), f"%a{i}")
            function.statements(elementary.FUNCTIONS[op])
            result = function.value(elementary.RESULT).name
            arguments = ", ".join(f"{self.real} %a{i}" for i in range(count))
            header = f"internal {self.real} {name}({arguments}) {'alwaysinline' if inline else 'noinline'}"
            self.shared[name] = function.text(header, f"{self.real} {result}")
        return name


class _Function:
    def __init__(self, module: _Module, small: bool) -> None:
        self.module = module
        self.small = small
        self.lines: list[str] = []
        self.memo: dict[Expr, _Value] = {}  # what has been computed since a variable in it last changed
        self.locals: dict[Expr, str] = {}

    def text(self, header: str, result: str) -> str:
        allocations = (f"{name} = alloca {self.module.real}" for name in self.locals.values())
        return "\n".join([f"define {header} nounwind {{", "entry:", *allocations, *self.lines, f"ret {result}", "}"])

    def instruction(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    # Variables

    def local(self, variable: Expr) -> str:
        return self.locals.setdefault(variable, f"%local{len(self.locals)}")

    def row(self, variable: Expr) -> str:
        rows = self.module.rows
        if variable not in rows.index:
            rows.add([variable])
        return self.instruction(f"getelementptr double, ptr %w, i64 {rows.index[variable] * self.module.stride}")

    def address(self, variable: Expr) -> str:
        if variable.op == "row_at":
            first, index = self.row(variable.args[0]), self.value(variable.args[1]).name
            return emit_row_at(self.instruction, self.module.real, first, index)
        temporary = self.small and variable not in self.module.rows.index
        return self.local(variable) if temporary or variable in self.locals else self.row(variable)

    def load(self, address: str) -> str:
        return self.instruction(f"load {self.module.real}, ptr {address}, align 8")

    def store(self, address: str, value: str) -> None:
        self.lines.append(f"store {self.module.real} {value}, ptr {address}, align 8")

    # Statements

    def statements(self, statements: Iterable[Statement | Pack]) -> None:
        for statement in statements:
            if isinstance(statement, Pack):
                self.pack(statement)
            elif isinstance(statement, Assign):
                self.store(self.address(statement.target), self.real(self.value(statement.value)))
                if statement.target in self.memo:
                    self.memo.clear()
            else:
                after = self.branch(statement)
                self.statements(statement.body)
                self.join(after)

    def pack(self, pack: Pack) -> None:
        """Spare places repeat the last call."""
        own, places = self.module.lanes, 1 << (len(pack.calls) - 1).bit_length()
        wide, vectors = _Module(self.module.rows, own * places, 0, 0), []
        wide.shared = self.module.shared
        for trees in zip(*(call.args for call in pack.calls), strict=True):
            values = [self.real(self.value(trees[min(place, len(trees) - 1)])) for place in range(places)]
            vectors.append(f"{wide.real} {emit_joined(self.instruction, values, own)}")
        inline = self.small and wide.lanes <= self.module.register
        function = wide.function_for(pack.calls[0].op, len(vectors), inline)
        results = self.instruction(f"call {wide.real} {function}({', '.join(vectors)})")
        for place, target in enumerate(pack.targets):
            self.store(self.address(target), emit_part(self.instruction, f"{wide.real} {results}", place, own))

    def outline(self, statements: Sequence[Statement], rare: bool) -> None:
        """Emit the statements as calls to short functions. `rare` ones are compiled in haste, in half the time."""
        part = _Function(self.module, small=False)
        shared = computed_once(statements, self.module.piece)
        shortened = [short for long in shared for short in self.shortened(long)]
        for statement in shortened if rare else self.module.packed(shortened):
            if isinstance(statement, When) and not is_small(statement.body, PART_LENGTH):
                part = self.call(part, rare)
                after = self.branch(statement)
                self.outline(statement.body, rare or statement.rare)
                self.join(after)
            else:
                part.statements([statement])
                if len(part.lines) > PART_LENGTH:
                    part = self.call(part, rare)
        self.call(part, rare)

    def shortened(self, statement: Statement) -> list[Statement]:
        """The statement, after others that compute the pieces of its expression if that is long."""
        pieces: list[Statement] = []

        def visit(part: Expr, args: list[tuple[Expr, int]]) -> tuple[Expr, int]:
            part, size = rebuild(part, [arg for arg, _ in args]), 1 + sum(size for _, size in args)
            if size < PART_LENGTH // 2:
                return part, size
            pieces.append(Assign(piece := self.module.piece(), part))
            return piece, 1

        tree = statement.value if isinstance(statement, Assign) else statement.condition
        if is_small([Assign(tree, tree)], PART_LENGTH):
            return [statement]
        rest = fold(tree, visit)[0]
        if isinstance(statement, Assign):
            return [*pieces, statement._replace(value=rest)]
        return [*pieces, statement._replace(condition=rest)]

    def call(self, part: "_Function", rare: bool) -> "_Function":
        """Finish a part, call it, and return a new one."""
        if part.lines:
            name = f"@part{len(self.module.functions)}"
            header = f"internal void {name}(ptr noalias %w) noinline" + " optnone" * rare
            self.module.functions.append(part.text(header, "void"))
            self.lines.append(f"call void {name}(ptr %w)")
        return _Function(self.module, small=False)

    def branch(self, when: When) -> str:
        lanes = self.module.lanes
        bits = self.instruction(f"bitcast {self.module.mask} {self.mask(self.value(when.condition))} to i{lanes}")
        taken = self.instruction(f"icmp ne i{lanes} {bits}, 0")
        body, after = f"body{len(self.lines)}", f"after{len(self.lines)}"
        self.lines += [f"br i1 {taken}, label %{body}, label %{after}" + ", !prof !0" * when.rare, f"{body}:"]
        self.memo.clear()
        return after

    def join(self, after: str) -> None:
        self.lines += [f"br label %{after}", f"{after}:"]
        self.memo.clear()

    # Expressions

    def value(self, tree: Expr) -> _Value:
        return fold(tree, self.operation, self.memo)

    def constant(self, value: float) -> str:
        return splat(self.module.real, f"0x{struct.pack('>d', value).hex()}")

    def real(self, value: _Value) -> str:
        if not value.is_mask:
            return value.name
        real = self.module.real
        return self.instruction(
            f"select {self.module.mask} {value.name}, {real} {self.constant(1)}, {real} zeroinitializer"
        )

    def mask(self, value: _Value) -> str:
        if value.is_mask:
            return value.name
        return self.instruction(f"fcmp une {self.module.real} {value.name}, zeroinitializer")

    def operation(self, part: Expr, args: list[_Value]) -> _Value:
        op, real, mask = part.op, self.module.real, self.module.mask
        match op:
            case "number":
                return _Value(self.constant(part.value))
            case "symbol" | "row_at":
                return _Value(self.load(self.address(part)))
            case "scramble":
                return _Value(emit_steps(self.instruction, real, self.module.whole, args[0].name, part.value))
            case "and" | "or":
                return _Value(self.instruction(f"{op} {mask} {self.mask(args[0])}, {self.mask(args[1])}"), True)
            case "not":
                return _Value(self.instruction(f"xor {mask} {self.mask(args[0])}, {splat(mask, 'true')}"), True)
            case "if":
                condition, a, b = self.mask(args[0]), self.real(args[1]), self.real(args[2])
                return _Value(self.instruction(f"select {mask} {condition}, {real} {a}, {real} {b}"))
            case "^" if part.args[1].op == "number":
                if (plain := elementary.plain_power(part.args[0], part.args[1].value)) is not None:
                    return self.value(plain)
            case "min" | "max" if (bound := part.args[1]).op == "number" and abs(bound.value) > 0:
                return self.value((lesser if op == "min" else greater)(bound, part.args[0]))  # the same, but shorter
        names = [self.real(arg) for arg in args]
        if op in _COMPARISONS:
            return _Value(self.instruction(f"fcmp {_COMPARISONS[op]} {real} {', '.join(names)}"), True)
        if op in _ARITHMETIC or op == "neg":
            return _Value(self.instruction(f"{_ARITHMETIC.get(op, 'fneg')} {real} {', '.join(names)}"))
        if op in ("bit_or", "sign_bit"):
            whole = self.module.whole
            bits = [self.instruction(f"bitcast {real} {name} to {whole}") for name in names]
            if op == "sign_bit":
                return _Value(self.instruction(f"icmp slt {whole} {bits[0]}, zeroinitializer"), True)
            joined = self.instruction(f"or {whole} {', '.join(bits)}")
            return _Value(self.instruction(f"bitcast {whole} {joined} to {real}"))
        if op in ("two_to", "exponent", "mantissa"):
            return _Value(self.on_bits(op, names[0]))
        function = self.module.function_for(op, len(names), inline=self.small)
        return _Value(self.instruction(f"call {real} {function}({', '.join(f'{real} {name}' for name in names)})"))

    def on_bits(self, op: str, value: str) -> str:
        real, whole = self.module.real, self.module.whole
        steps = {
            "two_to": [("shl", 52)],
            "exponent": [("lshr", 52), ("or", (1023 + 52) << 52)],
            "mantissa": [("and", (1 << 52) - 1), ("or", 1023 << 52)],
        }
        bias = self.constant(_MAGIC + 1023)
        if op == "two_to":
            value = self.instruction(f"fadd {real} {value}, {bias}")
        value = self.instruction(f"bitcast {real} {value} to {whole}")
        for step, operand in steps[op]:
            value = self.instruction(f"{step} {whole} {value}, {splat(whole, operand)}")
        value = self.instruction(f"bitcast {whole} {value} to {real}")
        return self.instruction(f"fsub {real} {value}, {bias}") if op == "exponent" else value
