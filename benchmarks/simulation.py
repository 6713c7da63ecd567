"""Simulating and compiling, beside libRoadRunner's Euler integrator. Run as `python -m benchmarks.simulation`."""

import itertools
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import hfpn_studio as hs
from benchmarks.peers import best_times, to_sbml
from examples.clock_nets import RATES, STEP, clock
from hfpn_studio.compiler.kernels import Kernels


def euler(net):
    import roadrunner

    runner = roadrunner.RoadRunner(to_sbml(net))
    runner.setIntegrator("euler")
    return runner


def report(job, ours, theirs, unit=1e6):
    print(f"| {job} | {ours * unit:.3g} | {theirs * unit:.3g} | {theirs / ours:.3g} |", flush=True)


def single_run(net):
    runner = euler(net)

    def theirs():
        runner.reset()
        return runner.simulate(0, 44, 700)

    def ours():
        return hs.simulate(net, until=44, step=STEP)

    assert np.allclose(theirs()["[per]"], ours()["per"], rtol=1e-9)
    report("One run, 700 outputs, µs", *best_times(ours, theirs, repeats=300))


def ensemble(net, sigma, centre, members=100_000, sampled=500):
    """libRoadRunner runs a sample of the members, with 64 steps between outputs: 704 to our 699."""
    rng, times, runner = np.random.default_rng(0), np.linspace(0, 44, 12), euler(net)
    column = {"fitted values": 1, "prior medians": 0}[centre]
    values = {name: pair[column] * np.exp(sigma * rng.normal(size=members)) for name, pair in RATES.items()}
    rows = np.transpose([values[name][:sampled] for name in runner.model.getGlobalParameterIds()]).copy()
    runner.integrator.subdivision_steps = 64

    def theirs():
        for row in rows:
            runner.reset()
            runner.model.setGlobalParameterValues(row)
            runner.simulate(0, 44, 12)

    ours, other = best_times(lambda: hs.simulate(net, times=times, values=values, workers=1), theirs)
    report(f"Ensemble, sigma {sigma} about the {centre}, one core, µs a member", ours / members, other / sampled)


def structural_edit():
    """Each round adds another process, so that neither side has seen the net before."""
    net, ours, theirs = clock(), [], []
    for a, b in itertools.islice(itertools.permutations(net.entities, 2), 7):
        compiled, begin = Kernels.compiled, time.perf_counter()
        net.add_process(f"leak_{a}_{b}", rate=f"0.001 * {a}", inputs={a: 1}, outputs={b: 1})
        hs.simulate(net, until=44)
        ours.append(time.perf_counter() - begin)
        net.edit(f"leak_{a}_{b}", rate=f"0.002 * {a}")
        net.set_values({"k1": 1 + len(ours) / 100})
        hs.simulate(net, until=44)
        assert Kernels.compiled == compiled + 1, "changing a number compiled something"
        import roadrunner

        text, begin = to_sbml(net), time.perf_counter()
        roadrunner.RoadRunner(text)
        theirs.append(time.perf_counter() - begin)
    report("From a structural edit to the trajectory, against loading, ms", np.median(ours), np.median(theirs), 1e3)


def cascade(size):
    """Entities that are each made under the control of two others, and decay."""
    net, rng = hs.Net(), np.random.default_rng(size)
    for index in range(size):
        a, b = (f"x{other}" for other in rng.choice(size, 2, replace=False))
        net.add_entity(f"x{index}", 1.0)
        net.add_parameter(f"k{index}", rng.uniform(0.5, 2))
        net.add_process(f"make{index}", rate=f"k{index} * {a} / (1 + {a})", outputs={f"x{index}": 1}, inhibitors={b: 2})
        net.add_process(f"lose{index}", rate=f"0.3 * x{index}", inputs={f"x{index}": 1})
    return net


def first_runs(size):
    """In a new process: seconds to the first single run and to the first ensemble, and the added peak MB."""
    hs.simulate(cascade(3), until=1, step=0.1)
    net, marks, peak = (cascade(size), [time.perf_counter()], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    for runs in (None, 8):
        hs.simulate(net, until=1, step=0.1, runs=runs)
        marks.append(time.perf_counter())
    return *np.diff(marks), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / 1024


def main():
    print("| Entities | First run, s | First ensemble, s | Added memory, MB | ms an entity |\n|---|---|---|---|---|")
    for size in (30, 100, 300, 1000, 3000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            single, vector, memory = pool.submit(first_runs, size).result()
        print(f"| {size:,} | {single:.2f} | {vector:.2f} | {memory:.0f} | {1e3 * single / size:.2f} |", flush=True)

    warnings.simplefilter("ignore", hs.HfpnWarning)
    print("\n| Job | Ours | libRoadRunner | Ratio |\n|---|---|---|---|")
    single_run(clock())
    for sigma, centre in itertools.product((0.2, 1), ("prior medians", "fitted values")):
        ensemble(clock(), sigma, centre)
    structural_edit()


if __name__ == "__main__":
    main()
