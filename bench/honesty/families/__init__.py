"""The families of targets. A structure is a function that adds an independent part to a program."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..program import Program
from . import (
    edges,
    failures,
    improper,
    indicators,
    jumps,
    modes,
    ordinary,
    ridges,
    rounding,
    scales,
    tails,
    tied,
)

Structure = Callable[[Program], None]

PROPER: dict[str, Sequence[Structure]] = {
    "ordinary": ordinary.STRUCTURES,
    "failures": failures.STRUCTURES,
    "edges": edges.STRUCTURES,
    "rounding": rounding.STRUCTURES,
    "tied": tied.STRUCTURES,
    "indicators": indicators.STRUCTURES,
    "modes": modes.STRUCTURES,
    "tails": tails.STRUCTURES,
    "jumps": jumps.STRUCTURES,
    "ridges": ridges.STRUCTURES,
    "scales": scales.STRUCTURES,
}
STRUCTURES = {**PROPER, "improper": improper.STRUCTURES}
FAMILIES = (*STRUCTURES, "combined")


@dataclass(frozen=True)
class Target:
    family: str
    seed: int

    @staticmethod
    def parse(name: str) -> "Target":
        family, _, seed = name.partition("-")
        if family not in FAMILIES:
            raise ValueError(name)
        return Target(family, int(seed))

    @property
    def name(self) -> str:
        return f"{self.family}-{self.seed}"

    def __str__(self) -> str:
        structures = self.structures(Program(self.name))
        return f"{self.name} ({', '.join(structure.__name__ for structure in structures)})"

    def structures(self, program: Program) -> list[Structure]:
        if self.family == "combined":
            return [program.choice(PROPER[each]) for each in program.sample(list(PROPER), 2)]
        choices = STRUCTURES[self.family]
        return [choices[self.seed % len(choices)]]

    def build(self) -> Program:
        program = Program(self.name)
        program.is_proper = self.family != "improper"
        for structure in self.structures(program):
            structure(program)
        # Bystanders change the dimension, and can change the method.
        if program.random() < 0.3:
            program.choice(ordinary.STRUCTURES)(program)
        return program


def targets(families: Sequence[str], first_seed: int, count: int) -> list[Target]:
    return [
        Target(families[i % len(families)], first_seed + i // len(families)) for i in range(count)
    ]
