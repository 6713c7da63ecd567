"""A net's own scales of time and amount, from runs at the medians of its priors."""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.simulation.engine import Batch, Engine

_STEPS = 1024


class TrialRuns:
    """These are rough, and never fail: a run that blows up counts for as long as it was finite."""

    def __init__(self, engine: Engine, step: float | None) -> None:
        self._engine, self._step = engine, step
        priors = {name: q.prior for name, q in engine.equations.net.quantities.items() if q.prior is not None}
        self._rows = np.array([engine.equations.input_index[name] for name in priors], np.int64)
        self._columns = np.array([prior.quantile(np.array([0.5])) for prior in priors.values()]).reshape(-1, 1)

    def _run(self, length: float) -> Floats:
        """(time, state), at 17 evenly spaced times."""
        step = max(length / _STEPS, self._step or 0.0)
        batch = Batch(np.linspace(0, length, 17), step, self._rows, self._columns, self._engine.every_state)
        return np.nan_to_num(self._engine.run(batch).markings[0])

    def time_scale(self) -> float:
        """The shortest power of ten over which every state that moves slows down or turns; 1 if none moves."""
        for length in 10.0 ** np.arange(-9, 13):
            start, middle, end = self._run(length)[::8]
            early, late = np.abs(middle - start), np.abs(end - middle)
            if length >= (self._step or 0) and (early > 1e-9 * np.abs(start)).any() and (late <= early / 2).all():
                return float(length)
        return 1.0

    def levels(self, span: float, least: float) -> dict[str, float]:
        """The highest amount of each state, and at least `least`. One that stays at 0 takes the others' highest."""
        highest = np.maximum(np.abs(self._run(span)).max(axis=0), least)
        highest = np.where(highest > 0, highest, highest.max(initial=0) or 1.0)
        return dict(zip(self._engine.equations.state_names, highest.tolist(), strict=True))
