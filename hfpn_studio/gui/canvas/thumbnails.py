"""Small pictures of the examples, for the welcome page."""

from PySide6.QtCore import QObject

from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.formats import load
from hfpn_studio.gui.canvas.painting import measure, pixmap_of
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.theme import theme
from hfpn_studio.gui.welcome import THUMBNAIL, Example, WelcomePage
from hfpn_studio.layout import diagram_of


def _picture(example: Example) -> Picture:
    project = load(example.path)
    return Picture(diagram_of(project.net, project.layout), project.layout, measure)


class Thumbnails(QObject):
    def __init__(self, page: WelcomePage, examples: list[Example], jobs: Jobs) -> None:
        super().__init__(page)
        self._page, self._pictures = page, dict[str, Picture]()
        jobs.start("thumbnails", lambda _: {own.path.stem: _picture(own) for own in examples}, self._keep)
        theme.changed.connect(self._paint)

    def _keep(self, pictures: dict[str, Picture]) -> None:
        self._pictures = pictures
        self._paint()

    def _paint(self) -> None:
        for stem, picture in self._pictures.items():
            symbols = [*picture.arcs.values(), *picture.nodes.values()]
            self._page.set_thumbnail(stem, pixmap_of(symbols, THUMBNAIL, self._page.devicePixelRatioF()))
