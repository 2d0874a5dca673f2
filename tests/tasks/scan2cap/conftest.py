import pytest

from support.scan2cap import write_scan2cap


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_scan2cap(tmp_path_factory.mktemp("scan2cap"))
