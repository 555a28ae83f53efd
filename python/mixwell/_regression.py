"""A regression from one line."""

from __future__ import annotations

from . import _core
from ._data import Columns, data_options, frame_columns, is_frame, is_from, listed
from ._errors import warn
from ._keywords import SAMPLE_OPTIONS, parameters_of, refuse_unknown, split, taking
from ._sampling import sample
from ._targets import Model, device_option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, Literal

    from ._fit import Fit
    from ._types import Data, Names


def typed_levels(data: Any) -> dict[str, Iterable[Any]]:
    """What the columns' types say and their values do not: which are factors, and in what order."""
    levels: dict[str, Iterable[Any]] = {}
    columns: Any = frame_columns(data) if is_frame(data) else getattr(data, "items", tuple)()
    for name, column in columns:
        kind: Any = getattr(column, "dtype", None)
        if is_from(kind, "polars", "Enum") or getattr(kind, "ordered", False):
            levels[str(name)] = list(kind.categories)
        elif str(kind).lower().startswith("bool"):
            levels[str(name)] = ()
    return levels


class Regression(Model):
    """The Stan program that a formula stands for, compiled with its table. `code` has its text.

    Args:
        formula: As lme4 and brms write it. Further ones, such as "sigma ~ x", follow a semicolon
            or stand in a list.
        data: A pandas or polars frame, a dict of columns, or the path of a CSV or .xlsx file.
        family: Such as "poisson" or "hurdle-gamma". By default it is normal, with a warning if the
            outcome plainly suggests another.
        prior: One or several, such as "days ~ normal(0, 10)".
        levels: For a column, its labels with the reference first; () for sorted order.
        drop_incomplete: Leaves out the rows that lack an entry in any of the formula's columns.
        device: As for Model.
    """

    def __init__(
        self,
        formula: Names,
        data: Data,
        *,
        family: str | None = None,
        prior: Names = (),
        levels: Mapping[str, Iterable[Any]] | None = None,
        drop_incomplete: bool = False,
        decimal_mark: str | None = None,
        sheet: Names = (),
        encoding: str | None = None,
        device: str | int | None = "cpu",
    ) -> None:
        table: Any = Columns(data) if hasattr(data, "items") and not is_frame(data) else data
        reading: dict[str, Any] = {"drop_incomplete": drop_incomplete, "decimal_mark": decimal_mark}
        reading |= {"sheet": sheet, "encoding": encoding}
        model = {"formula": "; ".join(listed(formula)), "family": family, "prior": listed(prior)}
        levels = {**typed_levels(data), **(levels or {})}
        written = _core.regression(model | data_options(table, levels=levels, **reading))
        for note in written["notes"]:
            warn(note, UserWarning)
        source = {"path": written["path"], "code": written["code"]} | device_option(device)
        self._adopt(*_core.compile(source | data_options(table, **reading)))
        self.notes.insert(0, written["description"])


@taking(SAMPLE_OPTIONS, has_defaults=True)
def fit(
    formula: Names,
    data: Data,
    *,
    family: str | None = None,
    prior: Names = (),
    keep: Literal["draws", "summaries"] = "draws",
    keep_data: bool = False,
    quiet: bool = False,
    communicator: Any = None,
    **keywords: Any,
) -> Fit:
    """Fits a regression, such as "reaction ~ days + (days | subject)", to a table.

    It samples a Regression, which describes the first four arguments and takes any further ones.
    """
    options, reading = split(keywords, SAMPLE_OPTIONS)
    refuse_unknown(
        reading, Regression.__init__, "a regression", [*SAMPLE_OPTIONS, *parameters_of(fit)]
    )
    model = Regression(formula, data, family=family, prior=prior, **reading)
    options |= {"keep": keep, "keep_data": keep_data, "quiet": quiet}
    return sample(model, communicator=communicator, **options)
