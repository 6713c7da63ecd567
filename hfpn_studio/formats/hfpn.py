"""The `.hfpn` format: JSON with one element to a line. `docs/file-format.md` describes it."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec.structs import replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.experiment import Settings
from hfpn_studio.model import Net
from hfpn_studio.project import (
    Layout,
    Project,
    SavedAnalysis,
    SavedComparison,
    SavedExperiment,
    SavedFit,
    SavedPosterior,
)
from hfpn_studio.project.records import SECTIONS, SavedNet, SavedRun, Snapshot, parts_of
from hfpn_studio.records import Record

VERSION = 4  # each has added only optional fields, so none needs a migration

# Each member of these gets a line, and nothing in it is broken further.
_LISTINGS = {*SECTIONS, *Layout.__struct_fields__, "series", "estimates", "marginals", "scores"}
_LISTINGS |= {"parts", "axes", "curves", "groups", "assays", "proposals", "forecasts", "known"}


class _Snapshot(Record, frozen=True):
    """It has `experiments` only where they are not the project's. A net that was analysed `alone` has none."""

    fingerprint: str
    net: SavedNet
    settings: Settings | None = None
    experiments: tuple[SavedExperiment, ...] = ()
    alone: bool = False


class _File(Record, frozen=True, kw_only=True):
    format: str
    version: int
    current: Annotated[int, msgspec.Meta(ge=0)] = 0
    until: float | None = None
    nets: Annotated[list[SavedNet], msgspec.Meta(min_length=1)]
    experiments: tuple[SavedExperiment, ...] = ()
    settings: Settings | None = None
    fit_options: FitOptions | None = None
    fits: tuple[SavedFit, ...] = ()
    posteriors: tuple[SavedPosterior, ...] = ()
    comparisons: tuple[SavedComparison, ...] = ()
    analyses: tuple[SavedAnalysis, ...] = ()
    snapshots: tuple[_Snapshot, ...] = ()


def write(project: Project) -> bytes:
    _require_distinct([net.name for net in project.nets], "nets")
    experiments = tuple(map(SavedExperiment.of, project.experiments))
    file = _File(
        format="hfpn",
        version=VERSION,
        current=project.current,
        until=None if project.until is None else float(project.until),
        nets=[SavedNet.of(net, project.layouts.get(net)) for net in project.nets],
        experiments=experiments,
        settings=_unless_default(project.settings),
        fit_options=_unless_default(project.fit_options),
        fits=tuple(project.fits),
        posteriors=tuple(project.posteriors),
        comparisons=tuple(project.comparisons),
        analyses=tuple(project.analyses),
        snapshots=tuple(_snapshot_record(*own, experiments) for own in project.snapshots.items()),
    )
    try:
        # Draws stay bytes until their own line is written.
        builtins = msgspec.to_builtins(file, builtin_types=(bytes,))
        content = {key: value for key, value in builtins.items() if value != ()}
        msgspec.convert(content, _File, builtin_types=(bytes,))
        return b"".join([*(piece.encode() for piece in _pieces(content)), b"\n"])
    except (ValueError, TypeError) as error:
        raise HfpnError(f"The project holds a value that cannot be saved ({error}). Correct it first.") from None


def _unless_default(record: Any) -> Any:
    return None if record == type(record)() else record


def _snapshot_record(mark: str, snapshot: Snapshot, present: tuple[SavedExperiment, ...]) -> _Snapshot:
    own = tuple(map(SavedExperiment.of, snapshot.experiments))
    settings = _unless_default(snapshot.settings)
    return _Snapshot(mark, SavedNet.of(snapshot.net), settings, () if own == present else own, alone=not own)


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=lambda draws: b64encode(draws).decode())


def _pieces(value: Any, indent: str = "", listing: bool = False) -> Iterator[str]:
    """Draws make a file large, and to join its parts level by level would hold up every other thread."""
    keyed = isinstance(value, dict)
    if not (value and (keyed or (isinstance(value, list | tuple) and isinstance(value[0], dict)))):
        yield _line(value)
        return
    inner, (opening, closing) = indent + "  ", ("{", "}") if keyed else ("[", "]")
    for number, (key, member) in enumerate(value.items() if keyed else enumerate(value)):
        yield f"{',' if number else opening}\n{inner}{f'{_line(key)}: ' if keyed else ''}"
        yield from [_line(member)] if listing else _pieces(member, inner, key in _LISTINGS)
    yield f"\n{indent}{closing}"


