"""SciPy's LAPACK in cached code. Unlike numba's `np.linalg`, it never raises, which a sampler could not survive."""

from typing import Any

from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

binding.add_symbol(f"{__name__}.dstev", get_cython_function_address("scipy.linalg.cython_lapack", "dstev"))
dstev: Any = types.ExternalFunction(f"{__name__}.dstev", types.void(*[types.voidptr] * 8))
"""The eigenvalues and vectors of a symmetric tridiagonal matrix: (job, n, d, e, z, ldz, work, info), by address."""
