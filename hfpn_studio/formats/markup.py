"""The check that every XML file passes before any reader sees it."""

from xml.parsers import expat

from hfpn_studio.errors import HfpnError

MOST_BYTES, MOST_DEPTH = 2**28, 2_000


def root_of(content: bytes) -> str:
    """The name of the outermost element, without its prefix.

    The XML is well formed, bounded and free of entities of its own, so no reader can be led to another file or to
    an endless expansion.
    """
    if len(content) > MOST_BYTES:
        raise HfpnError(f"it is over the limit of {MOST_BYTES // 2**20} MB for XML. Split the model.")
    parser, names, depth = expat.ParserCreate(), list[str](), 0

    def enter(name: str, _: object) -> None:
        nonlocal depth
        if not names:
            names.append(name.rpartition(":")[2])
        if (depth := depth + 1) > MOST_DEPTH:
            raise HfpnError(f"its elements nest over {MOST_DEPTH:,} deep, at line {parser.CurrentLineNumber}.")

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse(name: str, *_: object) -> None:
        raise HfpnError(f"it uses an XML entity of its own, {name!r:.60}, and those are not read. Write its text out.")

    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise HfpnError(f"it is not well-formed XML ({error}). Export it again from the tool that made it.") from None
    return names[0]
