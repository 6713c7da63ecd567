"""The `.tex` export: the current net's equations and values."""

from collections.abc import Iterator

from hfpn_studio.analysis.equations import Equation, NetEquations, equations_of
from hfpn_studio.expressions.notation import break_lines, markup_of, width_of
from hfpn_studio.expressions.typesetting import Typesetter
from hfpn_studio.formats.latex_notation import Latex, escape
from hfpn_studio.model import Net
from hfpn_studio.project import Project

# In points. A line fits the text of LaTeX's standard classes, with an equation's number beside it.
_LINE, _WIDEST_LEFT, _INDENT, _WIDEST_STACK = 320.0, 85.0, 26.0, 185.0
_BLOCK = 50  # TeX holds all of an alignment in its memory


def write(project: Project) -> bytes:
    lines = [
        r"\documentclass[a4paper]{article}",
        r"\usepackage{amsmath,longtable}",
        r"\begin{document}",
        rf"\section*{{{escape(project.net.name)}}}",
        escape(project.net.description),
        "",
        body(project.net),
        r"\end{document}",
    ]
    return "\n".join([*lines, ""]).encode()


def body(net: Net) -> str:
    """What can be pasted into another document."""
    described = equations_of(net)
    setter = Typesetter(Latex(_WIDEST_STACK), described.symbols)
    lines = [r"% From here to \endgroup needs only \usepackage{amsmath,longtable}.", r"\begingroup\allowdisplaybreaks"]
    if described.faults:
        lines += ["", r"\paragraph{The net has faults, so these equations are not complete.}"]
        lines += map(escape, described.faults)
    for section in described.sections:
        lines += ["", rf"\subsection*{{{section.title}}}", *filter(None, [escape(section.remark)])]
        for start in range(0, len(section.equations), _BLOCK):
            rows = _aligned(setter, section.equations[start : start + _BLOCK])
            lines += [r"\begin{align}", " \\\\\n".join(rows), r"\end{align}"]
    if described.values:
        lines += ["", r"\subsection*{Values}", *_table(setter, described)]
    return "\n".join([*lines, r"\endgroup", ""])


def _aligned(setter: Typesetter, equations: list[Equation]) -> Iterator[str]:
    lefts = [setter.value(equation.left) if equation.left else [] for equation in equations]
    room = _LINE - _INDENT - min(max(map(width_of, lefts)), _WIDEST_LEFT)
    for equation, left in zip(equations, lefts, strict=True):
        rows, subject = [], markup_of(left)
        if width_of(left) > _WIDEST_LEFT:
            rows, subject = [f"&{markup_of(line)}" for line in break_lines(left, room)], ""
        relation = "=" if equation.words is None else r"\colon\ " if left else r"\quad "
        first, *others = map(
            markup_of, break_lines(setter.clause(equation.words, equation.right, equation.is_condition), room)
        )
        rows += [f"{{{subject}}} &{relation} {first}" if subject.startswith("[") else f"{subject} &{relation} {first}"]
        rows += [rf"&\qquad {{}}{line}" for line in others]
        numbered = len(rows) - 1 if left else None
        yield from (f"  {row}" if index == numbered else rf"  {row} \notag" for index, row in enumerate(rows))


def _table(setter: Typesetter, described: NetEquations) -> Iterator[str]:
    rows = [
        [
            f"${markup_of(setter.value(row.left))}$",
            "computed" if row.value is None else f"${markup_of(setter.value(row.value))}$",
            escape(row.unit),
            escape(row.remark),
        ]
        for row in described.values
    ]
    used = [column for column in range(4) if any(row[column] for row in rows)]
    kinds, headings = ("l", "l", "l", r"p{0.36\linewidth}"), ("Symbol", "Value", "Unit", "Remarks")
    yield rf"\begin{{longtable}}{{{''.join(kinds[column] for column in used)}}}"
    yield rf"  \hline {' & '.join(headings[column] for column in used)} \\ \hline \endhead"
    yield r"  \hline \endfoot"
    for row in rows:
        row[3] = row[3] and r"\raggedright " + row[3]
        yield rf"  {' & '.join(row[column] for column in used)} \tabularnewline"
    yield r"\end{longtable}"
