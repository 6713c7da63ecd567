"""The harness of all chains: warm-up, then rounds of draws that double in length until the diagnostics are good.

Nothing adapts within a round, so its chains are independent and have the posterior as their target. A round
that falls short is dropped, and serves as warm-up for the next.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.checkpoints import State
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.chains.kernel import Chains, Kernel, log_prior, seconds_of
from hfpn_studio.estimation.chains.starts import first_draws, remarks_on_start
from hfpn_studio.estimation.particles.marginal import MarginalTarget
from hfpn_studio.estimation.sampling.preparation import remarks_on
from hfpn_studio.estimation.sampling.records import Draws, Request, Walks
from hfpn_studio.runner import Stopped

BUDGET_SECONDS = 60.0  # of one core, by `seconds_of`
_ENOUGH_DRAWS, _GOOD_R_HAT, _GOOD_R_HAT_IF_RANDOM = 1_000, 1.01, 1.02
_MOST_POSITIONS = 200_000  # chains times unknowns
_KEPT_DRAWS, _KEPT_NUMBERS, _ARCHIVED = 2**16, 2 * 10**6, 8_192
_BLOCK_SECONDS = 0.1  # between checkpoints
_USEFUL_LEAPS = 0.01  # the share accepted
_KEY = 0x636861696E


class Phase(NamedTuple):
    steps: int
    adapts: bool  # its scales; if not, it is a round of draws
    teaches: bool  # the next phase is tuned to its draws


def plan(first: int, most: int, draws: int | None, warmup: int | None) -> list[Phase]:
    """`first` is the length of the first round, and `most` the steps that the budget allows."""
    length = max(first, (draws or 0) // 2) if warmup is None else warmup
    windows = [length >> power for power in range(max(3, (length // first).bit_length() + 2), 0, -1)]
    phases = [Phase(steps, True, steps >= 8) for steps in (steps * 7 // 8 for steps in windows) if steps]
    if left := length - sum(phase.steps for phase in phases):
        phases.append(Phase(left, True, False))
    steps = draws or first
    while True:
        left = most - sum(phase.steps for phase in phases)
        if draws or (left < 3 * steps and steps > first):
            return [*phases, Phase(draws or max(left, steps), False, False)]
        phases.append(Phase(steps, False, warmup is None))
        phases += [Phase(min(first // 4, steps // 8), True, False)] * (warmup is None)
        steps *= 2


def diagnose(u: Floats) -> tuple[Floats, Floats]:
    """For draws (draw, chain, unknown): the lesser of bulk and tail effective size, and rank-normalised split R-hat."""
    own = u.T
    with np.errstate(all="ignore"):
        bulk, tail = array_stats.ess(own, method="bulk"), array_stats.ess(own, method="tail", prob=(0.05, 0.95))
        size, r_hat = np.minimum(bulk, tail), array_stats.rhat(own, method="rank")
    size = np.clip(np.nan_to_num(size, nan=1.0), 1, own[0].size)
    return size, np.minimum(np.nan_to_num(r_hat, nan=1e6), 1e6)


class Rounds:
    """`state` holds all that a resumed run needs, and is replaced only when a whole block of steps is done."""

    def __init__(self, request: Request, kernel: Kernel) -> None:
        self._request, self._kernel, self._runner = request, kernel, request.runner
        options, target = request.options, kernel.target
        self._count = options.chains or (32 if target.random else 64)
        if self._count * len(target) > _MOST_POSITIONS:
            raise HfpnError(f"sample: this net takes up to {_MOST_POSITIONS // len(target):,} chains. Use fewer.")
        self.state = self._runner.checkpoint.get("chains") or self._begin()
        target.step, target.in_the_limit = float(self.state["step"]) or None, bool(self.state["in_the_limit"])
        if isinstance(target, MarginalTarget):
            target.particles = int(self.state["particles"])
        seconds = seconds_of(target, self._count) * kernel.evaluations()
        self._block = math.ceil(_BLOCK_SECONDS / seconds)
        self._phases = plan(kernel.first_round, int(BUDGET_SECONDS / seconds), options.draws, options.warmup)
        self._capacity = max(64, min(_KEPT_DRAWS, _KEPT_NUMBERS // len(target)) // self._count)

    def _begin(self) -> State:
        target, kernel = self._kernel.target, self._kernel
        archive, scouts = first_draws(self._request, target)
        u, none = archive[np.arange(self._count) % len(archive)], np.zeros((0, self._count, len(target)))
        values = {
            "u": u,
            "log_likelihood": target.log_likelihood(u, (self._request.options.seed, _KEY)),
            "archive": archive,
            "scouts": scouts,
            "scales": kernel.scales,
            "leaps": True,
            "step": target.step or 0.0,
            "in_the_limit": target.in_the_limit,
            "particles": getattr(target, "particles", 0),
        }
        values |= dict.fromkeys(("phase", "done", "last_steps"), 0) | dict.fromkeys(("kept", "last"), none)
        values |= dict.fromkeys(("counts", "last_counts"), kernel.counts)
        return {name: np.array(value) for name, value in values.items()}

    def run(self) -> None:
        self._runner.checkpoint.put("chains", self.state)
        self._kernel.tune(tuned := self.state["archive"])
        while (index := int(self.state["phase"])) < len(self._phases):
            if tuned is not self.state["archive"]:
                self._kernel.tune(tuned := self.state["archive"])
            phase = self._phases[index]
            state = self._after_block(phase) if self.state["done"] < phase.steps else self._after_phase(phase)
            stopped = self._runner.halted  # runs that were cut short have passed for failures
            self.state = self.state if stopped else state
            self._runner.checkpoint.put("chains", self.state)
            self._runner.report("warming up" if phase.adapts else "sampling", self._share_done())

    def _share_done(self) -> float:
        """Where any round may be the last, each counts about the same."""
        total, first = sum(phase.steps for phase in self._phases), self._kernel.first_round
        done = sum(phase.steps for phase in self._phases[: int(self.state["phase"])]) + int(self.state["done"])
        return done / total if self._request.options.draws else math.log1p(done / first) / math.log1p(total / first)

    def _thinning(self, steps: int) -> int:
        return math.ceil(steps / self._capacity)

    def _after_block(self, phase: Phase) -> State:
        state, kernel, done = self.state, self._kernel, int(self.state["done"])
        key = self._request.options.seed, _KEY, int(state["phase"]), done
        chains, kept = Chains(kernel.target, state["u"], state["log_likelihood"], key), []
        kernel.scales, kernel.counts = state["scales"].copy(), state["counts"].copy()
        end, thinning = min(done + self._block, phase.steps), self._thinning(phase.steps)
        for number in range(done, end):
            kernel.leaps = bool(state["leaps"]) or (phase.adapts and number < 20)
            kernel.step(chains, number, phase.adapts * 2 / math.sqrt(1 + number / 2))
            if (number + 1) % thinning == 0:
                kept.append(chains.u.copy())
        return state | {
            "u": chains.u,
            "log_likelihood": chains.log_likelihood,
            "scales": kernel.scales,
            "counts": kernel.counts,
            "done": np.array(end),
            "kept": np.concatenate([state["kept"], kept]) if kept else state["kept"],
        }

    def _after_phase(self, phase: Phase) -> State:
        state, counts, kept = self.state.copy(), self.state["counts"], self.state["kept"]
        state |= {"phase": state["phase"] + 1, "done": np.array(0), "kept": kept[:0], "counts": 0 * counts}
        if not phase.adapts:
            state |= {"last": kept, "last_steps": np.array(phase.steps), "last_counts": counts}
            if state["phase"] == len(self._phases) or self._good(kept):
                return state | {"phase": np.array(len(self._phases))}
        if phase.adapts and counts[Kernel.LEAPS]:
            state["leaps"] = np.array(counts[Kernel.LEAPT] >= _USEFUL_LEAPS * counts[Kernel.LEAPS])
        if phase.teaches:
            generator = np.random.default_rng([self._request.options.seed, _KEY, int(state["phase"])])
            late = kept[len(kept) // 4 :]
            if self._request.start is not None:
                late = late[:, self._rescue(state, generator)]
            flat = late.reshape(-1, kept.shape[2])
            if len(np.unique(flat[:, 0])) > 4 * kept.shape[2]:
                state["archive"] = flat[generator.permutation(len(flat))[:_ARCHIVED]]
        return state

    def _rescue(self, state: State, generator: np.random.Generator) -> Mask:
        """Move the chains that their dispersal left in a far worse hollow to where others are. Returns those others."""
        heights = state["log_likelihood"] + log_prior(state["u"])
        fine = heights >= np.median(heights) - 15 - self._kernel.root.shape[0] / 2
        source = np.where(fine, np.arange(self._count), generator.choice(np.flatnonzero(fine), self._count))
        state["u"], state["log_likelihood"] = state["u"][source], state["log_likelihood"][source]
        return fine

    def _good(self, kept: Floats) -> bool:
        most = _GOOD_R_HAT_IF_RANDOM if self._kernel.target.random else _GOOD_R_HAT
        # The plain R-hat is quick, and is enough to tell a round that is far from mixed.
        if (kept.mean(axis=0).var(axis=0) > 4 * (most - 1) * kept.var(axis=0).mean(axis=0)).any():
            return False
        size, r_hat = diagnose(kept)
        return bool(size.min() >= _ENOUGH_DRAWS and r_hat.max() <= most)

    def draws(self) -> Draws:
        """Those of the last round or, if a longer one was under way, of that."""
        state, target, index = self.state, self._kernel.target, int(self.state["phase"])
        u, steps, counts = state["last"], int(state["last_steps"]), state["last_counts"]
        stride = self._thinning(steps)
        under_way = self._thinning(self._phases[min(index, len(self._phases) - 1)].steps)
        if index < len(self._phases) and not self._phases[index].adapts and state["done"] > steps:
            u, steps, counts, stride = state["kept"], int(state["done"]), state["counts"], under_way
        if len(u) < 8:
            walks = Walks(state["kept"], under_way, warming_up=True) if len(state["kept"]) > 1 else None
            trouble = "The chains were still warming up."
            return Draws(state["u"], None, np.ones(len(target)), troubles=(trouble,), walks=walks)
        (size, r_hat), flat = diagnose(u), u.reshape(-1, len(target))
        accepted = counts[Kernel.ACCEPTED] / max(counts[Kernel.TRIED], 1)
        remarks = [self._kernel.remarks(counts)]
        with suppress(Stopped):
            remarks.append(remarks_on(target, flat))
        if self._request.start is not None and not self._runner.halted:
            remarks.append(remarks_on_start(target, flat, state["scouts"]))
        troubles, notes = (tuple(sentence for own in part for sentence in own) for part in zip(*remarks, strict=True))
        if stuck := int((u == u[0]).all(axis=(0, 2)).sum()):
            troubles += (f"{stuck} of the {self._count} chains never moved.",)
        notes += (f"{self._count} chains of {steps:,} steps after warm-up, with {accepted:.0%} of moves accepted.",)
        if self._request.options.draws is None and steps == self._phases[-1].steps:
            notes += ("The default budget is spent. Set draws= for longer chains.",)
        return Draws(flat, None, size, r_hat, troubles=troubles, notes=notes, walks=Walks(u, stride))


def run(request: Request, kernel: Kernel) -> Draws:
    rounds = Rounds(request, kernel)
    with suppress(Stopped):
        rounds.run()
    return rounds.draws()
