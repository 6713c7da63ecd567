"""What a kernel needs beyond arithmetic: steps on the bits of a row, lists of rows, and the joining of vectors."""

from collections.abc import Callable, Iterable

from hfpn_studio.expressions.tree import Expr, node

Step = tuple[str, int]  # one of LLVM's integer instructions, or "xorshift", and its constant operand


def scrambled(value: Expr, steps: Iterable[Step]) -> Expr:
    """The double whose bits are those of `value` after the steps. It need not be a number."""
    return node("scramble", value, value=tuple(steps))


def row_at(first: Expr, index: Expr) -> Expr:
    """The row so far after `first`, to read or to assign. The index is that of lane 0, and nothing checks it."""
    return node("row_at", first, index)


def splat(kind: str, value: object) -> str:
    """A constant of a type that is a vector, such as `<8 x i64>`, or a scalar."""
    return f"splat ({kind[:-1].rpartition(' ')[2]} {value})" if kind[0] == "<" else str(value)


def emit_row_at(instruction: Callable[[str], str], real: str, first: str, index: str) -> str:
    if real != "double":
        index = instruction(f"extractelement {real} {index}, i32 0")
    offset = instruction(f"fptosi double {index} to i64")
    return instruction(f"getelementptr {real}, ptr {first}, i64 {offset}")


def emit_steps(instruction: Callable[[str], str], real: str, whole: str, value: str, steps: Iterable[Step]) -> str:
    bits = instruction(f"bitcast {real} {value} to {whole}")
    for step, operand in steps:
        constant = splat(whole, operand)
        if step == "xorshift":
            step, constant = "xor", instruction(f"lshr {whole} {bits}, {constant}")
        bits = instruction(f"{step} {whole} {bits}, {constant}")
    return instruction(f"bitcast {whole} {bits} to {real}")


def _shuffle(first: str, second: str, lanes: range) -> str:
    return f"shufflevector {first}, {second}, <{len(lanes)} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"


def emit_joined(instruction: Callable[[str], str], values: list[str], lanes: int) -> str:
    """One vector of all the values, which have so many `lanes` each. Their number is a power of 2."""
    if lanes == 1:
        vector = "poison"
        for lane, value in enumerate(values):
            vector = instruction(f"insertelement <{len(values)} x double> {vector}, double {value}, i32 {lane}")
        return vector
    while len(values) > 1:
        typed, lanes = [f"<{lanes} x double> {value}" for value in values], 2 * lanes
        values = [instruction(_shuffle(*pair, range(lanes))) for pair in zip(typed[::2], typed[1::2], strict=True)]
    return values[0]


def emit_part(instruction: Callable[[str], str], vector: str, place: int, lanes: int) -> str:
    """The inverse of `emit_joined`. The `vector` is given with its type."""
    if lanes == 1:
        return instruction(f"extractelement {vector}, i32 {place}")
    return instruction(_shuffle(vector, vector, range(place * lanes, (place + 1) * lanes)))
