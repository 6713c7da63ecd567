"""ABC-SMC beside pyABC, with the same net, distance, tolerance and population. The data are synthetic.

    HFPN_PEER_PYTHON=path/to/python python -m benchmarks.abc_peer [--particles N] [--seeds N]

That interpreter needs pyabc, and runs this file as a child process. Both sides have every core, and neither
is timed while it imports or compiles. pyABC's models are the closed forms of the nets, in NumPy.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings

import numpy as np

TOLERANCES = {"deterministic": 0.35, "stochastic": 0.25}


def peer(job):
    import pyabc

    times, observed = np.array(job["times"]), np.array(job["observed"])
    spread, generators = observed.std(), {}

    def generator():  # one for each forked worker
        if os.getpid() not in generators:
            generators[os.getpid()] = np.random.default_rng([job["seed"], os.getpid()])
        return generators[os.getpid()]

    def deterministic(theta):
        level = theta["k"] / theta["d"]
        path = level + (0.5 - level) * (1 - 0.1 * theta["d"]) ** (10 * times)
        return {"y": path + 0.3 * generator().standard_normal(len(times))}

    def stochastic(theta):
        return {"y": generator().poisson(theta["k"], len(times)).cumsum() + generator().standard_normal(len(times))}

    def distance(simulated, data):
        gaps = simulated["y"] - data["y"]
        return (gaps @ gaps / len(gaps)) ** 0.5 / spread

    class DownToTolerance(pyabc.QuantileEpsilon):
        def __call__(self, t):
            return max(super().__call__(t), job["tolerance"])

    model, prior = {
        "deterministic": (deterministic, {"k": pyabc.RV("lognorm", 0.5, 0, 1.5), "d": pyabc.RV("uniform", 0.1, 1.1)}),
        "stochastic": (stochastic, {"k": pyabc.RV("lognorm", 0.6, 0, 2.0)}),
    }[job["net"]]
    begin = time.perf_counter()
    sampler = pyabc.sampler.MulticoreEvalParallelSampler()
    run = pyabc.ABCSMC(
        model, pyabc.Distribution(**prior), distance, job["particles"], eps=DownToTolerance(alpha=0.25), sampler=sampler
    )
    run.new("sqlite://", {"y": observed}).stores_sum_stats = False
    history = run.run(minimum_epsilon=job["tolerance"], max_nr_populations=40)
    draws, weights = history.get_distribution()
    seconds = time.perf_counter() - begin
    means = {name: float(weights @ draws[name]) for name in prior}
    stds = {name: float(weights @ (draws[name] - means[name]) ** 2) ** 0.5 for name in prior}
    reached = history.get_all_populations()["epsilon"].iloc[-1]
    assert reached <= job["tolerance"], reached
    return {"seconds": seconds, "means": means, "stds": stds, "size": float(1 / (weights @ weights))}


def in_child(job):
    python = os.environ.get("HFPN_PEER_PYTHON", sys.executable)
    quiet = os.environ | {"ABC_LOG_LEVEL": "ERROR", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([python, __file__, "--peer", json.dumps(job)], capture_output=True, text=True, env=quiet)
    if done.returncode:
        sys.exit(f"{done.stderr}\npyABC did not run. Set HFPN_PEER_PYTHON to an interpreter that has it.")
    return json.loads(done.stdout.splitlines()[-1])


def own(problem, **options):
    import hfpn_studio as hs

    warnings.simplefilter("ignore", hs.HfpnWarning)
    begin = time.perf_counter()
    posterior = hs.sample(problem, method="abc", **options)
    seconds = time.perf_counter() - begin
    assert not any("asked for" in sentence for sentence in posterior.sample.troubles)
    means, stds = ({name: read(name) for name in posterior.names} for read in (posterior.mean, posterior.std))
    return {"seconds": seconds, "means": means, "stds": stds, "size": posterior.effective_size}


def row(label, runs, exact):
    """Prints the medians over the seeds, with errors in standard deviations of the exact posterior."""
    shift = [max(abs(run["means"][name] - exact.means[name]) / s for name, s in exact.stds.items()) for run in runs]
    stretch = [max(abs(run["stds"][name] / s - 1) for name, s in exact.stds.items()) for run in runs]
    seconds, size = (np.median([run[field] for run in runs]) for field in ("seconds", "size"))
    print(f"  {label:<26}{seconds:>9.3f}{size:>16,.0f}{np.median(shift):>15.3f}{np.median(stretch):>17.3f}")
    return seconds


def compare(particles, seeds):
    from tests.estimation.exact import counted, curved

    for net, exact in {"deterministic": curved(), "stochastic": counted()}.items():
        data, shared = exact.problem.free_run.data, {"particles": particles, "tolerance": TOLERANCES[net]}
        job = shared | {"net": net, "times": data.time.tolist(), "observed": data.means.tolist()}
        own(exact.problem, particles=100, generations=1)
        print(f"\nThe {net} net: {particles:,} particles, tolerance {TOLERANCES[net]}")
        print(f"  {'':<26}{'seconds':>9}{'effective size':>16}{'error of mean':>15}{'error of spread':>17}")
        theirs = row("pyABC", [in_child(job | {"seed": seed}) for seed in range(seeds)], exact)
        ours = row("HFPN Studio", [own(exact.problem, seed=s, adjust=False, **shared) for s in range(seeds)], exact)
        row("HFPN Studio, adjusted", [own(exact.problem, seed=seed, **shared) for seed in range(seeds)], exact)
        print(f"  pyABC takes {theirs / ours:,.0f} times as long.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--particles", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        print(json.dumps(peer(arguments.peer)))
    else:
        compare(arguments.particles, arguments.seeds)
