"""Units of time and their spellings."""

from hfpn_studio.arrays import Floats

SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400, "wk": 604800}

SPELLINGS = {
    spelling: unit
    for unit, spellings in {
        "ms": "ms msec millisecond milliseconds",
        "s": "s sec secs second seconds",
        "min": "m min mins minute minutes",
        "h": "h hr hrs hour hours hpi hpf std zt ct zeitgeber circadian",
        "d": "d day days dpi dpf",
        "wk": "wk wks week weeks",
    }.items()
    for spelling in spellings.split()
}


def known_unit(spelling: str) -> str:
    """A key of `SECONDS`; empty if `spelling` is none of them."""
    return SPELLINGS.get(spelling.strip(" ()[].").casefold(), "")


def convert(times: Floats, unit: str, target: str) -> Floats:
    # Dividing last keeps 90 min exactly 1.5 h.
    return times if unit == target else times * round(1000 * SECONDS[unit]) / round(1000 * SECONDS[target])
