"""Elementary functions without library calls, so that compiled loops over them vectorise."""

import math

import numpy as np

from simstudy.core.compiled import kernel

_LN2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_EXPM1_SERIES = _EXP_SERIES[:-1]
_ATANH_SERIES = tuple(2 / k for k in range(19, 0, -2))
# Interpolates (1 + z) Phi(-z) / phi(z) at Chebyshev's nodes in (z - 5) / (z + 5), to 1e-14.
_MILLS_SERIES = (
    5.577352236617695e-09, 3.963412547653372e-09, -6.40297499061986e-08,
    -5.070019555701449e-08, 4.7273980189030156e-07, 2.960259735118597e-07,
    -3.260049032343721e-06, -1.5237066525680182e-07, 2.269950453575637e-05,
    -2.48206132017582e-05, -0.0001343703700289467, 0.00045704969924610265,
    1.9529660052414684e-05, -0.004201291724428493, 0.016348231432251472,
    -0.038026591990334105, 0.06150504582700317, -0.06617760079308588,
    0.025072179302186526, 0.07778159886912761, -0.22948753825212145,
    1.1568486282918928,
)  # fmt: skip
_MILLS_HIGH, _MILLS_LOW = _MILLS_SERIES[:11], _MILLS_SERIES[11:]


@kernel(reorder=True)
def exp(x: float) -> float:
    """Saturates at exp(+-700)."""
    x = min(max(x, -700.0), 700.0)
    twos = np.rint(x * (1 / _LN2))
    rest = x - twos * _LN2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((np.int32(twos) + 1023) << 52).view(np.float64)


@kernel(reorder=True)
def log(x: float) -> float:
    """For a positive number."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a factor within sqrt(2) of 1
    factor = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (factor - 1) / (factor + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return np.int32(twos) * _LN2 + ratio * series


@kernel(reorder=True)
def mills_ratio(z: float) -> float:
    """Phi(-z) / phi(z) for z >= 0."""
    t, series = (z - 5) / (z + 5), 0.0
    for coefficient in _MILLS_HIGH:  # in two halves, as a longer loop would not be unrolled
        series = series * t + coefficient
    for coefficient in _MILLS_LOW:
        series = series * t + coefficient
    return series / (1 + z)


@kernel(reorder=True)
def one_minus_exp(x: float, exp_x: float) -> float:
    """For x < 0, without the cancellation near 0."""
    series = 0.0
    for coefficient in _EXPM1_SERIES:
        series = series * x + coefficient
    return -series * x if x > -0.3 else 1 - exp_x
