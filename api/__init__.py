"""The HTTP API. Imports of its own modules are relative: the wheel moves it under adept."""
