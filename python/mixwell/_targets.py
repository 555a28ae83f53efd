"""Things to sample."""

from __future__ import annotations

import math
import os
import sys

from . import _core
from ._data import as_reals, data_options, is_path, listed, values_of
from ._errors import InputError, warn
from ._keywords import refuse_unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from numpy.typing import ArrayLike

    from ._layout import Variable
    from ._pool import Rounds
    from ._types import (
        Array,
        Bounds,
        Data,
        Definition,
        Init,
        Names,
        Path,
        Pool,
        Record,
        TargetLike,
        Variables,
    )


def random_seed() -> int:
    return int.from_bytes(os.urandom(4), "little") // 2


class Quiet:
    """Silences NumPy's warnings of overflow and the like, which searches are bound to meet."""

    def __init__(self, is_needed: bool) -> None:
        self.state = None
        if is_needed and (np := sys.modules.get("numpy")):
            warned = [kind for kind, action in np.geterr().items() if action == "warn"]
            self.state = np.errstate(**dict.fromkeys(warned, "ignore"))

    def __enter__(self) -> None:
        if self.state:
            self.state.__enter__()

    def __exit__(self, *exception: object) -> None:
        if self.state:
            self.state.__exit__(*exception)


class Target:
    """A density known up to a constant: a Model, a Formula or a Density.

    A point `x` holds the unconstrained coordinates along its last axis, so each method takes one
    point or an array of them. Where the density is zero, its derivatives are NaN.
    """

    _calls_python = False
    # Each of its columns is a variable in its own right.
    _takes_elements = True
    # Users' functions take its one variable as a float.
    _is_scalar = False
    _rounds: Rounds | None = None

    def __init__(self, handle: _core.Handle, name: str) -> None:
        self._handle = handle
        self._layouts: dict[int, dict[str, Variable]] = {}
        self.name = name
        self.dimension: int = handle.dimension()
        """The number of unconstrained coordinates."""

    @property
    def columns(self) -> list[str]:
        """The names of a draw's values: the parameters, and then the derived quantities."""
        return self._handle.columns()

    @property
    def parameters(self) -> list[str]:
        """The columns that are parameters."""
        return self.columns[: self._handle.parameter_columns()]

    def _points(self, x: ArrayLike, size: int) -> Array:
        points = as_reals(x, "x")
        if points.ndim == 0 and size == 1:
            return points[None]
        if points.shape[-1:] != (size,):
            raise InputError(f"the last axis of x must have length {size}, not {points.shape}")
        return points

    def _map(
        self, kind: str, x: ArrayLike, *shapes: tuple[int, ...], **options: int
    ) -> list[Array]:
        import numpy as np

        size = self._handle.parameter_columns() if kind == "unconstrain" else self.dimension
        points = self._points(x, size)
        leading = points.shape[:-1]
        results = [np.empty(leading + shape) for shape in shapes]
        self._handle.map(kind, math.prod(leading), points, results[0], results[-1], **options)
        return results

    def log_density(self, x: ArrayLike, *, jacobian: bool = True) -> Any:
        """With every constant, and unless `jacobian` is False, that of the transform."""
        return self._map("log_density", x, (), jacobian=jacobian)[0][()]

    def log_density_gradient(self, x: ArrayLike, *, jacobian: bool = True) -> tuple[Any, Array]:
        value, gradient = self._map("gradient", x, (), (self.dimension,), jacobian=jacobian)
        return value[()], gradient

    def hessian(self, x: ArrayLike, *, jacobian: bool = True) -> Array:
        """By differences of the gradient, to about nine digits if that is exact."""
        return self._map("hessian", x, (self.dimension,) * 2, jacobian=jacobian)[0]

    def _by_variable(self, table: Array) -> dict[str, Any]:
        from ._layout import by_variable, variables_in

        width = table.shape[-1]
        if width not in self._layouts:
            self._layouts[width] = variables_in(self.columns[:width])
        return by_variable(self._layouts[width], table)

    def constrain(
        self, x: ArrayLike, *, derived: bool = False, seed: int | None = None
    ) -> dict[str, Any]:
        """The parameters on the declared scale, and with `derived` every other variable too."""
        if not derived:
            return self._by_variable(
                self._map("constrain", x, (self._handle.parameter_columns(),))[0]
            )
        seed = random_seed() if seed is None else seed
        return self._by_variable(self._map("draw", x, (len(self.columns),), seed=seed)[0])

    def unconstrain(self, values: Mapping[str, Any] | ArrayLike) -> Array:
        """The point of a dict of parameters, or of values in the order of `parameters`."""
        if hasattr(values, "items"):
            import numpy as np

            point = np.empty(self.dimension)
            self._handle.unconstrain(values_of(values, "values"), point)  # type: ignore[arg-type]
            return point
        return self._map("unconstrain", values, (self.dimension,))[0]

    def _start(self, init: Init) -> Record | Path:
        """One set of initial values."""
        if is_path(init):
            return init
        if hasattr(init, "items"):
            values = values_of(init, "init")  # type: ignore[arg-type]
            known = {column.replace(":", ".").partition(".")[0] for column in self.parameters}
            if values and not any(name.partition(".")[0] in known for name in values):
                raise InputError(f"init names no parameter; they are {', '.join(sorted(known))}")
            return values
        flat = as_reals(init, "init")
        if flat.ndim > 1 or flat.size != len(self.parameters):
            raise InputError(
                f"init must be a dict, or a number for each of the {len(self.parameters)} "
                "parameters. For random starts within a distance of zero, give init_radius"
            )
        flat = flat.reshape(-1)
        if self._takes_elements:
            return values_of(dict(zip(self.parameters, flat, strict=True)), "init")
        return values_of(self._by_variable(flat), "init")

    def _seeded(self, seed: int | None) -> Target:
        """The same target, with the random transformed data of that seed."""
        return self

    def _program(self) -> Record:
        """Its Stan program with its data, as the extension module takes them."""
        return {}

    def _in_pool(self, pool: Pool) -> Target:
        """The same target, for one run whose evaluations go to the pool."""
        raise InputError("a pool is for a log density that is a Python function; leave it out")

    def _after_run(self) -> None:
        """Lets go of what only a run needs."""

    def _axes(self) -> tuple[Record, Record]:
        """The names of its variables' dimensions and the labels along them, if it knows any."""
        return {}, {}

    def _quietly(self, calls_python: bool = False) -> Quiet:
        return Quiet(calls_python or self._calls_python)

    def _placed(self, options: Record, calls_python: bool = False) -> Record:
        """Threads would only fight for the GIL, so work that calls Python stays on this one."""
        if self._rounds:
            return options | {"threads": 1, "on_caller": True, "has_pool": True}
        if (calls_python or self._calls_python) and options.get("threads") in (None, 1):
            return options | {"threads": 1, "on_caller": True}
        return options

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.dimension} coordinates>"


