"""For each option that an error may ask for, the form's control and what to do there. {} is the control's label."""

ADVICE = {
    "sheet": ("sheet", "Choose one under “{}”."),
    "genes_in": ("orientation", "Say which under “{}”."),
    "time_column": ("time_column", "If the times are there, choose their column under “{}”, or change “Layout”."),
    "value_column": ("value_column", "Choose under “{}”."),
    "time_unit": ("time_unit", "Correct “{}”."),
    "pool": ("replicates", "Say what counts as a replicate under “{}”."),
    "condition": ("conditions", "Choose under “{}”."),
    "decimal": ("decimal", "Choose the “{}”."),
    "ignore": ("ignore", "Or tick the column under “{}”."),
    "log": ("scale", "Correct “{}”."),
    "qpcr": ("scale", "Say what they are under “{}”."),
    "reference": ("reference", "Tick the right ones under “{}”."),
    "calibrator": ("calibrator", "Choose another “{}”."),
    "undetermined": ("undetermined", "Correct “{}”."),
    "technical": ("wells", "Or, if each time has one sample, say so under “{}”."),
    "origin": ("origin", "Lower “{}”."),
    "period": ("repeats", "Untick “{}”, or lengthen the cycle."),
}
