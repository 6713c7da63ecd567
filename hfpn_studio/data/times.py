"""The labels of a table's samples as times in one unit."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hfpn_studio.data.keys import Keys
from hfpn_studio.data.labels import TimeLabel, replicates_and_conditions, time_labels
from hfpn_studio.data.messages import Ask, option
from hfpn_studio.data.numerals import to_float
from hfpn_studio.data.options import Options
from hfpn_studio.data.units import convert, known_unit
from hfpn_studio.errors import HfpnError

Complaint = Callable[[int, str, Ask | None], HfpnError]  # about the cell of the sample with this index


def with_times(
    keys: Keys, cells: list[str], unit: str, mark: str, options: Options, error: Complaint
) -> tuple[Keys, str]:
    """`keys` with all that `cells` say, and the unit of the times. `unit` is what their header says."""

    def complain(cell: str, fault: str, ask: Ask | None = None) -> HfpnError:
        return error(cells.index(cell), fault, ask)

    labels = {}
    for cell, label in time_labels(cells).items():
        if label is None:
            what = f"{cell!r} is not a time" if cell else "the time is missing"
            raise complain(cell, f"{what}. Write a time such as 4, 30min or ZT4, or delete the {keys.axis}.")
        labels[cell] = label
    _require_plain_numbers(labels, complain)
    labels = _without_copy_numbers(labels, keys.axis, options, complain)
    numbers = {cell: _number(label, mark) for cell, label in labels.items()}
    for cell, number in numbers.items():
        if not math.isfinite(number):
            raise complain(cell, f"{cell!r} is not a finite time. Correct it.")
        if labels[cell].unit == "clock" and number < numbers[cells[0]]:
            raise complain(cell, f"{cell!r} may lie on the next day. Write the time since the start instead.")
    units = {cell: label.unit for cell, label in labels.items()}
    given = known_unit(options.time_unit or "")
    for cell in [cell for cell, own in units.items() if own == "clock"]:
        units[cell] = "min" if (unit or given) in ("min", "s") and cell.count(":") == 1 else "h"
    stated = set(units.values()) - {""}
    only = next(iter(stated)) if len(stated) == 1 else ""
    if given and (own := unit or (only if all(units.values()) else "")) not in ("", given):
        ask = Ask("time_unit", "Leave time_unit out.")
        raise complain(cells[0], f"the table gives its times in {own}, not {given}.", ask)
    for cell in [cell for cell, own in units.items() if not own]:
        units[cell] = unit or given or only
        if stated and not units[cell] and numbers[cell] != 0:
            raise complain(
                cell, f"{cell!r} has no unit.", Ask("time_unit", f"Add one, or use {option('time_unit', 'h')}.")
            )
    if len(used := set(units.values()) - {""}) > 1:
        used = {common := "s" if "ms" in used else "h"}
        for cell, number in numbers.items():
            numbers[cell] = float(convert(np.array(number), units[cell] or common, common))
    times = [numbers[cell] for cell in cells]
    replicates, conditions = replicates_and_conditions([labels[cell].rest for cell in cells], times)
    return replace(keys, times=times, replicates=replicates, conditions=conditions), "".join(used)


def _require_plain_numbers(labels: dict[str, TimeLabel], complain: Callable[[str, str], HfpnError]) -> None:
    """What stands before a number may be a part of it, if other labels do without."""
    leads = {label.lead for label in labels.values()}
    for cell, label in labels.items():
        if label.lead[-1:] == "-" and label.lead[:-1] in leads and label.number.strip("0"):
            fault = f"{cell!r} may be before time 0. If so, write a space before its minus, and otherwise remove that."
            raise complain(cell, fault)
        front = re.search(r"(?<!\d)(\d+)([_ ])$", label.lead)
        if front and label.lead[: front.start()] in leads:
            is_decimal = front[2] == "_" and label.number in ("5", "25", "75")
            if is_decimal or (front[2] == " " and re.fullmatch(r"\d{3}", label.number)):
                whole = f"{front[1]}{'.' * is_decimal}{label.number}"
                raise complain(cell, f"{cell!r} may mean {whole} or {label.number}. Write it as the other times are.")


def _number(label: TimeLabel, mark: str) -> float:
    if label.bare:
        number = to_float(label.number, mark)
        return number if math.isfinite(number) else to_float(label.number, ".,".replace(mark, ""))
    thousands = mark == "." and re.fullmatch(r"[1-9]\d{0,2},\d{3}", label.number)
    return float(label.number.replace(",", "" if thousands else "."))


def _without_copy_numbers(
    labels: dict[str, TimeLabel], axis: str, options: Options, complain: Callable[[str, str, Ask], HfpnError]
) -> dict[str, TimeLabel]:
    """R and pandas tell repeated headers apart as ZT4, ZT4.1, ZT4.2, which look like fractions."""
    copies: dict[tuple[str, str], list[int]] = {}
    for cell, label in labels.items():
        whole, point, copy = label.number.partition(".")
        if point and (len(copy) != 1 or re.search(rf"(?i)\.{copy} ?[hmsd](?!\d)", cell)):
            return labels
        copies.setdefault((whole, label.rest), []).append(int(copy or 0))
    runs = [sorted(run) for run in copies.values() if any(run)]
    counted = all(run == list(range(run[0], run[0] + len(run))) and run[0] <= 1 for run in runs)
    if not counted or not 1 < max(map(len, runs), default=0) < 9 or len(copies) < 2 or options.pool is False:
        return labels
    doubtful = next(cell for cell, label in labels.items() if "." in label.number)
    if labels[doubtful].bare and (axis == "row" or len(runs) < 2):
        return labels
    if not options.pool and (labels[doubtful].bare or len(runs) < 2):
        raise complain(
            doubtful,
            f"{doubtful!r} may be a time of its own or a replicate of {doubtful[:-2]!r}.",
            Ask("pool", f"Use {option('pool', True)} for a replicate, or pool=False (--no-pool) for a time."),
        )
    return {cell: replace(label, number=label.number.partition(".")[0]) for cell, label in labels.items()}
