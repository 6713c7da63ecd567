"""Putting typed text into the document, as one step to undo."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from hfpn_studio.editing.fields import Change, set_fields
from hfpn_studio.errors import HfpnError
from hfpn_studio.gui.document import Document
from hfpn_studio.layout import Part
from hfpn_studio.project import Project


def attempt(document: Document, description: str, change: Callable[[Project], Any], merge: Hashable = None) -> str:
    """Make a change that returns the new selection. Returns why it was refused, or nothing."""
    reasons: list[str] = []

    def note(reason: str) -> None:
        reasons.append(reason)

    document.refused.connect(note)
    try:
        return "" if document.edit(description, change, select=True, merge=merge) else reasons[-1]
    finally:
        document.refused.disconnect(note)


def store(
    document: Document, net: str, changes: Sequence[Change], new_parameters: Sequence[str] = (), merge: Hashable = None
) -> str:
    """`net` names the net that the text was typed for, which may no longer be the one on show."""

    def change(project: Project) -> Sequence[Part]:
        shown = project.current
        if project.net.name != net:
            if all(own.name != net for own in project.nets):
                raise HfpnError(f"{changes[0].text!r:.60} was typed for a net that is no longer there.")
            project.choose(net)
        selection = set_fields(project, changes, document.selection, new_parameters)
        project.current = shown
        return selection

    titles = {own.field.key if own.field.key == "condition" else own.field.title.casefold() for own in changes}
    return attempt(document, f"change of {titles.pop() if len(titles) == 1 else 'cells'}", change, merge)
