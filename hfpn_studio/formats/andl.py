"""ANDL, the text format of Snoopy, Marcie and Spike."""

import re
from pathlib import Path

from hfpn_studio.data.cells import text_of
from hfpn_studio.errors import HfpnError
from hfpn_studio.formats.petri.source import (
    Definition,
    Edge,
    EdgeKind,
    Place,
    Sets,
    Source,
    Timing,
    Transition,
    Value,
    coloured,
)
from hfpn_studio.formats.petri.translation import project_of
from hfpn_studio.project import Project

MOST_BYTES = 2**26

_NET_CLASSES: dict[str, Timing] = {
    **dict.fromkeys(("pn", "qpn", "xpn"), "untimed"),
    **dict.fromkeys(("spn", "gspn", "xspn", "hpn"), "stochastic"),
    "cpn": "continuous",
}
_TIMINGS: dict[str, Timing] = {
    timing: timing for timing in ("stochastic", "continuous", "immediate", "deterministic", "scheduled")
}
_SECTIONS = ("functions", "constants", "places", "transitions", "observers")
_COLOURED_SECTIONS = ("colorsets", "variables", "colorfunctions")
_TESTS: dict[str, EdgeKind] = {">=": "read", "<": "inhibitor", "=": "equal", ">": "above", "<=": "at most"}
_MIRRORED = {"<=": ">=", "<": ">", ">=": "<=", ">": "<", "=": "="}

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_HEAD = re.compile(r"\s*(\w+)\s*(?:\[([^\]]*)\]\s*)?\{")
_LABEL = re.compile(r"\s*(?:(\w+)\s*:|valuesets\s*\[([^\]]*)\])")
_FIELD = re.compile(r"\[([^\[\]]*)\]|([^\s&,]+)")


def read(content: bytes, path: Path) -> Project:
    if len(content) > MOST_BYTES:
        raise HfpnError(f"it is over the limit of {MOST_BYTES // 2**20} MB for ANDL. Split the net.")
    text = re.sub(r"\r\n?", "\n", text_of(content, "it", "Export it again."))
    text = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)
    if not (head := _HEAD.match(text)):
        raise HfpnError("it does not start as ANDL does, such as 'spn [name] {'. Export it again.")
    if head[1].lower().startswith("col"):
        raise coloured(f"ANDL's class {head[1]!r}")
    if head[1] not in _NET_CLASSES:
        raise HfpnError(f"ANDL's class {head[1]!r:.60} is not read. Export it as one of: {', '.join(_NET_CLASSES)}.")
    reader = _Reader(Source((head[2] or "").strip() or path.stem), _NET_CLASSES[head[1]])
    body, closing, rest = text[head.end() :].partition("}")
    if sign := next((word for word in _COLOURED_SECTIONS if re.search(rf"\b{word}\s*:", body)), None):
        raise coloured(f"it has {sign}")
    if not closing:
        raise HfpnError("it ends before its closing '}'. It was cut short: get a whole copy.")
    if rest.strip():
        raise HfpnError(
            f"{rest.split()[0]!r:.60} follows the net's closing '}}'. Only the net itself is read: remove it."
        )
    line = head[0].count("\n") + 1
    for statement in body.split(";"):
        declaration = reader.after_labels(statement)
        line += statement.count("\n")
        try:
            if declaration:
                reader.declare(declaration.rstrip())
        except HfpnError as error:
            start = line - declaration.count("\n")
            raise HfpnError(f"line {start}: {error}") from None
    return project_of(reader.source)


