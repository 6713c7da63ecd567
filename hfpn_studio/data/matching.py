"""From the names that people type, and the genes of entities, to the series of a table."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.listing import quoted

# Affymetrix, Agilent, Illumina, RefSeq, Ensembl and its kin, Arabidopsis loci, bare Entrez or probe numbers.
_PROBE = (
    r"(?:\d+(?:_[a-z])?_[as]t|A_\d+_P\d+|(?:ILMN|[NX][MRP])_\d+|(?:ENS[A-Z]*|FB[a-z]{2}|WBGene)\d{5,}"
    r"|AT[1-5CM]G\d{5}|probe_?\d+|\d{4,})(?:\.\d+)?"
)
_MEASURE = r"(?:mRNA|mean|avg|expr|expression|level|[rf]pkm|tpm|cpm|counts?)"
PROBE = re.compile(_PROBE, re.I)
_SUFFIXED = re.compile(rf"(.+?)(?:[_ :]+({_PROBE})|[_ .]{_MEASURE})", re.I)
_PREFIXED = re.compile(rf"({_PROBE})[_ :]+(.+)", re.I)
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]")
_SPREAD = re.compile(r"sd|se|sem|std|stdev|cv|ci|err|error", re.I)
_LIST = re.compile(r"\s*(?:\||//+|;)\s*")
_SEPARATOR = re.compile(r"[_ :(\[|/;]")
_WORD = re.compile(r"[^\W_]+")


class Named(Protocol):
    """What matching needs of a table."""

    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def name_index(self) -> "NameIndex": ...


def folded(name: str) -> str:
    """Without case, and with one spelling of what Unicode has twice, such as é and µ."""
    return (name if name.isascii() else unicodedata.normalize("NFKC", name)).casefold()


def spellings(name: str) -> set[str]:
    """A series' name, and the gene names and probe ids that it is made of."""
    found = {name}
    if not _SEPARATOR.search(name):
        return found
    parts: Sequence[str | None] = ()
    if bracketed := _BRACKETED.fullmatch(name):
        outer, inner = bracketed.groups()
        if not _SPREAD.fullmatch(inner):
            # Beside a gene's name, brackets hold a unit or a remark more often than another name.
            parts = (outer, inner) if PROBE.fullmatch(outer) or PROBE.fullmatch(inner) else (outer,)
    elif _LIST.search(name):
        parts = _LIST.split(name)
    elif not PROBE.fullmatch(name) and (joined := _SUFFIXED.fullmatch(name) or _PREFIXED.fullmatch(name)):
        parts = joined.groups()
    return found.union(*(spellings(part) for part in parts if part))


class NameIndex:
    """Finds series by what a user types. `aliases` holds a second name, such as a probe id, for each."""

    def __init__(self, names: Sequence[str], source: str = "", aliases: Sequence[str] = ()) -> None:
        self.names = names
        self.aliases = aliases
        self.source = source or "the table"

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _by_alias(self) -> dict[str, list[int]]:
        return _places([alias] for alias in self.aliases)

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        return _places(map(_words, self.names))

    def candidates(self, typed: str) -> Iterator[tuple[int, bool]]:
        """The position of each series that `typed` may mean, and whether the case agrees too."""
        # Only the names that have its rarest word are taken apart, since a genome has many.
        for index in min((self._by_word.get(word, []) for word in _words(typed)), key=len):
            own = spellings(self.names[index])
            if folded(typed) in map(folded, own):
                yield index, typed in own

    def find(self, name: str) -> int:
        if isinstance(name, str) and name in self.positions:
            return self.positions[name]
        typed = str(name).strip()
        found = [index for index, _ in self.candidates(typed)]
        found = found or (self._by_alias.get(typed, []) if typed else [])
        if len(found) > 1:
            raise HfpnError(
                f"{name!r} fits several series in {self.source}: "
                f"{quoted((self.names[index] for index in found), 20)}. Give the full name of one."
            )
        if not found:
            raise HfpnError(f"There is no series {name!r} in {self.source}.{self._advice(typed)}")
        return found[0]

    def find_all(self, names: Iterable[str]) -> list[int]:
        return list(dict.fromkeys(map(self.find, [names] if isinstance(names, str) else names)))

    def _advice(self, typed: str) -> str:
        start = folded(typed[:2])
        near = [name for name in self.names if start in folded(name)]
        return did_you_mean(typed, near) or f" It has {quoted(self.names)}."


def _words(name: str) -> Iterable[str]:
    name = folded(name)
    return (name,) if name.isalnum() else {*_WORD.findall(name)} or ("",)


def _places(keys_of_each: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, keys in enumerate(keys_of_each):
        for key in keys:
            places.setdefault(key, []).append(place)
    return places


def find_series(table: Named, name: str) -> str:
    """The table's own name for `name`: the exact one, or else the only one apart from case and probe id."""
    return table.names[table.name_index.find(name)]


def may_have(table: Named, name: str) -> bool:
    """Whether at least one of the table's series fits `name`."""
    return name in table.name_index.positions or any(table.name_index.candidates(name.strip()))


def match_series(
    table: Named, genes: Mapping[str, Sequence[str]], names: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Series -> entity, given each entity's gene names and its own names.

    A gene name outranks an entity's own name, and the same case outranks another.
    """
    index = table.name_index
    ranked: dict[int, dict[tuple[int, bool], dict[str, None]]] = {}
    for kind, known in enumerate((genes, names)):
        for entity, aliases in known.items():
            for alias in filter(None, aliases):
                for position, same_case in index.candidates(alias):
                    ranked.setdefault(position, {}).setdefault((kind, not same_case), {})[entity] = None
    choose = "Choose with observe={SERIES: ENTITY} (--observe SERIES=ENTITY)."
    if not ranked:
        entities = dict.fromkeys([*(gene for aliases in genes.values() for gene in aliases), *names])
        raise HfpnError(
            f"No series in {index.source} is named after an entity or its gene. The table has "
            f"{quoted(table.names)}; the net has {quoted(entities)}. {choose}"
        )
    series_of: dict[str, list[str]] = {}
    for position, ranks in sorted(ranked.items()):
        series, best = table.names[position], list(ranks[min(ranks)])
        if len(best) > 1:
            raise HfpnError(f"Series {series!r} in {index.source} fits several entities: {quoted(best, 20)}. {choose}")
        series_of.setdefault(best[0], []).append(series)
    crowded = [f"{entity!r} by {quoted(own, 20)}" for entity, own in series_of.items() if len(own) > 1]
    if crowded:
        raise HfpnError(f"Several series in {index.source} fit one entity: {'; '.join(crowded)}. {choose}")
    return {own[0]: entity for entity, own in series_of.items()}
