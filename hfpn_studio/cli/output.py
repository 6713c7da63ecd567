"""Results go to standard output or to files, and everything else to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from hfpn_studio import figures
from hfpn_studio.errors import HfpnError
from hfpn_studio.files import (
    NO_FILE,
    ChangedMeanwhile,
    require_writable,
    stamp_on_disk,
    write_atomically,
    write_together,
)
from hfpn_studio.formats import READ
from hfpn_studio.runner import Progress


def json_text(content: Any) -> bytes:
    """NaN and infinity become null."""
    return msgspec.json.encode(content) + b"\n"


def say(message: str) -> None:
    click.echo(message, err=True)


class Destinations:
    """Checks the paths before the work, and writes nothing until every result is ready.

    Make it before the project is read: whatever is saved to a project's file from then on is never overwritten.
    """

    def __init__(self, output: Path | None, plot: Path | None, *, is_project: bool = False) -> None:
        self._output, self._plot = output, plot
        for path in filter(None, (output, plot)):
            require_writable(path)
        self._seen = {output: stamp_on_disk(output)} if output is not None and is_project else {}
        if output is not None and output.suffix.lower() in (*READ, ".xlsx", ".xls", ".ods") and not is_project:
            raise HfpnError(f"{output}: this result is plain text, not a project or a workbook. Name a .csv file.")
        if plot is not None:
            figures.require_plot_format(plot)
            if output is not None and output.resolve() == plot.resolve():
                raise HfpnError(f"-o and --plot both name {plot}. Give each its own file.")

    def deliver(self, content: bytes, plotted: Any, printed: bytes | None = None) -> None:
        """`content` goes to the output file. Standard output gets `printed` or, with no file, the content."""
        picture = None if self._plot is None else figures.render(plotted, self._plot.suffix)
        pairs = (self._plot, picture), (self._output, content)  # what may replace work goes last
        files = {path: written for path, written in pairs if path is not None and written is not None}
        try:
            self._write(files)
        except HfpnError:
            click.echo(printed or b"", nl=False)  # the summary may be all that is left of a long job
            raise
        for path in files:
            say(f"Wrote {path}")
        if printed is not None or self._output is None:
            click.echo(content if printed is None else printed, nl=False)

    def _write(self, files: dict[Path, bytes]) -> None:
        try:
            write_together(files, self._seen)
        except ChangedMeanwhile as error:
            assert self._output is not None
            spare = _written_beside(self._output, files[self._output])
            raise HfpnError(f"{error} It was left as it is, and the result is in {spare}.") from None


def _written_beside(path: Path, content: bytes) -> Path:
    """Another command may be after the same name."""
    number = 1
    while True:
        if not (spare := path.with_stem(f"{path.stem}-{(number := number + 1)}")).exists():
            with suppress(ChangedMeanwhile):
                write_atomically(spare, content, NO_FILE)
                return spare


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None]]:
    """One line that rewrites itself on a terminal, and a line for each stage in a log."""
    live, stages = sys.stderr.isatty(), set()

    def show(progress: Progress) -> None:
        if live:
            click.echo(f"\r{progress.fraction:4.0%}  {progress.stage:<40}", err=True, nl=False)
        elif progress.stage not in stages:
            say(f"{progress.fraction:4.0%}  {progress.stage}")
        stages.add(progress.stage)

    try:
        yield show
    finally:
        if live and stages:
            click.echo("\r" + " " * 46 + "\r", err=True, nl=False)
