"""Arguments that several commands share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from msgspec import inspect

from hfpn_studio.data.options import CYCLES
from hfpn_studio.data.units import SECONDS
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import methods_of
from hfpn_studio.formats import load
from hfpn_studio.project import Project
from hfpn_studio.records import Record

F = TypeVar("F", bound=Callable[..., Any])

# Unchecked, so that a missing file is bad input (status 1) and not bad usage (status 2).
PATH = click.Path(path_type=Path, readable=False)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


class Pair(click.ParamType):
    """NAME=VALUE, as a tuple."""

    name = "pair"

    def __init__(self, value_type: click.ParamType) -> None:
        self._value_type = value_type

    def convert(self, text: Any, parameter: click.Parameter | None, context: click.Context | None) -> tuple[str, Any]:
        name, _, value = (part.strip() for part in str(text).partition("="))
        if not name or not value:
            self.fail(f"{text!r} should be written {parameter.metavar if parameter else 'NAME=VALUE'}.")
        return name, self._value_type.convert(value, parameter, context)


def as_mapping(pairs: Iterable[tuple[str, Any]], flag: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if found.setdefault(name, value) is not value:
            raise click.UsageError(f"{flag} names {name!r} twice. Give it once.")
    return found


project_file = together(
    click.argument("file", type=PATH),
    click.option("--net", metavar="NAME", help="Use this net of the project, and not its current one."),
)
plot = click.option("--plot", type=PATH, metavar="OUT.png", help="Draw the result as PNG, SVG or PDF.")
as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
workers = click.option("--workers", type=click.IntRange(1), metavar="N", help="Use at most this many threads.")
scheduler = click.option(
    "--scheduler", "client", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler, as tcp://HOST:PORT."
)
long_job = together(
    click.option("--time-limit", type=float, metavar="SECONDS", help="Stop then, and keep the result so far."),
    click.option("--checkpoint", type=PATH, metavar="FILE", help="Keep unfinished work here, and resume from it."),
    workers,
    scheduler,
)


def _one_or_each(context: click.Context, flag: click.Parameter, texts: Sequence[str]) -> float | dict[str, Any] | None:
    if len(texts) == 1 and "=" not in texts[0]:
        return click.FLOAT(texts[0], flag, context)
    if not all("=" in text for text in texts):
        raise click.UsageError(f"{flag.opts[0]} takes one number, or NAME=VALUE for each name. Give one or the other.")
    return as_mapping((Pair(click.FLOAT).convert(text, flag, context) for text in texts), flag.opts[0]) or None


table_options = together(
    click.option("--log", type=click.Choice(["2", "10", "e"]), help="The values are logarithms to this base."),
    click.option("--series", multiple=True, metavar="NAME", help="Keep only this series. Repeatable."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, by name or by number from 1."),
    click.option("--condition", metavar="NAME", help="Keep only this genotype, tissue or treatment."),
    click.option("--pool/--no-pool", default=None, help="Whether all that shares a series and a time are replicates."),
    click.option("--genes-in", type=click.Choice(["rows", "columns"]), help="How the table is turned."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--time-unit", type=click.Choice(list(SECONDS)), help="Of times written without one."),
    click.option("--time-column", metavar="COLUMN", help="Where the times are, by header or letter."),
    click.option("--name-column", metavar="COLUMN", help="Where the series' names are."),
    click.option("--value-column", metavar="COLUMN", help="Where the values of a long table are."),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out. Repeatable."),
    click.option("--qpcr", type=click.Choice([*CYCLES, "no"]), help="Which qPCR cycles the values are, if any."),
    click.option("--reference", multiple=True, metavar="GENE", help="A reference gene for Ct, or 'none'. Repeatable."),
    click.option("--calibrator", metavar="SAMPLE", help="The time, condition or sample whose level is 1."),
    click.option(
        "--efficiency",
        multiple=True,
        metavar="[GENE=]VALUE",
        callback=_one_or_each,
        help="Of the PCR, as a factor or a percentage. Default: 2, which is 100.",
    ),
    click.option("--undetermined", type=float, metavar="CT", help="For a target that never amplified. Default: a gap."),
    click.option(
        "--technical/--no-technical", default=None, help="Whether all wells of a time and condition are one sample."
    ),
)


def options_of(record: type[Record], stored: bool = True, **renamed: str) -> Callable[[F], F]:
    """A flag for each field of an options record, with None for those not given.

    `stored` says that the command takes what is not given from the project. `renamed` gives a field another flag.
    """
    flags = []
    for field in inspect.type_info(record).fields:  # type: ignore[attr-defined]
        flag = renamed.get(field.name, field.name).replace("_", "-")
        text = field.type.extra_json_schema["description"]
        whole = field.type.type
        kinds = {type(kind): kind for kind in getattr(whole, "types", [whole])}
        if methods := methods_of(record, field.name):
            text += f" For {', '.join(methods)}."
        how: dict[str, Any] = {"type": click.INT if inspect.IntType in kinds else click.FLOAT}
        default = field.default
        if inspect.LiteralType in kinds:
            how = {"type": click.Choice(kinds[inspect.LiteralType].values)}
        elif inspect.BoolType in kinds:
            flag, how, default = f"{flag}/--no-{flag}", {"default": None}, {True: "on", False: "off"}.get(default)
        elif inspect.DictType in kinds:
            how = {"multiple": True, "metavar": "[NAME=]VALUE", "callback": _one_or_each}
            text += " Give one number for all, or repeat it with names."
        if default is not None:
            text += f" Default: {'that of the project, else ' * stored}{default}."
        flags.append(click.option(f"--{flag}", help=text, **how))
    return together(*flags)


def taken(record: type[msgspec.Struct], options: dict[str, Any]) -> dict[str, Any]:
    """Removes the record's fields from a command's options, and returns those that were given."""
    return given({name: options.pop(name) for name in record.__struct_fields__ if name in options})


def job_options(options: dict[str, Any]) -> dict[str, Any]:
    """Removes the flags of `long_job` from a command's options, and returns them."""
    return {name: options.pop(name) for name in ("time_limit", "checkpoint", "workers", "client")}


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def open_project(file: Path, net: str | None) -> Project:
    project = load(file)
    if net is not None:
        try:
            project.choose(net)
        except HfpnError as error:
            raise HfpnError(f"{file}: {error}") from None
    return project
