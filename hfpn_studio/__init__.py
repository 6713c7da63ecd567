"""HFPN Studio: draw, simulate and fit hybrid functional Petri nets."""
