"""Charts, as still pictures and as a page."""
