"""From what the user named to a dataset."""
