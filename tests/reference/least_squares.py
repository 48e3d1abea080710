"""Writes least_squares.json: a dozen nonlinear models, generated points, and SciPy's fit to each.

Run it with NumPy and SciPy installed: python tests/reference/least_squares.py
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy import exp, log, maximum, sqrt
from scipy.optimize import least_squares

POINTS = 30
NOISE = 0.02
NAMES = "abcd"
# Each start is the true value times these, in turn.
STARTS = {"near": [1.2, 0.85], "far": [5.0, 0.2]}


@dataclass
class Case:
    name: str
    predict: str
    function: Callable[..., Any]
    truth: list[float]
    span: tuple[float, float]
    signed: str = ""


CASES = [
    Case("power_law", "a * x ^ b", lambda x, a, b: a * x**b, [3.0, 1.4], (1, 100)),
    Case("saturation", "a * (1 - exp(-b * x))", lambda x, a, b: a * (1 - exp(-b * x)), [240.0, 0.02], (5, 300)),
    Case("half_peak", "a * x / (b + x)", lambda x, a, b: a * x / (b + x), [9e11, 4e4], (1e3, 1e6)),
    Case("decay", "a * exp(b * x) + c", lambda x, a, b, c: a * exp(b * x) + c, [8.0, -0.3, 1.5], (0.2, 20), "b"),
    Case(
        "contention",
        "a * x / (1 + b * (x - 1) + c * x * (x - 1))",
        lambda x, a, b, c: a * x / (1 + b * (x - 1) + c * x * (x - 1)),
        [90.0, 0.03, 4e-4],
        (1, 200),
    ),
    Case("queue", "a + b / (1 + c - x)", lambda x, a, b, c: a + b / (1 + c - x), [4e-8, 2e-8, 0.1], (0.1, 1)),
    Case("logistic", "a / (1 + exp(b - c * x))", lambda x, a, b, c: a / (1 + exp(b - c * x)), [72, 2.6, 0.07], (5, 90)),
    Case(
        "peak",
        "a * exp(-(ln(x / b) / c) ^ 2) + d",
        lambda x, a, b, c, d: a * exp(-((log(x / b) / c) ** 2)) + d,
        [5.0, 30.0, 1.2, 1.0],
        (1, 1000),
    ),
    Case("roofline", "a + max(b * x, c)", lambda x, a, b, c: a + maximum(b * x, c), [5.0, 0.4, 9.0], (1, 200)),
    Case("soft_knee", "sqrt(a ^ 2 + (x / b) ^ 2)", lambda x, a, b: sqrt(a**2 + (x / b) ** 2), [6e-6, 2e10], (1e3, 1e6)),
    Case("logarithm", "a * log2(1 + x / b) + c", lambda x, a, b, c: a * np.log2(1 + x / b) + c, [12, 8, 30], (1, 500)),
    Case(
        "rational",
        "(a + b * x) / (1 + c * x + d * x ^ 2)",
        lambda x, a, b, c, d: (a + b * x) / (1 + c * x + d * x**2),
        [2.0, 6.0, 0.3, 0.05],
        (0.05, 50),
    ),
]


def reference(case: Case, seed: int) -> dict[str, Any]:
    def rounded(values: Any) -> Any:
        return np.array([float(f"{value:.6g}") for value in values])

    truth = np.array(case.truth, dtype=float)
    x = rounded(np.geomspace(*case.span, POINTS))
    y = rounded(case.function(x, *truth) * np.random.default_rng(seed).normal(1, NOISE, POINTS))

    # SciPy works on multiples of the truth and of the mean, so that its tolerances mean the same in any unit.
    def residuals(multiples: Any) -> Any:
        return (case.function(x, *(multiples * truth)) - y) / y.mean()

    fit = least_squares(residuals, np.ones(len(truth)), jac="3-point", xtol=1e-15, ftol=1e-15, gtol=1e-15)
    assert fit.success and np.linalg.matrix_rank(fit.jac, tol=1e-6) == len(truth), f"{case.name} has no one minimum"
    coefficients = {
        name: {
            "signed": name in case.signed,
            **{start: float(f"{value * factors[index % 2]:.6g}") for start, factors in STARTS.items()},
            "scipy": float(f"{value * multiple:.9g}"),
        }
        for index, (name, value, multiple) in enumerate(zip(NAMES, truth, fit.x, strict=False))
    }
    return {"name": case.name, "predict": case.predict, "coefficients": coefficients, "x": list(x), "y": list(y)}


def main() -> None:
    cases = ",\n".join(json.dumps(reference(case, seed)) for seed, case in enumerate(CASES))
    Path(__file__).with_suffix(".json").write_text(f'{{"scipy": "{scipy.__version__}", "cases": [\n{cases}\n]}}\n')


if __name__ == "__main__":
    main()
