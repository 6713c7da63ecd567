"""Slopes and curvatures of the predictions and the likelihood, by the unknowns."""
