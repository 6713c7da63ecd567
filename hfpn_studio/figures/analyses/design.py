"""What the nets predict of the best experiments, and how much each time would tell."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.figures.description import (
    INK,
    NEUTRAL,
    Key,
    Line,
    Panel,
    Plot,
    Points,
    Rule,
    colour,
    shortened,
    time_label,
)
from hfpn_studio.figures.gallery import View

if TYPE_CHECKING:
    from hfpn_studio.selection.design.result import Design

_MOST_PANELS, _MOST_KNOCKOUTS = 12, 3


def views(design: Design) -> dict[str, View]:
    found = {}
    if design.record.forecasts:
        about = "What is predicted for the best experiments. " + (
            "A measurement tells the nets apart where their bands lie far from each other."
            if len(design.names) > 1
            else "A measurement tells most where the band is widest against the noise."
        )
        found["predictions"] = View("Predictions", about, partial(describe_predictions, design))
    about = "How much one measurement would tell at each time. A broad hill forgives a sample that is a little late."
    return found | {"information": View("Information", about, partial(describe_information, design))}


def _time_label(design: Design) -> str:
    return time_label(design.problems[0].free_run.data.time_unit)


def describe_predictions(design: Design) -> Plot:
    panels = []
    for forecast in design.record.forecasts:
        entity, knockout, times = forecast.entity, forecast.knockout, np.array(forecast.times)
        row = next(row for row in design if (row.entity, row.knockout) == (entity, knockout))
        quantiles = np.frombuffer(forecast.quantiles, "<f4").reshape(len(design.names), 3, -1).astype(float)
        lines = tuple(
            Line(times, median, colour(at), band=(low, high), label=name)
            for at, (name, (low, median, high)) in enumerate(zip(design.names, quantiles, strict=True))
        )
        reference = design.assays[entity].reference
        unit = "" if reference is None else f"Ratio to time {reference:.4g}"
        title = f"{shortened(entity, 16)} {shortened(design.condition(knockout), 34)}: {row.bits:z.2f} bits"
        panels.append(Panel(title, lines, (), unit, name=f"{entity} {knockout}", rules=(Rule(row.time, True, INK),)))
    keys = [Key(shortened(name), colour(at)) for at, name in enumerate(design.names)]
    keys += [Key("90% of the runs that the data allow", NEUTRAL, "band"), Rule(0, True, INK).key("best time")]
    caption = "The best experiments, in reading order. The bands leave out the noise of the measurement."
    return Plot(design.headline, caption, _time_label(design), tuple(panels), tuple(keys))


def describe_information(design: Design) -> Plot:
    entities, panels = list(dict.fromkeys(row.entity for row in design)), []
    top = math.log2(len(design.names)) or max((row.bits for row in design), default=0) or 1.0
    best = [own for own in dict.fromkeys(row.knockout for row in design) if own is not None][:_MOST_KNOCKOUTS]
    looks = [(None, NEUTRAL), *((knockout, colour(at)) for at, knockout in enumerate(best))]
    for entity in entities[:_MOST_PANELS]:
        curves = [(design.information(entity, own), ink, design.condition(own)) for own, ink in looks]
        lines = tuple(Line(design.times, bits, ink, label=label, joins=True) for bits, ink, label in curves[::-1])
        dots = tuple(Points(design.times, bits, ink, label=label) for bits, ink, label in curves)
        dots, limits = dots * (len(design.times) < 8), (-0.03 * top, 1.05 * top)
        panels.append(Panel(shortened(entity), lines, dots, "Bits", name=entity, limits=limits, shares="bits"))
    about = "which net is true" if len(design.names) > 1 else "the unknowns"
    caption = f"The information about {about} that one measurement is expected to give"
    caption += ", unperturbed and under the best knockouts." if best else "."
    caption += f" Showing the best {_MOST_PANELS} of {len(entities):,} entities." * (len(entities) > _MOST_PANELS)
    keys = tuple(Key(shortened(design.condition(own), 40), ink) for own, ink in looks)
    return Plot(design.headline, caption, _time_label(design), tuple(panels) or (Panel(""),), keys)
