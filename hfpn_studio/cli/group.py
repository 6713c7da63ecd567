"""The subcommands of `hfpn`. Each is imported only when it is used, and its numerics only when it runs."""

import warnings
from importlib import import_module

import click

from hfpn_studio.cli import interrupts
from hfpn_studio.errors import HfpnError, HfpnWarning
from hfpn_studio.version import __version__

# Each is the `command` of the module of its name.
COMMANDS = (
    *("simulate", "fit", "sample", "compare", "suggest", "profile", "next-experiment", "scan", "analyze"),
    *("report", "table", "check", "convert", "examples"),
)


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return import_module(f"{__package__}.{name.replace('-', '_')}").command if name in COMMANDS else None

    def invoke(self, context: click.Context) -> object:
        try:
            from hfpn_studio import checkpoints

            interrupts.before_leaving = checkpoints.write_held
            with checkpoints.held(), warnings.catch_warnings():
                warnings.simplefilter("ignore", HfpnWarning)  # each command reports its own in plain text
                return super().invoke(context)
        except HfpnError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("There is not enough memory. Ask for a smaller result.") from None
        except KeyboardInterrupt:
            context.exit(1)  # `interrupts` says so


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="hfpn")
def hfpn() -> None:
    """Simulate and fit hybrid functional Petri nets. `hfpn-studio` opens the window."""
