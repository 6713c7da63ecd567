"""Keeping the samples of one condition."""

import re
from dataclasses import replace

from hfpn_studio.data.keys import Block, Keys
from hfpn_studio.data.messages import listing, option
from hfpn_studio.data.options import Options
from hfpn_studio.errors import HfpnError

_UNLABELLED = "unlabelled"


def one_condition(block: Block, options: Options) -> Block:
    """`block` with the chosen condition only. Several are an error unless the user pools them."""
    title = block.grid.title
    axes = [(keys, _conditions(keys)) for keys in (block.rows, block.columns)]
    wanted = _terms(str(options.condition or ""))
    if wanted - {term for _, known in axes for terms in known.values() for term in terms}:
        names = [name for keys, known in axes if any(keys.conditions) for name in _shown(known).values()]
        has = f"It has {listing(dict.fromkeys(names), 12)}" if names else "It names none, so leave that out"
        raise HfpnError(f"{title} has no condition {options.condition!r}. {has}.")
    rows, columns = (_choose(keys, known, wanted, options, title) for keys, known in axes)
    return replace(block, rows=rows, columns=columns)


def _terms(condition: str) -> frozenset[str]:
    """WT1 has the terms wt and 1, so that WT can choose WT1 and WT2."""
    return frozenset(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+|[+-]/[+-]|\+|(?<!\w)-|-(?!\w)", condition.casefold()))


def _conditions(keys: Keys) -> dict[str, frozenset[str]]:
    return {label: _terms(label) or _terms(_UNLABELLED) for label in dict.fromkeys(keys.conditions)}


def _shown(known: dict[str, frozenset[str]]) -> dict[str, str]:
    """Each label without the words that all share, unless they are all it has."""
    shared = set.intersection(*(set(label.split()) for label in known))
    return {
        label: " ".join(dict.fromkeys(word for word in label.split() if word not in shared)) or label or _UNLABELLED
        for label in known
    }


def _choose(keys: Keys, known: dict[str, frozenset[str]], wanted: frozenset[str], options: Options, title: str) -> Keys:
    kinds = set(known.values())
    if len(kinds) < 2:
        return keys
    wanted &= frozenset.union(*kinds)
    fitting = {terms for terms in kinds if wanted <= terms}
    if wanted and not options.pool:
        # Beside LPS and LPS+Dex, LPS means the first.
        exact = wanted | frozenset.intersection(*kinds)
        least = frozenset.intersection(*fitting) if fitting else exact
        fitting = {exact} & fitting or {least} & fitting or fitting
    shown = _shown(known)
    if not fitting:
        every = listing(dict.fromkeys(shown.values()), 12)
        raise HfpnError(f"{title} has no condition {options.condition!r}. It has {every}.")
    kept = [index for index, label in enumerate(keys.conditions) if known[label] in fitting]
    if len(fitting) > 1 and not options.pool:
        first: dict[frozenset[str], int] = {}
        for index in kept:
            first.setdefault(known[keys.conditions[index]], index)
        names = [shown[keys.conditions[index]] for index in first.values()]
        one, other = list(first.values())[:2]
        raise HfpnError(
            f"{title} mixes the conditions {listing(names, 12)} ({keys.place(one)} and {keys.place(other)} "
            f"differ). Choose one with {option('condition', names[0])}, or, if they are really replicates, "
            f"use {option('pool', True)}."
        )
    return keys.take(kept)
