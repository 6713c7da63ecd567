"""The panel that shows the current net's equations."""

from hfpn_studio.gui.equations.panel import Equations

__all__ = ["Equations"]
