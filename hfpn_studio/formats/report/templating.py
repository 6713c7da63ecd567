"""The page's templates. They escape all that is not `Markup`, so that users' text stays text."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

TEMPLATES = Environment(
    loader=PackageLoader("hfpn_studio.formats.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def legible(text: str) -> str:
    """With a stand-in for each character that XML or HTML forbids."""
    return _FORBIDDEN.sub("\ufffd", text)
