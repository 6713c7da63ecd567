"""The time for each start that reaches the best optimum, beside pyPESTO with AMICI and the optimiser Fides.

    HFPN_PEER_PYTHON=path/to/python python -m benchmarks.petab_peer [--again] [PROBLEM ...]

That interpreter needs pypesto, amici, petab and fides, and runs this file as a child process. The peer's compiled
models and its results are kept beside it; `--again` measures it anew, which takes some minutes. Each side has one
core, draws its starts from the problem's own bounds, and is timed in CPU seconds, without imports or compiling.
Our side has no start at the nominal values here. A start counts if it ends within 0.05 of the lowest negative
log-likelihood that is known, the published one included.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

STARTS = {"Boehm_JProteomeRes2014": 400, "Bruno_JExpBot2016": 20, "Sneyd_PNAS2002": 30}  # of the peer
OUR_STARTS = 200
NEAR = 0.05


def peer(path, starts):
    import logging

    import pypesto.optimize
    import pypesto.petab

    importer = pypesto.petab.PetabImporter.from_yaml(path, model_name=Path(path).stem)
    problem = importer.create_problem(verbose=False)
    optimiser = pypesto.optimize.FidesOptimizer(verbose=logging.CRITICAL)
    np.random.seed(1)  # noqa: NPY002 (which is what the peer draws from)
    begin = time.process_time()
    result = pypesto.optimize.minimize(problem, optimiser, n_starts=starts, progress_bar=False)
    ends = [float(value) for value in result.optimize_result.fval if np.isfinite(value)]
    return {"seconds": time.process_time() - begin, "starts": starts, "ends": ends}


def peers_result(python, path, again):
    cache = Path(python).parent.parent / "petab-peer"
    cache.mkdir(exist_ok=True)
    kept = cache / f"{path.stem}.json"
    if again or not kept.exists():
        one_core = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "AMICI_PARALLEL_COMPILE"), "1")
        tools = {"PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"}  # it builds with cmake and swig
        command = [python, "-P", __file__, "--peer", str(path.resolve()), str(kept)]
        with (cache / f"{path.stem}.log").open("w") as log:
            subprocess.run(command, cwd=cache, env=os.environ | one_core | tools, stdout=log, stderr=log, check=True)
    return json.loads(kept.read_text())


def ours(path):
    import hfpn_studio as hs

    problem = hs.load(path).problem(guess={})
    hs.fit(problem, starts=2, iterations=2, workers=1)
    begin = time.process_time()
    fit = hs.fit(problem, starts=OUR_STARTS, seed=1, workers=1)
    ends = [objective / 2 for objective in fit.search.objectives]
    return {"seconds": time.process_time() - begin, "starts": OUR_STARTS, "ends": ends}, -problem.log_likelihood()


def main():
    from benchmarks.clock_data import REFERENCE_DATA

    parser = argparse.ArgumentParser()
    parser.add_argument("problems", nargs="*", default=list(STARTS))
    parser.add_argument("--again", action="store_true")
    options = parser.parse_args()
    print(f"{'problem':26}{'side':9}{'best':>11}{'reached':>12}{'s a start':>11}{'s a success':>13}")
    for name in options.problems:
        path = REFERENCE_DATA / "petab-benchmark" / name / f"{name}.yaml"
        sides = {"pyPESTO": peers_result(os.environ["HFPN_PEER_PYTHON"], path, options.again)}
        sides["ours"], published = ours(path)
        best, costs = min(published, *(min(side["ends"]) for side in sides.values())), []
        for title, side in sides.items():
            reached = sum(end <= best + NEAR for end in side["ends"])
            costs.append(side["seconds"] / reached if reached else np.inf)
            figures = f"{min(side['ends']):11.3f}{reached:5} of {side['starts']:3}"
            print(f"{name:26}{title:9}{figures}{side['seconds'] / side['starts']:11.3f}{costs[-1]:13.3f}")
        print(f"{'':26}published {published:.3f}; {costs[0] / costs[1]:.1f} times faster")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        Path(sys.argv[3]).write_text(json.dumps(peer(sys.argv[2], STARTS.get(Path(sys.argv[2]).stem, 20))))
    else:
        main()
