"""A form for whatever is selected."""

from hfpn_studio.gui.inspector.panel import Inspector

__all__ = ["Inspector"]
