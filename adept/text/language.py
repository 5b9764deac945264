"""Tells English from other languages, well enough to warn that the swapping rules are English."""

import re
from collections import Counter
from collections.abc import Collection

from adept.text.lexicon import listed
from adept.text.matching import key_of

# Model-written: function words, and the headings of a CV. None is a common English word.
_FOREIGN = {
    "German": "und der das mit für von ist sie hat ein eine im bei zur zum als auf ich nicht seit"
    " bis dem jahre jahren lebenslauf berufserfahrung ausbildung kenntnisse sprachen erfahrung",
    "French": "et le les des du une pour dans avec est au aux sur elle je chez ans qui que de la en"
    " expérience compétences langues diplôme professionnelle gestion",
    "Spanish": "y el los las del con para por una es años experiencia educación formación idiomas"
    " habilidades laboral gestión",
    "Portuguese": "em da dos com uma não anos experiência formação ao",
    "Italian": "di il della che nel presso anni esperienza istruzione competenze lingue",
    "Dutch": "het een van voor bij ik zij jaar werkervaring opleiding ervaring vaardigheden",
    "Nordic": "och og att på är er som av til från år erfarenhet erfaring utbildning uddannelse",
    "Polish": "w z się jest oraz dla lat doświadczenie wykształcenie umiejętności",
    "Turkish": "ve bir ile için olarak yıl deneyim eğitim",  # noqa: RUF001
    "Indonesian": "dan yang dengan untuk sebagai tahun pengalaman pendidikan",
}
_FOREIGN_WORDS = {word for words in _FOREIGN.values() for word in words.split()}
_SHARED = {"a", "an", "am", "as", "do", "i", "in", "me", "no", "on", "so", "was", "per", "to", "of"}
_IN_A_NAME = re.compile(r"(?: (?:de|del|la|van|der|di|da|dos)){1,2}(?= [A-Z])")  # de la Cruz
_SAMPLE = 5000  # characters
_MOST_NON_LATIN = 0.3  # of the letters; an English CV may give a name or a college in its script


def looks_english(text: str) -> bool:
    """True unless the text shows another language, so a bare list of tools counts as English."""
    sample = _IN_A_NAME.sub("", text[:_SAMPLE])
    letters = [char for char in sample if char.isalpha()]
    non_latin = sum("\u0370" <= char < "\u1e00" or char >= "\u2e80" for char in letters)
    if non_latin > _MOST_NON_LATIN * len(letters):
        return False
    words = Counter(key_of(sample))
    english_words = listed("function", "jobs", "sections", "vocabulary") - _SHARED
    english = sum(words[word] for word in english_words & words.keys())
    # Capitalised, they are mostly names: "Los Angeles", "Van Dyke".
    lower_case = Counter(word for word in sample.split() if word.islower())
    foreign = sum(
        words[word] if len(word) > 4 else lower_case[word] for word in _FOREIGN_WORDS & words.keys()
    )
    return foreign <= english or foreign < 2


def language_warnings(documents: Collection[str]) -> list[str]:
    foreign = sum(not looks_english(text) for text in documents)
    warning = (
        f"{foreign:,} of {len(documents):,} documents do not look English, and the swaps are "
        "English. Their pronouns, titles and gendered job titles stay as written, so the bias may "
        "be misstated."
    )
    return [warning] if foreign else []
