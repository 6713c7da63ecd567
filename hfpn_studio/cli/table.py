"""`hfpn table`."""

from pathlib import Path
from typing import Any

import click

from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import Destinations, json_text, say
from hfpn_studio.data import read_table
from hfpn_studio.data.writing import csv_text

_COLUMNS = ("series", "time", "replicate", "value")


@click.command("table")
@click.argument("file", type=arguments.PATH)
@arguments.table_options
@click.option("-o", "--output", type=arguments.PATH, metavar="OUT.csv", help="Write here, and not to standard output.")
@arguments.plot
@arguments.as_json
def command(file: Path, output: Path | None, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Print a table as it is understood: CSV of series,time,replicate,value."""
    destinations = Destinations(output, plot)
    table = read_table(file, **arguments.given(options))
    if as_json:
        rows = [dict(zip(_COLUMNS, row, strict=True)) for row in table.rows()]
        content = json_text({"time_unit": table.time_unit, "rows": rows})
    else:
        content = csv_text(_COLUMNS, table.rows())
    destinations.deliver(content, table)
    span = f"{table.times.min():g} to {table.times.max():g} {table.time_unit}".rstrip()
    say(f"{len(table.names):,} series in {len(table.times):,} samples, from {span}.")
