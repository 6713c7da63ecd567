"""Particle filters, and tempered sequential Monte Carlo."""
