"""The drawing of a net, and all that the mouse does to it."""