def source_of(program: Path | None, code: str | None, include_paths: Iterable[Path]) -> Record:
    if isinstance(program, str) and "{" in program and code is None and not os.path.exists(program):
        program, code = None, program
    if (program is None) == (code is None):
        raise InputError("give a Stan program, as a path or as code")
    return {
        "path": program,
        "code": code,
        "include_paths": list(map(os.fspath, listed(include_paths))),
    }


def check(
    program: Path | None = None, *, code: str | None = None, include_paths: Iterable[Path] = ()
) -> list[str]:
    """Checks a Stan program without data. Returns its warnings, or raises InputError."""
    return _core.check(source_of(program, code, include_paths))


def device_option(device: object) -> Record:
    return {} if device is None else {"device": str(device)}


def devices() -> list[Record]:
    """The OpenCL devices: each one's number, name, platform, is_gpu, has_doubles and memory."""
    return _core.devices()


class Model(Target):
    """A Stan program with its data, compiled.

    Args:
        program: Its path, or its text.
        data: A dict, a pandas or polars frame, the path of a JSON, R dump, CSV or .xlsx file, or a
            list of these. Text becomes codes from 1, and sizes that are left out are inferred.
        code: The text, in place of `program`.
        include_paths: Further folders in which #include looks.
        columns: For a variable, the column of a table that it takes, or the columns of its matrix.
        levels: For an int variable, the labels that become 1, 2 and so on; () for sorted order.
        decimal_mark: "." or ",", for files that could be read either way.
        missing: Variables whose missing entries are unknowns, to be sampled.
        drop_incomplete: Leaves out the rows of tables that lack any other entry.
        sheet: The sheet of a workbook, or several.
        encoding: That of files that are not Unicode, such as "windows-1252".
        seed: Fixes the random numbers of the transformed data block.
        device: Where large loops run: "cpu", "gpu", or a number from `devices`.
    """

    _takes_elements = False

    def __init__(
        self,
        program: Path | None = None,
        data: Data | None = None,
        *,
        code: str | None = None,
        include_paths: Iterable[Path] = (),
        columns: Mapping[str, Names] | None = None,
        levels: Mapping[str, Iterable[Any]] | None = None,
        decimal_mark: str | None = None,
        missing: Names = (),
        drop_incomplete: bool = False,
        sheet: Names = (),
        encoding: str | None = None,
        seed: int = 0,
        device: str | int | None = "cpu",
    ) -> None:
        source = source_of(program, code, include_paths) | {"seed": seed} | device_option(device)
        reading = columns, levels, decimal_mark, missing, drop_incomplete, sheet, encoding
        self._adopt(*_core.compile(source | data_options(data, *reading)))

    def _adopt(self, handle: _core.Handle, found: Record) -> None:
        super().__init__(handle, os.path.splitext(os.path.basename(found["path"]))[0])
        self.code: str = found["code"]
        self.seed: int = found["seed"]
        self.notes: list[str] = list(found["notes"])
        """What was decided in reading the data, in sentences."""
        self._source = found
        for warning in found["warnings"]:
            warn(warning, UserWarning)

    def _seeded(self, seed: int | None) -> Target:
        texts = [self.code, *self._source["included"].values()]
        if seed in (None, self.seed) or not any("_rng" in text for text in texts):
            return self
        return Model._made(*_core.compile(self.__getstate__() | {"seed": seed}))

    def _program(self) -> Record:
        return {"handle": self._handle}

    def _provenance(self) -> list[str]:
        """Comments that say where its data are, if they are all in files."""
        lists = {"data": self._source["data_files"], **self._source["data_options"]}
        return [
            f"mixwell_{key}_{place} = {text}"
            for key, texts in lists.items()
            for place, text in enumerate(texts, 1)
        ]

    @staticmethod
    def _made(handle: _core.Handle, found: Record) -> Model:
        model = Model.__new__(Model)
        model._adopt(handle, found)
        return model

    @property
    def data(self) -> dict[str, Any]:
        """The data as the program gets them, in arrays of doubles."""
        import numpy as np

        return {
            name: np.frombuffer(value["values"]).reshape(value["dims"])[()]
            for name, value in self._handle.data().items()
        }

    @property
    def levels(self) -> dict[str, list[str]]:
        """For each variable that was text, the labels of 1, 2 and so on."""
        return {
            name: each["levels"] for name, each in self._handle.data().items() if each["levels"]
        }

    def __getstate__(self) -> Record:
        return self._source | {"values": self._handle.data(), "is_bound": True}

    def __setstate__(self, options: Record) -> None:
        self._adopt(*_core.compile(options))


