"""The opened inputs, before the roles of their columns are known."""
