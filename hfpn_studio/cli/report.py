"""`hfpn report`."""

import warnings
from pathlib import Path

import click

from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import Destinations, json_text, progress_line, say
from hfpn_studio.errors import HfpnError
from hfpn_studio.formats.report import page_of, require_page_path


@click.command("report")
@arguments.project_file
@click.option("-o", "--output", type=arguments.PATH, metavar="OUT.html", help="Write the page here.")
@click.option("--title", metavar="TEXT", help="The page's title. Default: the name of the first net.")
@arguments.as_json
def command(file: Path, net: str | None, output: Path | None, title: str | None, as_json: bool) -> None:
    """Write a project's nets, data and results as one self-contained web page, and print the verdicts.

    It reports the results that FILE holds, and runs no fit. Without -o, the page goes to standard output.
    """
    project = arguments.open_project(file, net)
    if output is not None:
        if output.exists() and output.samefile(file):
            raise HfpnError(f"{output} is the project itself. Name a .html file to write.")
        require_page_path(output)
    with progress_line() as progress, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the reader's browser has other fonts
        page = page_of(project, title=title, progress=progress)
    for omission in page.omissions:
        say(f"Note: {omission}")
    printed = None if output is None else "".join(f"{verdict}\n" for verdict in page.verdicts).encode(errors="replace")
    if as_json:
        written = None if output is None else click.format_filename(output)
        printed = json_text({"output": written, "verdicts": page.verdicts, "omissions": page.omissions})
    Destinations(output, None).deliver(page.content, None, printed)
