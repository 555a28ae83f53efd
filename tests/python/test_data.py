import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import NORMAL_MEAN

import mixwell
from mixwell import InputError, Model

ECHO = """
data { int I; int J; int K; array[I] matrix[J, K] a; }
generated quantities { array[I] matrix[J, K] b = a; }
"""
GROUPS = """
data { int N; int J; array[N] int<lower=1, upper=J> county; vector[N] y; }
parameters { vector[J] alpha; }
model { alpha ~ normal(0, 10); y ~ normal(alpha[county], 0.1); }
"""
COUNTIES = ["Ohio", "Iowa", "Ohio", "Utah", "Iowa"]
VALUES = [1.0, 2.0, 1.0, 3.0, 2.0]


def bound(declaration, value, **options):
    return Model(f"data {{ {declaration} }}", {"v": value}, **options).data["v"]


def random_layout(rng):
    """An array of some dtype, byte order, memory order and strides."""
    dtype = rng.choice(["f8", ">f8", "f4", "f2", "g", "i8", ">i4", "i1", "u8", "?", "O"])
    whole = rng.integers(0, 100, rng.integers(1, 7, 3)).astype(dtype, order=rng.choice(["C", "F"]))
    steps = tuple(slice(None, None, step) for step in rng.choice([1, 2, -1, -2], 3))
    return whole[steps].transpose(rng.permutation(3))


def test_arrays_of_any_layout_go_in_and_come_out_the_same():
    rng = np.random.default_rng(1)
    for _ in range(40):
        a = random_layout(rng)
        for given in (a, a.tolist(), list(a)):
            assert np.array_equal(Model(ECHO, {"a": given}).data["a"], a.astype(float))
        echoed = Model(ECHO, {"a": a}).constrain([], derived=True)["b"]
        assert np.array_equal(echoed, a.astype(float))


@pytest.mark.parametrize(
    ("declaration", "value", "expected"),
    [
        ("int v;", True, 1),
        ("int v;", np.bool_(True), 1),
        ("int v;", np.array(7, dtype="u1"), 7),
        ("real v;", 10**30, 1e30),
        ("real v;", np.uint64(2**64 - 1), 2.0**64),
        ("real v;", decimal.Decimal("0.1"), 0.1),
        ("vector[2] v;", (np.nan, -np.inf), [np.nan, -np.inf]),
        ("array[3] int v;", range(3), [0, 1, 2]),
        ("vector[3] v;", np.broadcast_to(2.0, 3), [2, 2, 2]),
        ("vector[2] v;", np.ma.array([1, 2]), [1, 2]),
        ("vector[2] v;", pd.Series([1, 2], dtype="Int64"), [1, 2]),
        ("vector[2] v;", pl.Series([True, False]), [1, 0]),
        ("vector[0] v;", [], []),
        ("matrix[0, 3] v;", np.empty((0, 3)), np.empty((0, 3))),
        ("matrix[2, 1] v;", [np.ones(1), np.zeros(1)], [[1], [0]]),
        ("matrix[2, 2] v;", pd.DataFrame({"a": [1, 2], "b": [3.5, 4]}), [[1, 3.5], [2, 4]]),
        ("matrix[2, 2] v;", pl.DataFrame({"a": [1, 2], "b": [3.5, 4]}), [[1, 3.5], [2, 4]]),
        ("complex_vector[2] v;", [1, 2 + 3j], [[1, 0], [2, 3]]),
        ("complex_vector[2] v;", np.array([1j, 2], dtype="c8"), [[0, 1], [2, 0]]),
    ],
)
def test_values(declaration, value, expected):
    np.testing.assert_array_equal(bound(declaration, value), expected)


@pytest.mark.parametrize(
    ("declaration", "value", "complaint"),
    [
        ("int v;", 2**31, "at most 2147483647"),
        ("array[1] int v;", np.array([2**53 + 1]), "at most 2147483647"),
        ("int v;", 1.5, "declared as an int"),
        ("real v;", 10**400, "beyond the range"),
        ("real v;", "3", "not a number"),
        ("real v;", object(), "not a number"),
        ("real v;", None, "missing"),
        ("vector[2] v;", [1, None], "missing"),
        ("vector[2] v;", [1, np.ma.masked], "missing"),
        ("vector[2] v;", np.ma.array([1, 2], mask=[0, 1]), "missing"),
        ("vector[2] v;", pd.Series([1, None], dtype="Int64"), "missing"),
        ("vector[2] v;", pd.Series([1, np.nan]), "missing"),
        ("vector[2] v;", pl.Series([1, None]), "missing"),
        ("vector[2] v;", {1, 2}, "not a number"),
        ("vector[2] v;", np.array([1j, 2]), "declared of size 2"),
        ("vector[2] v;", np.ones((2, 1)), "of size 2 by 1"),
        ("vector[1] v;", np.array(["2020-01-01"], dtype="M8[ns]"), "datetime64"),
        ("matrix[2, 2] v;", [[1, 2], [3]], "rectangular"),
    ],
)
def test_bad_values(declaration, value, complaint):
    with pytest.raises(InputError, match=complaint):
        bound(declaration, value)


