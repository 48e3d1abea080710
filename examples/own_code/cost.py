"""A cost model that a team already has: prints the cycles of each row of a table.

Usage: cost.py TABLE LAUNCH BLOCK MACS_PER_CYCLE BYTES_PER_CYCLE
"""

import csv
import math
import sys


def cycles(m: int, n: int, k: int, tile: int, launch: float, block: float, macs: float, bandwidth: float) -> int:
    blocks = math.ceil(m / tile) * math.ceil(n / tile)
    compute = tile * tile * k / macs
    memory = 2 * (2 * tile * k + tile * tile) / bandwidth
    return round(launch + blocks * (block + max(compute, memory)))


if __name__ == "__main__":
    launch, block, macs, bandwidth = map(float, sys.argv[2:])
    with open(sys.argv[1], newline="") as table:
        for row in csv.DictReader(table):
            m, n, k, tile = (int(row[name]) for name in ("m", "n", "k", "tile"))
            print(cycles(m, n, k, tile, launch, block, macs, bandwidth))
