"""Exps, logs and powers are worked out side by side: each is a long chain of steps, which leaves the processor idle."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hfpn_studio.compiler.elementary import is_plain
from hfpn_studio.compiler.program import Assign, Statement
from hfpn_studio.expressions.tree import Expr, fold, postorder, rebuild

_MOST_REPEATED = 40  # terms that are computed a second time so that a call can be made early


class Pack(NamedTuple):
    """Assignments of calls to one function, which read none of each other's targets."""

    targets: Sequence[Expr]
    calls: Sequence[Expr]


def packed(statements: Sequence[Statement], width: int, temporary: Callable[[], Expr]) -> Iterator[Statement | Pack]:
    """The statements, with the calls of each straight run made at its start, up to `width` at once."""
    run, seen, calls = dict[Expr, Expr](), set[Expr](), list[Expr]()
    for statement in statements:
        if not isinstance(statement, Assign) or statement.target in seen or statement.target in run:
            yield from _packed_run(run, calls, width, temporary)
            run, seen, calls = {}, set(), []
        terms = list(postorder(statement.value, skip=seen)) if isinstance(statement, Assign) else []
        seen.update(terms)
        # A run assigns each variable once, before any use, so that a term has one value throughout.
        if (
            isinstance(statement, Assign)
            and statement.target not in seen
            and all(term.op != "row_at" for term in (statement.target, *terms))
        ):
            run[statement.target] = statement.value
            calls += filter(_is_call, terms)
        else:
            yield from _packed_run(run, calls, width, temporary)
            yield statement
            run, seen, calls = {}, set(), []
    yield from _packed_run(run, calls, width, temporary)


def _is_call(term: Expr) -> bool:
    if term.op == "^":
        return not (term.args[1].op == "number" and is_plain(term.args[1].value))
    return term.op in ("exp", "log")


def _packed_run(
    run: Mapping[Expr, Expr], calls: Sequence[Expr], width: int, temporary: Callable[[], Expr]
) -> Iterator[Statement | Pack]:
    kinds: dict[str, list[tuple[Expr, Expr]]] = {}
    for call in calls:
        if (early := _at_start(call, run)) is not None:
            kinds.setdefault(call.op, []).append((call, early))
    results: dict[Expr, Expr] = {}
    for pairs in kinds.values():
        for first in range(0, len(pairs) - 1, width):
            own, early_calls = zip(*pairs[first : first + width], strict=True)
            results.update((call, temporary()) for call in own)
            yield Pack([results[call] for call in own], early_calls)
    for target, value in run.items():
        yield Assign(target, fold(value, rebuild, results) if results else value)


def _at_start(call: Expr, run: Mapping[Expr, Expr]) -> Expr | None:
    """The call in terms of what is known before the run. None if that is long, or waits for another call."""
    pending, seen = list(call.args), set[Expr]()
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            if len(seen) > _MOST_REPEATED or _is_call(term):
                return None
            pending += [run[term]] if term in run else term.args

    def spelled(term: Expr, args: list[Expr]) -> Expr:
        return fold(run[term], spelled, memo) if term in run else rebuild(term, args)

    memo: dict[Expr, Expr] = {}
    return fold(call, spelled, memo)
