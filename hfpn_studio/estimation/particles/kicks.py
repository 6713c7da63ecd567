"""System noise for a net that needs error control: kicks at even intervals, with exact runs between them."""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.simulation.engine import Batch, Engine
from hfpn_studio.simulation.segments import SystemNoise

KICKS = 16  # over the data's span
_RTOL = 1e-5


def run_with_kicks(engine: Engine, batch: Batch, noise: SystemNoise, span: float, opens: bool, stop: Ints) -> Floats:
    """The markings (member, time, state). Each kick is in the middle of the interval whose noise it stands for.

    `opens` says that the batch begins a run, and is not its next piece.
    """
    equations, generator, interval = engine.equations, np.random.default_rng(batch.seed), span / KICKS
    inputs, states = batch.rows < len(equations.defaults), [equations.structure.states[at] for at in noise.states]
    lower = np.array([-math.inf if own.lower is None else equations.value_of(own.lower) for own in states])
    upper = np.array([math.inf if own.upper is None else equations.value_of(own.upper) for own in states])
    rows = np.append(batch.rows[inputs], len(equations.defaults) + engine.every_state)
    batch = batch._replace(recorded=engine.every_state, rtol=_RTOL)

    def kicked(marking: Floats, time: float, relative: float, additive: Floats | float) -> Batch:
        z, x = generator.standard_normal((len(marking), len(states))), marking[:, noise.states]
        x = x * np.exp(relative * z) if relative else x + additive * z
        marking[:, noise.states] = np.clip(
            x + 2 * np.maximum(lower - x, 0) - 2 * np.maximum(x - upper, 0), lower, upper
        )
        return batch._replace(rows=rows, columns=np.vstack([batch.columns[inputs], marking.T]), begin=time)

    piece, found, left = batch, [], batch.times
    if opens and noise.initial:
        start = engine.run(batch._replace(times=np.array([batch.begin])), stop=stop).markings[:, 0]
        piece = kicked(start, batch.begin, noise.initial, 0.0)
    moments = (np.arange(math.ceil(left[-1] / interval)) + 0.5) * interval
    for moment in moments[(moments >= batch.begin) & (moments < left[-1])].tolist():
        markings = engine.run(piece._replace(times=np.append(left[left <= moment], moment)), stop=stop).markings
        found.append(markings[:, :-1])
        root, left = math.sqrt(interval), left[left > moment]
        piece = kicked(markings[:, -1], moment, noise.relative * root, noise.additive * root)
    return np.concatenate([*found, engine.run(piece._replace(times=left), stop=stop).markings], axis=1)
