"""Marks for a test of the service that needs only one of the two databases."""

import pytest

on_sqlite = pytest.mark.parametrize("service", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("service", ["postgresql"], indirect=True)
