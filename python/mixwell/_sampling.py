"""Starting, reading and resuming runs."""

from __future__ import annotations

import os

from . import _core
from ._data import as_reals, data_options, is_path, listed
from ._draws import Draws
from ._errors import InputError, RunError, warn
from ._fit import Fit
from ._keywords import RESUME_OPTIONS, SAMPLE_OPTIONS, parameters_of, refuse_unknown, split, taking
from ._progress import progress_display
from ._targets import Model, device_option, random_seed, recorded_target, target_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Literal

    from typing_extensions import Unpack

    from ._callables import Block, Proposal
    from ._targets import Target
    from ._types import Data, Path, Pool, Record, ResumeKeywords, SampleKeywords, TargetLike

    Begin = Callable[[_core.Handle, Record], Any]

ADAPTATION_KEYS = {"step_size", "inverse_metric", "details"}


def starts_of(init: Any, target: Target, chains: int) -> list[Record | Path]:
    if is_path(init) or hasattr(init, "items"):
        return [target._start(init)]
    if isinstance(init, list | tuple) and any(is_path(i) or hasattr(i, "items") for i in init):
        return [target._start(each) for each in init]
    rows = as_reals(init, "init")
    # Rows to spare, as in a start for each of emcee's walkers, are left unused.
    return [target._start(row) for row in (rows[:chains] if rows.ndim == 2 else [rows])]


def adaptation_of(given: Any) -> list[Record] | Path:
    if is_path(given):
        return given
    if isinstance(given, Fit):
        if not (found := _core.adaptation(given._record)):
            raise InputError(f"a run of {given.method} has no adaptation to reuse")
        return found
    records = [given] if hasattr(given, "items") else list(given)
    for key in {key for each in records for key in each} - ADAPTATION_KEYS:
        raise InputError(f"adaptation takes step_size and inverse_metric, not {key!r}")
    return [
        {**each, "inverse_metric": as_reals(each.get("inverse_metric", ()), "inverse_metric")}
        for each in records
    ]


def prepared(options: Record, target: Target) -> Record:
    """The options in the forms that the extension module reads."""
    proposal, blocks = options["proposal"], listed(options["blocks"])
    parts = [proposal, *(getattr(block, "proposal", None) for block in blocks)]
    calls_python = any(hasattr(part, "draw") for part in parts)
    if blocks or not (proposal is None or isinstance(proposal, str)):
        from ._callables import Block, Proposal

        if not isinstance(proposal, Proposal | str | None):
            raise InputError("a proposal must be a Proposal, or text such as 'x ~ normal(x, 1)'")
        if not all(isinstance(block, Block) for block in blocks):
            raise InputError("each of the blocks must be a Block")
        calls_python |= any(block.conditional for block in blocks)
        options["blocks"] = [block._record(target) for block in blocks]
        if isinstance(proposal, Proposal):
            options["proposal"] = proposal._record(target)
    return target._placed(options, calls_python)


def run(begin: Begin, target: Target, options: Record, pool: Pool | None, communicator: Any) -> Fit:
    if pool is not None and communicator is not None:
        raise InputError("give a pool or a communicator, not both")
    running = target if pool is None else target._in_pool(pool)
    options = prepared(options, running)
    if communicator is not None:
        return run_on_ranks(begin, target, options, communicator)
    show = None if options["quiet"] else progress_display()
    record = None
    try:
        with target._quietly("on_caller" in options):
            record = begin(running._handle, options | {"show": show})
    finally:
        running._after_run()
        if show:
            show("", 0)
        if running._rounds and (error := running._rounds.error()):
            error.fit = record and Fit(completed(record, target, options), target, options)
            raise error
    return fit_from(record, target, options)


def run_on_ranks(begin: Begin, target: Target, options: Record, communicator: Any) -> Fit:
    from mpi4py.util import pkl5

    ranks = communicator.Dup()
    fit: Fit | None = None
    try:
        # Other threads carry the messages, and need the GIL for that.
        with target._quietly("on_caller" in options):
            record = begin(target._handle, options | {"ranks": ranks, "on_caller": False})
        fit = record and fit_from(record, target, options)
    finally:
        # A communicator's own broadcast ends at 2 GiB.
        copy: Fit | None = pkl5.Intracomm(ranks).bcast(fit)
        ranks.Free()
    if copy is None:
        raise RunError("rank 0 ended without any draws")
    copy.target, copy._fitted = target, None
    return copy if fit is None else fit


def completed(record: Record, target: Target, options: Record) -> Record:
    if isinstance(target, Model):
        record["description"] = "\n".join([*target.notes, record["description"]])
        record["data_seed"] = target.seed
    record["keep"] = options["keep"]
    if options.get("output") is not None:
        record["folder"] = os.path.abspath(options["output"])
    return record


def fit_from(record: Record, target: Target, options: Record) -> Fit:
    fit = Fit(completed(record, target, options), target, options)
    if "folder" in record:
        _core.save_program(target._program(), options | {"folder": record["folder"]})
    if fit.problems or fit.ending == "interrupted":
        warn(record["verdict"])
    return fit


