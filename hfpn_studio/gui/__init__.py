"""The window. Importing this package loads no Qt; `main` does."""

from hfpn_studio.gui.launch import main

__all__ = ["main"]
