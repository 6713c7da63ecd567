"""The fields of entities, parameters and other definitions, and of notes, subnets and the net itself."""

from functools import cache

from msgspec.structs import replace

from hfpn_studio.data.units import SECONDS
from hfpn_studio.editing.arrangement import update_subnet
from hfpn_studio.editing.fields import Field, choice, flag, formula, stored, yes_or_no
from hfpn_studio.editing.names import rename
from hfpn_studio.editing.notation import (
    PRIORS,
    annotation_from,
    annotation_text,
    bound_from,
    flag_from,
    list_from,
    list_text,
    number_from,
    prior_from,
    prior_text,
    written,
)
from hfpn_studio.errors import HfpnError
from hfpn_studio.layout import Part
from hfpn_studio.model import Compartment
from hfpn_studio.project import Project


def _rename(project: Project, old: str, new: str) -> dict[Part, Part]:
    before = [element.name for element in project.net]
    rename(project, old, new)
    return {name: element.name for name, element in zip(before, project.net, strict=True) if name != element.name}


NAME = Field(
    "name", "Name", "Any text. Every formula follows a new name.", "text", lambda element: element.name, _rename,
    headings=("id", "symbol", "identifier"),
)  # fmt: skip
LABEL = stored("label", "Label", "Shown in place of the name in drawings and plots.", blank="as the name")
UNIT = stored("unit", "Unit", "Shown beside values and on plots. Nothing is converted.", blank="", headings=("units",))

_VALUES = ("value", "initial value", "initial", "initial amount", "amount", "marking", "nominal value")
INITIAL_VALUE = formula(
    "value", "Initial value", "The amount at time 0: a number, or a formula that is worked out then.", headings=_VALUES
)
VALUE = formula("value", "Value", "A number, or a formula that is worked out once, at time 0.", headings=_VALUES)
SIZE = formula(
    "value", "Size", "The volume that turns the amounts in it into concentrations.", headings=("value", "volume")
)
RATE_RULE = formula("rate", "Rate rule", "Its own change per unit of time, apart from any process.", blank="none")
FORMULA = formula("formula", "Formula", "Worked out anew at every moment.", headings=("expression", "value"))
ARGUMENTS = stored(
    "arguments", "Arguments", "The names that the formula gives to what is passed in, with commas between.",
    read=list_from, text=list_text, blank="none",
)  # fmt: skip
ENTITY_KIND = choice(
    "kind", "Kind",
    "A continuous entity holds any amount, a discrete one whole tokens, and a generic one a value that events set.",
    {kind: kind for kind in ("continuous", "discrete", "generic")}, headings=("type",),
)  # fmt: skip
ROLE = stored(
    "role", "Role", "What it is. An mRNA, a protein and a complex each have their own colour.",
    blank="", offers=lambda _: ("mRNA", "protein", "complex"),
)  # fmt: skip
GENES = stored(
    "genes", "Genes", "Names under which a data table may hold its measurements, with commas between.",
    read=list_from, text=list_text, blank="", headings=("gene",),
)  # fmt: skip
MINIMUM = stored(
    "minimum", "Minimum", "No process takes it below this. Write “none” to let it go negative.", "number",
    bound_from, lambda bound: written(bound) or "none", headings=("min",),
)  # fmt: skip
MAXIMUM = stored(
    "maximum", "Maximum", "No process fills it above this.", "number", bound_from, blank="none", headings=("max",)
)
BOUNDARY = flag("boundary", "Boundary", "Arcs do not change it, as with a nutrient that is always supplied.")
COMPARTMENT = stored(
    "compartment", "Compartment", "In formulas, [name] is then its amount over the size of this compartment.",
    "choice", lambda text: text or None, blank="none", offers=lambda net: net.all(Compartment),
)  # fmt: skip
CONSTRAINT = flag("constraint", "Constraint", "The model is valid only while this formula is true.")
ANNOTATION = stored(
    "annotation", "Annotation",
    "Goes out with SBML. A line may be an SBO term, a qualifier with an address (bqbiol:is https://…), or a note.",
    "lines", annotation_from, annotation_text, blank="",
)  # fmt: skip
NOTE_TEXT = stored("text", "Text", "Shown on the drawing.", "lines", blank="")


