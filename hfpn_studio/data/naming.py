"""The names of series, from annotation columns and from headers with replicate suffixes."""

import re
from collections import Counter

from hfpn_studio.data.headers import Role, role_of
from hfpn_studio.data.matching import PROBE
from hfpn_studio.data.numerals import is_gap
from hfpn_studio.data.writing import unguarded

_SYMBOL = re.compile(r"(?=.*[^\W\d_])\S{1,24}")
_NAMED_SUFFIX = re.compile(
    r"(.+?)(?:[ _.-]+|(?<=\d)(?=rep))\(?(?:(?:bio)?(?:replicate|repl?)[ _.#-]*|r)(\d+|(?<!r)[a-h])\)?", re.I
)
_BARE_SUFFIX = re.compile(r"(.+?)(?:[ _#]+\(?|\.+|-)(\d{1,2}|[A-Ha-h])\)?")


def name_column(columns: dict[int, tuple[str, list[str]]]) -> int:
    """Of some (header, cells), the one that holds gene symbols, or else the best identifier."""

    def merit(column: int) -> tuple[bool, ...]:
        header, cells = columns[column]
        role = role_of(header)
        written = [cell for cell in cells[:: len(cells) // 500 + 1] if not is_gap(cell)]
        symbols = [cell for cell in written if _SYMBOL.fullmatch(cell) and not PROBE.fullmatch(cell)]
        named = role in (Role.GENE, Role.PROBE, Role.NAME)
        # The GCT format keeps symbols under Description.
        varied = 2 * len(set(written)) > len(written) and (role is Role.OTHER or header == "Description")
        symbolic = 2 * len(symbols) > len(written) and (named or varied)
        return bool(written), symbolic, "symbol" in header.casefold(), role is Role.GENE, named

    return max(columns, key=merit)


def series_names(symbols: list[str], ids: list[str]) -> list[str]:
    """Each symbol, with its id where several probes share it, and the id alone where there is no symbol."""
    symbols = [unguarded(symbol) for symbol in symbols]
    if not ids:
        return symbols
    probes = Counter(symbol for symbol, _ in set(zip(symbols, ids, strict=True)))
    return [
        own if own and is_gap(symbol) else f"{symbol} ({own})" if own and probes[symbol] > 1 else symbol
        for symbol, own in zip(symbols, ids, strict=True)
    ]


def split_replicates(names: list[str], pool: bool | None, bare: bool) -> tuple[list[str], list[str]]:
    """Names such as Per2_rep1 as series and replicates. With `bare`, a plain run of Per2_1 too."""
    if pool is False:
        return names, []
    found = [_NAMED_SUFFIX.fullmatch(name) if "r" in name or "R" in name else None for name in names]
    stems = Counter(match[1] for match in found if match)
    # Alone, IL_R1 or Tgfb-r2 is a receptor.
    found = [match if match and (stems[match[1]] > 1 or "rep" in match[0].lower()) else None for match in found]
    if not any(found) and (bare or pool):
        found = [_BARE_SUFFIX.fullmatch(name) for name in names]
        if not pool and not _plainly_replicates(names, found):
            return names, []
    if not any(found):
        return names, []
    series = [match[1] if match else name for match, name in zip(found, names, strict=True)]
    return series, [match[2] if match else "" for match in found]


def _plainly_replicates(names: list[str], found: list[re.Match[str] | None]) -> bool:
    """True of Per2_1, Per2_2, Cry1_1, Cry1_2 and of Per2, Per2.1, but not of x_1, x_2 or IL_1, IL_6."""
    suffixes: dict[str, list[str]] = {}
    for name, match in zip(names, found, strict=True):
        suffixes.setdefault(match[1] if match else name, []).append(match[2].upper() if match else "")
    runs = {stem: "".join(sorted(own)) for stem, own in suffixes.items() if len(own) > 1}
    counted = all("123456789101112".startswith(run) or "ABCDEFGH".startswith(run) for run in runs.values())
    if not runs or not counted or 2 * len(runs) <= len(suffixes) or min(map(len, runs)) < 3:
        return False
    # Nkx2-1 and Nkx2-2, also written with a point, are two genes.
    if any(match and match[0][len(match[1])] == "-" for match in found):
        return False
    dotted = any(match and "." in match[0] and match[1] not in names for match in found)
    return len(runs) > 1 or (not dotted and any(stem[-1].isdigit() or stem in names for stem in runs))
