"""ADEPT's recipes. Each module or package here that exposes a `Recipe` adds one."""
