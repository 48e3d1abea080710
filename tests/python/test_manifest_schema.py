"""The manifest's schema, by an independent validator, takes what the program takes."""

import json

import jsonschema
import pytest
from support import ROOT

from calibrate import _native

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/manifest.schema.json").read_text()))
PIVOT = {"by": "id", "name": ["section", "metric"], "value": "value"}
VALUES = {
    "format": [0, 1, 2, "1"],
    "provenance": ["Measured", "measured", "modelled", "Published", "MEASURED", "guessed"],
    "decimal": ["comma", "Comma"],
    "tables": ["*.log", ["a", "b"], [], 3],
    "header": ["a,b", ["a", "b"], []],
    "pivot": [PIVOT, PIVOT | {"by": []}, PIVOT | {"units": "unit"}, {"by": "id"}],
    "defaults": [{"clock": 1e9}, {"clock": [1]}],
    "fit.starts": [0, 1, 1000, 1001, -1],
    "fit.splits": [0, 100, 101],
    "fit.resamples": [0, 2000, 2001],
    "fit.tie": [-0.1, 0, 0.99, 1],
    "fit.rank_weight": [-1, 1e6, 2e6],
    "fit.prior_weight": [-1, 1e12, 2e12],
    "fit.loss": ["log", "Log"],
    "gate.fail_on": ["check", "REJECT", "accept"],
    "gate.fail-on": ["Check", "accept"],
    "gate.max_regret": [-0.1, 0, 5],
    "gate.max-error": [-0.1, 0.1],
}


def is_taken(manifest):
    try:
        _native.Reading([(manifest, "manifest")], [], None, [], None)
    except _native.Fault:
        return False
    return True


@pytest.mark.parametrize("path", VALUES)
def test_the_schema_and_the_program_agree(path):
    table, _, key = path.rpartition(".")
    manifests = [{table: {key: value}} if table else {key: value} for value in VALUES[path]]
    taken = [is_taken(manifest) for manifest in manifests]
    assert [SCHEMA.is_valid(manifest) for manifest in manifests] == taken and len(set(taken)) == 2