@taking(SAMPLE_OPTIONS, has_defaults=True)
def sample(
    target: TargetLike | None = None,
    data: Data | None = None,
    *,
    proposal: Proposal | str | None = None,
    blocks: Iterable[Block] = (),
    keep: Literal["draws", "summaries"] = "draws",
    keep_data: bool = False,
    quiet: bool = False,
    pool: Pool | None = None,
    communicator: Any = None,
    **keywords: Unpack[SampleKeywords],
) -> Fit:
    """Draws from a target until the draws can be trusted, and warns if they cannot.

    Ctrl-C ends the run and returns the draws so far. None leaves an option at its default.

    Args:
        target: A Target, a Stan program (its path or its text), or a log density function. For a
            formula, give `density` or `log_density`.
        data: For a Stan program; see Model.
        threads: By default all cores, or one if the run calls Python.
        init: A dict, a JSON file or a row of parameters; or one of these for each chain.
        adaptation: An earlier run, or a dict of "step_size" and "inverse_metric".
        keep: "summaries" holds no draws in memory.
        output: Without it, nothing is written.
        keep_data: Copies a Stan program's data into that folder, which is then complete.
        quiet: No progress.
        pool: For a slow Python function: anything with a method map, such as multiprocessing's
            Pool, whose workers then make every evaluation. The draws do not depend on its size.
        communicator: One of mpi4py, over whose ranks to spread the run. All make the same call.
        definition: Further arguments of Model, Formula or Density.
    """
    options, definition = split(keywords, SAMPLE_OPTIONS)
    options |= {"proposal": proposal, "blocks": blocks, "keep": keep, "quiet": quiet}
    if keep_data and options.get("output") is None:
        raise InputError("keep_data is for a folder; give output, or use save(keep_data=True)")
    options["keep_data"] = keep_data
    if options.get("seed") is None:
        options["seed"] = (
            random_seed() if communicator is None else communicator.bcast(random_seed())
        )
    init = options.get("init")
    others = [*SAMPLE_OPTIONS, *parameters_of(sample)]
    made = target_from(target, data, definition, options["seed"], init, others)
    if keep_data and not isinstance(made, Model):
        raise InputError("keep_data is for a Stan program; leave it out")
    options["name"] = made.name
    if init is not None:
        chains = options.get("chains") or SAMPLE_OPTIONS["chains"]["default"]
        options["init"] = starts_of(init, made, chains)
    if options.get("adaptation") is not None:
        options["adaptation"] = adaptation_of(options["adaptation"])
    return run(_core.sample, made, options, pool, communicator)


@taking(RESUME_OPTIONS, has_defaults=False)
def resume(
    folder: Path,
    target: TargetLike | None = None,
    data: Data | None = None,
    *,
    proposal: Proposal | str | None = None,
    blocks: Iterable[Block] = (),
    keep: Literal["draws", "summaries"] = "draws",
    quiet: bool = False,
    pool: Pool | None = None,
    communicator: Any = None,
    **keywords: Unpack[ResumeKeywords],
) -> Fit:
    """Goes on with the run in a folder, to the very draws that it would have made unbroken.

    A higher `draws`, `min_ess` or `max_draws`, or a lower `max_mcse`, extends it. What the folder
    cannot record must be given again: data that were in memory, a target made of functions, and
    a Proposal or Blocks. A recorded program runs on the same device, unless `device` names another.
    """
    options, definition = split(keywords, RESUME_OPTIONS)
    options |= {
        "proposal": proposal,
        "blocks": blocks,
        "keep": keep,
        "quiet": quiet,
        "output": folder,
    }
    device = definition.pop("device", None) if target is None and "code" not in definition else None
    if target is None and data is None and not definition:
        return run(_core.resume, recorded_target(folder, device), options, pool, communicator)
    others = [*RESUME_OPTIONS, *parameters_of(resume)]
    recipe = _core.read_recipe({"folder": folder})
    if target is None and recipe["code"]:
        refuse_unknown(definition, data_options, "a recorded program", others)
        recipe |= device_option(device)
        made: Target = Model._made(*_core.compile(recipe | data_options(data, **definition)))
    else:
        made = target_from(target, data, definition, recipe["seed"], None, others)
    return run(_core.resume, made._seeded(recipe["seed"]), options, pool, communicator)


def read(*paths: Path, keep: Literal["draws", "summaries"] = "draws") -> Fit:
    """A run's folder, finished or not, or Stan CSV files from any engine."""
    record = _core.read({"paths": paths, "keep": keep}) | {"keep": keep}
    if len(paths) == 1 and os.path.isdir(paths[0]):
        record["folder"] = os.path.abspath(paths[0])
    else:
        record["file"] = os.path.abspath(paths[0])
    fit = Fit(record)
    if fit.problems:
        warn(record["verdict"])
    return fit


def draws_from(source: Draws | Path) -> Draws:
    if isinstance(source, Draws):
        source._whole()
        return source
    if not is_path(source):
        raise InputError(f"a run is a Fit or the path of one, not {type(source).__name__}")
    return Draws(_core.read_draws(source) | {"folder": source})
