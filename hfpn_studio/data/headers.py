"""What the name of a column, or of a header row, says about its cells."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from hfpn_studio.data.numerals import normal
from hfpn_studio.data.units import known_unit


class Role(Enum):
    TIME = auto()
    UNIT = auto()  # of time, which alone may head the times: hours, ZT
    REPLICATE = auto()
    CONDITION = auto()
    SAMPLE = auto()  # identifies a sample, and may reveal its time or condition
    GENE = auto()
    PROBE = auto()
    NAME = auto()  # of a gene or of a sample
    VALUE = auto()
    NOTE = auto()
    OTHER = auto()


_UNITS = r"(?:s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?)"
_ID = r"(?:id|ids|no|nr|num|number|name|label)?"
# Matched in this order against the header's words, run together in lower case and without brackets.
_PATTERNS = {
    Role.TIME: (
        r"(?:sampl(?:e|ing)|collection|harvest|elapsed|circadian|zeitgeber|incubation|treatment|zt|ct)?"
        rf"(?:times?(?:points?)?|zeit(?:punkt)?|temps|tiempo|tempo|tijd|時間|时间)(?:in)?(?:{_UNITS}|zt|ct|m)?"
    ),
    Role.UNIT: rf"(?:t|tp|zt|ct)?{_UNITS}|t|tp|zt|ct|[hd]p[if]|stunden?|weeks?",
    Role.REPLICATE: (
        r"(?:bio|biol|biological|tech|technical)?"
        rf"(?:reps?|repl|replicates?|replica|replikat|repeat|repetition|mouse|animal|subject|donor"
        rf"|individual|patient|plant|culture|dish){_ID}"
    ),
    Role.CONDITION: (
        r"(?:simulation)?(?:condition|cond|genotype|geno|treatment|group|strain|tissue|organ|diet|sex|gender"
        rf"|dose|cellline|celltype|stimulus|stimulation|sirna|genotypevariation)s?{_ID}"
    ),
    Role.SAMPLE: rf"(?:samples?|well|batch|plate|run|experiment|exp|library|title|sourcename|file){_ID}",
    Role.GENE: (
        r"series|(?:gene|hgnc|mgi|officialgene)?symbols?|(?:external)?gene(?:short)?names?|genes?|gen"
        r"|(?:target|analyte|variable|observable|entity|feature|metabolite)(?:name|id)?"
    ),
    Role.PROBE: (
        r"idref|probe(?:set)?s?(?:id|name)?|(?:gene|transcript|protein|tracking)ids?|accession"
        r"|(?:ensembl|entrez|refseq|uniprot)(?:gene)?(?:id)?"
    ),
    Role.NAME: r"names?|id|identifier|label|species|protein|transcript|marker|key",
    Role.VALUE: (
        r"(?:log\d*)?(?:mean|norm|normali[sz]ed|rel|relative|gene|mrna)*"
        r"(?:values?|val|expression|expr|levels?|measurement|abundance|intensity|signal|counts?|[rf]pkm|tpm|cpm"
        r"|concentration|conc|amount|quantity|foldchange|mean|average|wert)(?:level|value)?"
    ),
    Role.NOTE: (
        r"notes?|remarks?|comments?|date|operator|units?|timeunits?|index|unnamed\d+|description"
        r"|chr|chrom|chromosome|strand|(?:gene)?(?:bio)?type"
    ),
}
_ROLES = {role: re.compile(pattern) for role, pattern in _PATTERNS.items()}
_TIME_PHRASE = re.compile(rf"(?:time|{_UNITS}) (?:after|post|since|of day|from|in) ?.*")
_CLOCK_FORMAT = re.compile(r"\b(?:(?P<hours>h|hh|hrs?|hours?) ?: ?m|(?:m|mm|mins?|minutes?) ?: ?s)", re.I)
_TOTAL = re.compile(r"(?:grand )?(?:total|sum|mean|average|avg|median|stdev)\W*", re.I)
_STATISTIC = re.compile(r"sd|sem|std|min|max|n", re.I)  # some of which are also genes
# Some instruments write CT with a Cyrillic т. Dct is a gene, and CT18 a circadian time.
_CYCLES = re.compile(
    r"(?:(?<![^\W_])|(?=[Δ∆△])|(?-i:(?<=[a-z\d])(?=C[tq]\b)|(?<=\d)(?=d+C[tq]\b)))"
    r"(?P<minus>(?:^|(?<=[(\[]))(?:[345]\d ?)?[-–] ?|(?<=[ _])[-–]|(?:neg(?:ative)?|minus)[ _.]?)?"
    r"(?P<deltas>(?:(?:[Δ∆△]|delta)[ _.-]?){1,2}|dd|(?-i:d(?=[Cc])|D(?=C[tq])))?"
    r"(?:c[tqpт]|crt|c\([tq]\))(?![^\W\d_])",
    re.I,
)
_LINEAR = re.compile(r"2 ?(?:\^|\*\*)|(?<![^\s(\[_])2 ?e?\(?[-–]\(? ?[Δ∆△dc]|(?<![^\W_])(?:fold|rq\b|power)", re.I)


class CycleHeader(NamedTuple):
    kind: str  # "ct", "dct", "ddct" or "-dct"
    rest: str  # of the header


def words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", normal(header).casefold())


@lru_cache(maxsize=4096)
def role_of(header: str) -> Role:
    # Brackets beside a name hold a unit; alone, as in [T], they mark a concentration.
    bare = words(re.sub(r"\(.*\)|\[.*\]", " ", header))
    if _TIME_PHRASE.fullmatch(" ".join(bare)) or (len(bare) == 2 and bare[0] == "time" and bare[1].isalpha()):
        return Role.NOTE if bare[-1] in ("unit", "units") else Role.TIME
    joined = "".join(bare)
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(joined)), Role.OTHER)


def is_time(header: str) -> bool:
    return role_of(header) in (Role.TIME, Role.UNIT)


def unit_of(header: str) -> str:
    """The time unit in a header such as `time (h)`, `time (mm:ss)` or `TimeMin`; empty if there is none."""
    if clock := _CLOCK_FORMAT.search(header):
        return "h" if clock["hours"] else "min"
    # In "minutes after day 2" and "time of day", the last unit is not that of the times.
    plain = re.sub(r"(?i)\b(?:of|(?:after|post|since|from)(?= day)) day", " ", header)
    parts = [re.sub(r"^time(?:point)?(?:in)?", "", word) for word in words(plain)]
    return next((unit for part in reversed(parts) if (unit := known_unit(part))), "")


def cycles_in(header: str) -> CycleHeader | None:
    """What a header such as `Per2 Ct` or `ΔΔCq` says of qPCR cycles. 2^-ΔCt is a level, and no number of cycles."""
    text = normal(header)
    if not (found := _CYCLES.search(text)) or _LINEAR.search(text):
        return None
    deltas = len(re.findall(r"delta|[δ∆△d]", (found["deltas"] or "").casefold()))
    kind = "-dct" if found["minus"] and deltas else "d" * deltas + "ct"
    rest = re.sub(r"\(\s*\)|\[\s*\]", "", f"{text[: found.start()].rstrip('_.-')} {text[found.end() :].lstrip('_.-')}")
    return CycleHeader(kind, re.sub(r"^[(\[](.*)[)\]]$", r"\1", " ".join(rest.split()).strip(" _.-:")))


def is_total(label: str) -> bool:
    """Whether a row or column with this label sums up the others, and cannot be a gene."""
    return bool(_TOTAL.fullmatch(label))


def is_summary(label: str) -> bool:
    return is_total(label) or bool(_STATISTIC.fullmatch(label))
