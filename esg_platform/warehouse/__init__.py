"""Table declarations, validation, writes, migrations and publishing."""
