import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file, exactly as given."""

    def write_file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
