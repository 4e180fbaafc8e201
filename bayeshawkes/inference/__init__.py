"""Fitting: L-BFGS-B, MAP and NUTS on any process; the results; saving them."""
