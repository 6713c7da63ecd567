"""Time, replicate and condition in the label of a sample, such as WT_ZT4_rep2."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from hfpn_studio.data.numerals import is_number, normal
from hfpn_studio.data.units import SECONDS, known_unit

_NUMBER = r"(?P<number>(?:(?<![^\s=(_])-)?(?:\d+(?:[.,p]\d+)?|(?<![^\s=(])\.\d+))"
# Only in lower case are s and m units: 18S is an RNA and 10M a dose.
_UNIT = r"(?P<unit>seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|std|[hd]p[if]|h|d|(?-i:s|m))(?![a-z])"
_START = r"(?<![a-z\d])"
_WITH_UNIT = re.compile(rf"(?:^X|{_START}|(?<=[a-z]{{2}})(?=\d+(?:h|min))){_NUMBER}[ _.-]?\(?{_UNIT}", re.I)
_FORMS = [
    re.compile(form, re.I)
    for form in (
        rf"(?:{_START}|(?-i:(?<=[a-z])(?=ZT|CT)))(?P<prefix>ZT|CT)[ _.:=-]*?{_NUMBER}(?: ?{_UNIT})?",
        rf"(?P<prefix>circadian|zeitgeber) time[ :]*{_NUMBER}(?: ?{_UNIT})?",
        rf"{_START}(?:time ?(?:point)?|tp|t)[ _:=]*{_NUMBER}(?:[ _]?\(?{_UNIT})?",
        _WITH_UNIT.pattern,
        rf"{_START}(?P<prefix>day|hour|hr|min|d(?=\d))[ _]?{_NUMBER}(?![a-z\d])",
        rf"^(?-i:X){_NUMBER}(?![a-z\d])",  # R puts an X before a name that starts with a digit
        rf"^{_NUMBER}(?=_(?:\d\d?|[a-h])$|[ _-]+\(?(?:rep|r\d))",
        rf"{_START}{_NUMBER}[ _]?(?P<unit>(?-i:ms)|msec|wks?|weeks?)(?![a-z])",  # last, since weeks are often an age
        rf"{_START}(?P<prefix>week|wk)[ _]?{_NUMBER}(?![a-z\d])",
    )
]
_FURTHER = re.compile(rf" ?{_NUMBER} ?{_UNIT}|(?<=h)(?P<minutes>[0-5]\d)(?!\d)", re.I)
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_SPELLINGS: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r"(?<![\d:])(\d{1,9}):([0-5]\d) ?(?:hours?|hrs?|h)(?![a-z])", re.I), r"\1h\2min"),
    (re.compile(r"(?<![\d:])(\d{1,9}):([0-5]\d) ?(?:minutes?|mins?)(?![a-z])", re.I), r"\1min\2s"),
    (re.compile(r"([ZC]T[ _]?\d{1,9}):([0-5]\d)(?![\d:])", re.I), r"\1h\2min"),
    (re.compile(r"^\d(?:\.\d+)?e[-+]?\d\d?(?= ?[a-z]+$)", re.I), lambda found: f"{Decimal(found[0]):f}"),
]
# Of these times only a part would be read: 1/2h, 1:30:15 h, day 2 08:00.
_ENDS_IN_A_PART = re.compile(r"(?:^|[\s_])\d+(?:/|:\d\d:)$|⁄$")
_DAY_AND_CLOCK = re.compile(r"^d(?:ay)?[ _]?\d+[ ,_]+\d\d?:\d\d", re.I)
_REPLICATE = re.compile(
    rf"{_START}(?:(?:bio|biol|biological|tech|technical)[ _.-]?)?"
    r"(?:(?:replicate|repeat|repl?|mouse|animal|sample|exp|batch)[ _.#-]*(\d+|[a-z])|(?:b?r|[msn])(\d+))"
    r"(?![a-z\d])",
    re.I,
)
_DOSE = r"\d+(?:\.\d+)?[ _](?:[munpμ]M|[munμ]g|Gy)(?![^\W_])"
_TOKEN = re.compile(rf"{_DOSE}|\d+\.\d+[^\W\d_]+|[^\W_]+(?:[+-]/[+-]|\+|-(?![^\W_]))?|[+-]/[+-]|^[+-]")
# Cell lines, hormones and cultures look like times: T24, T3, T47D, 3D.
_LIKE_A_NAME = re.compile(r"(?i:tp?|time ?(?:point)?)[ _]?\d+|T?\d+D")


@dataclass(frozen=True)
class TimeLabel:
    number: str  # as written, since the decimal mark is settled for a table as a whole
    unit: str = ""
    rest: str = ""  # of the label
    bare: bool = False  # nothing but the number marks it as a time
    lead: str = ""  # all that stands before the number
    span: tuple[int, int] = (0, 0)  # of the time in the label


@lru_cache(maxsize=4096)
def time_label(label: str) -> TimeLabel | None:
    if is_number(label):
        return TimeLabel(normal(label), bare=True)
    label = _plain(label)
    if clock := _CLOCK.fullmatch(label):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return TimeLabel(repr((hours * 3600 + minutes * 60 + seconds) / 3600), "clock")
    if re.match(r"[XT]?0_0*[1-9]\d*(?:h|min)", label):
        return None  # half an hour or five hours
    found = next(filter(None, (form.search(label) for form in _FORMS)), None)
    if found is None or _ENDS_IN_A_PART.search(label[: found.start("number")]) or _DAY_AND_CLOCK.search(label):
        return None
    return _label_at(found, label)


def _plain(label: str) -> str:
    """With 1:30 h and ZT1:30 as 1h30min, and 1e-3 s as 0.001 s."""
    label = normal(label)
    for pattern, plain in _SPELLINGS if ":" in label or label[:1].isdigit() else ():
        label = pattern.sub(plain, label)
    return label


def _label_at(found: re.Match[str], label: str) -> TimeLabel:
    parts = found.groupdict()
    number, end = parts["number"].lower().replace("p", "."), found.end()
    unit = last = known_unit(parts.get("unit") or parts.get("prefix") or "")
    is_summed = parts.get("unit") and number.removeprefix("-").isdigit()
    while is_summed and (further := _FURTHER.match(label, end)):  # 1h30min15s
        small, extra = known_unit(further["unit"] or "min"), further["number"] or further["minutes"]
        if SECONDS[small] >= SECONDS[last] or not extra.isdigit():
            break
        number = repr(float(number) + math.copysign(float(extra), float(number)) * SECONDS[small] / SECONDS[unit])
        last, end = small, further.end()
    rest = f"{label[: found.start()]} {label[end:].lstrip('-')}".strip()
    return TimeLabel(number, unit, rest, lead=label[: found.start("number")], span=(found.start(), end))


def time_labels(cells: Iterable[str]) -> dict[str, TimeLabel | None]:
    """`time_label` of each distinct cell. Where cells hold two times, as T47D_4h does, all of them decide together.

    One with a unit replaces the first, if it varies and the first is the same throughout or may be a name.
    """
    labels = {cell: time_label(cell) for cell in dict.fromkeys(cells)}
    others, firsts = {}, set()
    for cell, label in labels.items():
        if label and label.rest:
            text, (start, end) = _plain(cell), label.span
            if found := _WITH_UNIT.search(f"{text[:start]}{'#' * (end - start)}{text[end:]}"):
                others[cell] = _label_at(found, text)
                firsts.add(text[start:end])
    count = len({(other.number, other.unit) for other in others.values()})
    if count > 1 and (len(firsts) == 1 or (len(firsts) <= count and all(map(_LIKE_A_NAME.fullmatch, firsts)))):
        return labels | others
    return labels


def is_replicate(label: str) -> bool:
    return bool(_REPLICATE.fullmatch(label))


def replicates_and_conditions(labels: Sequence[str], places: Sequence[object]) -> tuple[list[str], list[str]]:
    """What labels say besides their time. `places` holds the time, or series, that each label belongs to.

    A word that recurs at several places groups samples, so it is a condition unless it plainly counts
    replicates. A numbered word at one place only, such as GSM1234, merely identifies a sample.
    """
    named = {label: ["".join(found) for found in _REPLICATE.findall(label)] for label in set(labels)}
    tokens = {label: _TOKEN.findall(_REPLICATE.sub(" ", label)) for label in named}
    seen_at: dict[str, set[object]] = {}
    for label, place in set(zip(labels, places, strict=True)):
        for token in tokens[label]:
            seen_at.setdefault(token, set()).add(place)
    counters = _counters(list(seen_at))
    replicates, conditions = {}, {}
    for label, own in tokens.items():
        replicates[label] = " ".join(named[label] + [token for token in own if token in counters])
        kept = [token if len(seen_at[token]) > 1 else _without_id(token) for token in own if token not in counters]
        conditions[label] = " ".join(filter(None, kept))
    return [replicates[label] for label in labels], [conditions[label] for label in labels]


def _counters(tokens: list[str]) -> set[str]:
    """The tokens that count 1, 2, 3 or A, B, C, unlike the doses 0, 10, 100 or the sexes F, M."""
    numbers = {token: int(token) for token in tokens if token.isdecimal() and len(token) < 10}
    letters = {token: ord(token.upper()) - 64 for token in tokens if re.fullmatch("[a-zA-Z]", token)}
    counters = set()
    for values in (numbers, letters):
        present, last = set(values.values()), 0
        while last + 1 in present or (values is numbers and last and last + 2 in present):  # one may be lost
            last += 1
        counters |= {token for token, value in values.items() if 1 <= value <= last}
    return counters


def _without_id(token: str) -> str:
    found = re.fullmatch(r"([a-zA-Z]*)\d+", token)
    return token if not found else found[1] if len(found[1]) > 1 else ""
