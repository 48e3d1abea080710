"""Runs the `sh` blocks of the README, the tutorial and the guides as they are written.

    python3 tests/manual/commands.py                                      # builds and installs, as the pages say
    python3 tests/manual/commands.py --installed docs/guides/predict.md   # uses calibrate and tilesim from PATH

Each page gets a fresh copy of the tracked files, and installs go to a scratch folder. A guide may use a `bash` block
for a command that needs the reader's own files or a server. The README and the tutorial may not.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator
from pathlib import Path

from pages import INLINE_CODE, ROOT, blocks, prose, tracked_files

# In order, since the guides use what these install.
FIRST_PAGES = [Path("README.md"), Path("docs/tutorial.md")]
NO_COMMANDS = {"text", "toml", "yaml", "json"}
INLINE_COMMAND = re.compile(r"`+ ?(calibrate|cargo|curl|git|pip|python3?|tilesim) ")
# `.ci/run` runs the tests itself, and twice would double its time.
CARGO_TEST = re.compile(r"^cargo test *(#.*)?$", re.MULTILINE)
CARGO_TEST_IN_CI = "cargo test --locked"
# For `--installed`.
WITHOUT_BUILDS = """
cargo() { if [ "$1" = run ]; then while [ "$1" != -- ]; do shift; done; shift; calibrate "$@"; fi; }
pip() { :; }
"""
# A page's build gets only the time that the rest of CI leaves idle.
TIMEOUT_SECONDS = 3600


def commands_never_run() -> Iterator[str]:
    """The commands of the README and the tutorial that would escape this test."""
    for page in FIRST_PAGES:
        for block in blocks(page):
            if block.language not in {"sh", *NO_COMMANDS}:
                yield f"{page}: nothing runs a block marked `{block.language}`; mark commands as `sh`"
        for code in INLINE_CODE.findall(prose(page)):
            if INLINE_COMMAND.match(code):
                yield f"{page}: nothing runs {code}; move it to an `sh` block"
    if CARGO_TEST_IN_CI not in (ROOT / ".ci/run").read_text().splitlines():
        yield f".ci/run: the README's `cargo test` needs the line `{CARGO_TEST_IN_CI}`"


def installing_into(scratch: Path) -> dict[str, str]:
    """The variables with which cargo and pip install into a scratch folder, and share their builds."""
    venv.create(scratch / "venv", with_pip=True)
    return {
        "PATH": os.pathsep.join([str(scratch / "cargo/bin"), str(scratch / "venv/bin"), os.environ["PATH"]]),
        "CARGO_INSTALL_ROOT": str(scratch / "cargo"),
        "CARGO_TARGET_DIR": str(scratch / "target"),
        # The wheel's own profile would compile every crate again.
        "MATURIN_PEP517_ARGS": "--profile release",
    }


def run(page: Path, script: str, checkout: Path, environment: dict[str, str]) -> bool:
    """Whether every command succeeds. Their output is shown only if one fails."""
    start = time.monotonic()
    done = subprocess.run(
        ["timeout", str(TIMEOUT_SECONDS), "bash", "-euxo", "pipefail", "-c", script],
        cwd=checkout,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode:
        print(done.stdout)
    outcome = f"FAILED with status {done.returncode}" if done.returncode else "ok"
    print(f"{page}: {outcome}, in {time.monotonic() - start:.0f} s", flush=True)
    return not done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, help="paths from the repository's root (default: all)")
    parser.add_argument("--installed", action="store_true", help="build nothing, and use the programs on PATH")
    arguments = parser.parse_args()
    if arguments.pages and not arguments.installed:
        parser.error("single pages need --installed, since one page uses what another installs")
    if faults := list(commands_never_run()):
        sys.exit("\n".join(faults))

    files = tracked_files()
    pages = arguments.pages or FIRST_PAGES + [file for file in files if file.match("docs/guides/*.md")]
    prelude = WITHOUT_BUILDS if arguments.installed else ""
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        environment = os.environ | ({} if arguments.installed else installing_into(scratch))
        for file in files:
            (scratch / "clean" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / file, scratch / "clean" / file)
        for page in pages:
            if script := "".join(block.code for block in blocks(page) if block.language == "sh"):
                # Every copy has the same path and modification times, so cargo finds its earlier builds fresh.
                checkout = shutil.copytree(scratch / "clean", scratch / "checkout")
                passed &= run(page, prelude + CARGO_TEST.sub("", script), checkout, environment)
                shutil.rmtree(checkout)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
