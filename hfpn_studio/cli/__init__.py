"""The `hfpn` command. Each subcommand imports the numerics it needs only when it runs."""

import io
import sys
import warnings
from collections.abc import Sequence

import click

from hfpn_studio.cli import check, examples, fit, simulate, table
from hfpn_studio.errors import HfpnError, HfpnWarning
from hfpn_studio.version import __version__


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> object:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", HfpnWarning)  # each command reports its own in plain text
                return super().invoke(context)
        except HfpnError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("There is not enough memory. Ask for a smaller result.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="hfpn")
def hfpn() -> None:
    """Simulate and fit hybrid functional Petri nets. `hfpn-studio` opens the window."""


for module in (simulate, fit, table, check, examples):
    hfpn.add_command(module.command)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    hfpn(arguments, prog_name="hfpn")
