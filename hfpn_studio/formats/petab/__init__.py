"""PEtab, version 1: an SBML model with tables of conditions, observables, measurements and parameters."""

from hfpn_studio.formats.petab.reading import read
from hfpn_studio.formats.petab.writing import write_files

__all__ = ["read", "write_files"]
