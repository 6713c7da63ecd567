"""Exact stochastic simulation, and leaping, of nets in which nothing flows."""
