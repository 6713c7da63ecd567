"""The quality of the clock's fit on public data, and its time beside COPASI's differential evolution.

Run as `python -m benchmarks.fitting`, with HFPN_REFERENCE_DATA set to the folder that holds `circadian/`.
"""

import tempfile
import time
from collections import Counter
from pathlib import Path

import basico
import numpy as np
import pandas

import hfpn_studio as hs
from benchmarks.clock_data import GENES, REFERENCE_DATA, in_other_units, prepared
from benchmarks.peers import to_sbml
from examples.clock_nets import clock

FOLDER = REFERENCE_DATA / "circadian"


def quality(title, problem, seeds=10, **options):
    fits = [hs.fit(problem, seed=seed, **options) for seed in range(1, seeds + 1)]
    hours = problem.net.step / clock().step
    scores, periods = [fit.r_squared for fit in fits], [(fit.period or np.nan) / hours for fit in fits]
    print(
        f"| {title} | {seeds} | {min(scores):.3f} to {max(scores):.3f} "
        f"| {np.min(periods):.1f} to {np.max(periods):.1f} | {np.median([f.search.seconds for f in fits]):.1f} "
        f"| {', '.join(f'{count} {word}' for word, count in Counter(fit.quality for fit in fits).items())} |",
        flush=True,
    )


def with_knockout(start):
    wild, knockout = (hs.read_table(FOLDER / f"gse34018_liver_{own}_log2.csv", log=2) for own in ("wt", "reverb_dko"))
    experiments = [wild, hs.Experiment(knockout, stop=["translate_rev"], start=start)]
    return hs.Problem(clock(), experiments, GENES, relative=True, period=24)


def evolve(problem, generations, seed):
    """COPASI's R² and seconds. It has no priors, so each unknown is bounded at three sigma of its own."""
    net, table = problem.net, problem.experiments[0].data
    model = basico.load_model_from_string(to_sbml(net))
    measured = pandas.DataFrame({"Time": table.times} | {f"[{GENES[gene]}]": table[gene].values for gene in GENES})
    with tempfile.TemporaryDirectory() as folder:
        basico.add_experiment("liver", measured, file_name=str(Path(folder) / "liver.txt"))
        unknowns = [
            {
                "name": f"[{name}]_0" if name in net.entities else f"Values[{name}]",
                "start": quantity.prior.median,
                "lower": quantity.prior.median * np.exp(-3),
                "upper": quantity.prior.median * np.exp(3),
            }
            for name, quantity in net.quantities.items()
        ]
        basico.set_fit_parameters(unknowns)
        settings = {"Number of Generations": generations, "Seed": seed}
        begin = time.perf_counter()
        basico.run_parameter_estimation(
            method=basico.PE.DIFFERENTIAL_EVOLUTION, settings={"method": settings}, update_model=True
        )
        seconds = time.perf_counter() - begin
        run = basico.run_time_course(values=table.times.tolist(), start_time=0)
    basico.remove_datamodel(model)
    left = sum(np.sum((run[entity].to_numpy() - table[gene].values) ** 2) for gene, entity in GENES.items())
    return 1 - left / np.sum(table.values.var(axis=1) * len(table.times)), seconds


def against_copasi(problem, seeds=(1, 2, 3)):
    """With one seed a shorter run is the start of a longer one, so halving finds when it first had its best."""
    print("\n| Seed | Our R² | Our s | On one core | COPASI's best R² | Its s to that | Its whole run | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for seed in seeds:
        ours, alone = hs.fit(problem, seed=seed), hs.fit(problem, seed=seed, workers=1)
        low, high = 0, 2000  # COPASI's default number of generations
        best, whole = evolve(problem, high, seed)
        needed = whole
        for _ in range(4):
            score, seconds = evolve(problem, (low + high) // 2, seed)
            if score >= min(best - 0.005, ours.r_squared):
                high, needed = (low + high) // 2, seconds
            else:
                low = (low + high) // 2
        print(
            f"| {seed} | {ours.r_squared:.3f} | {ours.search.seconds:.2f} | {alone.search.seconds:.2f} | {best:.3f} "
            f"| {needed:.1f} | {whole:.1f} | {needed / ours.search.seconds:.1f} |",
            flush=True,
        )


def main():
    menet, deota = (
        hs.read_table(FOLDER / "menet2012_liver.csv"),
        hs.read_table(FOLDER / "deota2023_liver_log.csv", log=2),
    )
    hughes, reference = hs.read_table(FOLDER / "hughes2009_liver.csv"), prepared(menet)
    raw = hs.Problem(clock(), deota, GENES, relative=True, period=24)
    hs.fit(reference, starts=8)  # compile
    against_copasi(reference)
    print("\n| Problem | Seeds | R² | Settled period, h | Median s | Verdicts |\n|---|---|---|---|---|---|")
    quality("Menet liver, prepared", reference)
    quality("The same in minutes, levels × 1,000", in_other_units(reference, 60, 1000))
    quality("The same by coordinate descent", reference, solver="coordinate-descent")
    quality("The same by single coordinates", reference, 1, solver="single-coordinate")
    quality("Deota liver, prepared", prepared(deota))
    quality("The same by coordinate descent", prepared(deota), 3, solver="coordinate-descent")
    quality("Deota liver, raw", raw)
    quality(
        "Hughes liver, Per2 and Nr1d1",
        hs.Problem(clock(), hughes, {"Per2": "per", "Nr1d1": "rev"}, relative=True, origin=18),
    )
    scn = hs.read_table(FOLDER / "tognini2020_scn.csv")
    quality("Tognini SCN, raw", hs.Problem(clock(), scn, GENES, relative=True, period=24))
    for start, seeds in (("auto", 10), ("initial", 10), ("settled", 2)):
        quality(f"GSE34018 liver and its knockout, start={start!r}", with_knockout(start), seeds)


if __name__ == "__main__":
    main()
