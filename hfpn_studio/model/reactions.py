"""Reactions, which are flows or jumps according to the method of simulation."""

from msgspec.structs import replace

from hfpn_studio.model.net import Net


def with_jumps(net: Net) -> Net:
    """The net with each reaction as a stochastic process. It is the net itself if it has none."""
    reactions = [own for own in net.processes.values() if own.reaction and own.kind == "continuous"]
    jumping = net.copy() if reactions else net
    for process in reactions:
        jumping.put(replace(process, kind="stochastic"))
    return jumping