def column_named(name: str) -> str:
    """Takes w[1, 2] to w.1.2."""
    stem, bracket, indices = name.partition("[")
    return ".".join([stem, *map(str.strip, indices.rstrip("]").split(","))]) if bracket else name


def bounded(columns: list[str], bounds: Bounds | None) -> list[tuple[str, float, float]]:
    """Each column with its bounds. An element's own come before those of its vector."""
    stems = [column.partition(".")[0] for column in columns]
    given: Any = {} if bounds is None else bounds
    if not hasattr(given, "items"):
        given = dict.fromkeys(columns, given)
    given = {column_named(name): ends for name, ends in given.items()}
    for name in given.keys() - {*columns, *stems}:
        raise InputError(f"there are bounds for {name}, which is not a variable")
    triples = []
    for column, stem in zip(columns, stems, strict=True):
        ends = listed(given.get(column, given.get(stem, (None, None))))
        if len(ends) != 2:
            raise InputError(f"the bounds of {column} must be (lower, upper)")
        lower, upper = ends
        triples.append(
            (column, -math.inf if lower is None else lower, math.inf if upper is None else upper)
        )
    return triples


class Formula(Target):
    """A density, or its logarithm, as a Stan expression such as "x^2 * exp(-2*x)".

    Args:
        bounds: (lower, upper) for some variables, by name. None leaves an end open.
    """

    def __init__(
        self,
        density: str | None = None,
        *,
        log_density: str | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        if (density is None) == (log_density is None):
            raise InputError("give a formula as either density or log_density")
        if bounds is not None and not hasattr(bounds, "items"):
            raise InputError('the bounds of a formula name their variables: {"x": (0, None)}')
        triples = bounded([*(bounds or ())], bounds)
        self.__setstate__({"density": density, "log_density": log_density, "bounds": triples})

    def __getstate__(self) -> Record:
        return self._options

    def __setstate__(self, options: Record) -> None:
        self._options = options
        super().__init__(_core.formula(options), "formula")
        self._is_scalar = self.dimension == 1


def variables_like(init: Any) -> Variables | None:
    """Those of a function that is given with nothing but initial values."""
    if isinstance(init, list | tuple) and init and hasattr(init[0], "items"):
        init = init[0]
    if init is None or is_path(init):
        return None
    if not hasattr(init, "items"):
        shape = as_reals(init, "init").shape
        return shape[-1] if shape else None
    return {name: as_reals(value, f"init: {name}").shape for name, value in init.items()}


def target_from(
    target: TargetLike | None,
    data: Data | None,
    definition: Definition | Record,
    seed: int = 0,
    init: object = None,
    others: Iterable[str] = (),
) -> Target:
    """`others` are the caller's own keywords, for which an unknown one may be a slip."""
    given: Record = dict(definition)
    if is_path(target) or "code" in given:
        refuse_unknown(given, Model.__init__, "a Stan program", others)
        return Model(target, data, seed=seed, **given)  # type: ignore[arg-type]
    if data is not None:
        raise InputError("data is for a Stan program that is given as a path or as code")
    if isinstance(target, Target):
        refuse_unknown(given, lambda: None, "a target that is already made", others)
        return target
    if target is None and callable(given.get("log_density")):
        target = given.pop("log_density")
    if target is None:
        if not given:
            raise InputError("give a target: a Stan program, a function, density= or log_density=")
        refuse_unknown(given, Formula.__init__, "a formula", others)
        return Formula(**given)
    if not callable(target):
        raise InputError(f"a target is a Stan program or a function, not {type(target).__name__}")
    from ._callables import Density

    refuse_unknown(given, Density.__init__, "a function", others)
    if "variables" not in given:
        given["variables"] = variables_like(init)
    return Density(target, **given)


def target_like(
    source: Record,
    target: TargetLike | None,
    data: Data | None,
    definition: Record,
    seed: int | None,
) -> Target:
    """A target whose data are read with the codes and scales of the fit that `source` describes."""
    if is_path(target) or "code" in definition:
        refuse_unknown(definition, Model.__init__, "a Stan program", ())
        reading = dict(definition)
        program = source_of(target, reading.pop("code", None), reading.pop("include_paths", ()))  # type: ignore[arg-type]
        options = program | device_option(reading.pop("device", None))
        options |= data_options(data, **reading)
    else:
        made = target_from(target, data, definition)
        if not isinstance(made, Model) or not source or made._handle is source.get("handle"):
            return made._seeded(seed)
        options = made.__getstate__()
    if seed is not None:
        options["seed"] = seed
    return Model._made(*_core.compile(options | {"like": source}))


def recorded_target(folder: Path, device: object = "cpu") -> Target:
    """The target of a run's folder, made again from its record; with None, for its own device."""
    recipe = _core.read_recipe({"folder": folder})
    if not recipe["code"] and not recipe["is_formula"]:
        raise InputError(f"{folder}: this run's density was a function; give its target again")
    handle, found = _core.compile_recorded({"folder": folder} | device_option(device))
    return Model._made(handle, found) if recipe["code"] else Target(handle, "formula")
