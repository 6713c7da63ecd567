"""The repressilator and a hybrid cell cycle, each with the positions at which it is drawn."""

import math

import hfpn_studio as hs

# name: (median of the prior, sigma of the prior, value behind the synthetic data)
REPRESSILATOR_UNKNOWNS = {
    "alpha": (20, 1.0, 30),
    "K": (60, 1.0, 40),
    "n": (2.4, 0.3, 2),
    "protein_decay": (0.09, 0.7, 0.0693),
}
_RING = ("lacI", "LacI"), ("tetR", "TetR"), ("cI", "CI")


def repressilator():
    net = hs.Net(
        "Repressilator",
        time_unit="min",
        description=(
            "Three genes that repress each other in a ring, after Elowitz and Leibler (2000). "
            "Four values start as rough guesses, and a fit recovers them from synthetic data."
        ),
    )
    for name, (median, sigma, _) in REPRESSILATOR_UNKNOWNS.items():
        net.add_parameter(name, median, prior=hs.LogNormal(median, sigma))
    net.add_parameter("leak", 0.03)
    net.add_parameter("mRNA_decay", 0.347)
    net.add_parameter("translation", 6.93)
    for (mrna, protein), start in zip(_RING, (1000, 100, 20), strict=True):
        net.add_entity(mrna, 1, role="mRNA", unit="molecules")
        net.add_entity(protein, start, role="protein", unit="molecules")
    for index, (mrna, protein) in enumerate(_RING):
        hill = f"leak + alpha / (1 + ({_RING[index - 1][1]} / K)^n)"
        net.add_process(f"transcribe_{mrna}", rate=hill, outputs={mrna: 1}, label="transcription")
        net.add_process(f"translate_{mrna}", rate=f"translation * {mrna}", outputs={protein: 1}, label="translation")
        net.add_process(f"decay_{mrna}", rate=f"mRNA_decay * {mrna}", inputs={mrna: 1}, label="decay")
        net.add_process(f"decay_{protein}", rate=f"protein_decay * {protein}", inputs={protein: 1}, label="decay")
    return net


def repressilator_positions():
    def on_ring(hour, radius):
        angle = math.radians(30 * hour)
        return round(300 + radius * math.sin(angle)), round(300 - radius * math.cos(angle))

    positions = {}
    for index, (mrna, protein) in enumerate(_RING):
        hour = 4 * index - 2
        for offset, name in enumerate((f"transcribe_{mrna}", mrna, f"translate_{mrna}", protein)):
            positions[name] = on_ring(hour + offset, 200)
        positions[f"decay_{mrna}"] = on_ring(hour + 1, 285)
        positions[f"decay_{protein}"] = on_ring(hour + 3, 285)
    return positions


def hybrid():
    net = hs.Net(
        "Cell cycle of an alga",
        time_unit="h",
        description=(
            "An invented model with every kind of process. The cell grows in the light. Once it is large, "
            "random bursts of its cyclin gene start a timed S phase, which ends in division."
        ),
    )
    net.add_signal("light", hs.LightDark(light=12, period=24))
    values = {"growth_rate": 0.06, "critical_size": 1.5, "k_on": 0.4, "k_off": 0.3, "k_cyclin": 1.5}
    values |= {"d_cyclin": 0.4, "start_level": 1.0, "s_phase": 5.0}
    for name, value in values.items():
        net.add_parameter(name, value)
    net.add_entity("size", 1.0)
    net.add_entity("gene_off", 1, kind="discrete", label="gene off")
    net.add_entity("gene_on", 0, kind="discrete", label="gene on")
    net.add_entity("cyclin", 0.0, role="protein")
    net.add_entity("G1", 1, kind="discrete")
    net.add_entity("S", 0, kind="discrete")
    net.add_entity("M", 0, kind="discrete")
    net.add_entity("divisions", 0, kind="generic")

    net.add_process("growth", rate="growth_rate * size", outputs={"size": 1}, activators={"light": 0.5})
    net.add_process(
        "switch_on", kind="stochastic", rate="k_on", inputs={"gene_off": 1}, outputs={"gene_on": 1}, label="switch on"
    )
    net.add_process(
        "switch_off",
        kind="stochastic",
        rate="k_off",
        inputs={"gene_on": 1},
        outputs={"gene_off": 1},
        label="switch off",
    )
    net.add_process(
        "synthesis",
        rate="k_cyclin",
        outputs={"cyclin": 1},
        activators={"gene_on": 0, "size": "critical_size"},
        inhibitors={"S": 0},
    )
    net.add_process("decay", rate="d_cyclin * cyclin", inputs={"cyclin": 1})
    net.add_process(
        "start", kind="discrete", delay=0.5, inputs={"G1": 1}, outputs={"S": 1}, activators={"cyclin": "start_level"}
    )
    net.add_process("replication", kind="discrete", delay="s_phase", inputs={"S": 1}, outputs={"M": 1})
    net.add_process(
        "division",
        kind="generic",
        condition="M > 0",
        delay=0.5,
        evaluate_at="firing",
        assignments={"size": "size / 2", "M": 0, "G1": 1, "divisions": "divisions + 1"},
    )
    return net


def hybrid_positions():
    return {
        "light": (0, 0), "growth": (0, 100), "size": (0, 200),
        "gene_off": (250, 0), "switch_on": (400, 0), "gene_on": (400, 100), "switch_off": (250, 100),
        "synthesis": (400, 200), "cyclin": (400, 300), "decay": (250, 300),
        "division": (0, 400), "G1": (250, 400), "start": (400, 400), "S": (580, 400),
        "divisions": (0, 510), "M": (250, 510), "replication": (580, 510),
    }  # fmt: skip
