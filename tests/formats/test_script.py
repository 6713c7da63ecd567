import math
import pickle
import subprocess
import sys

import numpy as np

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.model import Arc, Entity, Parameter, Process
from tests.formats.test_hfpn import full_project
from tests.oracle.random_nets import RandomNet

REBUILD = """
import pickle, runpy, sys
pickle.dump([runpy.run_path(path)["net"] for path in sys.argv[1:]], sys.stdout.buffer)
"""
TEXTS = ['"""\nraise SystemExit(3)\n"""', "a'\\", '\\"', "it's {net}", "\r\x00\u202e", "# coding: utf-7", "时钟 α"]


def awkward_net():
    net = hs.Net(TEXTS[0], time_unit=TEXTS[1], description=TEXTS[4])
    for text in TEXTS:
        net.add_entity(text, unit=text, label=text, genes=[text])
        net.add_note("note " + text, text)
        net.put(Process("process " + text, rate=text, arcs=(Arc("input", text, text),), assignments={text: text}))
    net.add_entity("bounded flag", kind="generic", minimum=0)
    net.put(Entity("upside down", 1.0, minimum=2.0, maximum=-math.inf))
    net.put(Parameter("endless", math.inf))
    net.put(Parameter("from NumPy", np.float64(0.1)))
    net.put(Process("output first", rate=1.0, arcs=(Arc("output", "a"), Arc("input", "b", 2.0))))
    net.put(Process("twice", rate=1.0, arcs=(Arc("input", "a"), Arc("input", "a"), Arc("modifier", "b"))))
    return net


def test_the_script_rebuilds_the_very_net(tmp_path):
    nets = [full_project().net, awkward_net(), hs.Net(), *(hs.load(path).net for path in examples().values())]
    nets += [RandomNet(seed, jumps=seed % 2).net for seed in range(12)]
    paths = [tmp_path / f"net{index}.py" for index in range(len(nets))]
    for net, path in zip(nets, paths, strict=True):
        hs.save(net, path)
    rebuilt = pickle.loads(subprocess.check_output([sys.executable, "-c", REBUILD, *paths]))
    for net, twin in zip(nets, rebuilt, strict=True):
        assert list(twin) == list(net)
        assert twin.same_as(net)
    assert [index for index, path in enumerate(paths) if "net.put(" in path.read_text("utf-8")] == [1]


def test_as_a_program_it_simulates_the_current_net(tmp_path):
    project = full_project()
    hs.save(project, tmp_path / "net.py")
    printed = subprocess.check_output([sys.executable, "-X", "utf8", tmp_path / "net.py"], encoding="utf-8")
    run = hs.simulate(project.net, until=12, seed=1)
    assert printed.splitlines() == ["At time 12:", *(f"  {name} = {run[name][-1]:g}" for name in run.names)]
