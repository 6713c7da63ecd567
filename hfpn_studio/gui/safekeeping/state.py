"""Where the program keeps what it remembers between runs."""

import os
from pathlib import Path

from platformdirs import user_state_path
from PySide6.QtCore import QSettings


def state_folder() -> Path:
    """It is created by whatever first writes to it."""
    chosen = os.environ.get("HFPN_STUDIO_STATE")
    return Path(chosen).absolute() if chosen else user_state_path("hfpn-studio", appauthor=False)


def settings() -> QSettings:
    return QSettings(str(state_folder() / "settings.ini"), QSettings.Format.IniFormat)
