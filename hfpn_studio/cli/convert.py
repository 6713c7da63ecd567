"""`hfpn convert`."""

from pathlib import Path

import click

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import json_text, say
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import PLOT_FORMATS
from hfpn_studio.files import require_writable
from hfpn_studio.formats import WRITTEN
from hfpn_studio.model import find_faults


@click.command("convert")
@arguments.project_file
@click.argument("output", type=arguments.PATH, metavar="OUT")
@arguments.as_json
def command(file: Path, net: str | None, output: Path, as_json: bool) -> None:
    """Write a project in the format that OUT's suffix names.

    .hfpn holds the whole project, .html is its report, and .yaml its problem as PEtab. Of one net, .xml is SBML,
    .pnml is PNML, .tex holds the equations, .py a script that rebuilds it, and .svg, .pdf or .png a drawing.
    """
    suffix, known = output.suffix.lower(), (*WRITTEN, *PLOT_FORMATS)
    if suffix not in known:
        raise HfpnError(f"{output}: there is no format with the suffix {output.suffix!r}. Use {', '.join(known)}.")
    require_writable(output)
    project = arguments.open_project(file, net)
    if output.exists() and output.samefile(file):
        raise HfpnError(f"{output} is the file to be converted. Name another to write.")
    (hs.plot if suffix in PLOT_FORMATS else hs.save)(project, output)
    faults = [fault.message for fault in find_faults(project.net)]
    for fault in faults:
        say(f"Warning: {fault}")
    say(f"Wrote {output}")
    if project.experiments and suffix in (".xml", ".sbml", ".pnml"):
        say("It holds the net alone. The data go with .hfpn or, as PEtab, with .yaml.")
    if as_json:
        report = {"output": click.format_filename(output), "net": project.net.name, "faults": faults}
        click.echo(json_text(report), nl=False)
