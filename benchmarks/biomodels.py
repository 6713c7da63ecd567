"""Curated BioModels against libRoadRunner's CVODE: agreement, and the time of a warm run on one core.

    python -m benchmarks.biomodels [--every N] [--until TIME] [--all] [NUMBER ...]

Both get the same tolerances and 101 outputs of every species, over the length of run that the import suggests.
Models agree if, at the tight tolerances, each species is within 10⁻⁴ of its own highest value throughout.
For a miss, libRoadRunner is also compared with itself at tighter ones: a chaotic model has no one answer.
"""

import argparse
import time
from statistics import geometric_mean

import numpy as np
import roadrunner

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA

TOLERANCES = {"usual": (1e-6, 1e-12), "tight": (1e-10, 1e-16)}
TIGHTER = 1e-12, 1e-20
OUTPUTS, AGREEMENT = 101, 1e-4


class Peer:
    def __init__(self, path, until):
        self.runner, self.until = roadrunner.RoadRunner(str(path)), until
        self.runner.integrator.maximum_num_steps = 200_000
        model = self.runner.model
        self.names = list(dict.fromkeys([*model.getFloatingSpeciesIds(), *self.runner.getRateRuleIds()]))
        self.runner.timeCourseSelections = ["time", *self.names]

    def run(self, rtol, atol):
        """The result (time, name), and the seconds that it took once the model had been reset."""
        self.runner.resetAll()
        self.runner.integrator.relative_tolerance, self.runner.integrator.absolute_tolerance = rtol, atol
        table, seconds = timed(lambda: self.runner.simulate(0, self.until, OUTPUTS))
        return np.array(table)[:, 1:], seconds


def timed(job):
    began = time.process_time()
    return job(), time.process_time() - began


def gap(found, expected):
    """The largest, as a share of each column's highest value. What is lost in rounding beside the rest is let pass."""
    sizes = np.nanmax(np.abs(expected), axis=0, initial=0)
    gaps = np.abs(found - expected) / (sizes + 1e-12 * sizes.max(initial=0) + 1e-300)
    return np.nan_to_num(np.where(np.isnan(found) & np.isnan(expected), 0, gaps), nan=np.inf).max(initial=0)


def compared(path, until=None):
    """Why the model disagrees, if it does, and both times at each tolerance. None if libRoadRunner cannot run it."""
    try:
        project, miss = hs.load(path), None
    except hs.HfpnError as error:
        project, miss = None, str(error)
    try:
        peer = Peer(path, until or (project.until if project else 100))
        expected, _ = peer.run(*TOLERANCES["tight"])
    except RuntimeError:
        return None
    if project is None:
        return miss, {}
    times, seconds = np.linspace(0, peer.until, OUTPUTS), {}

    def ours(rtol, atol):
        return timed(lambda: hs.simulate(project.net, times=times, method="ode", rtol=rtol, atol=atol))

    try:
        run, _ = ours(*TOLERANCES["tight"])
        found = np.reshape([run[name] for name in peer.names], (-1, OUTPUTS)).T
        if (ours_off := gap(found, expected)) > AGREEMENT:
            miss = f"off by {ours_off:.1g}"
            miss += f"; libRoadRunner is off its own tighter run by {gap(expected, peer.run(*TIGHTER)[0]):.1g}"
        for level, tolerances in TOLERANCES.items():
            seconds[level] = [fastest(job, tolerances) for job in (ours, peer.run)]
    except hs.HfpnError as error:
        miss = str(error)
    except RuntimeError:  # libRoadRunner fails at the other tolerances
        pass
    return miss, seconds


def fastest(job, tolerances):
    seconds = [job(*tolerances)[1]]
    while len(seconds) < 7 and sum(seconds) < 0.02:
        seconds.append(job(*tolerances)[1])
    return min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--until", type=float)
    parser.add_argument("--all", action="store_true", help="print each model's times")
    options, results = parser.parse_args(), {}
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    for path in sorted((REFERENCE_DATA / "biomodels").glob("*.xml"))[:: options.every]:
        number = int(path.stem[5:])
        if number in (options.numbers or [number]) and (result := compared(path, options.until)):
            miss, seconds = results[number] = result
            if miss or options.all:
                pairs = (f"{ours * 1e3:.3g} against {peer * 1e3:.3g} ms" for ours, peer in seconds.values())
                print(f"{number}: {miss or 'agrees'}", *pairs if options.all else (), sep=", ", flush=True)
    agreeing = sum(miss is None for miss, _ in results.values())
    print(f"\n{agreeing} agree, of the {len(results)} that libRoadRunner runs ({agreeing / len(results):.1%})")
    print("\n| rtol, atol | Models | Times faster, geometric mean | The five worst |\n|---|---|---|---|")
    for level, (rtol, atol) in TOLERANCES.items():
        ratios = {number: own[level][1] / own[level][0] for number, (_, own) in results.items() if level in own}
        worst = ", ".join(f"{number} ({ratios[number]:.1f})" for number in sorted(ratios, key=ratios.get)[:5])
        print(f"| {rtol:g}, {atol:g} | {len(ratios)} | {geometric_mean(ratios.values()):.1f} | {worst} |")


if __name__ == "__main__":
    main()
