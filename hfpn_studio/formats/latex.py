"""The `.tex` export: the current net's equations and values."""

from collections.abc import Iterator

from hfpn_studio.analysis.equations import Equation, NetEquations, equations_of
from hfpn_studio.expressions import Expr
from hfpn_studio.expressions.notation import Piece, break_lines, markup_of, text_width, width_of
from hfpn_studio.expressions.typesetting import Typesetter
from hfpn_studio.formats.latex_notation import Latex, escape
from hfpn_studio.model import Net
from hfpn_studio.project import Project

# In points. A line fits the text of LaTeX's standard classes, with an equation's number beside it.
_LINE, _WIDEST_LEFT, _INDENT, _WIDEST_STACK = 320.0, 85.0, 26.0, 185.0
_COLUMNS, _GUTTER = {"Symbol": 130.0, "Value": 75.0, "Unit": 55.0, "Remarks": _LINE}, 12.0  # the widest of each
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
    """The columns have fixed widths, since longtable would need a second run to measure them."""

    def formula(tree: Expr | None) -> Piece:
        if tree is None:
            return prose("computed")
        pieces = setter.value(tree)
        return Piece(f"${markup_of(pieces)}$", width_of(pieces))

    def prose(text: str) -> Piece:
        return Piece(escape(text), text_width(text))

    def cell(piece: Piece, width: float) -> str:
        return piece.text if piece.width <= width else rf"\raggedright {piece.text}"

    rows = [[formula(row.left), formula(row.value), prose(row.unit), prose(row.remark)] for row in described.values]
    used = [column for column in range(len(_COLUMNS)) if any(row[column].text for row in rows)]
    rows.insert(0, list(map(prose, _COLUMNS)))
    limits, widths, room = list(_COLUMNS.values()), {}, _LINE + 22
    for column in used:
        widths[column] = min(max(row[column].width for row in rows) + 2, limits[column], room - _GUTTER)
        room -= widths[column] + _GUTTER
    kinds = "".join(f"p{{{width:.0f}pt}}" for width in widths.values())
    heading, *lines = (" & ".join(cell(row[column], widths[column]) for column in used) for row in rows)
    yield rf"\begin{{longtable}}{{{kinds}}}"
    yield rf"  \hline {heading} \\ \hline \endhead"
    yield r"  \hline \endfoot"
    yield from (rf"  {line} \tabularnewline" for line in lines)
    yield r"\end{longtable}"
