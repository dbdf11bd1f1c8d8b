import pytest


@pytest.fixture
def write(tmp_path):
    """Write text to a file, byte for byte, and return its path."""

    def write(text, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
