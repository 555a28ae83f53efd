"""A target under construction: its text, in a random spelling, and what is true of it."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from .exact import Cdf

# Each marginal is checked at its points nearest to these probabilities.
LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
BLOCKS = ("functions", "data", "parameters", "transformed parameters", "model")
MASS_FUNCTIONS = ("bernoulli", "binomial", "categorical", "multinomial", "neg_binomial", "poisson")

Bound = float | None


@dataclass(frozen=True)
class Event:
    """That a weighted sum of columns is at most a threshold."""

    weights: dict[str, float]
    threshold: float
    probability: float

    def __str__(self) -> str:
        terms = (name if w == 1 else f"{w:g} * {name}" for name, w in self.weights.items())
        return f"{' + '.join(terms)} <= {self.threshold:.12g}"


class Program(Random):
    """Also the source of the random choices that make it."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.blocks: dict[str, list[str]] = {block: [] for block in BLOCKS}
        self.data: dict[str, object] = {}
        self.events: list[Event] = []
        self.is_proper = True
        self.names = 0
        # A formula has only scalar reals and terms. Anything else makes the target a Stan program.
        self.is_formula = self.random() < 0.25
        self.terms: list[str] = []
        self.bounds: list[str] = []

    def between(self, low: float, high: float) -> float:
        return float(f"{self.uniform(low, high):.4g}")

    def magnitude(self, low: float, high: float) -> float:
        """Uniform in its logarithm."""
        return float(f"{math.exp(self.uniform(math.log(low), math.log(high))):.3g}")

    def sign(self) -> int:
        return self.choice([-1, 1])

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def write(self, block: str, text: str) -> None:
        self.blocks[block].append(text)
        self.is_formula = False

    def declare(self, stan_type: str, stem: str = "v") -> str:
        name = self.name(stem)
        self.write("parameters", f"{stan_type} {name};")
        return name

    def derive(self, stan_type: str, value: str) -> str:
        name = self.name("t")
        self.write("transformed parameters", f"{stan_type} {name} = {value};")
        return name

    def given(self, stan_type: str, value: object) -> str:
        name = self.name("d")
        self.write("data", f"{stan_type} {name};")
        self.data[name] = value
        return name

    def real(self, low: Bound = None, high: Bound = None) -> str:
        if not self.is_formula and self.random() < 0.15:
            return self.declare(f"array[1] real{limits(low, high)}", "x") + "[1]"
        name = self.name("x")
        self.blocks["parameters"].append(f"real{limits(low, high)} {name};")
        if limits(low, high):
            self.bounds.append(
                f"{name}={'' if low is None else low}:{'' if high is None else high}"
            )
        return name

    def integer(self, low: Bound = None, high: Bound = None) -> str:
        return self.declare(f"int{limits(low, high)}", "n")

    def integers(self, count: int, low: Bound = None, high: Bound = None) -> list[str]:
        """The elements of one array, or separate variables."""
        if self.random() < 0.4:
            return [self.integer(low, high) for _ in range(count)]
        return elements(self.declare(f"array[{count}] int{limits(low, high)}", "n"), count)

    def add(self, term: str) -> None:
        self.terms.append(term)
        self.blocks["model"].append(f"target += {term};")

    def draw(self, variate: object, distribution: str, *arguments: object) -> None:
        listed = ", ".join(self.argument(each) for each in arguments)
        if not self.is_formula and self.random() < 0.65:
            self.write("model", f"{variate} ~ {distribution}({listed});")
        else:
            suffix = "lpmf" if distribution.startswith(MASS_FUNCTIONS) else "lpdf"
            self.add(f"{distribution}_{suffix}({variate} | {listed})")

    def argument(self, value: object) -> str:
        if isinstance(value, float) and not self.is_formula and self.random() < 0.25:
            return self.given("real", value)
        return str(value)

    def require(self, condition: str) -> None:
        """The density is zero where the condition is false."""
        style = 0 if self.is_formula else self.randrange(6)
        if style == 0:
            self.add(f"(({condition}) ? 0 : negative_infinity())")
        elif style == 1:
            self.write("model", f"if (!({condition})) target += negative_infinity();")
        elif style == 2:
            self.write("model", f"1 ~ bernoulli({condition});")
        elif style == 3:
            check = self.name("check")
            self.write("functions", f'void {check}(int holds) {{ if (!holds) reject("no"); }}')
            self.write("model", f"{check}({condition});")
        else:
            self.write("model", f'if (!({condition})) reject("ruled out");')

    def expect(self, quantity: str | dict[str, float], cdf: Cdf) -> None:
        """States the distribution of a variable, or of a weighted sum of variables."""
        terms = {quantity: 1.0} if isinstance(quantity, str) else quantity
        weights = {column(name): weight for name, weight in terms.items()}
        nearest = {min(cdf, key=lambda point: abs(point[1] - level)) for level in LEVELS}
        self.events += [Event(weights, x, min(max(chance, 0), 1)) for x, chance in sorted(nearest)]

    def save(self, folder: Path) -> list[str]:
        """Writes its files, and returns the arguments of `mixwell sample` that name it."""
        if self.is_formula:
            bounds = [word for each in self.bounds for word in ("--bounds", each)]
            return ["--log-density", " + ".join(f"({term})" for term in self.terms), *bounds]
        blocks = [
            f"{block} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
            for block, lines in self.blocks.items()
            if lines
        ]
        (folder / "model.stan").write_text("".join(blocks))
        (folder / "data.json").write_text(json.dumps(self.data))
        return [str(folder / "model.stan"), str(folder / "data.json")]


def limits(low: Bound, high: Bound) -> str:
    stated = [f"{end}={at}" for end, at in (("lower", low), ("upper", high)) if at is not None]
    return f"<{', '.join(stated)}>" if stated else ""


def elements(name: str, count: int) -> list[str]:
    return [f"{name}[{i + 1}]" for i in range(count)]


def column(name: str) -> str:
    return name.replace("[", ".").replace(", ", ".").replace("]", "")


def vector(values: Sequence[object]) -> str:
    return f"[{', '.join(map(str, values))}]'"
