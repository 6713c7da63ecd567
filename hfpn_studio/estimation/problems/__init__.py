"""What is to be estimated, and from what: a net, its experiments and its unknowns, and the runs that they make."""
