"""Classical Petri nets: what PNML, Snoopy and ANDL files describe, and its translation into our nets."""