def test_tuples_and_complex_numbers_keep_their_shapes():
    model = Model(
        """data { array[2] tuple(int, vector[3]) t; complex_matrix[2, 3] z; }
        generated quantities {
          array[2] tuple(int, vector[3]) u = t; complex_matrix[2, 3] w = z; }""",
        {
            "t": [{1: 5, 2: np.arange(3)}, {1: 6, 2: [3, 4, 5]}],
            "z": (z := np.arange(6).reshape(2, 3) * (1 + 2j)),
        },
    )
    values = model.constrain([], derived=True)
    assert values["u.1"].tolist() == [5, 6]
    assert values["u.2"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert np.array_equal(values["w"], z)


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"county": COUNTIES, "y": VALUES, "unused": [None, [], 1, "a", 2.5]}),
        pd.DataFrame({"county": COUNTIES, "y": VALUES}).set_index("county"),
        pd.DataFrame({"county": pd.Categorical(COUNTIES), "y": VALUES}),
        pl.DataFrame({"county": COUNTIES, "y": VALUES}),
        pl.LazyFrame({"county": pl.Series(COUNTIES, dtype=pl.Categorical), "y": VALUES}),
        np.rec.fromarrays([COUNTIES, VALUES], names="county,y"),
        {"county": COUNTIES, "y": VALUES},
        [{"county": np.array(COUNTIES)}, pl.DataFrame({"y": VALUES})],
    ],
)
def test_text_becomes_codes_and_sizes_are_inferred(data):
    model = Model(GROUPS, data)
    assert model.levels == {"county": ["Iowa", "Ohio", "Utah"]}
    assert model.data["county"].tolist() == [2, 1, 2, 3, 1]
    assert model.data["y"].tolist() == VALUES
    assert (model.data["N"], model.data["J"]) == (5, 3)


def test_categories_keep_their_order_and_name_the_results():
    order = ["Utah", "Ohio", "Iowa"]
    for frame in (
        pd.DataFrame({"county": pd.Categorical(COUNTIES, order), "y": VALUES}),
        pl.DataFrame({"county": pl.Series(COUNTIES, dtype=pl.Enum(order)), "y": VALUES}),
    ):
        assert Model(GROUPS, frame).levels["county"] == order
    fit = mixwell.sample(pickle.loads(pickle.dumps(Model(GROUPS, frame))), seed=1)
    assert fit.summary().loc["alpha[Utah]", "mean"] == pytest.approx(3, abs=0.02)
    assert np.array_equal(fit["alpha[Iowa]"], fit["alpha"][..., 2])
    assert fit.to_datatree().posterior["alpha_dim_0"].values.tolist() == order


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_huge_identifiers_stay_apart(frame):
    data = frame({"id": [2**60 + 1, 2**60, 2**60 + 1], "y": [1.0, 2.0, 3.0]})
    model = Model(GROUPS, data, columns={"county": "id"}, levels={"county": ()})
    assert model.data["county"].tolist() == [2, 1, 2]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_gap_in_a_frame_is_named(frame):
    with pytest.raises(InputError, match="row 2"):
        Model(GROUPS, frame({"county": ["a", None], "y": [1.0, 2.0]}))
    with pytest.raises(InputError, match="row 2"):
        Model(GROUPS, frame({"county": ["a", "b"], "y": [1.0, None]}))


def test_a_model_keeps_the_data_as_it_was_given():
    y = np.ones(3)
    model = Model(NORMAL_MEAN, {"y": y})
    y[:] = 100
    assert model.log_density_gradient([0.0])[1] == pytest.approx([3])


def test_a_name_that_looks_like_a_number_is_quoted():
    with pytest.raises(InputError, match=r'columns=\{"y": "2020"\}'):
        Model(NORMAL_MEAN, pd.DataFrame({"2021": [1.0, 2.0]}), columns={"y": ["2020"]})


def test_files_and_values_combine(tmp_path):
    (tmp_path / "my data.csv").write_text("height\n1.5\n2.5\n")
    model = Model(NORMAL_MEAN, [tmp_path / "my data.csv", {"N": 2}], columns={"y": "height"})
    assert model.data["y"].tolist() == [1.5, 2.5]
    with pytest.raises(InputError, match="given twice"):
        Model(NORMAL_MEAN, [{"y": [1]}, {"y": [2]}])
    with pytest.raises(InputError, match="data must be a dict"):
        Model(NORMAL_MEAN, np.ones(3))
