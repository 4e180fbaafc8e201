"""Step functions that multiply a Hawkes model's intensity, or what its events excite."""
