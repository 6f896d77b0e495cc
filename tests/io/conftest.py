import pytest


@pytest.fixture
def save(tmp_path):
    def saved(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved
