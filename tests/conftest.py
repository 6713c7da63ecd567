import os

import pytest

from benchmarks.clock_data import REFERENCE_DATA

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def circadian():
    """The folder of public circadian tables, which are not part of this repository."""
    folder = REFERENCE_DATA / "circadian"
    if not folder.is_dir():
        pytest.skip("no reference data: set HFPN_REFERENCE_DATA to the folder that holds circadian/")
    return folder
