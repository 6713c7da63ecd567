"""The options of `sample`. Where one is None, the method chooses."""

from typing import Annotated, Any, Literal

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import Seed, about, checked_options
from hfpn_studio.records import Record

Method = Literal[
    "smc", "particle-filter", "merging-particle-filter", "metropolis", "gibbs", "hmc", "abc", "ekf", "ukf", "bootstrap"
]
Distance = Literal["euclidean", "manhattan", "maximum", "custom"]

FILTERS = ("particle-filter", "merging-particle-filter")
CHAINS = ("metropolis", "gibbs", "hmc")
FROM_A_FIT = ("ekf", "ukf", *CHAINS, "bootstrap")  # these can start at one
STATE_ONLY = (*FILTERS, "ekf", "ukf")  # these can follow the states of a net that has no unknowns
_WITH_NOISE = ("smc", *FILTERS, "metropolis", "gibbs", "abc", "ekf", "ukf")

MAX_PARTICLES = 10**11


class SampleOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    method: Annotated[Method, about("The method of sampling.")] = "smc"
    seed: Seed = 0
    particles: Annotated[int | None, about("How many particles.", "smc", *FILTERS, "abc")] = None
    moves: Annotated[int | None, about("The most moves at each temperature.", "smc")] = None
    chains: Annotated[int | None, about("How many chains.", *CHAINS)] = None
    draws: Annotated[int | None, about("How many draws of each chain, or refits.", *CHAINS, "bootstrap")] = None
    warmup: Annotated[int | None, about("How many first steps of each chain adapt, and are dropped.", *CHAINS)] = None
    system_noise: Annotated[
        float | dict[str, float] | None,
        about("The standard deviation that each continuous entity gains in a unit of time.", *_WITH_NOISE),
    ] = None
    inner_particles: Annotated[
        int | None,
        about("For a random net, the particles that estimate each likelihood.", "smc", "metropolis", "gibbs"),
    ] = None
    distance: Annotated[Distance, about("How far a simulated table is from the data.", "abc")] = "euclidean"
    tolerance: Annotated[float | None, about("The distance at which to stop.", "abc")] = None
    generations: Annotated[int | None, about("The most populations.", "abc")] = None
    adjust: Annotated[bool | None, about("Whether regression carries the draws to a tolerance of 0.", "abc")] = None


# (least, most) of each number that may be None
LIMITS = {
    "particles": (16, MAX_PARTICLES),
    "moves": (3, 10**6),
    "chains": (2, 4096),
    "draws": (8, 10**8),
    "warmup": (0, 10**8),
    "inner_particles": (2, 10**6),
    "tolerance": (0, 1e300),
    "generations": (1, 1000),
}


def checked_sample_options(options: dict[str, Any]) -> SampleOptions:
    if isinstance(count := options.get("particles"), float) and count.is_integer():
        options = options | {"particles": int(count)}  # as in 1e8
    chosen = checked_options(SampleOptions, "sample", options)
    for name, (least, most) in LIMITS.items():
        if (value := getattr(chosen, name)) is not None and not least <= value <= most:
            raise HfpnError(f"sample: {name}={value!r} is not allowed. Give a number from {least:,} to {most:.0e}.")
    return chosen
