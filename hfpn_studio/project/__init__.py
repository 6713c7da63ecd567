"""Nets, layouts, data, settings and results that belong together."""

from hfpn_studio.project.project import Project
from hfpn_studio.project.records import Layout, SavedFit

__all__ = ["Layout", "Project", "SavedFit"]
