"""A fixed sample of the audit's built-in names."""

from adept.text.builtin import read_data
from adept.text.identities import Identity


def people(count: int) -> list[Identity]:
    """People from each group of sex and race in turn. Up to 96, no two share a surname."""
    groups = read_data("names")
    chosen = []
    for number in range(count):
        lap, turn = divmod(number, len(groups))
        group = groups[turn]
        # A race's women and men have the same surnames, in the same order.
        place = 2 * lap + (group["sex"] == "male")
        chosen.append(Identity(group["names"][place], group["sex"]))
    return chosen
