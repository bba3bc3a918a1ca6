"""Every table that Python fills, declared once. SQL tables declare themselves in sql/."""
