"""A plain-Python reading of what a net means. It shares no code with the product."""
