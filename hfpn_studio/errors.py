"""The one error and the one warning that users meet."""

import difflib
from collections.abc import Iterable


class HfpnError(Exception):
    """Something the user can put right. The message names the place and says what to change."""


class HfpnWarning(UserWarning):
    """A result that was computed as asked but should not be trusted as it stands."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the known names nearest to `name`; empty if none is."""
    spellings: dict[str, list[str]] = {}
    for candidate in known:
        spellings.setdefault(candidate.casefold(), []).append(candidate)
    nearest = difflib.get_close_matches(str(name).casefold(), spellings, n=3)
    offers = [repr(spelling) for folded in nearest for spelling in spellings[folded]]
    return f" Did you mean {' or '.join(offers[:3])}?" if offers else ""
