"""Measurements: tables, and the matching of their series to entities."""
