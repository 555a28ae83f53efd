"""Draws from a Stan program, a formula or a Python function, and says whether to trust them."""

# A small model is fitted in less time than it takes to import NumPy, or even `typing`. So the
# modules imported here leave those until they are needed, and the others load on first use.

from __future__ import annotations

from . import _core
from ._draws import Draws
from ._errors import InputError, RunError, UntrustedWarning
from ._fit import Fit
from ._regression import Regression, fit
from ._sampling import read, resume, sample
from ._targets import Formula, Model, Target, check, devices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._callables import Block, Density, Proposal
    from ._checks import Chance, Check, Checks, Figure
    from ._comparison import Comparison, Evidence, compare, evidence
    from ._distribution import Distribution, distribution
    from ._effects import effects
    from ._estimation import (
        Approximation,
        Likelihood,
        Optimum,
        generate,
        likelihood,
        optimize,
        variational,
    )
    from ._foreign import from_numpyro, from_pymc
    from ._prediction import Predictions, predict
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            from importlib import import_module

            lazy = "callables checks comparison distribution effects estimation foreign prediction"
            for module in lazy.split():
                if found := vars(import_module("._" + module, __name__)).get(name):
                    return found
        raise AttributeError(f"module 'mixwell' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__


__version__: str = _core.version

__all__ = [
    "Approximation",
    "Block",
    "Chance",
    "Check",
    "Checks",
    "Comparison",
    "Density",
    "Distribution",
    "Draws",
    "Evidence",
    "Figure",
    "Fit",
    "Formula",
    "InputError",
    "Likelihood",
    "Model",
    "Optimum",
    "Predictions",
    "Proposal",
    "Regression",
    "RunError",
    "Target",
    "UntrustedWarning",
    "check",
    "compare",
    "devices",
    "distribution",
    "effects",
    "evidence",
    "fit",
    "from_numpyro",
    "from_pymc",
    "generate",
    "likelihood",
    "optimize",
    "predict",
    "read",
    "resume",
    "sample",
    "variational",
]
