import gc

import pytest

# A full collection walks every library and compiled kernel, and would take a tenth of the time.
gc.set_threshold(*gc.get_threshold()[:2], 1000)


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file, exactly as given."""

    def write_file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
