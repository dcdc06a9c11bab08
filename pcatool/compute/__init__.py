"""The mathematics, on numpy arrays alone."""
