"""Running a function over every block, on threads or on a cluster."""
