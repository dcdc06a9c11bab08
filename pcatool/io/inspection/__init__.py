"""What only a whole pass can show of how a table was read."""
