"""The pages that lead from a table to a ranking: data, unknowns, run, results and hypotheses."""
