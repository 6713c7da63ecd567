"""The long form with a row for each well, as instruments export it, turned into an ordinary table."""

import re
from dataclasses import dataclass, replace

import numpy as np

from hfpn_studio.data.cells import Grid, texts
from hfpn_studio.data.headers import Role, cycles_in, is_time, role_of, words
from hfpn_studio.data.keys import Keys
from hfpn_studio.data.labels import time_label
from hfpn_studio.data.layout import find_column
from hfpn_studio.data.messages import Ask, option
from hfpn_studio.data.numerals import is_number, to_float
from hfpn_studio.data.options import Options
from hfpn_studio.listing import quoted

CONTROL = re.compile(
    r"(?:ntc|nrt|nac|nec|no[ _-]?(?:rt|template)|-rt|rt-|water|d?d?h2o|blank|empty|std|standard|irc|ipc"
    r"|(?:pos|neg)(?:itive|ative)?[ _.]*(?:ctrl|control))(?![a-z]).*|.*[ _](?:ntc|nrt|-rt|no[ _-]?rt)",
    re.I,
)
HOUSEKEEPING = re.compile(
    r"[mhr]?(?:gapdh?|actb|(?:b|beta|β)?.?actin\d*|act\d+\w?|hprt1?|b2m|tbp|rplp0|36b4|rp[ls]\d+\w?|rp49|(?:rn)?18s.*"
    r"|ppi[ab]|cyclo\w*|gusb|pgk1|sdha|ubc\d*|ubq\d*|ywhaz|hmbs|tfrc|tub\w*|e?ef1\w*|ipp2|pp2a\w*|u6|ref\w*|hkg?)",
    re.I,
)
_TOP = 100  # rows in which a header is looked for, besides those that open a section
_SECTION = re.compile(r"\[[\w ]{4,}\]")
_FILLER = re.compile(r"(?<![^\W_])(?:mean|avg|average|values?|raw|target|goi|gene)(?![^\W_])", re.I)
# These are matched against a header's words.
_TARGET = re.compile(r"(?:detector|assay|primer)s? ?(?:name|id|pair|set)?")
_TASK = re.compile(r"task|content|(?:sample|well) ?type")
_OMIT = re.compile(r"omit(?:ted)?|excluded?")
_GROUP = re.compile(r"bio(?:logical)? ?(?:set|group) ?(?:name)?")
_WELL = re.compile(r"(?:well|plate) ?(?:position|id|name|no)?|pos|position|reporter|quencher|fluor|dye")
_SETUP = re.compile(r".*(?:colou?r|threshold|baseline|quantity|efficiency|slope|intercept|set point|amp |note).*|tm\d?")
_SPREAD = re.compile(r"(?:.* )?(?:sd|se|sem|std|stdev|dev|err|error|cv|conf|confidence|threshold)(?: .*)?")
_LEVEL = re.compile(r"rq(?: .*)?|.*fold.*|(?:.* )?2 [dδ]* ?c[tq]")


@dataclass(frozen=True)
class Plate:
    """`grid` is the file's own, but for what would mislead the ordinary reader: controls, flags, CT as a header."""

    grid: Grid
    kind: str = ""  # of the cycles, if a header tells
    columns: Keys | None = None  # of cycles in the long form; one that has a series holds a reference gene
    exported: bool = False
    technical: bool = False  # labels marked repeats as technical
    left_out: int = 0  # rows or columns of controls and omitted wells


def find_plate(grid: Grid, options: Options) -> Plate | None:
    """If one column names the targets and others hold their cycles."""
    firsts = texts(grid.cells[:, 0])
    sections = [row for row, cell in enumerate(firsts) if cell.startswith("[") and _SECTION.fullmatch(cell)]
    for row in sorted({*range(min(_TOP, len(firsts))), *(row + 1 for row in sections)} - {len(firsts)}):
        header = grid.row(row)
        if not any(map(is_number, header)) and any(map(cycles_in, header)):
            end = next((section for section in sections if section > row), len(firsts))
            if plate := _under(grid, row, list(range(row + 1, end)), options):
                return plate
    return None


def is_derived(header: str) -> bool:
    """Whether a column holds what was worked out from cycles: a spread, or a fold change."""
    return _is_like(header, _SPREAD) or (_is_like(header, _LEVEL) and not cycles_in(header))


def bare_name(rest: str) -> str:
    """The gene in what a header says besides Ct, without a word such as mean or the number of a well."""
    return re.sub(r"(?i)(?:^| )(?:rep\w*? ?)?\d$", "", _FILLER.sub("", rest).strip(" _.()")).strip(" _.")


def preferred_kind(kinds: set[str], options: Options) -> str:
    """Of Ct, ΔCt and ΔΔCt side by side, the one that was asked for, or else the one that is furthest worked out."""
    order = (options.qpcr or "", "ct" * bool(options.reference), "ddct", "dct", "-dct", "ct")
    return next(kind for kind in order if kind in kinds)


def _is_like(header: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(" ".join(words(header))))


def _like(header: list[str], *patterns: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(header) if any(_is_like(name, own) for own in patterns)]


