import re
import shlex
import warnings

import pytest

from simbench.config.overrides import read_plain_value
from simbench.data import read_dataset
from simbench.errors import InputError


@pytest.fixture
def write(tmp_path):
    """Write text to a file, byte for byte, and return its path."""

    def write(text, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def told():
    """Read a file, and return its dataset (None if it is refused) and what the user is told."""

    def told(*arguments, **settings):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                data = read_dataset(*arguments, **settings)
            except InputError as error:
                return None, str(error)
        return data, " ".join(str(each.message) for each in caught)

    return told


@pytest.fixture
def offered():
    """Return the setting that a message offers, as it arrives when pasted into a shell."""

    def offered(message, key, nth=0):
        typed = re.findall(rf"""'data\.{key}=(?:[^']|'"'"')*'|data\.{key}=[\w=-]+""", message)[nth]
        return {key: read_plain_value(shlex.split(typed)[0])[1]}

    return offered
