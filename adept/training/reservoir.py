"""A uniform sample of a corpus that is read once, and may not fit in memory."""

import random


class Reservoir:
    """Reservoir sampling: `texts` holds up to `size` of those offered, each as likely as any."""

    def __init__(self, size: int, rng: random.Random) -> None:
        self.texts: list[str] = []
        self._size, self._rng, self._offered = size, rng, 0

    def offer(self, text: str) -> None:
        self._offered += 1
        if self._offered <= self._size:
            self.texts.append(text)
        elif (place := self._rng.randrange(self._offered)) < self._size:
            self.texts[place] = text
