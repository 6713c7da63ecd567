"""Nets for the tests of the stochastic engine."""

import hfpn_studio as hs


def counted(start, *processes, **fields):
    """Each process is (rate, inputs, outputs), and may end with further options."""
    net = hs.Net()
    for name, value in start.items():
        net.add_entity(name, value, kind="discrete", **fields.get(name, {}))
    for number, (rate, inputs, outputs, *more) in enumerate(processes):
        net.add_process(f"r{number}", kind="stochastic", rate=rate, inputs=inputs, outputs=outputs, **dict(*more))
    return net


def ring(count, tokens):
    """Each token moves on to the next place at a rate of 1."""
    names = [f"x{index}" for index in range(count)]
    moves = [(name, {name: 1}, {after: 1}) for name, after in zip(names, names[1:] + names[:1], strict=True)]
    return counted(dict.fromkeys(names, tokens), *moves)


def imported(start, *reactions, **parameters):
    """As SBML gives them: amounts with no minimum, and reactions (rate, inputs, outputs)."""
    net = hs.Net()
    for name, value in parameters.items():
        net.add_parameter(name, value)
    for name, value in start.items():
        net.add_entity(name, value, minimum=None)
    for number, (rate, inputs, outputs) in enumerate(reactions):
        net.add_process(f"r{number}", rate=rate, inputs=inputs, outputs=outputs, reaction=True)
    return net
