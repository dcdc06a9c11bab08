"""Everything that touches tables and files."""
