"""Starting, building and simulating on synthetic nets of many sizes and rate laws, in CPU time on one core.

libRoadRunner loads our SBML export. It takes the same Euler steps, has the same tolerances, or runs Gillespie's method.
"""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import hfpn_studio as hs
from benchmarks.peers import cpu_timed
from benchmarks.rows import ENSEMBLES, Row, Span, named
from benchmarks.synthetic_nets import LAWS, pathway
from hfpn_studio.data.writing import csv_of_columns
from hfpn_studio.editing.arrangement import complete_layouts
from hfpn_studio.formats import sbml
from hfpn_studio.model import find_faults

CLOCK = Path(__file__).parents[1] / "examples" / "clock.hfpn"
MEMBERS = {10: 1024, 100: 256, 1000: 16}  # by size
# Our options, the peer's integrator and its settings, and the length of the run.
EULER = {"step": 0.01}, "euler", {"subdivision_steps": 100}, 100
ODE = {"rtol": 1e-6, "atol": 1e-12}, "cvode", {"relative_tolerance": 1e-6, "absolute_tolerance": 1e-12}, 100
SSA = {"seed": 1}, "gillespie", {"variable_step_size": False}, 10


def least_cpu(*jobs, rounds=3):
    return np.min([[cpu_timed(job)[1] for job in jobs] for _ in range(rounds)], axis=0)


def cpu_of_process(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def starting(folder, rounds):
    command = ("-m", "hfpn_studio.cli", "simulate", CLOCK)
    jobs = ("-c", "import numba; numba.njit(lambda x: x + 1)(1)"), command, (*command, "-o", folder / "clock.csv")
    floor, *ours = np.min([[cpu_of_process(*job) for job in jobs] for _ in range(rounds)], axis=0)
    for own, place in zip(ours, ("standard output", "a file"), strict=True):
        job = f"A warm `hfpn simulate` of the clock, to {place}"
        yield Row(job, own, peer=f"{named('Numba')} on one trivial function", theirs=floor, goal=1 / 1.3)


def side_by_side(net, members, how, integrator, settings, until):
    """Seconds for our first run, their loading, our run, their run, and a member of our ensemble."""
    import roadrunner

    net = net.copy()
    net.name += f" by {integrator}"  # or libRoadRunner would know the model, and load it from its cache
    runner, loading = cpu_timed(partial(roadrunner.RoadRunner, sbml.write(hs.Project.of(net)).decode()))
    runner.setIntegrator(integrator)
    for name, value in settings.items():
        setattr(runner.integrator, name, value)
    runner.timeCourseSelections = ["x0"]
    ours = partial(hs.simulate, net, times=np.linspace(0, until, 101), record=["x0"], workers=1, **how)

    def theirs():
        runner.resetAll() if "due0" in net else runner.reset()
        return runner.simulate(0, until, 101)

    run, first = cpu_timed(ours)
    if integrator != "gillespie":  # an output at an event may fall on either side of it
        assert np.isclose(run["x0"], theirs()[:, 0], rtol=1e-3).mean() > 0.95, f"the runs of {net.name} differ"
    values = {"k0": np.linspace(1, 3, members), "K": np.linspace(0.6, 1, members)}
    single, peer, ensemble = least_cpu(ours, theirs, partial(ours, values=values), rounds=2)
    return first, loading, single, peer, ensemble / members


def simulating(size, laws, members):
    peer, nets = named("libRoadRunner"), [pathway(size, law) for law in laws]
    jobs = {
        "10⁴ Euler steps": (nets, EULER),
        "ODEs": (nets, ODE),
        "Stiff ODEs": ([pathway(size, "hill()", spread=5)], ODE),
        "ODEs with events": ([pathway(size, "hill()", events=3)], ODE),
        "Gillespie's method": ([pathway(size, "shared derived", random=True)], SSA),
    }
    for title, (own, method) in jobs.items():
        side_by_side(pathway(7, "hill()", random=method is SSA), 8, *method)  # loads the native loops
        first, loading, single, theirs, member = np.transpose([side_by_side(net, members, *method) for net in own])
        kinds = [("one run", single, theirs, 2), ("a member of an ensemble", member, theirs, ENSEMBLES)]
        for kind, ours, other, goal in kinds + [("first run, against loading", first, loading, 2)] * (own is nets):
            figure, ratios = Span.of if len(own) > 1 else np.ndarray.item, other / ours
            note = f"Over {len(own)} rate laws; {laws[ratios.argmin()]} is the worst" * (len(own) > 1)
            job = f"{title}, {size:,} entities: {kind}"
            yield Row(job, figure(ours), peer=peer, theirs=figure(other), ratio=figure(ratios), goal=goal, note=note)


def stages(size, folder):
    net, building = cpu_timed(partial(pathway, size, "hill()"))
    _, checking = cpu_timed(partial(find_faults, net))  # first, since a net that was just checked is remembered
    run, compiling = cpu_timed(partial(hs.simulate, net, until=10, step=0.01))
    jobs = {
        "Save": partial(hs.save, net, folder / "net.hfpn"),
        "Open": partial(hs.load, folder / "net.hfpn"),
        "Lay out": partial(complete_layouts, hs.Project(net)),
        "Write 1,001 times as CSV for": lambda: csv_of_columns(run.columns()),
    }
    first = {"Build": building, "Check": checking, "Compile and run": compiling}
    return first | {name: cpu_timed(job)[1] for name, job in jobs.items()}


def growing(size, folder):
    _, usual, large = (stages(own, folder) for own in (10, size // 10, size))
    for name, seconds in large.items():
        note = f"{seconds / usual[name]:.0f} times the time for {size // 10}"
        yield Row(f"{name} a net of {size:,} entities and {3 * size:,} processes", seconds, note=note)


def rows(tiny=False):
    with tempfile.TemporaryDirectory() as folder:
        yield from starting(Path(folder), 1 if tiny else 4)
        for size, members in ({10: 8} if tiny else MEMBERS).items():
            yield from simulating(size, ["hill()"] if tiny or size > 100 else list(LAWS), members)
        yield from growing(100 if tiny else 3000, Path(folder))