def _under(grid: Grid, row: int, rows: list[int], options: Options) -> Plate | None:
    header = grid.row(row)
    genes = [column for column, name in enumerate(header) if role_of(name) is Role.GENE] or _like(header, _TARGET)
    if options.name_column and options.name_column in header:
        genes = [header.index(options.name_column)]
    exported = len(_like(header, _WELL, _TASK)) > 1 or (bool(_like(header, _WELL)) and row > 3)
    named = [c for c, name in enumerate(header) if cycles_in(name) and not _is_circadian(grid, header, c, rows)]
    if not genes or not named or all(map(is_number, grid.column(genes[0], rows))):
        return None
    filled = [column for column in range(len(header)) if any(map(is_number, grid.column(column, rows)))]
    usable = [column for column in named if column in filled and not is_derived(header[column])]
    levels = [c for c in filled if role_of(header[c]) is Role.VALUE or _is_like(header[c], _LEVEL)]
    if options.value_column:
        usable = [find_column(grid, header, options.value_column)]
    elif not usable or (levels and not exported and not options.expects_cycles):
        return None
    kind, columns = _value_columns(grid, row, usable, options)
    if not kind and not exported:
        return None

    target, first = genes[0], columns.positions[0]
    wells, left_out = _sample_wells(grid, header, rows, [target, *columns.positions], exported)
    kept = [*_describing(grid, header, wells, exported, {*named, *levels, *usable, target}), target]
    cells = np.full_like(grid.cells, "")
    place = np.ix_([*range(row if exported else 0, row + 1), *wells], kept)
    cells[place] = grid.cells[place]
    cells[wells, first] = [own if is_number(own) else own and "40" for own in grid.column(first, wells)]
    cells[row, [target, first]] = "gene", "value"
    for column in set(_like(header, _GROUP)) & set(kept):
        cells[row, column] = "" if any(map(time_label, grid.column(column, wells))) else "group"
    return Plate(replace(grid, cells=cells), kind, columns, exported, left_out=left_out)


def _is_circadian(grid: Grid, header: list[str], column: int, rows: list[int]) -> bool:
    """Whether a header such as CT or CT18 means circadian time. The wells Ct1, Ct2 and Ct3 have times beside them."""
    name = header[column]
    if not time_label(name) and not is_time(name):
        return False
    if time_label(name):
        others = [c for c, own in enumerate(header) if is_time(own) or role_of(own) is Role.SAMPLE]
        counted = any(re.search(r"(?i)ct[ _.]?1$", own) for own in header)
        return not counted or not any(time_label(cell) for c in others for cell in grid.column(c, rows[:50]))
    cells = [cell for cell in grid.column(column, rows) if cell]
    if any(label and not label.bare for label in map(time_label, cells)):
        return True
    timed = any(role_of(own) is Role.TIME or own == "ZT" for own in header)
    halves = all(2 * to_float(cell.replace(",", "."), ".") % 1 == 0 for cell in cells if is_number(cell))
    has_values = any(role_of(own) is Role.VALUE or (cycles_in(own) and own != name) for own in header)
    unknown = [c for c, own in enumerate(header) if role_of(own) is Role.OTHER]
    has_values |= not timed and any(is_number(cell) for c in unknown for cell in grid.column(c, rows[:50]))
    return halves and has_values and name != "Ct" and not _like(header, _WELL)


def _value_columns(grid: Grid, row: int, usable: list[int], options: Options) -> tuple[str, Keys]:
    header = grid.row(row)
    said = {column: own for column in usable if (own := cycles_in(header[column]))}
    if not said:
        return "", Keys("column", usable)
    kind = preferred_kind({own.kind for own in said.values()}, options)
    rests = {column: own.rest for column, own in said.items() if own.kind == kind}
    rests = {column: rest for column, rest in rests.items() if not re.search(r"(?i)mean|avg|average", rest)} or rests
    genes = [bare_name(rest) for rest in rests.values()]
    if all(genes) and len(set(genes)) > 1:
        names = [header[column] for column in rests]
        ask = Ask("value_column", f"Choose with {option('value_column', names[0])}.")
        raise grid.error(row, usable[0], f"any of {quoted(names)} may hold the target's cycles.", ask)
    return kind, Keys("column", list(rests), series=genes if "" in genes else [""] * len(genes))


def _sample_wells(
    grid: Grid, header: list[str], rows: list[int], needed: list[int], exported: bool
) -> tuple[list[int], int]:
    """The rows that are left without an export's empty wells and footer, and how many controls and omitted ones go."""
    tasks, omits = _like(header, _TASK), _like(header, _OMIT)
    # Where only names give the times, a control is known at once. Many at the top would hide the times.
    timed = any(is_time(name) for column, name in enumerate(header) if column not in needed)
    names = [
        c for c, name in enumerate(header) if not timed and (role_of(name) is Role.SAMPLE or _is_like(name, _GROUP))
    ]
    names = [column for column in names if not _is_like(header[column], _WELL)]
    wells, left_out = [], 0
    for row in rows:
        cells = grid.row(row)
        target, *values = (cells[column] for column in needed)
        if cells == header or (exported and not any(map(is_number if not target else bool, values))):
            continue
        omitted = any(cells[column].casefold() in ("true", "yes", "y", "1", "x") for column in omits)
        untimed = [] if any(time_label(cells[column]) for column in names) else names
        if omitted or any(CONTROL.fullmatch(cells[column]) for column in (*tasks, *untimed)):
            left_out += 1
        else:
            wells.append(row)
    return wells, left_out


def _describing(grid: Grid, header: list[str], wells: list[int], exported: bool, taken: set[int]) -> list[int]:
    """The columns that describe samples, and not wells or the run."""
    taken = taken | set(_like(header, _WELL, _TASK, _OMIT, _SETUP, _SPREAD, _LEVEL))
    columns = [column for column in range(len(header)) if column not in taken]
    samples = next((grid.column(c, wells) for c in columns if role_of(header[c]) is Role.SAMPLE), None)
    if not exported or samples is None:
        return columns

    def describes(column: int) -> bool:
        if role_of(header[column]) is not Role.OTHER or _is_like(header[column], _GROUP):
            return True
        cells = grid.column(column, wells)
        flags = {cell.casefold() for cell in cells} <= {"", "y", "n", "true", "false"}
        return not flags and len(set(zip(samples, cells, strict=True))) == len(set(samples))

    return list(filter(describes, columns))
