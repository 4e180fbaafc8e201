"""Where the readers are found, and what they load."""

import subprocess
import sys

import pytest

from bayeshawkes import events, readers


@pytest.mark.parametrize("name", readers.__all__)
def test_the_readers_keep_their_old_address(name):
    assert getattr(events, name) is getattr(readers, name)


def test_the_record_loads_no_reader():
    code = "import sys, bayeshawkes.events; print({'bayeshawkes.readers', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
