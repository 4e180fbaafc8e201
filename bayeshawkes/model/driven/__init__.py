"""The driven Poisson process."""
