"""The check that every XML file passes before any reader sees it, and the characters that XML cannot hold."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from hfpn_studio.errors import HfpnError

MOST_BYTES, MOST_TAGS, MOST_DEPTH = 2**28, 5_000_000, 2_000

NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # and CR, which a reader turns into LF

_OTHER_ENTITY = re.compile(r"&(?!#|(?:amp|lt|gt|quot|apos);)([^;]*);")
_ENDS_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def root_of(content: bytes) -> str:
    """The name of the outermost element, without its prefix.

    The XML is well formed, bounded and free of entities of its own, so no reader can be led to another file or to
    an endless expansion.
    """
    if len(content) > MOST_BYTES or content.count(b"<") > MOST_TAGS:
        raise HfpnError(
            f"it is over the limit of {MOST_BYTES // 2**20} MB or {MOST_TAGS:,} tags for XML. Split the model."
        )
    parser, names, depth, declared = expat.ParserCreate(), list[str](), 0, list[str]()

    def enter(name: str, _: object) -> None:
        nonlocal depth
        if not names:
            names.append(name.rpartition(":")[2])
        if (depth := depth + 1) > MOST_DEPTH:
            raise HfpnError(f"its elements nest over {MOST_DEPTH:,} deep, at line {parser.CurrentLineNumber}.")

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    parser.AttlistDeclHandler = _refuse_default
    parser.StartDoctypeDeclHandler = lambda name, *_: declared.append(name)
    _parse(parser, content)
    if declared:
        _check_attributes(content)
    return names[0]


def tree_of(content: bytes) -> Element:
    """The elements of XML that has passed `root_of`, named without their prefixes."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.buffer_text = True
    parser.StartElementHandler = lambda name, attributes: builder.start(name.rpartition(":")[2], attributes)
    parser.EndElementHandler = lambda name: builder.end(name.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = _refuse_entity
    _parse(parser, content)
    return builder.close()


def _refuse_entity(name: str, *_: object) -> None:
    raise HfpnError(f"it uses an XML entity of its own, {name!r:.60}, and those are not read. Write its text out.")


def _refuse_default(element: str, attribute: str, kind: str, default: str | None, required: int) -> None:
    """A default is copied to every element, so it can swell a file as an entity can."""
    if default is not None:
        raise HfpnError(f"its DOCTYPE gives {attribute!r:.60} a default, and those are not read. Write the value out.")


def _check_attributes(content: bytes) -> None:
    """After a DOCTYPE that names another file, expat drops an unknown entity from an attribute without a word."""

    def check(markup: str) -> None:
        if not markup.startswith(("<!", "<?", '"', "'")) and (found := _OTHER_ENTITY.search(markup)):
            _refuse_entity(found[1])

    parser = expat.ParserCreate()
    parser.DefaultHandler = check
    parser.CharacterDataHandler = parser.CommentHandler = lambda _: None
    _parse(parser, content)


def _parse(parser: expat.XMLParserType, content: bytes) -> None:
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        if error.code in _ENDS_EARLY:
            raise HfpnError(
                f"the XML ends early, at line {error.lineno}. It is empty or cut short: get a whole copy."
            ) from None
        raise HfpnError(
            f"it is not well-formed XML ({error}). Export it again from the tool that made it, or save it as UTF-8."
        ) from None
    except (ValueError, LookupError) as error:
        raise HfpnError(f"its encoding is not read ({error}). Save it as UTF-8.") from None