def _set_prior(project: Project, name: str, text: str) -> None:
    quantity = project.net.quantity(name)
    project.net.put(replace(quantity, prior=prior_from(text, quantity.value)))


_PRIOR_HELP = "A value with a prior is unknown, and a fit estimates it. The prior says which values are plausible."
PRIOR = Field(
    "prior", "Prior",
    f"{_PRIOR_HELP} Write log-normal(median, sigma), positive-normal(mean, sigma), uniform(lower, upper) or "
    "log-uniform(lower, upper). The word alone gives a wide prior around the value.",
    "text", lambda quantity: prior_text(quantity.prior), _set_prior, blank="none", offers=lambda _: PRIORS,
)  # fmt: skip
PRIOR_SHAPE = Field(
    "prior", "Prior", _PRIOR_HELP, "choice", lambda quantity: prior_text(quantity.prior).partition("(")[0], _set_prior,
    blank="none (known)", offers=lambda _: PRIORS,
)  # fmt: skip
_PRIOR_NUMBERS = {
    "median": "The value is as likely to lie above this as below.",
    "mean": "The most likely value.",
    "centre": "The most likely value.",
    "scale": "The spread: the density falls by a factor of e over this distance.",
    "sigma": "The spread. For a log-normal prior, 1 means within about a factor of 7 of the median.",
    "lower": "The least possible value.",
    "upper": "The greatest possible value.",
}


@cache
def prior_number(key: str) -> Field:
    def write(project: Project, name: str, text: str) -> None:
        quantity = project.net.quantity(name)
        assert quantity.prior is not None
        project.net.put(replace(quantity, prior=replace(quantity.prior, **{key: number_from(text)})))

    return Field(
        f"prior.{key}", key.capitalize(), _PRIOR_NUMBERS[key], "number",
        lambda quantity: written(getattr(quantity.prior, key)), write,
        applies=lambda quantity: hasattr(quantity.prior, key),
    )  # fmt: skip


PRIOR_NUMBERS = tuple(map(prior_number, _PRIOR_NUMBERS))

SUBNET_TITLE = Field(
    "title", "Title", "Shown on the subnet's frame.", "text", lambda subnet: subnet.title,
    lambda project, key, text: update_subnet(project, key, title=text),
)  # fmt: skip
COLLAPSED = Field(
    "collapsed", "Collapsed", "Draws the subnet as one box. The simulation stays the same.", "flag",
    lambda subnet: yes_or_no(subnet.collapsed),
    lambda project, key, text: update_subnet(project, key, collapsed=flag_from(text)),
)  # fmt: skip


def _rename_net(project: Project, _: None, name: str) -> None:
    if any(net.name == name for net in project.nets):
        raise HfpnError(f"The project already has a net named {name!r}. Choose another name.")
    project.net.name = name


def _set_step(project: Project, _: None, text: str) -> None:
    step = None if text.casefold() in ("", "none", "auto", "automatic") else number_from(text)
    if step is not None and step <= 0:
        raise HfpnError("The step must be more than 0. Leave it empty to have it chosen for accuracy.")
    project.net.step = step


NET_NAME = Field("name", "Name", "Tells the net from its rivals.", "text", lambda net: net.name, _rename_net)
TIME_UNIT = Field(
    "time_unit", "Time unit", "The unit of all times and rates. Data in another unit are converted to it.", "text",
    lambda net: net.time_unit, lambda project, _, text: setattr(project.net, "time_unit", text),
    blank="none", offers=lambda _: tuple(SECONDS),
)  # fmt: skip
STEP = Field(
    "step", "Time step", "A fixed step is part of the model. With none, the simulation is accurate by itself.",
    "number", lambda net: written(net.step), _set_step, blank="automatic",
)  # fmt: skip
DESCRIPTION = Field(
    "description", "Description", "What the net is about, and where it comes from.", "lines",
    lambda net: net.description, lambda project, _, text: setattr(project.net, "description", text), blank="",
)  # fmt: skip
