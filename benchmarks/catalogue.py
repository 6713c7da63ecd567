"""Every benchmark, in the order of the table. `rows.py` says how to write one."""

from typing import NamedTuple


class Benchmark(NamedTuple):
    source: str  # module:function, under benchmarks
    section: str  # the heading in docs/performance.md that gives its method
    slow: bool = False  # runs only by name, or with --all
    screen: bool = False

    @property
    def anchor(self):
        return self.section.lower().replace("'", "").replace(" ", "-")


BENCHMARKS = {
    "simulation": Benchmark("simulation:rows", "Simulating"),
    "compiling": Benchmark("simulation:compiling", "Simulating"),
    "startup": Benchmark("startup:rows", "Simulating"),
    "scans": Benchmark("scans:rows", "Scans"),
    "biomodels": Benchmark("biomodels:rows", "Other people's models"),
    "sbml-suite": Benchmark("sbml_suite:rows", "Other people's models", slow=True),
    "stochastic": Benchmark("stochastic:rows", "Stochastic runs"),
    "stochastic-suite": Benchmark("stochastic:suite", "Stochastic runs"),
    "petab": Benchmark("petab_problems:rows", "PEtab"),
    "pypesto": Benchmark("petab_peer:rows", "PEtab", slow=True),
    "fitting": Benchmark("fitting:rows", "Fitting"),
    "knockout": Benchmark("fitting:knockout", "Fitting", slow=True),
    "copasi": Benchmark("copasi_peer:rows", "Fitting", slow=True),
    "coverage": Benchmark("inference:coverage", "Inference", slow=True),
    "comparison": Benchmark("comparison:rows", "Inference"),
    "clock-posterior": Benchmark("inference:clock", "Inference", slow=True),
    "stream": Benchmark("inference:stream", "Inference"),
    "long-stream": Benchmark("inference:long_stream", "Inference", slow=True),
    "particles": Benchmark("particles_peer:rows", "Inference"),
    "pyabc": Benchmark("abc_peer:rows", "Inference"),
    "breadth-running": Benchmark("breadth_running:rows", "Problems of many sizes"),
    "breadth-estimating": Benchmark("breadth_estimating:rows", "Problems of many sizes", slow=True),
    "revision-cost": Benchmark("revision:cost", "Suggesting revisions"),
    "revision": Benchmark("revision:rows", "Suggesting revisions", slow=True),
    "layouts": Benchmark("layouts:rows", "The editor"),
    "editor": Benchmark("editor:rows", "The editor", screen=True),
    "breadth-window": Benchmark("breadth_window:rows", "The editor", slow=True, screen=True),
    "workbench": Benchmark("workbench:rows", "The workbench", screen=True),
    "endurance": Benchmark("endurance:rows", "Endurance", slow=True, screen=True),
}
