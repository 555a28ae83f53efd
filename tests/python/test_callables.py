import ctypes
import math
import shutil
import subprocess
import threading
import traceback

import numpy as np
import pytest
from conftest import Y, assert_moments

import mixwell
from mixwell import Block, Density, InputError, Proposal, sample

MEAN, SD = np.array([1.0, -2.0]), np.array([0.5, 3.0])
DOUBLES = ctypes.POINTER(ctypes.c_double)


def normal(x):
    return -0.5 * (((x - MEAN) / SD) ** 2).sum(-1)


def slope(x):
    return -(x - MEAN) / SD**2


def assert_normal(fit):
    for k in range(2):
        assert_moments(fit, f"x[{k + 1}]", MEAN[k], SD[k])


@pytest.mark.parametrize(
    ("function", "options", "method"),
    [
        (normal, {"init": np.zeros(2)}, "ensemble"),
        (normal, {"variables": 2, "batch": True}, "ensemble"),
        (normal, {"variables": 2, "batch": normal, "method": "smc"}, "smc"),
        (normal, {"variables": 2, "gradient": lambda x: slope(x).astype("f4").tolist()}, "nuts"),
        (lambda x: (normal(x), slope(x)), {"variables": {"x": 2}, "gradient": True}, "nuts"),
    ],
)
def test_each_form_of_density(function, options, method):
    fit = sample(function, seed=1, **options)
    assert fit.method == method
    assert_normal(fit)


def test_names_bounds_and_arguments():
    def gamma_and_uniform(x, shape):
        return (shape - 1) * math.log(x[0]) - x[0]

    bounds = {"rate": (0, None), "p": (0, 1), "p[2]": (5, 7)}
    fit = sample(
        gamma_and_uniform, variables={"rate": (), "p": 2}, bounds=bounds, args=(3,), seed=1
    )
    assert_moments(fit, "rate", 3, 3**0.5)
    assert_moments(fit, "p[1]", 0.5, 12**-0.5)
    assert_moments(fit, "p[2]", 6, 3**-0.5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: math.log(0.3 * math.exp(-0.2 * x**2) + 0.7 * math.exp(-0.2 * (x - 10) ** 2)),
        lambda x: np.log(0.3 + 0.7 * np.exp(4 * x - 20)) - 0.2 * np.square(x),
    ],
)
def test_overflow_far_from_the_mass_is_no_error(function):
    assert_moments(sample(function, seed=1), "x", 7, 23.5**0.5)


@pytest.mark.parametrize("mistake", [lambda: math.nan, lambda: 1 / 0])
def test_a_harmless_underflow_hides_no_mistake(mistake):
    def log_density(x):
        return np.exp(-1000.0 - x[0] ** 2) - x @ x / 2 + (mistake() if x[1] > 1 else 0)

    with pytest.warns(mixwell.UntrustedWarning, match=r"(?s)Do not rely.*NaN or infinite at\s+x"):
        sample(log_density, variables=2, init=[0, 0], seed=1)


def test_a_real_arithmetic_mistake_is_an_error():
    with pytest.raises(ValueError, match=r"domain|positive"):
        sample(lambda x: math.log(x) - x)
    with pytest.raises(InputError, match="NaN at x"):
        sample(lambda x: np.log(x[0]) - x @ x, variables=2, seed=1)


def test_a_function_may_keep_and_change_its_argument():
    seen = []

    def spoiler(x):
        value = normal(x)
        seen.append((x, value))
        x -= MEAN
        return value

    assert_normal(sample(spoiler, variables=2, gradient=slope, seed=1))
    assert all(normal(x + MEAN) == pytest.approx(value) for x, value in seen[:500])


def test_functions_run_on_the_callers_thread_and_threads_change_nothing():
    threads = set()

    def watched(x):
        threads.add(threading.get_ident())
        return normal(x)

    target = Density(watched, 2, gradient=slope)
    alone = sample(target, seed=1)
    assert threads == {threading.get_ident()}
    assert np.array_equal(sample(target, seed=1, threads=2).array, alone.array)


class Mistake(Exception):
    pass


def fails_later(function):
    calls = iter(range(200))

    def deep_inside(*arguments):
        if next(calls, None) is None:
            raise Mistake("mine")
        return function(*arguments)

    return deep_inside


def walk(x, rng):
    return x + rng.normal(size=2)


