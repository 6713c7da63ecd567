"""A run at one time, as the player shows it on the net."""

from typing import NamedTuple

from hfpn_studio.model import ArcKey


class Moment(NamedTuple):
    """`levels` has each entity's and signal's value, and `fills` that as a share of its own peak in the run.

    `flux` has each process's activity from −1 to 1, for the width of its arcs. `above` says of each activator
    and inhibitor arc whether its entity is above the threshold. `blocked` names the processes that such arcs stop.
    """

    time: float
    levels: dict[str, float]
    fills: dict[str, float]
    flux: dict[str, float]
    above: dict[ArcKey, bool]
    blocked: frozenset[str]
