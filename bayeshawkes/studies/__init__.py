"""The same fits over many windows: cutting, running, resuming, and the tables of the results."""
