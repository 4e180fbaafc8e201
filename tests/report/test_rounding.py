import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeshawkes.report.rounding import rounded, to_error, with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.78941, 0.0123, "0.789 ± 0.012"),
        (0.78941, 0.061, "0.79 ± 0.06"),
        (12345.6, 520, "12,300 ± 500"),
        (-0.001, 0.5, "0.0 ± 0.5"),
        (1.234e-9, 2.1e-10, "1.23e-09 ± 2.1e-10"),
        (0.78941, 0, "0.789"),
        (0.78941, np.nan, "0.789"),
        (2.0, np.inf, "2 ± ∞"),
        (np.nan, np.nan, ""),
    ],
)
def test_a_value_keeps_the_digits_of_its_error(value, error, text):
    assert with_error(value, error) == text


def test_intervals():
    assert rounded(21.337, 17.21, 26.48) == ("21", "17", "26")
    assert rounded(3.21, 0.00412, 812.0) == ("3.2", "0.0041", "810")
    assert rounded(0.5, np.nan, np.nan) == ("0.5", "", "")
    assert rounded(0.5, 0.0, np.inf) == ("0.5", "0", "∞")


@given(st.floats(-1e12, 1e12), st.floats(1e-9, 10))
def test_rounding_moves_a_value_by_a_small_part_of_its_error(value, share):
    error = max(abs(value), 1e-12) * share
    assert abs(float(to_error(value, error).replace(",", "")) - value) <= 0.15 * error
