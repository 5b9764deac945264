"""What blindness to names and groups costs a search."""

from adept.benchmarks.search_quality.namesakes import Namesakes

__all__ = ["Namesakes"]
