"""What a form or a table knows of a field. Every field is shown as text and set from text."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from hfpn_studio.editing.elements import add_parameter, follow_discrete_entities, update
from hfpn_studio.editing.notation import choice_from, flag_from, typed_formula, written
from hfpn_studio.editing.parts import arc_at, element_at
from hfpn_studio.editing.sweeping import sweeping_once
from hfpn_studio.errors import HfpnError
from hfpn_studio.layout import Part
from hfpn_studio.model import Arc, ArcKey, Element, Net
from hfpn_studio.project import Project, Subnet

Subject = Element | Arc | Subnet | Net
Target = Part | None  # None is the net itself
Style = Literal["text", "lines", "formula", "number", "choice", "flag", "points"]


@dataclass(frozen=True, eq=False)
class Field:
    """`show(subject)` gives the text, and `write(project, target, text)` sets it.

    `write` may return the parts that it has renamed, as {old: new}. `blank` says what an empty field means, and is
    None if the field cannot be empty. `offers` gives the choices of a net, or suggestions if any text is allowed.
    `headings` are other words for the field in a spreadsheet.
    """

    key: str
    title: str
    help: str
    style: Style
    show: Callable[[Any], str]
    write: Callable[[Project, Any, str], Mapping[Part, Part] | None]
    blank: str | None = None
    offers: Callable[[Net], Iterable[str]] = lambda _: ()
    applies: Callable[[Any], bool] = lambda _: True
    headings: tuple[str, ...] = ()

    @property
    def numeric(self) -> bool:
        return self.style in ("formula", "number")


class Change(NamedTuple):
    target: Target
    field: Field
    text: str


def subject_at(project: Project, target: Target) -> Subject | None:
    if target is None:
        return project.net
    if isinstance(target, ArcKey):
        return arc_at(project.net, target)
    return element_at(project, target) or project.layout.subnets.get(target)


def set_field(project: Project, target: Target, field: Field, text: str) -> Mapping[Part, Part]:
    """Returns the parts that were renamed."""
    subject = subject_at(project, target)
    text = text if field.style == "lines" else text.strip()
    if subject is None:
        raise HfpnError(f"{text!r:.60} was typed for something that is no longer in the net.")
    if not field.applies(subject):
        if text:
            title = subject.title if isinstance(subject, Element) else "This part"
            raise HfpnError(f"{title} is of a kind that has no “{field.title}”. Change its kind first.")
        return {}
    if text == field.show(subject):
        return {}
    if not text and field.blank is None and field.style not in ("flag", "number"):
        raise HfpnError(f"“{field.title}” cannot be empty.")
    return field.write(project, target, text) or {}


def set_fields(
    project: Project, changes: Iterable[Change], selection: Iterable[Part] = (), new_parameters: Iterable[str] = ()
) -> list[Part]:
    """Make the changes, and return the selection under its new names."""
    renamed: dict[Part, Part] = {}
    for name in new_parameters:
        add_parameter(project, name)
    before = project.net.copy()
    with sweeping_once(project):
        for change in changes:
            renamed |= set_field(project, *change)
        follow_discrete_entities(project, before)

    def follow(part: Part) -> Part:
        if isinstance(part, ArcKey) and part not in renamed:
            return ArcKey(str(follow(part.process)), part.kind, str(follow(part.entity)))
        return renamed.get(part, part)

    return [follow(part) for part in selection]


def stored(
    key: str,
    title: str,
    help: str,
    style: Style = "text",
    read: Callable[[str], object] = str,
    text: Callable[[Any], str] = written,
    **more: Any,
) -> Field:
    """A field that is an attribute of its element. `read` turns text into its value, and `text` does the reverse."""

    def write(project: Project, name: str, typed: str) -> None:
        if key == "kind":
            update(project, name, kind=read(typed))
        else:
            project.net.put(replace(project.net[name], **{key: read(typed)}))

    return Field(key, title, help, style, lambda element: text(getattr(element, key)), write, **more)


def formula(key: str, title: str, help: str, empty: float | None = None, **more: Any) -> Field:
    return stored(key, title, help, "formula", lambda text: typed_formula(text) if text else empty, **more)


def flag(key: str, title: str, help: str, **more: Any) -> Field:
    return stored(key, title, help, "flag", flag_from, yes_or_no, **more)


def choice(key: str, title: str, help: str, words: Mapping[str, str], **more: Any) -> Field:
    """`words` gives what is shown for each value."""
    more["offers"] = lambda _: words.values()
    return stored(key, title, help, "choice", lambda text: choice_from(text, words), words.__getitem__, **more)


def yes_or_no(value: bool) -> str:
    return "yes" if value else "no"
