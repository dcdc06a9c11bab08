"""Several files as one sequence of blocks."""