@pytest.mark.parametrize("threads", [None, 2])
@pytest.mark.parametrize(
    "options",
    [
        lambda: {"target": fails_later(normal)},
        lambda: {"gradient": fails_later(slope)},
        lambda: {"batch": fails_later(normal)},
        lambda: {"proposal": Proposal(fails_later(walk))},
        lambda: {"proposal": Proposal(walk, fails_later(lambda to, x: 0))},
        lambda: {"blocks": [Block("x", fails_later(walk))]},
    ],
)
def test_a_users_exception_comes_back_as_itself(options, threads):
    with pytest.raises(Mistake, match="mine") as caught:
        sample(**{"target": normal, "variables": 2, "threads": threads} | options())
    assert traceback.extract_tb(caught.tb)[-1].name == "deep_inside"


def test_exceptions_come_back_from_every_function():
    def broken(x):
        raise Mistake

    target = Density(broken)
    for use in (mixwell.optimize, mixwell.variational, mixwell.distribution, sample):
        with pytest.raises(Mistake):
            use(target)
    with pytest.raises(Mistake):
        target.log_density(0)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"target": lambda x: None}, "returned None"),
        ({"target": lambda x: -(x**2)}, r"one number, but its shape is \(2,\)"),
        ({"target": lambda x: "1"}, "not a number"),
        ({"target": lambda x: 1j}, "must be real"),
        ({"gradient": lambda x: x[:1]}, "must return 2 numbers"),
        ({"batch": lambda x: x}, "batch log density must return"),
        ({"bounds": {"y": (0, 1)}}, "y, which is not a variable"),
        ({"bounds": (1, 0)}, "leave no room"),
        ({"blocks": [Block("z", walk)]}, "no parameter 'z'"),
    ],
)
def test_misuse_is_named(options, complaint):
    with pytest.raises(InputError, match=complaint):
        sample(**{"target": normal, "variables": 2} | options)


def test_a_wrong_gradient_is_found():
    assert Density(normal, 2, gradient=slope).check_gradient() is None
    assert "x" in Density(normal, 2, gradient=lambda x: -x).check_gradient()


def test_a_proposal_gets_its_hastings_correction_and_its_seed():
    target = Density(lambda x: 2 * math.log(x) - 2 * x, bounds=(0, None))
    scale = Proposal(
        lambda x, rng: x * rng.lognormal(),
        lambda to, x: -math.log(to) - math.log(to / x) ** 2 / 2,
    )
    fit = sample(target, proposal=scale, seed=1)
    assert_moments(fit, "x", 1.5, 3**0.5 / 2)
    assert np.array_equal(sample(target, proposal=scale, seed=1, threads=2).array, fit.array)
    assert not np.array_equal(fit["x"][0], fit["x"][1])


def test_conditionals_return_their_variables_in_the_order_named(normal_mean):
    backwards = Block(["x.2", "x.1"], lambda x, rng: rng.normal(MEAN, SD)[::-1])
    assert_normal(sample(normal, variables=2, blocks=[backwards], seed=1))

    exact = Block("mu", lambda x, rng: rng.normal(Y.sum() / 8, 8**-0.5))
    assert_moments(sample(normal_mean, blocks=[exact], seed=1), "mu", Y.sum() / 8, 8**-0.5)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_c_function_runs_without_the_gil(tmp_path):
    (tmp_path / "normal.c").write_text("""
        int PyGILState_Check(void);
        int calls_with_gil = 0;
        double both(int n, double* x, double* g) {
          if (PyGILState_Check()) ++calls_with_gil;
          g[0] = (1 - x[0]) * 4, g[1] = (-2 - x[1]) / 9;
          return -(g[0] * g[0] / 4 + g[1] * g[1] * 9) / 2;
        }
        double value(int n, double* x) { double g[2]; return both(n, x, g); }""")
    subprocess.run(["cc", "-shared", "-fPIC", "normal.c", "-o", "normal.so"], check=True)
    library = ctypes.CDLL(str(tmp_path / "normal.so"))
    with pytest.raises(InputError, match="restype and argtypes"):
        Density(library.value, 2)
    for arrays, function in enumerate([library.value, library.both], 1):
        function.restype, function.argtypes = ctypes.c_double, [ctypes.c_int, *[DOUBLES] * arrays]
    assert_normal(sample(library.value, variables=2, seed=1))
    assert_normal(sample(library.value, variables=2, gradient=library.both, seed=1))
    assert ctypes.c_int.in_dll(library, "calls_with_gil").value == 0


def test_numba_functions():
    numba = pytest.importorskip("numba")

    @numba.cfunc("float64(intp, CPointer(float64))")
    def pointer(n, x):
        return -0.5 * (((numba.carray(x, n) - MEAN) / SD) ** 2).sum()

    assert_normal(sample(pointer, variables=2, seed=1))
    assert_normal(sample(numba.njit(normal), variables=2, seed=1))
    assert_moments(sample(numba.cfunc("float64(float64)")(lambda x: -x * x / 2), seed=1), "x", 0, 1)
