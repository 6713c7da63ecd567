import math as maths

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hfpn_studio as hs
from benchmarks import sbml_suite
from benchmarks.clock_data import REFERENCE_DATA
from hfpn_studio.expressions import evaluate
from hfpn_studio.model import Annotation, Scope
from tests.formats.sbml.models import (
    COMP,
    cell,
    decay,
    document,
    event,
    listed,
    math,
    parameters,
    read,
    rule,
    run,
    species,
)

needs_data = pytest.mark.skipif(not sbml_suite.SUITE.exists(), reason="needs the reference data")
T = np.array([0.0, 0.5, 1.5, 3.0])
S = listed("Species", species("S", 3))
DECAY = document(cell(), S, parameters(k=0.5), decay("c * k * S"))


def test_a_species_is_an_amount_and_brackets_give_its_concentration():
    result = run(DECAY, T)
    assert_allclose(result["[S]"], 3 * np.exp(-0.5 * T), rtol=1e-6)
    assert_allclose(result["S"], 6 * np.exp(-0.5 * T), rtol=1e-6)
    assert read(DECAY).until == 20


def test_local_parameters_stoichiometry_ids_and_conversion_factors():
    local = listed("LocalParameters", '<localParameter id="k" value="0.1"/>')
    law = decay("c * k * S", 'id="n" stoichiometry="2"', local)
    result = run(document(cell(), S, parameters(k=9, f=3), law, model='conversionFactor="f"'), T)
    assert_allclose(result["[S]"], 3 * np.exp(-0.6 * T), rtol=1e-6)
    assert (result["n"][0], result["J_k"][0]) == (2, 0.1)


@pytest.mark.parametrize("growth", [rule("rate", "c", "1"), rule("assignment", "c", "2 + time")])
def test_a_rate_rule_is_for_the_concentration_in_a_growing_compartment(growth):
    result = run(document(cell(), S, listed("Rules", growth, rule("rate", "S", "0.25"))), T)
    assert_allclose(result["S"], (3 + 0.25 * T) * (2 + T), rtol=1e-6)


def test_a_jump_in_size_keeps_the_amount_even_under_a_rate_rule():
    rules = listed("Rules", rule("assignment", "c", "2 * p"), rule("rate", "S", "1"))
    result = run(document(cell(), S, parameters(p=1), rules, listed("Events", event("time >= 1", p="2"))), [2])
    assert_allclose(result["[S]"], (3 + 1) / 2 + 1, rtol=1e-6)


def test_a_delayed_concentration_is_converted_by_the_size_at_the_firing():
    events = listed("Events", event("time >= 1", delay="1", S="time"))
    assert_allclose(
        run(document(cell(), S, listed("Rules", rule("rate", "c", "1")), events), [3])["S"], 1 * 4, rtol=1e-6
    )


