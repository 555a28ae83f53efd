"""Data for the five programs, with nothing but the standard library."""

import json
import math
import operator
import random
from collections.abc import Callable, Iterable
from pathlib import Path

Data = dict[str, object]


class Simulator(random.Random):
    """`share` scales the number of rows, for a quick trial."""

    def __init__(self, share: float) -> None:
        super().__init__(1)
        self.share = share
        # Picking from these is several times quicker than drawing afresh.
        self.pool = [round(self.gauss(0, 1), 4) for _ in range(1 << 16)]

    def scaled(self, count: int) -> int:
        return max(round(count * self.share), 2)

    def normals(self, count: int, scale: float = 1) -> list[float]:
        return [scale * x for x in self.choices(self.pool, k=count)]

    def design(
        self, rows: int, columns: int, scale: float
    ) -> tuple[list[list[float]], list[float]]:
        """A matrix, and its product with random slopes."""
        matrix = [self.choices(self.pool, k=columns) for _ in range(rows)]
        slopes = self.normals(columns, scale)
        return matrix, [sum(map(operator.mul, row, slopes)) for row in matrix]

    def coins(self, logits: Iterable[float]) -> list[int]:
        return [int(self.random() * (1 + math.exp(-logit)) < 1) for logit in logits]

    def poisson(self, rate: float) -> int:
        count = 0
        while (rate := rate - self.expovariate(1)) > 0:
            count += 1
        return count

    def logistic(self) -> Data:
        matrix, fitted = self.design(self.scaled(1_000_000), 20, 0.3)
        return {"N": len(matrix), "K": 20, "X": matrix, "y": self.coins(0.3 + x for x in fitted)}

    def counts(self) -> Data:
        matrix, fitted = self.design(self.scaled(1_000_000), 5, 0.2)
        effects = self.normals(self.scaled(10_000), 0.5)
        groups = self.choices(range(1, len(effects) + 1), k=len(matrix))
        logs = (0.5 + effects[g - 1] + x for g, x in zip(groups, fitted, strict=True))
        y = [self.poisson(math.exp(log)) for log in logs]
        return {"N": len(y), "K": 5, "J": len(effects), "X": matrix, "g": groups, "y": y}

    def answers(self) -> Data:
        ability, difficulty = self.normals(self.scaled(20_000)), self.normals(500)
        slope = [math.exp(x) for x in self.normals(500, 0.3)]
        person = self.choices(range(1, len(ability) + 1), k=self.scaled(1_000_000))
        item = self.choices(range(1, 501), k=len(person))
        pairs = zip(person, item, strict=True)
        y = self.coins(slope[i - 1] * (ability[p - 1] - difficulty[i - 1]) for p, i in pairs)
        return {"N": len(y), "P": len(ability), "I": 500, "person": person, "item": item, "y": y}

    def wide(self) -> Data:
        matrix, fitted = self.design(self.scaled(5_000), 2_000, 0.03)
        return {"N": len(matrix), "K": 2_000, "X": matrix, "y": self.coins(fitted)}

    def process(self) -> Data:
        x = sorted(self.uniform(0, 40) for _ in range(self.scaled(2_000)))
        y = [math.sin(t) + math.sin(t / 3) + self.gauss(0, 0.3) for t in x]
        return {"N": len(x), "x": x, "y": y}


PROGRAMS: dict[str, Callable[[Simulator], Data]] = {
    "logistic": Simulator.logistic,
    "counts": Simulator.counts,
    "answers": Simulator.answers,
    "wide": Simulator.wide,
    "process": Simulator.process,
}


def write_data(name: str, share: float, path: Path) -> None:
    path.write_text(json.dumps(PROGRAMS[name](Simulator(share))))
