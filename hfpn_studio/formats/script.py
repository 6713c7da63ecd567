"""The `.py` export: a script that rebuilds the current net. Users' text enters it only through `_literal`."""

import math
from itertools import groupby
from typing import Any

import msgspec

from hfpn_studio.errors import HfpnError
from hfpn_studio.model import Element, Entity, Net, Process
from hfpn_studio.project import Project
from hfpn_studio.records import record_fields

_WIDTH = 120
_DEFAULT_UNTIL = 100.0
_MOST_PARAGRAPHS = 12
_ARC_KINDS = ("input", "output", "activator", "inhibitor")

_SCRIPT = '''\
"""A net from HFPN Studio. Run this file to simulate it, or import `net` from it."""

import hfpn_studio as hs
{imports}
{net}

{elements}

if __name__ == "__main__":
    run = hs.simulate(net, until={until}, seed=1)
    print(f"At time {{run.times[-1]:g}}:")
    for name in run.names:
        print(f"  {{name}} = {{run[name][-1]:g}}")
    # hs.plot(run, "run.png") draws the time course, and hs.save(net, "net.hfpn") writes a file for the window.
'''


def write(project: Project) -> bytes:
    net = project.net
    about = {
        field: value
        for field in ("step", "time_unit", "description")
        if (value := getattr(net, field)) not in (None, "")
    }
    classes: set[str] = set()
    runs = [[_statement(element, classes) for element in run] for _, run in groupby(net, type)]
    between = "\n\n" if len(runs) <= _MOST_PARAGRAPHS else "\n"
    times = [float(experiment.data.times.max()) - project.settings.origin for experiment in project.experiments]
    return _SCRIPT.format(
        imports=f"from hfpn_studio.model import {', '.join(sorted(classes))}\n" if classes else "",
        net=_call("net = hs.Net", [net.name], about),
        elements=between.join("\n".join(run) for run in runs),
        until=_literal(project.until or max((time for time in times if time > 0), default=_DEFAULT_UNTIL)),
    ).encode()


def _statement(element: Element, classes: set[str]) -> str:
    """A call of `add_…` if that gives this very element, and otherwise `put`, whose classes are noted."""
    method, (given, options) = f"add_{type(element).__name__.lower()}", _fields(element)
    if isinstance(element, Entity) and element.kind == "generic":
        options.pop("minimum", None)
        options |= {} if element.minimum is None else {"minimum": element.minimum}
    if isinstance(element, Process):
        options.pop("arcs", None)
        sides = {f"{kind}s": {a.entity: a.value for a in element.arcs if a.kind == kind} for kind in _ARC_KINDS}
        options |= {side: arcs for side, arcs in sides.items() if arcs}
    try:
        if getattr(Net(), method)(*given, **options) == element:
            return _call(f"net.{method}", given, options)
    except HfpnError:  # it has a formula that cannot be read
        pass
    classes.update(type(record).__name__ for record in (element, *getattr(element, "arcs", ())))
    return _call(f"net.put({type(element).__name__}", *_fields(element)) + ")"


def _fields(record: msgspec.Struct) -> tuple[list[Any], dict[str, Any]]:
    """The values that it must be given, and the others that are not at their defaults."""
    given, options = [], {}
    for field in record_fields(type(record)):
        value = getattr(record, field.name)
        if field.required:
            given.append(value)
        elif value != field.default and value != {}:
            options[field.name] = value
    return given, options


def _call(function: str, given: list[Any], options: dict[str, Any]) -> str:
    arguments = [*map(_literal, given), *(f"{name}={_literal(value)}" for name, value in options.items())]
    if len(line := f"{function}({', '.join(arguments)})") < _WIDTH:
        return line
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in arguments), ")"])


def _literal(value: Any) -> str:
    match value:
        case str():
            text = repr(str(value))
            return text if '"' in value else f'"{text[1:-1]}"'
        case bool() | None:
            return repr(value)
        case dict():
            return "{" + ", ".join(f"{_literal(key)}: {_literal(member)}" for key, member in value.items()) + "}"
        case tuple() | list():
            return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
        case msgspec.Struct():
            name = type(value).__name__
            if name == "Arc":
                given, options = _fields(value)
                return f"Arc({', '.join(map(_literal, [*given, *options.values()]))})"
            named = {field: getattr(value, field) for field in value.__struct_fields__}
            return (
                f"hs.{name}({', '.join(f'{field}={_literal(own)}' for field, own in named.items() if own is not None)})"
            )
    return repr(float(value)) if math.isfinite(value) else f'float("{float(value)}")'
