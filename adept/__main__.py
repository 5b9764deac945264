"""`python -m adept`."""

from adept.cli import main

main()
