"""The Hawkes process: its components put together, with dimensions for types and windows."""
