"""The exact stochastic engine: the SBML Test Suite's stochastic cases, and Vilar's oscillator beside rebop.

    HFPN_PEER_PYTHON=path/to/python python -m benchmarks.stochastic [suite] [speed] [size]

That interpreter needs rebop, and runs this file as a child process. Both sides have one core, give the same 201
outputs, and are timed warm, in turns. rebop is timed in whichever of its two modes is faster.
"""

import argparse
import json
import os
import subprocess
import sys
import time

import numpy as np

RUNS, SEEDS = 10_000, (1, 2)
MEAN_RANGE, SPREAD_RANGE = 3, 5  # the suite's, in standard errors
UNTIL, INTERVALS = 200, 200


def misses(case, seed, runs=RUNS, method="ssa"):
    """The (statistic, time) pairs of a case's folder that are out of range, and how many there are in all."""
    import hfpn_studio as hs

    expected = np.genfromtxt(next(case.glob("*-results.csv")), delimiter=",", names=True, deletechars="")
    net = hs.load(next(case.glob("*-sbml-*.xml"))).net
    run = hs.simulate(net, times=expected["time"], method=method, runs=runs, seed=seed)
    missed, names = set(), [column[:-5] for column in expected.dtype.names if column.endswith("-mean")]
    for name in names:
        values, mean, spread = run[name], expected[f"{name}-mean"], expected[f"{name}-sd"]
        squares = np.square(values - mean)
        with np.errstate(all="ignore"):
            # The suite takes the variance of a square to be 2σ⁴, which holds only for a normal distribution.
            scores = {
                "mean": (values.mean(axis=0) - mean) / spread / MEAN_RANGE,
                "sd": (squares.mean(axis=0) - spread**2) / squares.std(axis=0) / SPREAD_RANGE,
            }
        for statistic, score in scores.items():
            passed = np.where(spread > 0, np.abs(score) * runs**0.5 < 1, squares.max(axis=0) < 1e-12)
            missed |= {(f"{name}-{statistic}", float(moment)) for moment in run.times[~passed]}
    return missed, 2 * len(names) * len(expected)


def suite():
    from benchmarks.clock_data import REFERENCE_DATA

    cases = sorted((REFERENCE_DATA / "sbml-test-suite" / "stochastic").glob("0*"))
    failed, stray, tests, begin = {}, 0, 0, time.perf_counter()
    for case in cases:
        missed, count = misses(case, SEEDS[0])
        stray, tests = stray + len(missed), tests + count
        if twice := missed and missed & misses(case, SEEDS[1])[0]:
            failed[case.name] = sorted(twice)
    print(f"\nSBML Test Suite, {RUNS:,} runs: {len(cases) - len(failed)} of {len(cases)} stochastic cases pass")
    print(f"  {stray} of {tests:,} statistics missed under the first seed; {time.perf_counter() - begin:.0f} s in all")
    for name, twice in failed.items():
        print(f"  {name} fails under both seeds: {twice[:5]}")


def peer(job):
    import rebop

    model = rebop.Gillespie()
    for constant, reactants, products in job["reactions"]:
        model.add_reaction(constant, reactants, products)
    found = []
    for sparse in (False, True):
        model.run(job["start"], tmax=1, nb_steps=1, sparse=sparse)
        begin = time.process_time()
        runs = [model.run(job["start"], UNTIL, INTERVALS, rng=seed, sparse=sparse) for seed in range(job["runs"])]
        found.append([(time.process_time() - begin) / job["runs"], float(np.mean([run["C"] for run in runs]))])
    return min(found)


def in_child(job):
    python = os.environ.get("HFPN_PEER_PYTHON", sys.executable)
    done = subprocess.run([python, __file__, "--peer", json.dumps(job)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stderr}\nrebop did not run. Set HFPN_PEER_PYTHON to an interpreter that has it.")
    return json.loads(done.stdout.splitlines()[-1])


def as_mass_action(net):
    """Each reaction's constant is its rate when every amount is 1."""
    import hfpn_studio as hs

    ones = hs.simulate(net, times=[0], values=dict.fromkeys(net.entities, 1))
    start = hs.simulate(net, times=[0])

    def side(process, kind):
        moved = [arc for arc in process.arcs if arc.kind == kind and not net[arc.entity].boundary]
        return [arc.entity for arc in moved for _ in range(int(arc.value))]

    reactions = [(ones[name][0], side(own, "input"), side(own, "output")) for name, own in net.processes.items()]
    moved = {name for _, *sides in reactions for names in sides for name in names}
    return {"reactions": reactions, "start": {name: round(start[name][0]) for name in moved}}


def speed():
    import hfpn_studio as hs
    from benchmarks.clock_data import REFERENCE_DATA

    net = hs.load(REFERENCE_DATA / "biomodels" / "BIOMD0000000035.xml").net
    times, job = np.linspace(0, UNTIL, INTERVALS + 1), as_mass_action(net) | {"runs": 16}

    def own(runs, calls):
        options = {"times": times, "method": "ssa", "runs": runs if runs > 1 else None, "workers": 1}
        hs.simulate(net, **options | {"times": [1]})
        begin = time.process_time()
        made = [hs.simulate(net, seed=seed, **options) for seed in range(calls)]
        return (time.process_time() - begin) / calls / runs, np.mean([run["C"] for run in made])

    calls = {1: 16, 16: 4, 128: 1}
    turns = np.array([[in_child(job), *(own(*size) for size in calls.items())] for _ in range(3)])
    seconds, means = turns[:, :, 0].min(axis=0), turns[0, :, 1]
    print(f"\nVilar's oscillator to time {UNTIL}, one core\n  {'':<24}{'ms a run':>10}{'ratio':>8}{'mean of C':>11}")
    labels = ["rebop", *(f"HFPN Studio, {runs} at once" for runs in calls)]
    for label, taken, mean in zip(labels, seconds, means, strict=True):
        print(f"  {label:<24}{taken * 1e3:>10.2f}{seconds[0] / taken:>8.1f}{mean:>11.0f}")


def size():
    import hfpn_studio as hs
    from tests.simulation.ssa.nets import ring

    for count in (3, 101):  # the native loops are compiled once, and not for each net
        hs.simulate(ring(count, 1), times=[1])
    print(f"\nA ring of conversions, one run\n  {'reactions':>10}{'first run, s':>14}{'ns a firing':>13}")
    for count in (30, 100, 300, 1000, 10_000):
        net, taken = ring(count, 10), []
        for firings in (1, 2e6):
            begin = time.process_time()
            hs.simulate(net, times=[firings / (10 * count)], seed=1)
            taken.append(time.process_time() - begin)
        print(f"  {count:>10,}{taken[0]:>14.2f}{taken[1] / 2e6 * 1e9:>13.0f}")


if __name__ == "__main__":
    parts = {"suite": suite, "speed": speed, "size": size}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; the default is all")
    parser.add_argument("--peer", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        print(json.dumps(peer(arguments.peer)))
    else:
        for part in arguments.parts or parts:
            parts[part]()
