"""Small synthetic SBML models, written out."""

from pathlib import Path

import libsbml

import hfpn_studio as hs
from hfpn_studio.formats import sbml

COMP = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'


def math(formula):
    if not formula.startswith("<"):
        return libsbml.writeMathMLToString(libsbml.parseL3Formula(formula)).partition("?>")[2]
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{formula}</math>'


def listed(name, *parts):
    return f"<listOf{name}>{''.join(parts)}</listOf{name}>"


def document(*lists, attributes="", after="", model=""):
    return (
        f'<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2" {attributes}>'
        f'<model id="m" {model}>{"".join(lists)}</model>{after}</sbml>'
    )


def parameters(**values):
    return listed(
        "Parameters", *(f'<parameter id="{sid}" value="{own}" constant="false"/>' for sid, own in values.items())
    )


def cell(size=2):
    return listed("Compartments", f'<compartment id="c" size="{size}" spatialDimensions="3" constant="false"/>')


def species(sid, concentration, more="", inner=""):
    return (
        f'<species id="{sid}" compartment="c" initialConcentration="{concentration}" hasOnlySubstanceUnits="false" '
        f'boundaryCondition="false" constant="false" {more}>{inner}</species>'
    )


def rule(kind, variable, formula):
    return f'<{kind}Rule variable="{variable}">{math(formula)}</{kind}Rule>'


def decay(law, reference='stoichiometry="1"', local=""):
    reactant = listed("Reactants", f'<speciesReference species="S" constant="true" {reference}/>')
    return listed(
        "Reactions",
        f'<reaction id="J" reversible="false">{reactant}<kineticLaw>{math(law)}{local}</kineticLaw></reaction>',
    )


def event(trigger, delay=None, **values):
    given = (f'<eventAssignment variable="{sid}">{math(own)}</eventAssignment>' for sid, own in values.items())
    return (
        '<event useValuesFromTriggerTime="true">'
        f'<trigger initialValue="true" persistent="true">{math(trigger)}</trigger>'
        f"{f'<delay>{math(delay)}</delay>' if delay else ''}{listed('EventAssignments', *given)}</event>"
    )


def read(text):
    return sbml.read(text.encode() if isinstance(text, str) else text, Path("model.xml"))


def run(text, times):
    return hs.simulate(read(text).net, times=times, method="ode", rtol=1e-9, atol=1e-12)
