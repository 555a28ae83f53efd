"""The five programs in NumPyro, in double precision, on whatever device JAX finds.

time_numpyro.py NAME DATA.json [WARMUP DRAWS] prints its figures as JSON.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import sample
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from numpyro.infer.util import initialize_model

Data = dict[str, Any]
Model = Callable[[Data], None]
# Long beside one launch from Python.
BATCH_SECONDS = 0.5


def logistic(data: Data) -> None:
    a, b = sample("a", dist.Normal(0, 2)), sample("b", dist.Normal(0, 1).expand([data["K"]]))
    sample("y", dist.BernoulliLogits(a + data["X"] @ b), obs=data["y"])


def counts(data: Data) -> None:
    a, b = sample("a", dist.Normal(0, 2)), sample("b", dist.Normal(0, 1).expand([data["K"]]))
    u = sample("u", dist.Normal(a, sample("tau", dist.HalfNormal(1))).expand([data["J"]]))
    sample("y", dist.Poisson(jnp.exp(u[data["g"] - 1] + data["X"] @ b)), obs=data["y"])


def answers(data: Data) -> None:
    ability = sample("ability", dist.Normal(0, 1).expand([data["P"]]))
    difficulty = sample("difficulty", dist.Normal(0, 2).expand([data["I"]]))
    slope = sample("slope", dist.LogNormal(0, 0.5).expand([data["I"]]))
    person, item = data["person"] - 1, data["item"] - 1
    logit = slope[item] * (ability[person] - difficulty[item])
    sample("y", dist.BernoulliLogits(logit), obs=data["y"])


def wide(data: Data) -> None:
    tau, z = sample("tau", dist.HalfNormal(0.1)), sample("z", dist.Normal(0, 1).expand([data["K"]]))
    sample("y", dist.BernoulliLogits(data["X"] @ (tau * z)), obs=data["y"])


def process(data: Data) -> None:
    height, reach = sample("height", dist.LogNormal(0, 1)), sample("reach", dist.LogNormal(0, 1))
    noise, x = sample("noise", dist.LogNormal(-1, 1)), data["x"]
    covariance = height**2 * jnp.exp(-0.5 * ((x[:, None] - x) / reach) ** 2)
    factor = jnp.linalg.cholesky(covariance + noise**2 * jnp.eye(data["N"]))
    sample("y", dist.MultivariateNormal(0.0, scale_tril=factor), obs=data["y"])


def gradient_ms(model: Model, sizes: Data, arrays: Data, chains: int) -> float:
    """For each chain, inside a compiled loop, so that no launch from Python is counted."""
    start = initialize_model(
        jax.random.key(0), model, model_args=(sizes | arrays,), dynamic_args=True
    )
    point = jax.tree.map(
        lambda z: jnp.stack([0.1 * z + 1e-3 * c for c in range(chains)]), start.param_info.z
    )

    def steps(point: Data, arrays: Data, count: int) -> Data:
        gradient = jax.vmap(jax.value_and_grad(start.potential_fn(sizes | arrays)))

        def step(_: int, z: Data) -> Data:
            value, slopes = gradient(z)
            return {name: z[name] - 1e-12 * slopes[name] + 1e-30 * value.sum() for name in z}

        return dict(jax.lax.fori_loop(0, count, step, point))

    compiled = jax.jit(steps)

    def seconds_a_step(count: int) -> float:
        begun = time.perf_counter()
        jax.block_until_ready(compiled(point, arrays, count))
        return (time.perf_counter() - begun) / count

    seconds_a_step(1)  # this one compiles
    count = int(BATCH_SECONDS / seconds_a_step(1)) + 1
    return 1e3 * min(seconds_a_step(count) for _ in range(3)) / chains


def draws_a_second(model: Model, data: Data, warmup: int, draws: int) -> float:
    """The least effective sample size, over the time with compiling."""
    run = MCMC(
        NUTS(lambda: model(data)),
        num_warmup=warmup,
        num_samples=draws,
        num_chains=4,
        chain_method="vectorized",
        progress_bar=False,
    )
    begun = time.perf_counter()
    run.run(jax.random.key(1))
    found = jax.device_get(run.get_samples(group_by_chain=True))
    seconds = time.perf_counter() - begun
    return float(min(np.min(np.abs(effective_sample_size(x))) for x in found.values()) / seconds)


def main(name: str, path: str, *lengths: str) -> None:
    numpyro.enable_x64()
    data, model = json.loads(Path(path).read_text()), globals()[name]
    sizes = {key: value for key, value in data.items() if not isinstance(value, list)}
    arrays = {key: jnp.asarray(np.array(data[key])) for key in data.keys() - sizes}
    figures = {"backend": jax.default_backend()}
    figures["gradient_ms"] = min(gradient_ms(model, sizes, arrays, chains) for chains in (1, 4))
    if lengths:
        figures["draws_a_second"] = draws_a_second(model, sizes | arrays, *map(int, lengths))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
