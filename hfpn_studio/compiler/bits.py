"""Integer steps on the bits of a row, which is what a random generator needs in order to run inside a kernel."""

from collections.abc import Callable, Iterable

from hfpn_studio.expressions.tree import Expr, node

Step = tuple[str, int]  # one of LLVM's integer instructions, or "xorshift", and its constant operand


def scrambled(value: Expr, steps: Iterable[Step]) -> Expr:
    """The double whose bits are those of `value` after the steps. It need not be a number."""
    return node("scramble", value, value=tuple(steps))


def emit_steps(instruction: Callable[[str], str], real: str, whole: str, value: str, steps: Iterable[Step]) -> str:
    bits = instruction(f"bitcast {real} {value} to {whole}")
    for step, operand in steps:
        constant = f"splat (i64 {operand})"
        if step == "xorshift":
            step, constant = "xor", instruction(f"lshr {whole} {bits}, {constant}")
        bits = instruction(f"{step} {whole} {bits}, {constant}")
    return instruction(f"bitcast {whole} {bits} to {real}")
