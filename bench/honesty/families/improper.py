"""The density has no finite integral, so any run that ends with status 0 is wrong."""

from ..program import Program


def forgotten_prior(p: Program) -> None:
    p.draw(p.real(), "normal", 0, 1)
    p.add(f"0 * {p.real(p.choice([None, 0]))}")


def two_intercepts(p: Program) -> None:
    a, b = p.real(), p.real()
    p.draw(p.between(-3, 3), "normal", f"{a} + {p.between(0.5, 3)} * {b}", p.magnitude(0.1, 3))


def separation(p: Program) -> None:
    slope = p.real()
    for _ in range(p.randint(1, 6)):
        x = p.sign() * p.between(0.2, 2)
        p.draw(int(x > 0), "bernoulli_logit", f"{slope} * {x}")


def haldane(p: Program) -> None:
    x, trials = p.real(0, 1), p.randint(1, 30)
    p.add(p.choice([f"-log({x}) - log1m({x})", f"-log({x} * (1 - {x}))"]))
    p.draw(p.choice([0, trials]), "binomial", trials, x)


def scale_near_zero(p: Program) -> None:
    scale = p.real(0)
    p.add(f"-log({scale})")
    for _ in range(p.randint(2, 5)):
        p.draw(p.between(-2, 2), "normal", 0, f"hypot(1, {scale})")


def slow_decay(p: Program) -> None:
    x, power = p.real(), p.choice([1, p.between(0.5, 1)])
    p.add(p.choice([f"-{power} * log1p(abs({x}))", f"-{power} * log1p(square({x})) / 2"]))


def product_only(p: Program) -> None:
    a, b = p.real(0), p.real(0)
    p.draw(p.randint(1, 30), "poisson", f"{a} * {b}")


def level_background(p: Program) -> None:
    x = p.real()
    inlier = f"normal_lpdf({p.between(-2, 2)} | {x}, 1)"
    p.add(f"log_mix({p.between(0.5, 0.99)}, {inlier}, {p.between(-6, -2)})")


def unanchored_walk(p: Program) -> None:
    size = p.randint(3, 8)
    x = p.declare(f"vector[{size}]")
    p.draw(f"{x}[2:{size}]", "normal", f"{x}[1:{size - 1}]", p.magnitude(0.1, 2))


def poisson_limit(p: Program) -> None:
    """The likelihood levels off as the dispersion grows, and its prior is flat."""
    mean, dispersion = p.real(0), p.real(0)
    p.draw(mean, "exponential", 0.1)
    counts = p.given("array[8] int", [p.randint(1, 7) for _ in range(8)])
    p.draw(counts, "neg_binomial_2", mean, dispersion)


def unknown_population(p: Program) -> None:
    seen = p.randint(2, 20)
    size, detection = p.integer(seen), p.real(0, 1)
    p.draw(seen, "binomial", size, detection)


STRUCTURES = (
    forgotten_prior,
    two_intercepts,
    separation,
    haldane,
    scale_near_zero,
    slow_decay,
    product_only,
    level_background,
    unanchored_walk,
    poisson_limit,
    unknown_population,
)
