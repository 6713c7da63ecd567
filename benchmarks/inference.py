"""Coverage of intervals, and posteriors of the clock. Run `python -m benchmarks.inference [coverage|stream|clock]`."""

import resource
import sys
import time
import warnings

import numpy as np

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA, prepared
from benchmarks.peers import best_times
from benchmarks.simulation import euler
from tests.estimation import cases

PROBLEMS = 200


def synthetic_problem(number):
    """The truth is a draw from the priors. The nets, the priors and whether the noise is known take turns."""
    generator, make = np.random.default_rng([number, 1]), (cases.mass_action, cases.michaelis_menten, cases.hill)
    priors = (lambda guess: hs.LogNormal(guess, 0.7), lambda guess: hs.Uniform(0.3 * guess, 3 * guess))
    case = make[number % 3](priors[number // 3 % 2])
    net = case.net
    net.step = 0.02 if number // 6 % 2 else None
    truth = {name: float(net[name].prior.quantile(generator.random(1))[0]) for name in case.truth}
    run = hs.simulate(net, times=case.times, values=truth, warn=False)
    noisy = {name: run[name] + generator.normal(0, 0.2, len(case.times)) for name in case.exact}
    table = hs.Table.from_arrays(case.times, noisy, synthetic=True)
    return hs.Problem(net, table, noise=0.2 if number // 12 % 2 else None), truth


def coverage():
    covered, reliable = [], 0
    for number in range(PROBLEMS):
        problem, truth = synthetic_problem(number)
        posterior = hs.sample(problem, seed=number)
        covered += [low <= value <= high for name, value in truth.items() for low, high in [posterior.interval(name)]]
        reliable += posterior.reliable
        print(f"{number}: {posterior.sample.seconds} s. {posterior.verdict}", file=sys.stderr, flush=True)
    print(
        f"90% intervals cover {np.mean(covered):.1%} of {len(covered)} truths; {reliable} of {PROBLEMS} are reliable."
    )


def liver():
    return prepared(hs.read_table(REFERENCE_DATA / "circadian" / "menet2012_liver.csv"))


def stream():
    """libRoadRunner's runs are at the fitted values, with 12 outputs and 64 steps between them."""
    problem = liver()
    runner = euler(problem.net)
    runner.integrator.subdivision_steps = 64
    (theirs,) = best_times(lambda: (runner.reset(), runner.simulate(0, 44, 12)), repeats=500)
    hs.sample(problem, method="particle-filter", particles=1000)
    print(f"libRoadRunner: {theirs * 1e6:.1f} µs a run, on one core.\n")
    print("| Particles | Cores | Seconds | Ratio | Peak memory, MB | Effective size |\n|---|---|---|---|---|---|")
    for particles, workers in ((10**7, 1), (10**8, None)):
        begin = time.perf_counter()
        posterior = hs.sample(problem, method="particle-filter", particles=particles, workers=workers, seed=1)
        seconds, memory = time.perf_counter() - begin, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        ratio = theirs * particles / seconds
        figures = f"{seconds:.1f} | {ratio:.0f} | {memory:.0f} | {posterior.effective_size:.2f}"
        print(f"| {particles:.0e} | {workers or 'all'} | {figures} |")


def clock():
    print("| Seed | Seconds | Reliable | R-hat | Log-evidence | Data in the 90% bands |\n|---|---|---|---|---|---|")
    for seed in range(1, 5):
        own = hs.sample(liver(), seed=seed)
        figures = f"{own.reliable} | {own.r_hat:.2f} | {own.log_evidence:.1f} | {own.predictive.coverage:.0%}"
        print(f"| {seed} | {own.sample.seconds:.0f} | {figures} |", flush=True)
    print(own.verdict)


if __name__ == "__main__":
    warnings.simplefilter("ignore", hs.HfpnWarning)
    for name in sys.argv[1:] or ("stream", "coverage", "clock"):
        globals()[name]()
