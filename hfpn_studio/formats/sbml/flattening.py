"""A program that joins the submodels of an SBML file in place, or prints why it cannot.

It has a process to itself, because libSBML crashes on some faulty references between submodels.
"""

import sys

import libsbml


def flatten(path: str) -> int:
    document = libsbml.readSBMLFromFile(path)
    for unneeded in ("UNITS_CONSISTENCY", "MODELING_PRACTICE", "SBO_CONSISTENCY", "OVERDETERMINED_MODEL"):
        document.setConsistencyChecks(getattr(libsbml, f"LIBSBML_CAT_{unneeded}"), False)
    options = libsbml.ConversionProperties()
    options.addOption("flatten comp", True)
    document.getErrorLog().clearLog()
    if document.convert(options) == libsbml.LIBSBML_OPERATION_SUCCESS and libsbml.writeSBMLToFile(document, path):
        return 0
    errors = [own for own in map(document.getError, range(document.getNumErrors())) if own.isError()]
    for error in sorted(errors, key=lambda own: own.getErrorId() == libsbml.CompLineNumbersUnreliable)[:2]:
        print(error.getMessage().strip().rpartition("\n")[2])
    return 1


if __name__ == "__main__":
    sys.exit(flatten(sys.argv[1]))
