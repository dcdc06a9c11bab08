"""Pipes that stay open, and whose rows are answered as they come."""
