"""Arguments that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from hfpn_studio.errors import HfpnError
from hfpn_studio.formats import load
from hfpn_studio.project import Project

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

table_options = together(
    click.option("--log", type=click.Choice(["2", "10", "e"]), help="The values are logarithms to this base."),
    click.option("--series", multiple=True, metavar="NAME", help="Keep only this series. Repeatable."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, by name or by number from 1."),
    click.option("--condition", metavar="NAME", help="Keep only this genotype, tissue or treatment."),
    click.option("--pool/--no-pool", default=None, help="Whether all that shares a series and a time are replicates."),
    click.option("--genes-in", type=click.Choice(["rows", "columns"]), help="How the table is turned."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--time-unit", type=click.Choice(["s", "min", "h", "d"]), help="Of times written without one."),
    click.option("--time-column", metavar="COLUMN", help="Where the times are, by header or letter."),
    click.option("--name-column", metavar="COLUMN", help="Where the series' names are."),
    click.option("--value-column", metavar="COLUMN", help="Where the values of a long table are."),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out. Repeatable."),
)


def options_of(record: type[msgspec.Struct]) -> Callable[[F], F]:
    """A flag for each field of an options record, with None for those not given."""
    flags = []
    for field in msgspec.inspect.type_info(record).fields:  # type: ignore[attr-defined]
        kind, text = field.type.type, field.type.extra_json_schema["description"]
        is_choice = isinstance(kind, msgspec.inspect.LiteralType)
        value_type = click.Choice(kind.values) if is_choice else click.INT
        text += f" Default: the project's, else {field.default}."
        flags.append(click.option(f"--{field.name.replace('_', '-')}", type=value_type, help=text))
    return together(*flags)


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