def test_rate_of_a_concentration_counts_dilution():
    rules = listed("Rules", rule("rate", "c", "1"), rule("assignment", "p", "rateOf(S)"))
    assert_allclose(run(document(cell(), S, parameters(p=0), rules), T)["p"], -6 / (2 + T) ** 2, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("factorial(12) + factorial(0)", 479001601),
        ("factorial(170)", float(maths.factorial(170))),
        ("quotient(-7, 2) + 10 * rem(-7, 2)", -13),
        ("root(3, -8) + log(3, 81) + log10(100)", 4),
        ("arcsinh(-2) + arccosh(2) + arctanh(0.5)", maths.asinh(-2) + maths.acosh(2) + maths.atanh(0.5)),
        ("arcsinh(1e-9)", 1e-9),
        ("sec(1) + arccot(2) + csch(1)", 1 / maths.cos(1) + maths.atan(0.5) + 1 / maths.sinh(1)),
        ("xor(true, true, true) + implies(false, false) + lt(1, 2, 2) + and(5)", 3),
        ("plus() + times() + max(1, 4, 2) - 2^-1", 4.5),
        ("avogadro / 1e23", 6.02214179),
        ("piecewise(1, false)", maths.nan),
        ("-INF", -maths.inf),
        ("<apply><plus/>" + "<cn>1</cn>" * 3000 + "</apply>", 3000),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mathml(formula, expected):
    net = read(document(parameters(p=0), listed("Rules", rule("assignment", "p", formula)))).net
    assert_allclose(evaluate(Scope(net).meaning(net["p"]), {}.get), expected, rtol=1e-12)


def test_ids_that_formulas_reserve():
    ids = {"time": 2, "pi": 3, "if": 5, "true": 7, "inf": 11}
    product = "".join(f"<ci>{sid}</ci>" for sid in ids)
    body = math("<lambda><bvar><ci>or</ci></bvar><ci>or</ci></lambda>")
    function = f'<functionDefinition id="exp">{body}</functionDefinition>'
    formula = f"<apply><times/>{product}<pi/><apply><ci>exp</ci><apply><exp/><cn>1</cn></apply></apply></apply>"
    rules = listed("Rules", rule("assignment", "p", formula))
    result = run(document(listed("FunctionDefinitions", function), parameters(p=0, **ids), rules), [1])
    assert {sid: result[sid][0] for sid in ids} == ids
    assert_allclose(result["p"], 2310 * maths.pi * maths.e)


def test_level_1():
    text = """<sbml xmlns="http://www.sbml.org/sbml/level1" level="1" version="2"><model name="m">
        <listOfCompartments><compartment name="c" volume="2"/></listOfCompartments>
        <listOfSpecies><species name="S" compartment="c" initialAmount="6"/></listOfSpecies>
        <listOfParameters><parameter name="p" value="0"/></listOfParameters>
        <listOfRules><parameterRule name="p" formula="log(S)" type="scalar"/></listOfRules>
        <listOfReactions><reaction name="J"><listOfReactants>
        <speciesReference species="S" stoichiometry="1" denominator="2"/></listOfReactants>
        <kineticLaw formula="c * k * S">
        <listOfParameters><parameter name="k" value="1"/></listOfParameters></kineticLaw>
        </reaction></listOfReactions></model></sbml>"""
    assert_allclose(run(text, T)["p"], np.log(3) - 0.5 * T, atol=1e-6)
    with pytest.raises(hs.HfpnError, match="cannot be read"):
        read(text.replace("log(S)", "log(S"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings(encoding):
    text = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n'
    text += document(cell(), listed("Species", species("S", 1, 'name="5 µM &amp; more"')))
    assert read(text.encode(encoding)).net["S"].label == "5 µM & more"


def test_annotations_survive_saving_and_export(tmp_path):
    inner = """<notes><p xmlns="http://www.w3.org/1999/xhtml">The <b>period</b> gene &amp; more</p></notes>
        <annotation><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns:bqbiol="http://biomodels.net/biology-qualifiers/"><rdf:Description rdf:about="#s"><bqbiol:is><rdf:Bag>
        <rdf:li rdf:resource="urn:miriam:hgnc.symbol:PER2"/></rdf:Bag></bqbiol:is></rdf:Description></rdf:RDF>
        </annotation>"""
    minute = '<unit kind="second" exponent="1" scale="0" multiplier="60"/>'
    nanomole = '<unit kind="mole" exponent="1" scale="-9" multiplier="1"/>'
    units = (
        f'<unitDefinition id="{k}">{listed("Units", u)}</unitDefinition>'
        for k, u in {"t": minute, "n": nanomole}.items()
    )
    annotated = listed("Species", species("S", 1, 'metaid="s" sboTerm="SBO:0000278" substanceUnits="n"', inner))
    hs.save(
        read(document(listed("UnitDefinitions", *units), cell(), annotated, model='timeUnits="t"')), tmp_path / "a.hfpn"
    )
    saved = hs.load(tmp_path / "a.hfpn")
    hs.save(saved, tmp_path / "a.xml")
    hs.save(saved, tmp_path / "a.py")
    exec((tmp_path / "a.py").read_text(), script := {"__name__": "script"})
    terms = (("bqbiol:is", ("urn:miriam:hgnc.symbol:PER2",)),)
    for net in (
        saved.net,
        script["net"],
        read(sbml_suite.without_our_annotation((tmp_path / "a.xml").read_bytes())).net,
    ):
        assert net["S"].annotation == Annotation("SBO:0000278", terms, "The period gene & more")
        assert (net["S"].role, net["S"].genes, net["S"].unit, net.time_unit) == ("mRNA", ("PER2",), "nmol", "min")


def test_an_annotation_changes_no_fingerprint():
    from hfpn_studio.estimation.problems.fingerprint import fingerprint

    net, data = read(DECAY).net, hs.Table.from_arrays([0, 1, 2], {"S": [6, 4, 2]})
    before = fingerprint(hs.Problem(net, data, step=0.1))
    net.edit("S", annotation=Annotation(notes="new"))
    assert fingerprint(hs.Problem(net, data, step=0.1)) == before


def test_cell_designer_coordinates_and_aliases():
    aliases = "".join(
        f'<cd:speciesAlias id="a{n}" species="S"><cd:bounds x="{300 * n}" y="0" w="80" h="40"/></cd:speciesAlias>'
        for n in (0, 1)
    )
    wrapped = (
        '<annotation><cd:extension xmlns:cd="http://www.sbml.org/2001/ns/celldesigner">{}</cd:extension></annotation>'
    )
    reaction = decay("S").replace(
        "<listOfReactants>", wrapped.format('<cd:baseReactant alias="a1"/>') + "<listOfReactants>"
    )
    layout = read(document(wrapped.format(aliases), cell(), S, reaction)).layout
    (route,) = layout.routes
    assert (layout.positions["S"], layout.positions[route.alias]) == ((40, 20), (340, 20))


def package(name, required="true"):
    return f'xmlns:{name}="http://www.sbml.org/sbml/level3/version1/{name}/version1" {name}:required="{required}"'


def ruled(formula):
    return document(parameters(p=0, q=1), listed("Rules", rule("assignment", "p", formula)))


def calling(name, other):
    body = math(f"lambda(x, {other}(x))")
    return f'<functionDefinition id="{name}">{body}</functionDefinition>'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (document(parameters(p=0), listed("Rules", f"<algebraicRule>{math('p - 1')}</algebraicRule>")), "algebraic"),
        (ruled("delay(q, 1)"), r"delay\(\)"),
        (
            DECAY.replace("version2", "version1")
            .replace('version="2"', 'version="1"')
            .replace(" reversible", ' fast="true" reversible'),
            "fast",
        ),
        (document(attributes=package("qual")), "qual"),
        (document(attributes=package("unheard")), "unheard"),
        (ruled("nobody"), "nobody"),
        (ruled("p + 1"), "defined by itself"),
        (ruled("<apply><divide/><cn>1</cn></apply>"), "argument"),
        (ruled("<apply><determinant/><cn>1</cn></apply>"), "not valid SBML"),
        (ruled("<cn>1,5</cn>"), "1,5"),
        (ruled("<cn>2 mM</cn>"), "2 mM"),
        (document(parameters(p="0,5")), "not valid SBML"),
        (ruled("<apply><minus/>" * 1900 + "<cn>1</cn>" + "</apply>" * 1900), "nested"),
        (ruled("<apply><plus/>" + "<cn>1</cn>" * 20_000 + "</apply>"), "over the limit"),
        (document(cell(), parameters(c=1)), "has the id"),
        (document(listed("FunctionDefinitions", calling("f", "g"), calling("g", "f"))), "itself"),
        (document(cell(), S, listed("Rules", rule("rate", "S", "1")), decay("1")), "boundary"),
        ('<!DOCTYPE sbml [<!ENTITY a "b">]>' + document(), "entity"),
        (DECAY[:-30], "cut short"),
    ],
    ids=lambda value: value[:20] if len(value) < 30 else "",
)
def test_refusals_name_their_cause(text, words):
    with pytest.raises(hs.HfpnError, match=words):
        read(text)


def submodels(*models):
    parts = (f'<comp:submodel comp:id="sub{n}" comp:modelRef="{own}"/>' for n, own in enumerate(models))
    return f"<comp:listOfSubmodels>{''.join(parts)}</comp:listOfSubmodels>"


def importing(source):
    external = f'<comp:externalModelDefinition comp:id="outer" comp:source="{source}"/>'
    after = f"<comp:listOfExternalModelDefinitions>{external}</comp:listOfExternalModelDefinitions>"
    return document(submodels("outer"), attributes=COMP, after=after)


def test_submodels_come_only_from_the_folder_and_below(tmp_path):
    (folder := tmp_path / "model" / "my parts").mkdir(parents=True)
    for path in (folder / "decay.xml", tmp_path / "outside.xml"):
        path.write_text(DECAY)
    (folder / "link.xml").symlink_to(tmp_path / "outside.xml")
    (folder / "entity.xml").write_text('<!DOCTYPE sbml [<!ENTITY a "b">]>' + DECAY)
    (main := tmp_path / "model" / "main.xml").write_text(importing("my%20parts/decay.xml"))
    assert_allclose(hs.simulate(hs.load(main).net, times=T)["[sub0__S]"], 3 * np.exp(-0.5 * T), rtol=1e-4)
    refused = dict.fromkeys(["../outside.xml", tmp_path / "outside.xml", "my parts/link.xml", "urn:a:b"], "own folder")
    for source, words in (
        refused | {"none.xml": "missing", "my parts/entity.xml": "entity", "main.xml": "itself"}
    ).items():
        main.write_text(importing(source))
        with pytest.raises(hs.HfpnError, match=words):
            hs.load(main)


def test_submodels_that_double_at_each_level_are_refused():
    levels = (
        f'<comp:modelDefinition id="d{n}">{submodels(*[f"d{n + 1}"] * 2)}</comp:modelDefinition>' for n in range(40)
    )
    after = (
        f'<comp:listOfModelDefinitions>{"".join(levels)}<comp:modelDefinition id="d40"/></comp:listOfModelDefinitions>'
    )
    with pytest.raises(hs.HfpnError, match="over the limit"):
        read(document(submodels("d0"), attributes=COMP, after=after))


def nested(inner, submodel, *lists):
    definition = f'<comp:listOfModelDefinitions><comp:modelDefinition id="d">{inner}</comp:modelDefinition>'
    used = submodels("d").replace("/>", f" {submodel}/>")
    return document(*lists, used, attributes=COMP, after=f"{definition}</comp:listOfModelDefinitions>")


def test_a_submodel_has_its_own_time_in_which_rate_of_is_refused():
    slowed = 'comp:timeConversionFactor="f"', parameters(f=60).replace("false", "true")
    rules = rule("rate", "x", "1"), rule("assignment", "p", "rateOf(x)")
    assert_allclose(run(nested(parameters(x=0) + listed("Rules", rules[0]), *slowed), [120])["sub0__x"], 2)
    with pytest.raises(hs.HfpnError, match="rateOf"):
        read(nested(parameters(x=0, p=0) + listed("Rules", *rules), *slowed))


def test_a_faulty_reference_to_a_submodel_is_refused():
    with pytest.raises(hs.HfpnError, match=r"cannot be joined.*nobody"):
        read(nested(parameters(x=0), 'comp:timeConversionFactor="nobody"'))


def test_slips_that_change_no_meaning_are_read():
    sloppy = document(listed("Events"), S, cell(), parameters(k=0.5), decay("c * k * S"))
    sloppy = sloppy.replace("level3/version2", "level3/version1").replace('version="2"', 'version="1"')
    assert list(read(sloppy.replace('constant="false"', "")).net) == list(read(DECAY).net)


@needs_data
def test_a_spread_of_the_test_suite_passes_before_and_after_an_export():
    for case in sbml_suite.cases(every=37):
        stages = sbml_suite.judged(case, round_trip=True)
        assert all(
            outcome == "pass" or (outcome, case.is_core) == ("refused", False) for outcome, _ in stages.values()
        ), (case.name, stages)


@needs_data
def test_the_repressilator_of_biomodels_keeps_its_credit_and_gets_a_few_cycles():
    project = hs.load(REFERENCE_DATA / "biomodels" / "BIOMD0000000012.xml")
    assert "Elowitz" in project.net.description
    assert project.net.time_unit == "min"
    assert 200 <= project.until <= 1000
