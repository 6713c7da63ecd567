"""Posteriors: `sample`, its result, and the samplers that are not particle methods."""
