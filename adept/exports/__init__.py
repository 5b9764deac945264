"""A model as files that work without the service. docs/exports.md gives the format."""
