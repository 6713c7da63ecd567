"""qPCR: telling that a table holds cycles, grouping its wells into samples, and turning cycles into levels."""
