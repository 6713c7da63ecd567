"""Engines and trajectories."""
