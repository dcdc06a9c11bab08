"""Three routes to the same components."""
