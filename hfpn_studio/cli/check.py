"""`hfpn check`."""

from pathlib import Path

import click

from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import json_text, say
from hfpn_studio.errors import HfpnError
from hfpn_studio.formats import load
from hfpn_studio.model import Fault, find_faults
from hfpn_studio.project import Project


@click.command("check")
@click.argument("file", type=arguments.PATH)
@arguments.as_json
def command(file: Path, as_json: bool) -> None:
    """List what would keep each net of a project from running, or from meeting its data."""
    project, report = load(file), []
    for index, net in enumerate(project.nets):
        project.current = index
        faults = _faults(project)
        report.append({"net": net.name, "faults": [fault._asdict() for fault in faults]})
        for fault in faults:
            say(f"{file}, net {net.name!r}: {fault.message}")
        if not faults and not as_json:
            counts = f"{len(net.entities)} entities, {len(net.processes)} processes, {len(net.parameters)} parameters"
            click.echo(f"Net {net.name!r} has no faults: {counts}.")
    if as_json:
        click.echo(json_text(report), nl=False)
    if any(entry["faults"] for entry in report):
        raise SystemExit(1)


def _faults(project: Project) -> list[Fault]:
    faults = find_faults(project.net)
    if not faults and project.experiments:
        try:
            project.problem()
        except HfpnError as error:
            return [Fault(None, str(error))]
    return faults
