"""The flags that give the experiments: their tables, and what was done in each."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import click
from msgspec.structs import asdict

from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import say
from hfpn_studio.data.reading import Reading, name_from
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import Experiment, Start
from hfpn_studio.estimation.problems.split_tables import unused_name
from hfpn_studio.listing import quoted
from hfpn_studio.model import Net

CONDITION_FLAGS = ("stop", "set", "start")

experiment_options = arguments.together(
    click.option(
        "--data",
        type=arguments.PATH,
        multiple=True,
        metavar="TABLE",
        help="Fit this table, and not the project's data. Repeatable. Each table, or each condition in it, is an "
        "experiment, which the next three flags name as EXP: by its name, a word of that, or its number.",
    ),
    click.option("--stop", multiple=True, metavar="[EXP:]PROCESS", help="A knockout removed this. Repeatable."),
    click.option(
        "--set", type=arguments.Pair(click.FLOAT), multiple=True, metavar="[EXP:]NAME=VALUE", help="Repeatable."
    ),
    click.option("--start", multiple=True, metavar="[EXP:]START", help=f"One of {', '.join(get_args(Start))}."),
)


def read(paths: Sequence[Path], options: Mapping[str, Any], whole: Collection[str], told: bool) -> list[Experiment]:
    """`told` says that flags describe the experiments. `whole` are names of series, as in `Reading.tables`."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise click.UsageError("--data names one table twice, which would count its measurements twice.")
    found = []
    for path in paths:
        reading = Reading.of(path, options)
        tables = reading.tables(whole)
        for note in reading.notes:
            say(f"{path.name}: {note}")
        if len(tables) > 1 and not told:
            raise HfpnError(
                f"{path.name} mixes the conditions {quoted(tables, 12)}. Say how they differ with --stop, --set or "
                f"--start, as in --stop '{list(tables)[-1]}:PROCESS'. Or keep one with --condition, or use --pool."
            )
        found += [(name, name_from(path.name), table) for name, table in tables.items()]
    if len(found) == 1 and not told:
        return [Experiment(found[0][2])]
    names, experiments = [name for name, _, _ in found], list[Experiment]()
    for name, file, table in found:
        own = f"{file} {name}" if names.count(name) > 1 and name != file else name
        experiments.append(Experiment(table, name=unused_name(own, [e.conditions.name for e in experiments])))
    return experiments


def described(experiments: Sequence[Experiment], flags: Mapping[str, Any], net: Net) -> list[Experiment]:
    """The experiments with what `CONDITION_FLAGS` add. A flag that names no experiment holds for all."""
    changed = [asdict(experiment.conditions) for experiment in experiments]
    names = [own["name"] or str(number) for number, own in enumerate(changed, 1)]

    def meant(text: str) -> tuple[list[dict[str, Any]], str]:
        name, colon, rest = text.rpartition(":")
        return (changed, text) if not colon or text in net else ([changed[_find(name.strip(), names)]], rest.strip())

    for text in flags.get("stop", ()):
        chosen, process = meant(text)
        for own in chosen:
            own["stop"] = tuple(dict.fromkeys((*own["stop"], process)))
    # What is said of all comes first, so that one experiment can depart from it.
    for text, value in sorted(flags.get("set", ()), key=lambda pair: ":" in pair[0]):
        chosen, name = meant(text)
        for own in chosen:
            own["values"] = own["values"] | {name: value}
    for text in sorted(flags.get("start", ()), key=lambda text: ":" in text):
        chosen, start = meant(text)
        if start not in get_args(Start):
            raise click.UsageError(f"--start cannot be {start!r}. Use one of {quoted(get_args(Start))}.")
        for own in chosen:
            own["start"] = start
    return [Experiment(experiment.data, **own) for experiment, own in zip(experiments, changed, strict=True)]


def _find(wanted: str, names: list[str]) -> int:
    folded, words = wanted.casefold(), set(wanted.casefold().replace("_", " ").split())
    for fits in (
        [name.casefold() == folded for name in names],
        [str(number) == wanted for number in range(1, len(names) + 1)],
        [words <= set(name.casefold().split()) for name in names],
    ):
        if sum(fits) == 1:
            return fits.index(True)
    raise HfpnError(f"{wanted!r} does not name one experiment. They are {quoted(names, 20)}.")