def read(content: bytes, path: Path | None = None) -> Project:
    file = _validated(_parsed(content))
    _require_distinct([net.name for net in file.nets], "nets")
    if file.current >= len(file.nets):
        raise HfpnError(f'"current" is {file.current}, but there is no such net. Set it to 0.')
    for posterior in file.posteriors:
        if not np.isfinite(np.frombuffer(posterior.sample.draws, "<f8")).all():
            raise HfpnError(
                f"the draws of a posterior of {posterior.net!r} are damaged. Remove it, or restore a backup."
            )
    project = Project(*map(_net, file.nets))
    project.current, project.until = file.current, file.until
    project.layouts = {net: saved.layout for net, saved in zip(project.nets, file.nets, strict=True) if saved.layout}
    project.experiments = [saved.restored() for saved in file.experiments]
    for own in file.snapshots:
        experiments = [saved.restored() for saved in own.experiments] or ([] if own.alone else project.experiments)
        project.snapshots[own.fingerprint] = Snapshot(_net(own.net), tuple(experiments), own.settings or Settings())
    runs: list[SavedRun] = [*file.fits, *file.posteriors, *file.comparisons, *file.analyses]
    if len({run.number for run in runs} - {0}) < len(runs):  # versions 1 and 2 have no numbers
        runs = [replace(run, number=number) for number, run in enumerate(runs, 1)]
    project.settings, project.fit_options = file.settings or Settings(), file.fit_options or FitOptions()
    if file.version < 3:
        _guess_snapshots(project, runs)
    project.set_runs(runs)
    return project


def _guess_snapshots(project: Project, runs: list[SavedRun]) -> None:
    """The problem of a run that is not yet stale is the file's own. Its fingerprint will tell if that was so."""
    nets = {net.name: net for net in project.nets}
    for part in (part for run in runs for part in parts_of(run) if part.net in nets):
        experiments = [saved.restored() for saved in getattr(part, "experiments", ())] or project.experiments
        settings = getattr(part, "settings", None) or project.settings
        project.snapshots[part.fingerprint] = Snapshot(nets[part.net].copy(), tuple(experiments), settings)


def _parsed(content: bytes) -> Any:
    try:
        parsed = json.loads(content, object_pairs_hook=_without_repeats, parse_float=_finite, parse_constant=_finite)
        _line(parsed).encode()  # JSON can spell half a character, which could be neither shown nor saved
        return parsed
    except json.JSONDecodeError as error:
        if not error.doc.lstrip().startswith("{"):
            raise HfpnError("this is not an HFPN Studio project, or it is empty. Open a file that it saved.") from None
        if not error.doc.rstrip().endswith("\n}") and "\n" not in error.doc[error.pos :].rstrip():
            raise HfpnError(
                f"the file ends early, at line {error.lineno}. It was cut short: get a whole copy, or restore a backup."
            ) from None
        raise HfpnError(
            f"the file is damaged at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Mend it in a text editor, or restore a backup."
        ) from None
    except (ValueError, RecursionError):
        raise HfpnError(
            "it was cut short, or is not the UTF-8 text of a project. Save it as UTF-8, or restore a backup."
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        _require_distinct([key for key, _ in pairs], "fields of one record")
    return found


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise HfpnError(f"it holds the value {text}. Replace it by a finite number, or by null for a gap or no bound.")
    return float(text)


def _validated(content: Any) -> _File:
    if not isinstance(content, dict) or content.get("format") != "hfpn":
        raise HfpnError('this is not an HFPN Studio project: it lacks "format": "hfpn". Open a file that it saved.')
    version = content.get("version")
    if type(version) is not int or version < 1:
        raise HfpnError(f'its "version" is {_line(version)}. Make it a whole number from 1, or restore a backup.')
    if version > VERSION:
        raise HfpnError(
            f"it was saved in format version {version} by a newer HFPN Studio, and this one reads up to "
            f"version {VERSION}. Upgrade HFPN Studio to open it."
        )
    try:
        return msgspec.convert(content, _File)
    except msgspec.ValidationError as error:
        raise HfpnError(f"{error}{_name_at(content, str(error))}. Correct that field in a text editor.") from None


def _name_at(content: Any, message: str) -> str:
    """The innermost name along the path that a validation message ends with."""
    name = ""
    for field, index in re.findall(r"\.(\w+)|\[(\d+)\]", message.rpartition("`$")[2]):
        try:
            content = content[field or int(index)]
        except (LookupError, TypeError):
            break
        if isinstance(content, dict) and isinstance(content.get("name"), str):
            name = f", in {content['name']!r}"
    return name


def _require_distinct(names: list[str], what: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise HfpnError(f"two {what} are named {name!r}. Rename or remove one.")
        seen.add(name)


def _net(record: SavedNet) -> Net:
    _require_distinct([element.name for element in record.elements], f"elements of net {record.name!r}")
    return record.restored()
