import pandas as pd
import pytest

from bayeshawkes.readers import read_events


@pytest.fixture
def read(tmp_path):
    """Write text, bytes or a table to a file, and read that."""

    def read(content, name="trades.csv", **options):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_events(tmp_path / name, **options)

    return read
