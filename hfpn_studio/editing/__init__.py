"""The edits that the window offers, as plain functions that change a project's current net and layout.

An edit that is refused raises an `HfpnError`, and may leave the project half changed. So make it on a copy.
"""
