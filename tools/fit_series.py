"""Writes the coefficients that the JIT's vector functions use. It needs mpmath.

    python3 tools/fit_series.py > src/compiler/jit/series.hpp
    clang-format -i src/compiler/jit/series.hpp

Each is a least-squares fit at Chebyshev points, which is close to the best in the largest error.
"""

from collections.abc import Callable, Sequence

import mpmath as mp

mp.mp.dps = 80
POINTS = 64
REWEIGHINGS = 6
ERFC_LIMIT = 28

Function = Callable[[mp.mpf], mp.mpf]


def chebyshev_points(low: float, high: float) -> list[mp.mpf]:
    angles = (mp.pi * (k + 0.5) / POINTS for k in range(POINTS))
    return [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]


def solve(rows: list[list[mp.mpf]], wanted: list[mp.mpf]) -> list[mp.mpf]:
    return list(mp.qr_solve(mp.matrix(rows), mp.matrix(wanted))[0])


def value(terms: Sequence[mp.mpf], x: mp.mpf) -> mp.mpf:
    return mp.fsum(term * x**k for k, term in enumerate(terms))


def write(name: str, terms: Sequence[mp.mpf]) -> None:
    print(f"inline constexpr std::array {name}{{{', '.join(repr(float(t)) for t in terms)}}};")


def series(name: str, form: str, count: int, low: float, high: float, exact: Function) -> None:
    points = chebyshev_points(low, high)
    terms = solve([[x**k for k in range(count)] for x in points], [exact(x) for x in points])
    error = max(abs(value(terms, x) - exact(x)) for x in points)
    print(f"\n// {form}. P is within {float(error):.0e}.")
    write(name, terms)


def odd_series(name: str, count: int, reach: float, function: Function) -> None:
    form = f"{name}(x) = x + x^3 P(x^2), for |x| <= {reach}"
    series(name, form, count, 0, reach**2, lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z)


def erfc_ratio(above: int, below: int) -> None:
    """Fits P - f Q, divided by the last round's f Q, so that the error is a relative one."""
    points = [1 / u - 3 for u in chebyshev_points(1 / (ERFC_LIMIT + 3), 1 / 3)]
    pairs = [(x, mp.erfc(x) * mp.exp(x * x)) for x in points]
    top = bottom = [mp.mpf(1)]
    for _ in range(REWEIGHINGS):
        rows, wanted = [], []
        for x, f in pairs:
            weight = 1 / (f * value(bottom, x))
            powers = [weight * x**k for k in range(1, below + 1)]
            rows.append(powers[:above] + [-f * power for power in powers])
            wanted.append(weight * (f - 1))
        terms = solve(rows, wanted)
        top, bottom = [1, *terms[:above]], [1, *terms[above:]]
    error = max(abs(value(top, x) / value(bottom, x) / f - 1) for x, f in pairs)
    print("\n// erfc(x) = exp(-x^2) P(x) / Q(x), from 0 to the limit,", end=" ")
    print(f"to a relative {float(error):.0e}.")
    print(f"inline constexpr double erfc_limit = {ERFC_LIMIT};")
    write("erfc_above", top)
    write("erfc_below", bottom)


def main() -> None:
    print("#pragma once\n\n// Written by tools/fit_series.py. The constant term comes first.\n")
    print("#include <array>\n\nnamespace mixwell::jit::series {\n")
    print("// NOLINTBEGIN(modernize-use-std-numbers): some come close to constants")
    form = "expm1(x) = x + x^2 P(x), for |x| <= log(2) / 2"
    series("expm1", form, 11, -0.3467, 0.3467, lambda x: (mp.expm1(x) - x) / x**2)
    odd_series("atanh", 9, 0.2, mp.atanh)
    series("cbrt", "cbrt(x) = P(x), from 0.7 to 1.5", 7, 0.7, 1.5, mp.cbrt)
    odd_series("sin", 6, 0.7854, mp.sin)
    form = "cos(x) = 1 + x^2 P(x^2), for |x| <= pi / 4"
    series("cos", form, 7, 0, 0.617, lambda z: (mp.cos(mp.sqrt(z)) - 1) / z)
    odd_series("atan", 11, 0.4143, mp.atan)
    odd_series("asin", 12, 0.5, mp.asin)
    form = "erf(x) = x + x P(x^2), for |x| <= 1"
    series("erf", form, 12, 0, 1, lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1)
    erfc_ratio(9, 10)
    print("// NOLINTEND(modernize-use-std-numbers)\n\n}  // namespace mixwell::jit::series")


if __name__ == "__main__":
    main()
