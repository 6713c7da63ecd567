"""A posterior's draws, for each pair of a few unknowns."""

from collections.abc import Sequence

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.figures.description import Panel, Plot, Points, SideBySide, colour, shortened
from hfpn_studio.figures.unknowns import Margin, density_panel, positions_of

USUAL, MOST = 5, 10  # unknowns


def _correlations(posterior: Posterior) -> Floats:
    """Of the values as their axes have them: of logarithms, where those are log axes."""
    draws = posterior.draws
    logged = [prior.penalty().on_log_scale for prior in posterior.problem.free_run.unknowns.priors]
    y = np.where(logged, np.log(np.where(logged, draws, 1.0)), draws / np.abs(draws).max(axis=0))
    centred = np.where(np.ptp(y, axis=0) > 0, y - y.mean(axis=0), 0.0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-300
    return centred.T @ centred


def _entangled(correlations: Floats, first: list[int]) -> list[int]:
    """The closest pairs while there is room for two, and then whichever is closest to those. `first` leads."""
    strength, found = np.abs(correlations), list(first)
    np.fill_diagonal(strength, -1)
    while len(found) < min(USUAL, len(strength)):
        open_pairs = strength.copy()
        open_pairs[:, found] = -1
        if first or len(found) == USUAL - 1:
            found.append(int(open_pairs[first or found].max(axis=0).argmax()))
        else:
            pair = np.unravel_index(open_pairs.argmax(), open_pairs.shape)
            found = list(dict.fromkeys([*found, *map(int, pair)]))
    return found


def describe_pairs(posterior: Posterior, chosen: Sequence[str] = ()) -> Plot:
    correlations, shown, count = _correlations(posterior), positions_of(posterior.problem, chosen), len(posterior.names)
    caption = f"Each speck is one of {len(posterior.draws):,} draws, and r is the correlation on these axes."
    if len(shown) > MOST:
        caption += f" Showing the first {MOST} of the {len(shown):,} chosen."
    elif len(shown) < 2:
        partner = f" with {shortened(posterior.names[shown[0]])}" if shown else ""
        caption += f" Showing the {USUAL} of {count:,} unknowns that are most entangled{partner}." * (count > USUAL)
        shown = _entangled(correlations, shown) if shown or count > USUAL else list(range(count))
    shown, panels = shown[:MOST], []
    margins = [Margin(posterior, position) for position in shown]
    scales = [own.scale(own.reach) for own in margins]
    for row, (up, own) in enumerate(zip(margins, scales, strict=True)):
        for column, (across, scale) in enumerate(zip(margins, scales, strict=True)):
            name = f"{row} by {column}"
            if column > row:
                panels.append(Panel("", name=name, blank=True))
            elif column == row:
                panels.append(density_panel(scale.label, name, scale, [up.posterior()]))
            else:
                title = f"r = {correlations[shown[row], shown[column]]:+z.2f}".replace("-", "−")
                cloud = Points(across.draws, up.draws, colour(0), label=own.label, cloud=True)
                panels.append(
                    Panel(
                        title,
                        points=(cloud,),
                        value_label=own.label,
                        name=name,
                        limits=own.limits,
                        across=scale,
                        log=own.log,
                        shares=own.name,
                    )
                )
    return SideBySide(posterior.verdict, caption, "", tuple(panels), columns=len(shown))
