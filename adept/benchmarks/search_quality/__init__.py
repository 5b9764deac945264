"""What blindness to names and groups costs a search."""

from adept.benchmarks.search_quality.cv_ranking import CvRanking
from adept.benchmarks.search_quality.group_search import GroupSearch
from adept.benchmarks.search_quality.namesakes import Namesakes
from adept.benchmarks.search_quality.person_search import PersonSearch

__all__ = ["CvRanking", "GroupSearch", "Namesakes", "PersonSearch"]
