"""What an edit changed besides what was asked for, in words."""

import textwrap

from hfpn_studio.editing.notation import written
from hfpn_studio.model import Net, Process

_MOST_TOLD = 3


def side_effects(before: Net, after: Net) -> str:
    """The rates that followed their arcs or their kinds. One that was typed, or only respelled, is not told of."""
    old, new = ({element.name: element for element in net} for net in (before, after))
    deleted = old.keys() > new.keys()
    told = []
    for name, now in new.items():
        was = old.get(name)
        if was is now or not (isinstance(was, Process) and isinstance(now, Process)) or was.rate is None:
            continue
        rewired = [(arc.kind, arc.value == 1) for arc in was.arcs] != [(arc.kind, arc.value == 1) for arc in now.arcs]
        if now.rate is None:
            told.append(f"{name} has no rate now. It was {textwrap.shorten(written(was.rate), 80, placeholder=' …')}.")
        elif now.rate != was.rate and (deleted or rewired or was.kind != now.kind):
            told.append(f"The rate of {name} is now {textwrap.shorten(written(now.rate), 80, placeholder=' …')}.")
        elif now.kind != was.kind:
            told.append(f"{name} is now {now.kind}.")
    more = [f"{len(told) - _MOST_TOLD:,} more changed too."] * (len(told) > _MOST_TOLD)
    return " ".join(told[:_MOST_TOLD] + more)