class _Reader:
    def __init__(self, source: Source, timing: Timing) -> None:
        self.source, self._timing = source, timing
        self._section = self._group = ""
        self._sets: list[str] = []
        self._names: set[str] = set()

    def after_labels(self, statement: str) -> str:
        """Take note of the headings before a declaration."""
        done = 0
        while label := _LABEL.match(statement, done):
            if label[1] is None:
                self._sets = [name.strip() for name in re.split("[:,]", label[2])]
            elif label[1] in _SECTIONS:
                self._section, self._group = label[1], ""
            elif self._section != "transitions" or label[1] in _TIMINGS:
                self._group = label[1]
            else:
                break
            done = label.end()
        return statement[done:].lstrip()

    def declare(self, text: str) -> None:
        if self._section == "transitions":
            self._transition(text)
            return
        head, _, value = (part.strip() for part in text.partition("="))
        head, called, arguments = head.partition("(")
        *kinds, name = re.findall(r"[^\s\[\]]+", head) or [""]
        allowed = {"constants": {"int", "double", "bool", "const"}, "places": {"fixed"}}.get(self._section, set())
        if not self._section or not name.isidentifier() or not set(kinds) <= allowed or (called and kinds):
            raise HfpnError(f"cannot read {text!r:.80}. Write 'name = value;' under a heading such as 'places:'.")
        if not value:
            raise HfpnError(f"{name!r:.60} has no value. Give it one, as in '{name:.60} = 1;'.")
        self._claim(name)
        if self._section == "places":
            if self._group not in ("", "discrete", "continuous"):
                raise HfpnError(f"places of the kind {self._group!r:.60} are not read. Use discrete or continuous.")
            continuous = (self._group or self._timing) == "continuous"
            self.source.places[name] = Place(name, value, continuous, fixed=bool(kinds))
        elif self._section == "constants":
            versions = self._versions(name, value)
            self.source.definitions.append(Definition(name, "whole" if "int" in kinds else "real", versions))
        else:
            names = tuple(words[-1] for part in arguments.rstrip(")").split(",") if (words := part.split()))
            self.source.definitions.append(Definition(name, "function" if called else "observer", value, names))

    def _claim(self, name: str) -> None:
        if name in self._names:
            raise HfpnError(f"{name!r:.60} is declared twice. Rename one.")
        self._names.add(name)

    def _versions(self, name: str, value: str) -> Value:
        if not (value.startswith("[") and value.endswith("]")):
            return value
        versions = [version.strip() for version in value[1:-1].split(":")]
        sets = self._sets or [f"set {number}" for number in range(1, len(versions) + 1)]
        if len(versions) > len(sets):
            raise HfpnError(f"{name!r:.60} has {len(versions)} values for {len(sets)} value sets. Give one for each.")
        return Sets(self._group or "constants", dict(zip(sets, versions, strict=False)), sets[0])

    def _transition(self, text: str) -> None:
        head, *fields = (part.strip() for part in text.split(":"))
        words = re.findall(r"[^\s\[\]]+", head)
        reversible = "reversible" in (*words, *fields[3:])
        words = [word for word in words if word != "reversible"]
        if len(words) != 1 or len(fields) < 2 or fields[3:] not in ([], ["reversible"]):
            raise HfpnError(f"cannot read {text!r:.80}. Write 'name : conditions : updates : function;'.")
        name, function = words[0], "".join(fields[2:3])
        if name in self.source.places or name in self.source.transitions:
            raise HfpnError(f"{name!r:.60} is declared twice. Rename one.")
        timing = _TIMINGS.get(self._group, "stochastic" if function and self._timing == "untimed" else self._timing)
        if timing == "scheduled" and function.startswith("["):
            function = function.strip("[]")
        self.source.transitions[name] = Transition(name, timing, function or "1", reversible=reversible)
        for field, meaning in zip(fields, (self._condition, self._update), strict=False):
            for bracketed, bare in _FIELD.findall(field):
                for place, kind, weight in meaning((bracketed or bare).strip()):
                    if place not in self.source.places:
                        raise HfpnError(f"transition {name!r:.60} names {place!r:.60}, which is no place. Declare it.")
                    self.source.edges.append(Edge(place, name, kind, weight))

    def _condition(self, text: str) -> list[tuple[str, EdgeKind, str]]:
        match [part.strip() for part in re.split(r"(<=|>=|<|>|=)=?", text)]:
            case [place]:
                return [(place, "modifier", "1")]
            case [weight, test, place] if weight and place in self.source.places and weight not in self.source.places:
                return [(place, _TESTS[_MIRRORED[test]], weight)]
            case [place, test, weight] if weight:
                return [(place, _TESTS[test], weight)]
            case [low, first, place, second, high] if low and high:
                return [(place, _TESTS[_MIRRORED[first]], low), (place, _TESTS[second], high)]
        raise HfpnError(f"cannot read the condition {text!r:.60}. Write one such as [A >= 2] or [1 <= A < 3].")

    def _update(self, text: str) -> list[tuple[str, EdgeKind, str]]:
        if not (update := re.fullmatch(r"(\w+)\s*([-+=])\s*(\S.*)", text, re.S)):
            raise HfpnError(f"cannot read the update {text!r:.60}. Write one such as [A + 1], [A - 1] or [A = 0].")
        place, sign, weight = update.groups()
        if sign == "=":
            return [(place, "reset", "1")] if weight == "0" else [(place, "reset", "1"), (place, "output", weight)]
        return [(place, "output" if sign == "+" else "input", weight)]
