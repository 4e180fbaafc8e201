"""What a fit says, and whether to believe it: tests, sloppiness, criticality and comparison."""
