"""Models made of submodels, by the package `comp`, as one model."""

import os
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import libsbml

from hfpn_studio.errors import HfpnError
from hfpn_studio.files import read_bytes
from hfpn_studio.formats.sbml.documents import MOST_BYTES, opened, require_no_errors

MOST_FILES, MOST_SUBMODELS, MOST_PARTS, MOST_LEVELS = 100, 2_000, 500_000, 50

_Model = tuple[Path, str]  # a file, and the id of a model in it


def flatten(document: libsbml.SBMLDocument, path: Path) -> None:
    """libSBML would follow any address. It gets screened copies of the files, which name only each other."""
    model = document.getModel()
    if model is None or not _submodels(model):
        if model is not None and _parts_replaced(model):
            raise HfpnError("it replaces parts of submodels, and has none. Add the submodels.")
        return
    files = _Files(document, Path(os.path.realpath(path)))
    files.require_bounded()
    with TemporaryDirectory() as folder:
        for file, own in files.documents.items():
            if own is not document:
                (Path(folder) / files.copies[file]).write_text(libsbml.writeSBMLToString(own), "utf-8")
        (main := Path(folder) / files.copies[files.main]).write_text(libsbml.writeSBMLToString(document), "utf-8")
        document.setLocationURI(f"file:{main}")
        for unneeded in ("UNITS_CONSISTENCY", "MODELING_PRACTICE", "SBO_CONSISTENCY", "OVERDETERMINED_MODEL"):
            document.setConsistencyChecks(getattr(libsbml, f"LIBSBML_CAT_{unneeded}"), False)
        options = libsbml.ConversionProperties()
        options.addOption("flatten comp", True)
        document.getErrorLog().clearLog()
        if document.convert(options) != libsbml.LIBSBML_OPERATION_SUCCESS:
            require_no_errors(document, "its submodels cannot be joined")
            raise HfpnError("its submodels cannot be joined. Export it as one model, without the package 'comp'.")


def _submodels(model: libsbml.Model) -> list[libsbml.Submodel]:
    return [] if (plugin := model.getPlugin("comp")) is None else list(plugin.getListOfSubmodels())


def _parts_replaced(model: libsbml.Model) -> bool:
    parts = model.getListOfAllElements() if model.getPlugin("comp") else ()
    return any(isinstance(part, libsbml.Replacing) for part in parts)


class _Files:
    def __init__(self, document: libsbml.SBMLDocument, main: Path) -> None:
        self.main, self.documents, self.copies = main, {main: document}, {main: "0.xml"}
        self.uses: dict[_Model, list[_Model]] = {}
        self.sizes: dict[_Model, int] = {}
        self._bytes, queue = 0, [main]
        for file in queue:
            own = self.documents[file]
            plugin, first = own.getPlugin("comp"), own.getModel()
            for model in [*([first] if first else ()), *(plugin.getListOfModelDefinitions() if plugin else ())]:
                self._add((file, model.getId()), [(file, sub.getModelRef()) for sub in _submodels(model)])
                self.sizes[file, model.getId()] = model.getListOfAllElements().getSize()
            for external in plugin.getListOfExternalModelDefinitions() if plugin else ():
                if (source := self._located(external.getSource(), file)) not in self.documents:
                    self._open(source, external.getSource())
                    queue.append(source)
                inner = self.documents[source].getModel()
                self._add(
                    (file, external.getId()), [(source, external.getModelRef() or (inner.getId() if inner else ""))]
                )
                external.setSource(self.copies[source])
                external.unsetMd5()

    def _add(self, model: _Model, uses: list[_Model]) -> None:
        if self.uses.setdefault(model, uses) is not uses:
            raise HfpnError(f"two models have the id {model[1]!r:.80}. Rename one.")

    def _located(self, source: str, beside: Path) -> Path:
        try:
            address = urlsplit(source)
            file = Path(os.path.realpath(beside.parent / unquote(address.path)))
            is_near = address.scheme in ("", "file") and not address.netloc and file.is_relative_to(self.main.parent)
            if is_near and not file.is_file():
                raise HfpnError(f"it needs the model file {source!r:.100}, which is missing. Put it beside this one.")
        except (ValueError, OSError):
            is_near = False
        if not is_near:
            raise HfpnError(
                f"it takes a submodel from {source!r:.100}, and only files in its own folder or below are read. "
                "Put that file beside it, and give its name as the source."
            )
        return file

    def _open(self, file: Path, source: str) -> None:
        content = read_bytes(file)
        self._bytes += len(content)
        if len(self.documents) > MOST_FILES or self._bytes > MOST_BYTES:
            raise HfpnError(f"its submodels are in over {MOST_FILES} files or {MOST_BYTES // 2**20} MB. Use fewer.")
        try:
            self.documents[file], self.copies[file] = opened(content), f"{len(self.copies)}.xml"
        except HfpnError as error:
            raise HfpnError(f"its model file {source!r:.100}: {error}") from None

    def require_bounded(self) -> None:
        """A few lines can ask for billions of copies of a submodel."""
        totals: dict[_Model, tuple[int, int, int]] = {}
        try:
            order = list(TopologicalSorter(self.uses).static_order())
        except CycleError as error:
            raise HfpnError(
                f"the model {error.args[1][0][1]!r:.80} is a submodel of itself. Break the circle."
            ) from None
        for model in order:
            if model not in self.uses:
                raise HfpnError(f"it has no model {model[1]!r:.80} to use as a submodel. Correct the modelRef.")
            inner = [totals[own] for own in self.uses[model]]
            copies, parts = 1 + sum(own[0] for own in inner), self.sizes.get(model, 0) + sum(own[1] for own in inner)
            levels = 1 + max((own[2] for own in inner), default=0)
            if copies > MOST_SUBMODELS or parts > MOST_PARTS or levels > MOST_LEVELS:
                raise HfpnError(
                    f"its submodels are over the limit of {MOST_SUBMODELS:,} copies, {MOST_PARTS:,} parts or "
                    f"{MOST_LEVELS} levels. Split the model."
                )
            totals[model] = copies, parts, levels
