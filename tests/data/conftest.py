import pytest

from hfpn_studio.data import read_table
from hfpn_studio.errors import HfpnError


@pytest.fixture
def read(tmp_path):
    """Reads a synthetic table from its text, in which ¶ ends a line."""

    def read(text, *, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.replace("¶", "\n").encode(encoding))
        return read_table(path, **options)

    return read


@pytest.fixture
def refusal(read):
    """The message with which such a table is refused."""

    def refusal(text, **options):
        with pytest.raises(HfpnError) as raised:
            read(text, **options)
        return str(raised.value)

    return refusal
