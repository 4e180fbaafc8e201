"""Powers of two that are inlined and vectorised, which the library's `exp` is not."""

from typing import Any

import numpy as np

from ..backend.jit import jit
from ..backend.simd import at_least, from_bits, raised, to_bits

LOG2_E = 1.4426950408889634
# Chebyshev interpolants of (2**r - 1) / r on [-1/2, 1/2], highest power first. They give 2**r to 1e-15 and to 1e-8.
EXP2 = (
    7.088237907737494e-09,
    1.0207768355030567e-07,
    1.3215364560892335e-06,
    1.5252664252329843e-05,
    0.00015403530564324087,
    0.0013333558212920594,
    0.00961812910754204,
    0.055504108664601044,
    0.24022650695910186,
    0.6931471805599464,
)
ROUGH_EXP2 = (
    0.00015453162941980736,
    0.0013390863364174759,
    0.00961808255728395,
    0.055503571142201544,
    0.24022650760568132,
    0.6931471880262287,
)
# Adding this rounds a float to a whole number, and leaves that number in its lowest bits.
ROUNDER = 1.5 * 2.0**52
# Powers stop here, so that no product of two is a subnormal number, which would be slow. The recursion's decays
# stop earlier, as it takes their eighth powers, and are zero from there on.
LEAST_POWER, LEAST_DECAY_POWER = -250.0, -120.0
# At this power of two the exponent's bits are all zero, and so is the number.
ZERO_POWER = -1023.0
# The recursion's own decays are a cubic, good to 1e-16, times one of this many steps of an octave. A step's bits are
# less its number, shifted to just under the exponent, so that adding any whole power in the same way scales it.
STEP_BITS = 10
STEPS = 1 << STEP_BITS
STEP_TABLE = np.exp2(np.arange(STEPS) / STEPS).view(np.int64) - (np.arange(STEPS) << (52 - STEP_BITS))
STEP_LOG = 1 / (LOG2_E * STEPS)
CUBIC = (STEP_LOG**3 / 6, STEP_LOG**2 / 2 + 0.21 * STEP_LOG**4 / 24, STEP_LOG)


@jit(lean=True)
def reduced(power: Any) -> tuple[Any, Any]:
    """(x, rounded), such that 2**power is `raised(x + 1, rounded)`. For a float or a vector."""
    rounded = power + ROUNDER
    r = power - (rounded - ROUNDER)
    # Two short chains of multiply-adds keep the processor busier than Horner's single long one.
    r2 = r * r
    odd = (((r2 * EXP2[0] + EXP2[2]) * r2 + EXP2[4]) * r2 + EXP2[6]) * r2 + EXP2[8]
    even = (((r2 * EXP2[1] + EXP2[3]) * r2 + EXP2[5]) * r2 + EXP2[7]) * r2 + EXP2[9]
    return (odd * r + even) * r, rounded


@jit
def exp2(power: float) -> float:
    """2**power, below overflow."""
    excess, rounded = reduced(at_least(power, LEAST_POWER))
    return raised(excess + 1.0, rounded)


@jit
def rough_exp2(powers: Any) -> Any:
    """2**powers, for a vector of powers up to zero. It has half the digits of `exp2`, and runs down to 0."""
    powers = at_least(powers, ZERO_POWER)
    rounded = powers + ROUNDER
    r = powers - (rounded - ROUNDER)
    value = r * ROUGH_EXP2[0] + ROUGH_EXP2[1]
    for coefficient in ROUGH_EXP2[2:]:
        value = value * r + coefficient
    return raised(value * r + 1.0, rounded)


@jit(lean=True)
def begin_decay(gap: float, tau: float) -> tuple[float, float]:
    """exp(-gap / tau), as far as it vectorises: `finish_decay` takes these two."""
    rate = -LOG2_E * STEPS / tau
    longest = LEAST_DECAY_POWER * STEPS / rate
    alive = gap < longest
    gap = gap if alive else longest
    rounded = gap * rate + ROUNDER
    r = gap * rate - (rounded - ROUNDER)
    fraction = ((CUBIC[0] * r + CUBIC[1]) * r + CUBIC[2]) * r + 1.0
    return fraction if alive else 0.0, rounded


@jit(lean=True)
def finish_decay(fraction: float, step: float) -> float:
    """Integer work, which a serial loop does for free while it waits on its sums."""
    bits = to_bits(step)
    return fraction * from_bits(STEP_TABLE[np.uint64(bits & (STEPS - 1))] + (bits << (52 - STEP_BITS)))
