import pytest
from support import MODEL, runs

import calibrate


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def card():
    return calibrate.fit(runs(), model=MODEL)
