"""Where a job's results go."""
