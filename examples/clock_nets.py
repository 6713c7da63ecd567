"""The mammalian circadian clock, Models 0, 1 and 2.

These are reconstructions from the description in Yoshida et al. (2008), Bioinformatics 24:2592, and from
known biology. They are not the paper's own equations or constants. Time is in hours.
"""

import hfpn_studio as hs
from hfpn_studio.estimation.variances import PUBLISHED

STEP = 44 / 699

# name: (median of the prior, value fitted to mouse liver)
RATES = {
    "k1": (1, 1.05), "k2": (1, 0.834), "k3": (1, 3.63), "k4": (1, 2.04),
    "c1": (0.05, 0.0592), "c2": (0.05, 0.0314), "c3": (0.05, 0.142), "c4": (0.5, 0.644), "c5": (0.05, 0.0699),
    "t1": (0.2, 0.134), "t2": (0.2, 0.0927), "t3": (0.2, 0.522), "t4": (0.2, 0.229), "t5": (0.2, 0.186),
    "b1": (0.1, 0.0652), "b2": (0.1, 0.0927),
    "d1": (1 / 5, 0.253), "d2": (1 / 7, 0.164), "d3": (1 / 5, 0.156), "d4": (1 / 7, 0.166),
    "d5": (1 / 15, 0.0748), "d6": (1 / 5, 0.492), "d7": (1 / 10, 0.849), "d8": (1 / 5, 0.213),
    "d9": (1 / 7, 0.11), "d10": (1 / 5, 0.6), "d11": (1 / 7, 0.0834), "d12": (1 / 15, 0.122),
    "s1": (2, 1.51), "s2": (1.4, 0.81), "s3": (2, 1.1), "s4": (1.4, 0.862),
    "s5": (2.5, 1.87), "s6": (2, 2.87), "s7": (1.4, 1.55), "s8": (2.5, 0.442),
}  # fmt: skip
LEVELS = {
    "per": (1, 0.45), "PER": (1, 0.777), "cry": (2, 0.838), "CRY": (1.5, 1.22), "PC": (1.4, 0.849),
    "rev": (1.5, 2.52), "REV": (1.5, 2.07), "clock": (2.5, 2.74), "CLOCK": (1.7, 1.38),
    "bmal": (3, 2.97), "BMAL": (1.5, 1.17), "CB": (3, 3.66),
}  # fmt: skip
GENES = {"per": ["Per2"], "cry": ["Cry1"], "rev": ["Nr1d1", "Rev-erbα", "Rev-erba"], "clock": ["Clock"],
         "bmal": ["Arntl", "Bmal1"]}  # fmt: skip
BIASED = ("b1", "d1", "d3")  # the paper biased some prior means, by amounts unknown to us
COMPLEXES = {"PC": "PER/CRY", "CB": "CLOCK/BMAL"}


def _unknown(median, value=None):
    return {"value": median if value is None else value, "prior": hs.LogNormal(median, 1.0)}


def _express(net, mrna, basal, decay, translation, protein_decay):
    protein = mrna.upper()
    net.add_process(f"basal_{mrna}", rate=basal, outputs={mrna: 1})
    net.add_process(f"decay_{mrna}", rate=f"{decay} * {mrna}", inputs={mrna: 1})
    net.add_process(f"translate_{mrna}", rate=f"{translation} * {mrna}", outputs={protein: 1})
    net.add_process(f"decay_{protein}", rate=f"{protein_decay} * {protein}", inputs={protein: 1})


def clock(model=0):
    """Model 1 lets `clock` oscillate. Model 2 adds an unknown gene, a second route from CB to `cry`."""
    net = hs.Net(
        f"Circadian clock, Model {model}",
        step=STEP,
        time_unit="h",
        description="A reconstruction of a model of Yoshida et al. (2008), not its published equations.",
    )
    for name, values in RATES.items():
        net.add_parameter(name, **_unknown(*values))
    for name, values in LEVELS.items():
        role = "mRNA" if name in GENES else "complex" if name in COMPLEXES else "protein"
        net.add_entity(name, **_unknown(*values), role=role, genes=GENES.get(name, []), label=COMPLEXES.get(name, ""))

    net.add_process("transcribe_per", rate="k1", outputs={"per": 1}, activators={"CB": "s1"}, inhibitors={"PC": "s2"})
    net.add_process(
        "transcribe_cry", rate="k2", outputs={"cry": 1}, activators={"CB": "s3"}, inhibitors={"PC": "s4", "REV": "s5"}
    )
    net.add_process("transcribe_rev", rate="k3", outputs={"rev": 1}, activators={"CB": "s6"}, inhibitors={"PC": "s7"})
    net.add_process("transcribe_bmal", rate="k4", outputs={"bmal": 1}, inhibitors={"REV": "s8"})
    _express(net, "per", "c1", "d1", "t1", "d2")
    _express(net, "cry", "c2", "d3", "t2", "d4")
    _express(net, "rev", "c3", "d6", "t3", "d7")
    _express(net, "clock", "c4", "d8", "t4", "d9")
    _express(net, "bmal", "c5", "d10", "t5", "d11")
    net.add_process("bind_PC", rate="b1 * PER * CRY", inputs={"PER": 1, "CRY": 1}, outputs={"PC": 1})
    net.add_process("decay_PC", rate="d5 * PC", inputs={"PC": 1})
    net.add_process("bind_CB", rate="b2 * CLOCK * BMAL", inputs={"CLOCK": 1, "BMAL": 1}, outputs={"CB": 1})
    net.add_process("decay_CB", rate="d12 * CB", inputs={"CB": 1})

    if model >= 1:
        net.add_parameter("k5", **_unknown(0.5))
        net.add_parameter("s9", **_unknown(1.4))
        net.add_process("transcribe_clock", rate="k5", outputs={"clock": 1}, activators={"PC": "s9"})
    if model == 2:
        medians = {"c6": 0.05, "k6": 1, "s10": 2, "d13": 1 / 5, "t6": 0.2, "d14": 1 / 7, "k7": 0.5, "s11": 2}
        for name, median in medians.items():
            net.add_parameter(name, **_unknown(median))
        net.add_entity("hypo", **_unknown(1.5), role="mRNA")
        net.add_entity("HYPO", **_unknown(2), role="protein")
        net.add_process("transcribe_hypo", rate="k6", outputs={"hypo": 1}, activators={"CB": "s10"})
        _express(net, "hypo", "c6", "d13", "t6", "d14")
        net.add_process("boost_cry", rate="k7", outputs={"cry": 1}, activators={"HYPO": "s11"})
    return net


def with_published_priors(net):
    """A copy with positive-part normal priors of the paper's variances, about the medians or twice those."""
    net = net.copy()
    for name, quantity in net.quantities.items():
        variance = PUBLISHED.initial if name in net.entities else PUBLISHED.parameters
        mean = quantity.prior.median * (2 if name in BIASED else 1)
        net.edit(name, prior=hs.PositiveNormal(mean, variance**0.5))
    return net
