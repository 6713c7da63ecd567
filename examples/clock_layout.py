"""Where the clock nets are drawn. The loop runs clockwise from CLOCK/BMAL, at the left."""

_UNIT = 68  # pixels

# The feedback of PER/CRY, and the making of CLOCK/BMAL.
_UPPER = {
    "transcribe_per": (3.4, 0.8), "per": (5.1, 0.8), "translate_per": (6.7, 0.8), "PER": (8.3, 0.8),
    "basal_per": (5.1, 0.0), "decay_per": (6.2, 0.0), "decay_PER": (9.3, 0.8),
    "bind_PC": (8.3, 2.1), "PC": (4.7, 2.1), "decay_PC": (5.9, 1.65),
    "transcribe_cry": (3.4, 3.4), "cry": (5.1, 3.4), "translate_cry": (6.7, 3.4), "CRY": (8.3, 3.4),
    "basal_cry": (5.5, 4.3), "decay_cry": (6.1, 2.7), "decay_CRY": (9.3, 3.4),
    "transcribe_clock": (1.1, 0.2), "clock": (-0.3, 1.6), "translate_clock": (-0.3, 2.7),
    "CLOCK": (-0.3, 4.3), "basal_clock": (-1.3, 1.6), "decay_clock": (-1.3, 2.5), "decay_CLOCK": (-1.3, 4.3),
    "bind_CB": (-0.3, 5.9), "CB": (1.6, 3.4), "decay_CB": (1.6, 5.0),
}  # fmt: skip
# The route through REV to BMAL, which moves down to make room for the unknown gene.
_LOWER = {
    "transcribe_rev": (3.4, 5.9), "rev": (4.5, 5.9), "translate_rev": (5.6, 5.9), "REV": (6.7, 5.9),
    "basal_rev": (4.5, 6.8), "decay_rev": (5.4, 6.8), "decay_REV": (6.7, 6.8),
    "transcribe_bmal": (8.3, 5.9), "bmal": (8.3, 7.7), "translate_bmal": (3.4, 7.7), "BMAL": (-0.3, 7.7),
    "basal_bmal": (9.3, 6.9), "decay_bmal": (9.3, 7.7), "decay_BMAL": (-1.3, 7.7),
}  # fmt: skip
_UNKNOWN_GENE = {
    "transcribe_hypo": (4.5, 5.4), "hypo": (6.0, 5.4), "translate_hypo": (7.2, 5.4), "HYPO": (8.3, 5.4),
    "basal_hypo": (6.5, 6.3), "decay_hypo": (7.25, 6.4), "decay_HYPO": (9.3, 5.4), "boost_cry": (7.0, 4.5),
}  # fmt: skip


def clock_positions(model):
    room = 1.5 if model == 2 else 0.0
    spots = _UPPER | {name: (x, y + room) for name, (x, y) in _LOWER.items()} | _UNKNOWN_GENE
    return {name: (round(x * _UNIT), round(y * _UNIT)) for name, (x, y) in spots.items()}
