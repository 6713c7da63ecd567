"""Scores of fitted nets, and their comparison."""
