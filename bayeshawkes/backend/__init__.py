"""Compiling, caching, and all that touches the private parts of numba, llvmlite, PyTensor or nutpie."""
