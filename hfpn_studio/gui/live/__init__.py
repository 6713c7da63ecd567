"""Live simulation: the plots, the sliders and the player, which follow the document."""

from hfpn_studio.gui.live.following import Live

__all__ = ["Live"]
