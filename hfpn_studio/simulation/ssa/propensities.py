"""Mass-action propensities in their shortest form: one fixed factor times the counts."""

from collections.abc import Container, Mapping
from functools import reduce

from hfpn_studio.compiler.equations import REFUSED, State
from hfpn_studio.expressions.tree import ONE, ZERO, Expr, all_of, select


def shortened(propensity: Expr, moved: Mapping[Expr, State], varying: Container[Expr]) -> Expr:
    """The same value. `varying` holds the parts that read the `moved` states.

    The test of the sign moves to the fixed factor, and a count that is a factor needs no test that it is there.
    """
    tests: list[Expr] = []
    rate, if_negative = propensity, None
    while rate.op == "if":
        condition, then, otherwise = rate.args
        if if_negative is None and then in (ZERO, REFUSED) and _tests_sign(condition, otherwise):
            rate, if_negative = otherwise, then
        elif otherwise is ZERO:
            rate, tests = then, tests + _parts(condition, "and")
        else:
            break
    fixed, counts, waiting = ONE, [], [rate]
    while waiting:
        part = waiting.pop()
        if part not in varying:
            fixed *= part
        elif part in moved and moved[part].lower is ZERO:
            counts.append(part)
        elif part.op == "*" and len(counts) < 16:
            waiting += part.args
        elif part.op == "/" and part.args[1] not in varying:
            fixed /= part.args[1]
            waiting.append(part.args[0])
        else:
            return propensity
    needless = {count >= ONE for count in counts if moved[count].whole}
    tests = [test for test in tests if test not in needless]
    if if_negative is None or (if_negative is REFUSED and tests):  # a lack of reactants must not hide the sign
        return propensity
    product = reduce(Expr.__mul__, counts, select(fixed < 0, if_negative, fixed))
    return select(all_of(tests), product, 0)


def _tests_sign(condition: Expr, value: Expr) -> bool:
    if condition.op != "<" or condition.args[1] is not ZERO:
        return False
    return condition.args[0] is value or (value.op == "if" and value.args[1:] == (condition.args[0], ZERO))


def _parts(tree: Expr, op: str) -> list[Expr]:
    found, waiting = [], [tree]
    while waiting:
        part = waiting.pop()
        if part.op == op:
            waiting += part.args
        else:
            found.append(part)
    return found
