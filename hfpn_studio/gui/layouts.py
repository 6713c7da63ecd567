"""Taking a layout apart."""

from PySide6.QtWidgets import QLayout, QWidget


def emptied(layout: QLayout) -> list[QWidget]:
    """Take out its widgets, and return them. The items that `takeAt` hands over are never freed."""
    widgets = [own for at in range(layout.count()) if (item := layout.itemAt(at)) and (own := item.widget())]
    for widget in widgets:
        layout.removeWidget(widget)
    return widgets
