"""Notes, SBO terms and MIRIAM terms, in both directions."""

import re
from html import escape
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote

import libsbml

from hfpn_studio.formats.markup import NOT_XML
from hfpn_studio.model import Annotation

ROLES = {"SBO:0000278": "mRNA", "SBO:0000252": "protein", "SBO:0000253": "complex"}
_MORE_ROLES = {"SBO:0000296": "complex", "SBO:0000297": "complex", "PROTEIN": "protein", "COMPLEX": "complex"}
_DRAWN_CLASS = re.compile(r"<celldesigner:class>\s*(\w+)")
_GENE_SYMBOL = re.compile(r"[/:]hgnc\.symbol[/:]([\w.-]+)$", re.IGNORECASE)
_BLOCKS = {"p", "div", "br", "li", "tr", "dt", "dd", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}
_UNSHOWN = ("head", "style", "script")


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = 0

    def handle_starttag(self, tag: str, attrs: object, step: int = 1) -> None:
        tag = tag.rpartition(":")[2]
        self._hidden += step * (tag in _UNSHOWN)
        self.pieces.append("\0" if tag in _BLOCKS else " " * (tag in ("td", "th")))

    def handle_endtag(self, tag: str) -> None:
        self.handle_starttag(tag, None, -1)

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self._hidden else data)


def text_of(xhtml: str) -> str:
    """Its words, a paragraph to a line."""
    if not xhtml:
        return ""
    parser = _Text()
    parser.feed(xhtml)
    parser.close()
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(parser.pieces).split("\0"))))


def _terms_of(part: libsbml.SBase) -> tuple[tuple[str, tuple[str, ...]], ...]:
    terms = []
    for term in map(part.getCVTerm, range(part.getNumCVTerms())):
        if term.getQualifierType() == libsbml.MODEL_QUALIFIER:
            prefix, relation = "bqmodel", libsbml.ModelQualifierType_toString(term.getModelQualifierType())
        else:
            prefix, relation = "bqbiol", libsbml.BiolQualifierType_toString(term.getBiologicalQualifierType())
        if relation and (resources := tuple(map(term.getResourceURI, range(term.getNumResources())))):
            terms.append((f"{prefix}:{relation}", resources))
    return tuple(terms)


def annotation_of(part: libsbml.SBase, with_notes: bool = True) -> Annotation | None:
    notes = text_of(part.getNotesString()) if with_notes else ""
    annotation = Annotation(part.getSBOTermID(), _terms_of(part), notes)
    return None if annotation == Annotation() else annotation


def biology_of(species: libsbml.Species) -> dict[str, Any]:
    """Its role and genes, where the file states them. A protein's entry is often cited for its mRNA too."""
    drawn = _DRAWN_CLASS.search(species.getAnnotationString())
    stated = (species.getSBOTermID(), drawn[1] if drawn else "")
    role = next(filter(None, map((ROLES | _MORE_ROLES).get, stated)), "")
    relations = ("bqbiol:is", *["bqbiol:isEncodedBy"] * (role == "mRNA"))
    cited = (unquote(own) for relation, resources in _terms_of(species) if relation in relations for own in resources)
    genes = (match[1] for match in map(_GENE_SYMBOL.search, cited) if match)
    return {"role": role, "genes": tuple(dict.fromkeys(genes))}


def credit_of(model: libsbml.Model) -> str:
    history = model.getModelHistory()
    creators = map(history.getCreator, range(history.getNumCreators())) if history else ()
    names = [name for own in creators if (name := f"{own.getGivenName()} {own.getFamilyName()}".strip())]
    return f"Put into SBML by {', '.join(names)}." if names else ""


def attribute(text: str) -> str:
    """libSBML writes what looks like an entity as it is, so every & is made one first."""
    return NOT_XML.sub(" ", text).replace("&", "&amp;")


def xhtml(text: str, tag: str) -> libsbml.XMLNode:
    lines = (escape(attribute(line), quote=False) for line in text.split("\n") if line.strip())
    body = "".join(f"<p>{line}</p>" for line in lines)
    return libsbml.XMLNode.convertStringToXMLNode(
        f'<{tag}><body xmlns="http://www.w3.org/1999/xhtml">{body}</body></{tag}>'
    )


def annotate(part: libsbml.SBase, annotation: Annotation | None) -> None:
    if annotation is None:
        return
    if annotation.sbo:
        part.setSBOTerm(annotation.sbo)
    if annotation.notes.strip():
        part.setNotes(xhtml(annotation.notes, "notes"))
    for qualifier, resources in annotation.terms:
        prefix, _, relation = attribute(qualifier).partition(":")
        term = libsbml.CVTerm(libsbml.MODEL_QUALIFIER if prefix == "bqmodel" else libsbml.BIOLOGICAL_QUALIFIER)
        (term.setModelQualifierType if prefix == "bqmodel" else term.setBiologicalQualifierType)(relation)
        for resource in resources:
            term.addResource(attribute(resource))
        part.setMetaId(f"meta.{part.getIdAttribute()}")
        part.addCVTerm(term, True)
