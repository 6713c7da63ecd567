"""What the commands that make an `Analysis` share."""

from pathlib import Path
from typing import Any

import click

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import Destinations, json_text
from hfpn_studio.data.writing import csv_text
from hfpn_studio.formats import project_format
from hfpn_studio.project import Project

outputs = arguments.together(
    click.option(
        "-o",
        "--output",
        type=arguments.PATH,
        metavar="OUT",
        help="Save the project with the result, or as .csv its table.",
    ),
    arguments.plot,
    arguments.as_json,
)


class Outputs:
    """Takes the flags of `outputs` out of a command's options, and checks their paths before the work."""

    def __init__(self, options: dict[str, Any]) -> None:
        output: Path | None = options.pop("output")
        self._writer = None if output is None or output.suffix.lower() == ".csv" else project_format(output)
        self._destinations = Destinations(output, options.pop("plot"), is_project=self._writer is not None)
        self._as_json = options.pop("as_json")

    def deliver(self, project: Project, analysis: Analysis, **more: Any) -> None:
        """`more` joins the JSON."""
        columns = analysis.columns()
        rows = list(zip(*columns.values(), strict=True))
        if self._writer is not None:
            project.keep(analysis)
        content = csv_text(columns, rows) if self._writer is None else self._writer.write(project)
        printed = (analysis.summary() + "\n").encode()
        if self._as_json:
            about = {"verdict": analysis.verdict, "remarks": analysis.remarks, "stopped": analysis.stopped}
            printed = json_text(about | {"rows": [dict(zip(columns, row, strict=True)) for row in rows]} | more)
        self._destinations.deliver(content, analysis, printed)
