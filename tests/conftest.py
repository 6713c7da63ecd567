import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def circadian():
    """The folder of public circadian tables, which are not part of this repository."""
    folder = Path(os.environ.get("HFPN_REFERENCE_DATA", ROOT.parent / "shared" / "data")) / "circadian"
    if not folder.is_dir():
        pytest.skip("no reference data: set HFPN_REFERENCE_DATA to the folder that holds circadian/")
    return folder
