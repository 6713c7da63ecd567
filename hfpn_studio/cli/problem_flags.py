"""The flags that describe a problem, for the commands that estimate."""

from __future__ import annotations

from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import click

from hfpn_studio.cli import arguments, experiment_flags
from hfpn_studio.estimation.problems.experiment import NoiseModel, Settings, SimulationMethod
from hfpn_studio.listing import quoted
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.estimation.problems.problem import Problem


def _number_or_formula(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


problem_options = arguments.together(
    experiment_flags.experiment_options,
    click.option(
        "--observe",
        type=arguments.Pair(click.STRING),
        multiple=True,
        metavar="SERIES=ENTITY",
        help="What a series measures. Repeatable. Default: series are matched by gene name.",
    ),
    click.option("--relative/--absolute", default=None, help="Whether each series is in arbitrary units."),
    click.option("--origin", type=float, metavar="T", help="The table's time at which the simulation starts."),
    click.option("--period", type=float, metavar="T", help="The table is one cycle of a rhythm with this period."),
    click.option("--noise", type=_number_or_formula, metavar="SD", help="A number or formula. Default: estimated."),
    click.option("--noise-model", type=click.Choice(get_args(NoiseModel)), help="The distribution of the noise."),
    click.option("--step", type=float, metavar="DT", help="The step. Default: the net's, else error control."),
    click.option("--engine", type=click.Choice(get_args(SimulationMethod)), help="Run the net so, with no step."),
)


class ProblemFlags(NamedTuple):
    """What `problem_options` and `arguments.table_options` were given."""

    data: tuple[Path, ...]
    settings: dict[str, Any]
    reading: dict[str, Any]
    conditions: dict[str, Any]

    @classmethod
    def of(cls, options: dict[str, Any]) -> ProblemFlags:
        """From a command's options, once all others have been taken out."""
        reading = arguments.given(options)
        data, settings = reading.pop("data", ()), arguments.taken(Settings, reading)
        if "engine" in reading:  # --method is that of estimation
            settings["method"] = reading.pop("engine")
        conditions = {flag: reading.pop(flag) for flag in experiment_flags.CONDITION_FLAGS if flag in reading}
        if "observe" in settings:
            settings["observe"] = arguments.as_mapping(settings["observe"], "--observe")
        if reading and not data:
            flag = next(iter(reading)).replace("_", "-")
            raise click.UsageError(f"--{flag} describes a table. Give --data TABLE too.")
        return cls(data, settings, reading, conditions)

    def problem(self, project: Project) -> Problem:
        if self.data:
            whole = [*(self.settings.get("observe") or project.settings.observe or ()), *project.net.entities]
            experiments = experiment_flags.read(self.data, self.reading, whole, told=bool(self.conditions))
            return project.problem(
                experiment_flags.described(experiments, self.conditions, project.net), **self.settings
            )
        if self.conditions:
            project = copy(project)
            project.experiments = experiment_flags.described(project.experiments, self.conditions, project.net)
        return project.problem(**self.settings)


def in_brief(problem: Problem) -> str:
    """Such as "3 unknowns to Per2=x"."""
    pairs = [f"{series}={target}" for series, target in problem.observe.items()]
    names = [experiment.conditions.name or str(number) for number, experiment in enumerate(problem.experiments, 1)]
    where = f" in the experiments {quoted(names, 12)}" * (len(names) > 1)
    return f"{len(problem.unknowns)} unknowns to {', '.join(pairs[:20])}{', …' * (len(pairs) > 20)}{where}"
