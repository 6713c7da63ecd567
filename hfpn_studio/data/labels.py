"""Time, replicate and condition in the label of a sample, such as WT_ZT4_rep2."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from hfpn_studio.data.numerals import is_number, normal
from hfpn_studio.data.units import SECONDS, known_unit

_NUMBER = r"(?P<number>(?:(?<![^\s=(])-)?(?:\d+(?:[.,p]\d+)?|(?<![^\s=(])\.\d+))"
# Only in lower case are s and m units: 18S is an RNA and 10M a dose.
_UNIT = r"(?P<unit>seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|std|[hd]p[if]|h|d|(?-i:s|m))(?![a-z])"
_START = r"(?<![a-z\d])"
_FORMS = [
    re.compile(form, re.I)
    for form in (
        rf"(?:{_START}|(?-i:(?<=[a-z])(?=ZT|CT)))(?P<prefix>ZT|CT)[ _.:=-]*{_NUMBER}(?: ?{_UNIT})?",
        rf"(?P<prefix>circadian|zeitgeber) time[ :]*{_NUMBER}(?: ?{_UNIT})?",
        rf"{_START}(?:time ?(?:point)?|tp|t)[ _:=]*{_NUMBER}(?:[ _]?\(?{_UNIT})?",
        rf"(?:^X|{_START}|(?<=[a-z]{{2}})(?=\d+(?:h|min))){_NUMBER}[ _.-]?\(?{_UNIT}",
        rf"{_START}(?P<prefix>day|hour|hr|min|d(?=\d))[ _]?{_NUMBER}(?![a-z\d])",
        rf"^(?-i:X){_NUMBER}(?![a-z\d])",  # R puts an X before a name that starts with a digit
        rf"^{_NUMBER}(?=_(?:\d\d?|[a-h])$|[ _-]+\(?(?:rep|r\d))",
    )
]
_FURTHER = re.compile(rf" ?{_NUMBER} ?{_UNIT}|(?<=h)(?P<minutes>[0-5]\d)(?!\d)", re.I)
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_REPLICATE = re.compile(
    rf"{_START}(?:(?:bio|biol|biological|tech|technical)[ _.-]?)?"
    r"(?:(?:replicate|repeat|repl?|mouse|animal|sample|exp|batch)[ _.#-]*(\d+|[a-z])|(?:b?r|[msn])(\d+))"
    r"(?![a-z\d])",
    re.I,
)
_TOKEN = re.compile(r"\d+\.\d+[^\W\d_]+|[^\W_]+(?:[+-]/[+-]|\+|-(?![^\W_]))?|[+-]/[+-]|^[+-]")


@dataclass(frozen=True)
class TimeLabel:
    number: str  # as written, since the decimal mark is settled for a table as a whole
    unit: str = ""
    rest: str = ""  # of the label
    bare: bool = False  # nothing but the number marks it as a time


@lru_cache(maxsize=4096)
def time_label(label: str) -> TimeLabel | None:
    label = normal(label)
    if is_number(label):
        return TimeLabel(label, bare=True)
    if clock := _CLOCK.fullmatch(label):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return TimeLabel(repr((hours * 3600 + minutes * 60 + seconds) / 3600), "clock")
    if re.match(r"[XT]?0_\d+(?:h|min)", label):
        return None  # half an hour or five hours
    for form in _FORMS:
        if found := form.search(label):
            parts = found.groupdict()
            number, end = parts["number"].lower().replace("p", "."), found.end()
            unit = known_unit(parts.get("unit") or parts.get("prefix") or "")
            if parts.get("unit") and (further := _FURTHER.match(label, end)):  # 1h30min
                small, extra = known_unit(further["unit"] or "min"), further["number"] or further["minutes"]
                if SECONDS[small] < SECONDS[unit] and number.isdigit() and extra.isdigit():
                    number = repr(int(number) + int(extra) * SECONDS[small] / SECONDS[unit])
                    end = further.end()
            return TimeLabel(number, unit, f"{label[: found.start()]} {label[end:].lstrip('-')}".strip())
    return None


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
