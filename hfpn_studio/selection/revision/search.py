"""The search among revisions: rounds that give more effort to fewer of them.

To *sift* a point is to smooth it roughly, and to *descend* is to go on from there on the free run. The unrevised net,
whose choice is None, takes part throughout, so that no revision gains by the extra effort alone.
"""

from collections.abc import Sequence

from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.runner import Runner
from hfpn_studio.selection.revision.beliefs import Beliefs
from hfpn_studio.selection.revision.race import AFRESH, BLOCK, DESCEND, SIFT, Block, Depth
from hfpn_studio.selection.revision.records import SuggestOptions
from hfpn_studio.selection.revision.standings import Standings
from hfpn_studio.selection.revision.starts import Starts
from hfpn_studio.selection.revision.switchboard import Choice, Point

_HOPS = 3  # rounds in which thresholds are moved
_TRIES = 4  # the most fresh starts of a favoured revision, and the hops of the unrevised net in each round
_PROGRESS = (0.1, 0.25, 0.3, 0.35, 0.38, 0.42, 0.45, 0.55, 0.6, 0.66, 0.7)  # before each round, and after the last


class RevisionSearch:
    """`sifted` is ordered by the rough objective, and `descended` by −2 log posterior.

    The rounds are sized to fill whole blocks, which is why some take a few leaders fewer than `_many`.
    """

    def __init__(self, fit: Fit, beliefs: Beliefs, options: SuggestOptions, runner: Runner) -> None:
        self._fit, self._beliefs, self._options, self._runner = fit, beliefs, options, runner
        self._many, self._rounds = max(options.finalists, BLOCK), 0
        self.sifted, self.descended = (Standings(beliefs, fit.problem.free_run.data.count) for _ in range(2))
        self.residuals: dict[str, float] = {}

    def run(self) -> None:
        self._runner.report("screening", 0.0)
        self.starts = Starts(self._fit, self._beliefs, self._options, self._runner)
        self.residuals = self.starts.residuals
        self._sift(shortlist := self.starts.shortlist())
        promising = self._promising(shortlist)
        self._sift(self.starts.afresh([None, None, *promising]), AFRESH)
        self._vary_the_leaders(promising)
        leaders = self.sifted.leaders(3 * self._many - 2, every_form=True)
        self._descend([self.sifted[None], *leaders, self.starts.given])
        self._challenge_the_leaders()
        self._descend([self.descended[None], *self.descended.leaders(self._many - 1)])

    def _promising(self, shortlist: Sequence[Point]) -> list[Choice]:
        """The favoured revisions, several times each if they are few, and then the leaders."""
        favoured = [own.choice for own in shortlist if own.choice and self._beliefs.favours(own.choice)]
        leading = [own.choice for own in self.sifted.leaders(4 * self._many)]
        return [*favoured[: 3 * self._many] * _TRIES, *leading][: 4 * self._many - 2]

    def _vary_the_leaders(self, promising: Sequence[Choice]) -> None:
        """They try other regulators, other forms, and then other thresholds."""
        leaders = self.sifted.leaders(self._many)
        self._sift([*self.starts.rivals(leaders[:3], 2 * self._many), *self.starts.other_forms(leaders)])
        for _ in range(_HOPS):
            hopping = [*[None] * _TRIES, *promising, *(own.choice for own in self.sifted.leaders(self._many - 2))]
            self._sift(self.starts.hopped([self.sifted[own] for own in hopping], self._rounds))

    def _challenge_the_leaders(self) -> None:
        """Whatever could do as well starts from a leader's point, so that none leads by a luckier descent.

        That includes the unrevised net, which may do the same with its own regulations at other thresholds.
        """
        starts, leaders = self.starts, self.descended.leaders(self._many)
        if not leaders:
            return
        starts.take_the_noise_from(leaders[0])
        rivals = [*starts.rivals(leaders[:2], 2 * self._many - 4), *starts.other_forms(leaders[:2])]
        self.sifted.clear()  # with another noise, the rough objective is another
        self._sift([*rivals, *map(starts.unrevised, leaders[:BLOCK])])
        self._descend(
            [
                *self.sifted.leaders(self._many, every_form=True),
                *starts.siblings(leaders)[: self._many - 1],
                *starts.shaken([self.descended[None], *leaders[: max(1, self._options.finalists - 2)]], self._rounds),
                *map(starts.unrevised, leaders[:1]),
                self.sifted[None],
            ]
        )

    def _sift(self, points: Sequence[Point], depth: Depth = SIFT) -> None:
        self.sifted.add(self._round(points, depth, "fitting the shortlist"))

    def _descend(self, points: Sequence[Point]) -> None:
        self.descended.add(self._round(points, DESCEND, "refining the best"))
        self.starts.race.anchor_at(self.descended.first())

    def _round(self, points: Sequence[Point], depth: Depth, stage: str) -> list[Point]:
        runner, race = self._runner, self.starts.race
        runner.report(stage, _PROGRESS[self._rounds])
        self._rounds += 1
        blocks = [Block(points[at : at + BLOCK], depth, (self._rounds, at)) for at in range(0, len(points), BLOCK)]

        found = {own.name: own.restored(kept) for own in blocks if (kept := runner.checkpoint.get(own.name))}

        def keep(block: Block, ends: list[Point]) -> None:
            found[block.name] = ends
            runner.checkpoint.put(block.name, block.state_of(ends))

        share = _PROGRESS[self._rounds - 1], _PROGRESS[self._rounds]
        runner.each(race.attempt, [own for own in blocks if own.name not in found], keep, stage, share)
        runner.report(stage, share[1])
        return [point for own in blocks for point in found[own.name]]
