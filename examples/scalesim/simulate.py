"""Runs one GEMM tiling on SCALE-Sim, and prints its cycles, with prefetch."""

import argparse
import csv
import tempfile
from pathlib import Path

from scalesim.scale_sim import scalesim


def simulate(tiling: dict[str, int]) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        config, topology, layout = (Path(scratch, name) for name in ("scale.cfg", "topology.csv", "layout.csv"))
        config.write_text(Path(__file__).with_name("scale.cfg").read_text().format(**tiling))
        topology.write_text("Layer,M,N,K,\ngemm,{m},{n},{k},\n".format(**tiling))
        layout.write_text("Layer,\n")
        files = {"config": str(config), "topology": str(topology), "layout": str(layout)}
        scalesim(save_disk_space=True, verbose=False, input_type_gemm=True, **files).run_scale(top_path=scratch)
        with Path(scratch, "run", "COMPUTE_REPORT.csv").open() as report:
            return int(float(next(csv.DictReader(report, skipinitialspace=True))["Total Cycles (incl. prefetch)"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("m", "n", "k", "tile_m", "tile_n", "lanes"):
        parser.add_argument(name, type=int)
    print(simulate(vars(parser.parse_args())))


if __name__ == "__main__":
    main()
