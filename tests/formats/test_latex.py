import re
import shutil
import subprocess

import pytest

import hfpn_studio as hs
from hfpn_studio.formats import latex
from hfpn_studio.model import Process
from tests.formats.test_hfpn import full_project
from tests.oracle.random_nets import RandomNet

NAMES = {
    "Rev-erbα": r"Rev{-}erb\ensuremath{\alpha}",
    "a_b_c": r"a\_b\_c",
    "50%": r"50\%",
    r"\input{x}": r"\textbackslash{}input\{x\}",
    "$": r"\$",
    "<b>": r"\textless{}b\textgreater{}",
    "Ca²⁺ & é": r"Ca\textsuperscript{2}\textsuperscript{+} \& \'{e}",
    "^^5c钟": r"\textasciicircum{}\textasciicircum{}5c{[U+949F]}",
}


def odd_net():
    text = " ".join(NAMES)
    net = hs.Net(text, time_unit=text, description=text)
    for name in NAMES:
        net.add_entity(name, 1, unit=name, label=name + "!")
        net.add_process(f"make {name}", kind="stochastic", rate=1, outputs={name: 1})
    net.put(Process("broken", rate=text))
    return net


def squeezed(text):
    return re.sub(r"\s+", "", text)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("k1 * hill(x, K_m, 4)", r"k_{1} \cdot \frac{x^{4}}{K_{m}^{4} + x^{4}}"),
        ("hill_repression(x, K_m, alpha)", r"\frac{K_{m}^{\alpha}}{K_{m}^{\alpha} + x^{\alpha}}"),
        ("k1 * x / (K_m + x)", r"\frac{k_{1}\,x}{K_{m} + x}"),
        ("1 / (1 + (x / K_m)^2)", r"\frac{1}{1 + (x / K_{m})^{2}}"),
        ("(x / 2)^2 * 3", r"\left(\frac{x}{2}\right)^{2} \cdot 3"),
        ("x - (k1 - 2) + -x * 2", r"x - (k_{1} - 2) - x \cdot 2"),
        ("2.5e-7 * sqrt(time) * log(x)", r"2.5 \times 10^{-7} \cdot \sqrt{t} \cdot \mathrm{ln}(x)"),
        ("2 * (x >= 1)", r"2 \cdot [\![x \ge 1]\!]"),
        (
            "x > 1 ? 2 : k1 ? 3 : 0",
            r"\begin{cases} {2} & \mathrm{if}\ x > 1 \\ {3} & \mathrm{if}\ k_{1} \ne 0 \\ {0} & \mathrm{otherwise}",
        ),
    ],
)
def test_formulas_are_in_the_usual_notation(formula, expected):
    net = hs.Net()
    for name in ("x", "k1", "K_m", "alpha"):
        net.add_parameter(name, 1)
    net.add_derived("y", formula)
    assert squeezed("y &= " + expected) in squeezed(latex.body(net))


def test_every_kind_of_element_is_written(tmp_path):
    hs.save(full_project(), tmp_path / "net.TEX")
    text = squeezed((tmp_path / "net.TEX").read_text("ascii"))
    for expected in (
        r"k \cdot (\mathrm{pulse} + \mathrm{light}) \cdot [\![\mathrm{tokens} \le 5]\!]",
        r"\frac{\mathrm{d}\,\mathrm{cell}}{\mathrm{d}t} &= 0.01 \cdot \mathrm{cell}",
        "difference equations",
        r"\mathrm{tokens} \longrightarrow \emptyset",
        r"with propensity}\ 0.2",
        r"\mathrm{when}\ t > 3",
        r"\mathrm{flag} \gets 0",
        r"\mathrm{square}(x) &= x\,x",
        r"(t - 1) \bmod 20 < 8",
        r"(0{,}\ 2){,}\ (1{,}\ 3)",
        r"\mathrm{twice}(0) &= 2\,k",
        "$k$ & $0.333333$ & 1/h",
    ):
        assert squeezed(expected) in text, expected


def test_names_stay_text():
    text = latex.write(hs.Project(odd_net())).decode("ascii")
    for escaped in NAMES.values():
        assert rf"\textnormal{{{escaped}}}" in text
    assert r"\input" not in text
    assert not re.search(r"(?<!\\)%", text.replace("% From here", ""))
    assert "The net has faults" in text


def test_a_long_equation_breaks_and_keeps_one_number():
    net = hs.Net()
    net.add_entity("x")
    for index in range(60):
        net.add_process(f"p{index}", rate=f"{index + 2} * x", inputs={"x": 1})
    rows = re.search(r"\\begin\{align\}\n(.*?)\n\\end", latex.body(net), re.S)[1].splitlines()
    assert len(rows) > 5
    assert [r"\notag" in row for row in rows] == [True] * (len(rows) - 1) + [False]
    assert re.findall(r"- ?(\d+)\\,x", "".join(rows)) == [str(index + 2) for index in range(60)]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("make", [odd_net, full_project, lambda: RandomNet(1, jumps=True).net])
def test_it_compiles(make, tmp_path):
    hs.save(make(), tmp_path / "net.tex")
    run = subprocess.run(["pdflatex", "-halt-on-error", "net.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout[-600:]
    assert make is odd_net or b"Overfull" not in run.stdout


@pytest.mark.parametrize("name", ["net.tex", "net.py"])
def test_an_export_cannot_be_opened(name, tmp_path):
    hs.save(hs.Net(), tmp_path / name)
    with pytest.raises(hs.HfpnError, match=r"only an export.*Use \.hfpn"):
        hs.load(tmp_path / name)
