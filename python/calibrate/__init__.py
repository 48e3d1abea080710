"""Fits the constants of an accelerator's cost model to measured runs, and says which of them to trust.

    card = calibrate.fit(runs, model="roofline.toml")
    card.verdict.grade, card.coefficients["flops"].value
    card.price(candidates)

A table is a pandas, polars or Arrow table, a dict of arrays, a list of dicts, or a file's path. Keyword arguments are
named as the command's flags are, but `--from` is `start_from` and `--for` is `for_`. Bad input raises `Error`.

Results come back as the same kind of table, and a DataFrame keeps its index, whose named levels count as columns. A
path gives a dict of arrays. `None`, null and `pd.NA` are missing values, and so is NaN except in polars and Arrow. A
duration is its seconds. Times may be mixed with words such as "OOM", which mark failed runs. A pandas Series in a dict
is matched to the rows by its index. `price` and `predict` call their table `rows`, so there `--rows` is `rows_at`.

Long calls release the GIL, and raise `KeyboardInterrupt` on Ctrl-C. No thread outlives a call, so they work in a forked
worker. Do not write to a table from another thread while a call reads it.
"""

from . import records
from ._answers import Explanation, Sweep, Total, WhatIf
from ._card import Card
from ._chooser import Chooser, chooser
from ._commands import apply, check, diff, drift, export, fit, models, propose, suggest
from ._drift import Drift
from ._errors import CalibrateWarning, Error
from ._fitting import GateFailed
from ._measure import Campaign, measure
from ._native import VERSION as __version__
from ._ray import RayExecutor
from ._report import Report
from ._results import Applied, Audit, Diff, Proposal
from ._search import Search

__all__ = [
    "Applied",
    "Audit",
    "CalibrateWarning",
    "Campaign",
    "Card",
    "Chooser",
    "Diff",
    "Drift",
    "Error",
    "Explanation",
    "GateFailed",
    "Proposal",
    "RayExecutor",
    "Report",
    "Search",
    "Sweep",
    "Total",
    "WhatIf",
    "__version__",
    "apply",
    "check",
    "chooser",
    "diff",
    "drift",
    "export",
    "fit",
    "measure",
    "models",
    "propose",
    "records",
    "suggest",
]

# Pickles and tracebacks name a class by this, so it must outlast any moving of private modules.
for _class in (CalibrateWarning, Card, Error, GateFailed):
    _class.__module__ = __name__
