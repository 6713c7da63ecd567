"""What every long method of estimation asks of its problem before it starts."""

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.problem import Problem

MAX_UNKNOWNS = 2_000  # memory grows with their square


def snapshot_of(problem: Problem, verb: str, needs_unknowns: bool = True) -> Problem:
    """A copy that later edits of the net do not reach, if the problem is one that can be worked on."""
    if not isinstance(problem, Problem):
        raise HfpnError(
            f"{verb} needs a Problem, not a {type(problem).__name__}. Pass hs.Problem(net, data) or project.problem()."
        )
    problem = problem.snapshot()
    if needs_unknowns and not problem.unknowns:
        raise HfpnError(
            f"Net {problem.net.name!r} has nothing to estimate. Mark each unknown value with a prior, such as "
            "prior=hs.LogNormal(median=1.0, sigma=1.0)."
        )
    if len(problem.unknowns) > MAX_UNKNOWNS:
        raise HfpnError(
            f"Net {problem.net.name!r} has {len(problem.unknowns):,} unknowns, and a {verb} takes up to "
            f"{MAX_UNKNOWNS:,}. Remove the priors of some, or {verb} a part of the net."
        )
    return problem
