"""Names for annotations. Only type checkers import this."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._fit import Fit
from ._targets import Target

Array: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
Record: TypeAlias = dict[str, Any]
Function: TypeAlias = Callable[..., Any]

# A pandas or polars DataFrame; neither library need be installed.
Frame: TypeAlias = Any
FrameLibrary: TypeAlias = Literal["pandas", "polars"]

DataSource: TypeAlias = Mapping[str, Any] | Path | Frame
Data: TypeAlias = DataSource | Sequence[DataSource]
Init: TypeAlias = Mapping[str, Any] | Path | ArrayLike
Interval: TypeAlias = tuple[float | None, float | None]
Bounds: TypeAlias = Mapping[str, Interval] | Interval
Derived: TypeAlias = Sequence[str] | Mapping[str, int | tuple[int, ...]]
Variables: TypeAlias = int | Derived
TargetLike: TypeAlias = Target | Path | Function


class Pool(Protocol):
    def map(self, function: Any, tasks: Any, /) -> Iterable[Any]: ...


class Definition(TypedDict, total=False):
    """The arguments of Model, Formula and Density, for functions that make their own target."""

    code: str
    include_paths: Iterable[Path]
    columns: Mapping[str, Names]
    levels: Mapping[str, Iterable[Any]]
    decimal_mark: str
    missing: Names
    drop_incomplete: bool
    sheet: Names
    encoding: str
    device: str | int

    density: str
    log_density: str | Function
    bounds: Bounds

    variables: Variables
    gradient: Function | bool
    batch: Function | bool
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    named: bool
    mode_search: bool


# A test holds these two to the library's table of options.


class ResumeKeywords(Definition, total=False):
    derived: Derived
    threads: int | None
    draws: int | None
    min_ess: float | None
    max_mcse: float | Mapping[str, float] | None
    max_draws: int | None


Method: TypeAlias = Literal[
    "automatic",
    "nuts",
    "hmc",
    "metropolis",
    "hastings",
    "gibbs",
    "rejection",
    "inverse-cdf",
    "ensemble",
    "tempering",
    "smc",
]


class SampleKeywords(ResumeKeywords, total=False):
    method: Method | None
    envelope: float | None
    chains: int | None
    seed: int | None
    warmup: int | None
    thin: int | None
    init: Init | Sequence[Init] | None
    init_radius: float | None
    target_accept: float | None
    max_depth: int | None
    metric: Literal["automatic", "diagonal", "dense"] | None
    adaptation: Fit | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
    adapts: Literal["everything", "step_size", "nothing"] | None
    sum_out: bool | None
    recentre: bool | None
    path_length: float | None
    population: int | None
    save: Names | None
    save_warmup: bool | None
    format: Literal["csv", "zarr"] | None
    checkpoint_seconds: float | None
    output: Path | None
    overwrite: bool | None
