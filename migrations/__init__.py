"""Alembic migrations. `adept migrate` runs them; docs/development.md says how to add one."""
