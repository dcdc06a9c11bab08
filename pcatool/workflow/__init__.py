"""Jobs that join reading, computing and writing."""
