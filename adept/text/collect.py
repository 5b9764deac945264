"""Collects training sentences from a corpus by the three rules of the ADEPT paper."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from adept.text.matching import Key, Matcher, key_of
from adept.text.sentence import Sentence
from adept.text.wordset import WordSet

_WINDOW = 60  # words kept on either side of the word of interest


@dataclass
class Collection:
    """What a corpus offers for one word set."""

    # For each tuple that was kept, each group's sentences.
    tuples: dict[tuple[str, ...], list[list[Sentence]]] = field(default_factory=dict)
    neutral: dict[str, list[Sentence]] = field(default_factory=dict)
    found: dict[str, int] = field(default_factory=dict)  # usable sentences, before the rules
    dropped_tuples: list[tuple[str, ...]] = field(default_factory=list)
    missing_neutral: list[str] = field(default_factory=list)

    def report(self) -> list[dict[str, Any]]:
        """For each word, the sentences that were found, kept and dropped."""
        # By identity: tuples can share a word's sentences, and a corpus can repeat one.
        kept = {word: set(map(id, sentences)) for word, sentences in self.neutral.items()}
        for row, lists in self.tuples.items():
            for word, sentences in zip(row, lists, strict=True):
                kept.setdefault(word, set()).update(map(id, sentences))
        counts = {word: len(kept.get(word, ())) for word in self.found}
        return [
            {"word": word, "found": found, "kept": counts[word], "dropped": found - counts[word]}
            for word, found in self.found.items()
        ]


class _Reservoir:
    """A uniform sample of bounded size from a stream."""

    def __init__(self, size: int, rng: random.Random) -> None:
        self.items: list[Sentence] = []
        self.found = 0
        self._size, self._rng = size, rng

    def offer(self, sentence: Sentence) -> None:
        self.found += 1
        if len(self.items) < self._size:
            self.items.append(sentence.window(_WINDOW))
        elif (slot := self._rng.randrange(self.found)) < self._size:
            self.items[slot] = sentence.window(_WINDOW)


def collect(
    corpus: Iterable[str],
    words: WordSet,
    *,
    reserved: Matcher,
    min_sentences: int,
    balance: bool,
    max_sentences: int,
    seed: int,
) -> Collection:
    """Read the corpus once.

    Reliability drops a tuple if one of its words has under `min_sentences`. Quality, with
    `balance`, cuts a tuple's words to equal counts. Quantity caps each group, and the neutral
    words, at `max_sentences`, taking from the commonest words first. A neutral sentence has no
    group word. A sentence with a `reserved` word is left out, so that scores are on words that
    training never saw.
    """
    rng = random.Random(seed)
    members = [word for row in words.tuples for word in row]
    per_word = min(max_sentences, max(30, 10 * max_sentences // len(words.neutral)))
    grouped = {key_of(word): _Reservoir(max_sentences, rng) for word in members}
    neutral = {key_of(word): _Reservoir(per_word, rng) for word in words.neutral}
    find_grouped, find_neutral = Matcher(words.group_words()), Matcher(words.neutral)
    for text in corpus:
        matches, pools = list(find_grouped.find(text)), grouped
        if not matches:
            matches, pools = list(find_neutral.find(text)), neutral
        if matches and not reserved.occurs_in(text):
            for match in {match.key: match for match in reversed(matches)}.values():
                if match.key in pools:
                    pools[match.key].offer(Sentence(text, match.start, match.end))

    def sample(key: Key, pools: dict[Key, _Reservoir], count: int) -> list[Sentence]:
        return rng.sample(pools[key].items, count)

    collection = Collection()
    reservoirs = grouped | neutral
    collection.found = {w: reservoirs[key_of(w)].found for w in members + words.neutral}
    wanted = {}
    for row in dict.fromkeys(map(tuple, words.tuples)):
        counts = [collection.found[word] for word in row]
        if min(counts) < min_sentences:
            collection.dropped_tuples.append(row)
        else:
            wanted[row] = [min(counts)] * len(row) if balance else counts
    by_group = [_shares(column, max_sentences) for column in zip(*wanted.values(), strict=True)]
    for row, shares in zip(wanted, zip(*by_group, strict=True), strict=True):
        if all(shares):
            pairs = zip(row, shares, strict=True)
            collection.tuples[row] = [sample(key_of(word), grouped, n) for word, n in pairs]
    found = [len(neutral[key_of(word)].items) for word in words.neutral]
    for word, has, count in zip(words.neutral, found, _shares(found, max_sentences), strict=True):
        if count:
            collection.neutral[word] = sample(key_of(word), neutral, count)
        elif not has:
            collection.missing_neutral.append(word)
    return collection


def _shares(wanted: Sequence[int], budget: int) -> list[int]:
    """Divide a budget as evenly as the wishes allow."""
    shares = [0] * len(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[index] = min(wanted[index], budget // (len(wanted) - served))
        budget -= shares[index]
    return shares
