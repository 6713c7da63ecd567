"""The bootstrap filter beside the `particles` package: the same model, data and number of particles.

    HFPN_PEER_PYTHON=path/to/python python -m benchmarks.particles_peer

That interpreter needs `particles`, which needs NumPy 1, and runs this file as a child process. Its models are
the nets' difference equations in NumPy. Neither side is timed while it imports or compiles. The data are synthetic.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

SEEDS = 5


def linear_step(x, _):
    m, p, k = x
    return [k - 0.5 * m, 0.6 * m - 0.4 * p]


def clock_step(x, v):
    per, PER, cry, CRY, PC, rev, REV, clock, CLOCK, bmal, BMAL, CB = x
    pc, cb = v["b1"] * PER * CRY, v["b2"] * CLOCK * BMAL
    return [
        v["c1"] + v["k1"] * ((v["s1"] < CB) & (v["s2"] >= PC)) - v["d1"] * per,
        v["t1"] * per - v["d2"] * PER - pc,
        v["c2"] + v["k2"] * ((v["s3"] < CB) & (v["s4"] >= PC) & (v["s5"] >= REV)) - v["d3"] * cry,
        v["t2"] * cry - v["d4"] * CRY - pc,
        pc - v["d5"] * PC,
        v["c3"] + v["k3"] * ((v["s6"] < CB) & (v["s7"] >= PC)) - v["d6"] * rev,
        v["t3"] * rev - v["d7"] * REV,
        v["c4"] - v["d8"] * clock,
        v["t4"] * clock - v["d9"] * CLOCK - cb,
        v["c5"] + v["k4"] * (v["s8"] >= REV) - v["d10"] * bmal,
        v["t5"] * bmal - v["d11"] * BMAL - cb,
        cb - v["d12"] * CB,
    ]


def peer(job):
    import particles

    slopes, step, generator = globals()[job["slopes"]], job["step"], np.random.default_rng()
    ends, measured = np.rint(np.array([0, *job["times"]]) / step).astype(int), np.array(job["measured"])

    class Model(particles.FeynmanKac):
        def M0(self, count):
            return self.M(0, job["start"] + job["spread"] * generator.normal(size=(count, len(job["start"]))))

        def M(self, t, before):
            x = np.array(before.T)
            for _ in range(ends[t + 1] - ends[t]):
                change = np.array(slopes(x, job["values"]))
                moved = x[: len(change)]
                moved += step * change
                if job["system_noise"]:
                    moved += job["system_noise"] * step**0.5 * generator.standard_normal(change.shape)
                    np.abs(moved, out=moved)
            return x.T

        def logG(self, t, _, x):
            gaps = (x[:, job["observed"]] - measured[t]) / job["noise"]
            return -0.5 * np.square(gaps).sum(axis=1) - gaps.shape[1] * np.log(job["noise"] * (2 * np.pi) ** 0.5)

    def run(count):
        smc = particles.SMC(fk=Model(len(measured)), N=count, collect="off")
        smc.run()
        return float(smc.logLt)

    run(100)
    print(json.dumps(timed(lambda _: run(job["particles"]))))


def timed(run):
    """The median seconds, and the mean and standard deviation of the log-evidence."""
    found = []
    for seed in range(SEEDS):
        begin = time.perf_counter()
        found.append((run(seed), time.perf_counter() - begin))
    evidences, seconds = np.transpose(found)
    return float(np.median(seconds)), float(evidences.mean()), float(evidences.std(ddof=1))


def jobs():
    import hfpn_studio as hs
    from examples.clock_nets import clock
    from tests.estimation.exact import linear

    known = linear().exact
    job = {"slopes": "linear_step", "start": [15, 20, 10], "spread": [0, 0, 1], "observed": [1], "values": {}}
    yield (
        "Two entities with system noise, and an unknown rate",
        known.problem,
        job | {"system_noise": 0.4, "particles": 1_000_000},
    )

    net, genes = clock(), ["per", "cry", "rev", "bmal"]
    net.step, times = 1 / 16, np.arange(4.0, 48, 4)
    for name in net.quantities:
        net.edit(name, prior=None)
    run, generator = hs.simulate(net, times=times), np.random.default_rng(0)
    table = hs.Table.from_arrays(times, {own: run[own] + generator.normal(0, 0.3, len(times)) for own in genes})
    order = ["per", "PER", "cry", "CRY", "PC", "rev", "REV", "clock", "CLOCK", "bmal", "BMAL", "CB"]
    job = {"slopes": "clock_step", "start": [net[own].value for own in order], "spread": [0] * len(order)}
    job |= {"observed": [order.index(own) for own in genes], "values": {n: p.value for n, p in net.parameters.items()}}
    problem = hs.Problem(net, table, {own: own for own in genes}, noise=0.3)
    yield "The clock with system noise", problem, job | {"system_noise": 0.02, "particles": 100_000}

    # Both sides draw the initial values, which are far enough from 0 for their priors to be normal.
    for name in order:
        net.edit(name, prior=hs.PositiveNormal(net[name].value, 0.05 * net[name].value))
    job["spread"] = [0.05 * start for start in job["start"]]
    yield (
        "The clock's 12 initial values, with no system noise",
        problem,
        job | {"system_noise": 0, "particles": 100_000},
    )


def main():
    import hfpn_studio as hs

    print("| Model | Particles | Ours, s (one core) | particles, s | Ratio (one core) | Log-evidence: ours; theirs |")
    print("|---|---|---|---|---|---|")
    for title, problem, job in jobs():
        data = problem.free_run.data
        job |= {"step": problem.net.step, "noise": problem.settings.noise, "times": data.times[0].tolist()}
        job["measured"] = data.means.reshape(len(data.series), -1).T.tolist()
        options = {"method": "particle-filter", "particles": job["particles"], "system_noise": job["system_noise"]}
        hs.sample(problem, **options)
        ours, alone = (
            timed(lambda seed: hs.sample(problem, **options, seed=seed, workers=workers).log_evidence)  # noqa: B023
            for workers in (None, 1)
        )
        command = [os.environ.get("HFPN_PEER_PYTHON", sys.executable), __file__, json.dumps(job)]
        theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        print(
            f"| {title} | {job['particles']:,} | {ours[0]:.3g} ({alone[0]:.3g}) | {theirs[0]:.3g} "
            f"| {theirs[0] / ours[0]:.0f} ({theirs[0] / alone[0]:.0f}) "
            f"| {ours[1]:.3f} ± {ours[2]:.3f}; {theirs[1]:.3f} ± {theirs[2]:.3f} |"
        )


if __name__ == "__main__":
    peer(json.loads(sys.argv[1])) if sys.argv[1:] else main()
