"""The smoothness-prior estimate: the paths are unknowns too, and breaking the net's equations has a price."""
