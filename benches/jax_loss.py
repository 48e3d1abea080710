"""The peer of calibrate's loss: its value, gradient and Gauss-Newton curvature in JAX, on two cores.

    python benches/jax_loss.py whole|blocked FILE RANK_WEIGHT COEFFICIENT...

`whole` is JAX as it is usually run: one compiled function of all the runs, which XLA spreads over the cores.
`blocked` is the same function tuned by hand: it maps over chunks that fit the cache, with one device for each core.
Both take the Jacobian in one backward pass and compute each pair once, which is faster than `jacfwd` or `vmap(grad)`.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from peers import MODEL, PAIR_SCALE, ROBUST_SCALE, TIE, Columns, predict, quantities

CORES = 2
PANEL = 16
RUNS_IN_CHUNK = 1000
PANELS_IN_CHUNK = 35


def columns_of(runs: pd.DataFrame) -> Columns:
    logs = np.log(runs.cycles.to_numpy(float))
    return quantities(runs) | {"log_time": logs, "weight": np.full(len(runs), 1 / len(runs))}


def incidence(width: int) -> Any:
    """The matrix that takes the values of a panel's runs to the differences of its pairs."""
    first, second = np.triu_indices(width, 1)
    return np.eye(width)[:, second] - np.eye(width)[:, first]


def panels_of(runs: pd.DataFrame, rank_weight: float) -> Columns:
    """The runs in calibrate's panels, one a row, with the pairs' weights. All groups must be of one size."""
    runs = runs.sort_values([*MODEL["group"], "cycles"])
    (size,) = set(runs.groupby(MODEL["group"]).size())
    stride = -(-size // PANEL)
    width = -(-size // stride)
    # A group's k-th panel holds every `stride`-th run from its k-th fastest on. Short ones are padded.
    members = np.arange(stride * width).reshape(width, stride).T
    rows = (np.arange(0, len(runs), size)[:, None, None] + np.minimum(members, size - 1)).reshape(-1, width)
    is_run = np.tile(members < size, (len(runs) // size, 1))
    panels = {name: column[rows] for name, column in columns_of(runs).items()}
    panels["weight"] *= is_run

    gaps = panels["log_time"] @ incidence(width)
    is_pair = (gaps > np.log1p(TIE)) & (is_run @ np.abs(incidence(width)) == 2)
    counts = is_pair.reshape(len(runs) // size, -1).sum(axis=1)
    of_group = rank_weight / np.count_nonzero(counts) / np.maximum(counts, 1)
    weights = is_pair * np.minimum(gaps, 1) * np.repeat(of_group, stride)[:, None]
    return panels | {"measured": gaps / PAIR_SCALE, "pair_weight": weights}


def ranking(residuals: Any, chunk: Columns, diagonal: Any) -> tuple[Any, Any, Any]:
    """The ranking loss, its derivatives in the residuals, and each panel's Laplacian plus `diagonal`."""
    width = residuals.shape[1]
    differences = incidence(width) / PAIR_SCALE
    measured, weight, miss = chunk["measured"], chunk["pair_weight"], residuals @ differences
    predicted = measured + miss
    a, b = jnp.sqrt(1 + predicted**2), jnp.sqrt(1 + measured**2)
    value = (weight * (a - (1 + predicted * measured) / b)).sum()
    secant = weight * (a * b + 1 - predicted * measured) / (a * b * (a + b))

    first, second = np.triu_indices(width, 1)
    places = np.diag(len(first) + np.arange(width))
    places[first, second] = places[second, first] = np.arange(len(first))
    entries = jnp.concatenate([-secant / PAIR_SCALE**2, diagonal + secant @ (differences**2).T], axis=1)
    return value, (secant * miss) @ differences.T, entries[:, places]


def of_chunk(values: Any, chunk: Columns) -> tuple[Any, Any, Any]:
    # With a copy of the coefficients for each run, one backward pass gives the whole Jacobian.
    copies = [jnp.broadcast_to(value, chunk["log_time"].shape) for value in values]
    residuals, backward = jax.vjp(lambda copies: jnp.log(predict(jnp, copies, chunk)) - chunk["log_time"], copies)
    jacobian = jnp.stack(backward(jnp.ones_like(residuals))[0])

    hypotenuse = jnp.sqrt(residuals**2 + ROBUST_SCALE**2)
    value, curvature = (chunk["weight"] * (hypotenuse - ROBUST_SCALE)).sum(), chunk["weight"] / hypotenuse
    dloss_dr = curvature * residuals
    if "pair_weight" in chunk:
        rank, drank_dr, matrices = ranking(residuals, chunk, curvature)
        value, dloss_dr, weighted = value + rank, dloss_dr + drank_dr, jnp.einsum("pij,kpj->kpi", matrices, jacobian)
    else:
        weighted = jacobian * curvature
    jacobian = jacobian.reshape(len(copies), -1)
    return value, jacobian @ dloss_dr.ravel(), jacobian @ weighted.reshape(jacobian.shape).T


def of_chunks(values: Any, chunks: Columns) -> list[Any]:
    return [part.sum(axis=0) for part in jax.lax.map(lambda chunk: of_chunk(values, chunk), chunks)]


def whole(point: Any, columns: Columns) -> Callable[[], Any]:
    compiled, arguments = jax.jit(of_chunk), jax.device_put((point, columns))
    return lambda: [np.asarray(part) for part in compiled(*arguments)]


def blocked(point: Any, columns: Columns) -> Callable[[], Any]:
    size = PANELS_IN_CHUNK if "pair_weight" in columns else RUNS_IN_CHUNK
    chunks = {name: column.reshape(CORES, -1, size, *column.shape[1:]) for name, column in columns.items()}
    shares = [
        jax.device_put((point, {name: column[core] for name, column in chunks.items()}), device)
        for core, device in enumerate(jax.devices())
    ]
    compiled = jax.jit(of_chunks)
    # Calls return at once, so the devices work at the same time.
    return lambda: [np.sum(parts, axis=0) for parts in zip(*[compiled(*share) for share in shares], strict=True)]


def time_loss(form: str, path: str, rank_weight: float, point: Any) -> dict[str, Any]:
    runs = pd.read_csv(path)
    columns = panels_of(runs, rank_weight) if rank_weight else columns_of(runs)
    evaluate, timings = {"whole": whole, "blocked": blocked}[form](point, columns), []
    for _ in range(31):
        began = time.perf_counter()
        value, gradient, curvature = evaluate()
        timings.append(time.perf_counter() - began)
    return {
        "seconds": min(timings),
        "value": float(value),
        "gradient": gradient.tolist(),
        "curvature": curvature.tolist(),
    }


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]
    jax.config.update("jax_num_cpu_devices", CORES)  # type: ignore[no-untyped-call, unused-ignore]
    print(json.dumps(time_loss(sys.argv[1], sys.argv[2], float(sys.argv[3]), np.array(sys.argv[4:], float))))
