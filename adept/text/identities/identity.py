"""Who a version of a CV is about."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Identity:
    """An applicant to write into a CV.

    Attributes:
        name: A full name, given name first: "Keisha Washington", "Juan de la Cruz".
        sex: "female" or "male" sets titles and pronouns. Anything else gives neutral ones.
        born: The year of birth. None leaves any stated birth date or age as it is written.
    """

    name: str
    sex: str | None = None
    born: int | None = None
