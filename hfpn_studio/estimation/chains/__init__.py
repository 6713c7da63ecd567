"""Markov chains: one file for each kind of step, on the harness of `rounds.py`."""
