"""Models made of submodels, by the package `comp`, as one model."""

import os
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import libsbml

from hfpn_studio.errors import HfpnError
from hfpn_studio.files import read_bytes
from hfpn_studio.formats.sbml import flattening
from hfpn_studio.formats.sbml.documents import MOST_BYTES, opened

MOST_FILES, MOST_SUBMODELS, MOST_PARTS, MOST_LEVELS, MOST_SECONDS = 100, 2_000, 500_000, 50, 60

_Model = tuple[Path, str]  # a file, and the id of a model in it


def flattened(document: libsbml.SBMLDocument, path: Path) -> libsbml.SBMLDocument:
    """libSBML would follow any address. It gets screened copies of the files, which name only each other."""
    if document.getModel() is None or not _submodels(document.getModel()):
        return document
    files = _Files(document, Path(os.path.realpath(path)))
    files.require_bounded()
    texts = {files.copies[file]: libsbml.writeSBMLToString(own) for file, own in files.documents.items()}
    if all(any(word in text for text in texts.values()) for word in ("timeConversionFactor=", "symbols/rateOf")):
        raise HfpnError(
            "it uses rateOf and gives a submodel a time conversion factor, and SBML does not say in whose time that "
            "rate is. Write the rate out."
        )
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            (Path(folder) / name).write_text(text, "utf-8")
        _flatten(main := Path(folder) / files.copies[files.main])
        return opened(main.read_bytes())


def _flatten(file: Path) -> None:
    command = [sys.executable, "-P", "-X", "utf8", flattening.__file__, str(file)]
    try:
        done = subprocess.run(command, capture_output=True, timeout=MOST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise HfpnError(f"joining its submodels takes over {MOST_SECONDS} s. Export it as one model.") from None
    if done.returncode:
        reason = " ".join(done.stdout.decode(errors="replace").split()) or "A reference between them is faulty."
        raise HfpnError(f"its submodels cannot be joined. {reason:.500} Correct it, or export it as one model.")


def _submodels(model: libsbml.Model) -> list[libsbml.Submodel]:
    return [] if (plugin := model.getPlugin("comp")) is None else list(plugin.getListOfSubmodels())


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
