"""The picture of a net, described once as plain marks. Matplotlib draws it for export, and the window draws its own."""
