"""The kinds of analysis that a project keeps. Each is one line here, by the class of its record."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Union

from msgspec.structs import astuple

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.analysis.scans.records import KnockoutRecord, ScanRecord, SensitivityRecord
from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.profiles.records import Profiling
from hfpn_studio.records import Record
from hfpn_studio.selection.design.records import Designing
from hfpn_studio.selection.revision.records import Suggested


class Kind(NamedTuple):
    """`verb` makes it, and `result` names its class, which is imported late since it may load Numba.

    `subject` is the attribute of a result from which, with its record, it is built again. `start` is the field of the
    record that has the search of each fit that it began from. `detail` tells one record from others, for a title.
    `asked` gives the verb's arguments that are not among the record's options.
    """

    title: str
    verb: str
    result: str
    subject: Literal["net", "problem", "problems"] = "net"
    start: str = ""
    detail: Callable[[Any], str] = lambda record: ""
    asked: Callable[[Any], dict[str, Any]] = lambda record: {}

    def restored(self, subjects: Sequence[Any], record: Record) -> Analysis:
        build = resolve_name(f"hfpn_studio.{self.result}")
        return build(list(subjects) if self.subject == "problems" else subjects[0], record)

    def subjects(self, analysis: Analysis) -> list[Any]:
        found = getattr(analysis, self.subject)
        return list(found) if self.subject == "problems" else [found]

    def searches(self, record: Record) -> tuple[Search, ...]:
        """One for each subject, or none."""
        found = getattr(record, self.start) if self.start else ()
        return (found,) if isinstance(found, Search) else found


def _axes(record: ScanRecord) -> str:
    return " and ".join(axis.name for axis in record.axes)


def _scope(record: SensitivityRecord) -> str:
    return record.options.scope


def _profiled(record: Profiling) -> dict[str, Any]:
    return {"unknowns": [curve.name for curve in record.curves]} if len(record.curves) < len(record.best) else {}


def _candidates(record: Designing) -> dict[str, Any]:
    entities = {"entities": [assay.entity for assay in record.assays]} if record.assays else {}
    return entities | {"times": list(record.times), "knockouts": [own for own in record.knockouts if own is not None]}


def _known(record: Suggested) -> dict[str, Any]:
    return {"known": [astuple(own) for own in record.known]} if record.known else {}


KINDS: dict[type[Record], Kind] = {
    ScanRecord: Kind("Scan", "scan", "analysis.scans.result:Scan", detail=_axes),
    SensitivityRecord: Kind("Sensitivities", "sensitivities", "analysis.scans.result:Sensitivity", detail=_scope),
    KnockoutRecord: Kind("Knockout screen", "knockout_screen", "analysis.scans.result:KnockoutScreen"),
    Profiling: Kind("Profiles", "profile", "estimation.profiles.result:Profiles", "problem", "start", asked=_profiled),
    Designing: Kind(
        "Next experiment", "next_experiment", "selection.design.result:Design", "problems", "starts", asked=_candidates
    ),
    Suggested: Kind(
        "Suggestions", "suggest", "selection.revision.result:Suggestions", "problem", "given", asked=_known
    ),
}

if TYPE_CHECKING:
    AnalysisRecord = Any
else:
    AnalysisRecord = Union[tuple(KINDS)]  # noqa: UP007


def kind_of(record: Record) -> Kind:
    return KINDS[type(record)]
