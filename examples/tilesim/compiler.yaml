# What a compiler believes of the chip: its data sheet, and guesses. `calibrate apply` rewrites each marked number.
ops_per_cycle:
  LoFi: 4096            # calibrate: matrix_rates.LoFi
  HiFi2: 4096           # calibrate: matrix_rates.HiFi2
  HiFi3: 4096           # calibrate: matrix_rates.HiFi3
  HiFi4: 4096           # calibrate: matrix_rates.HiFi4
dram:
  read_gb_per_s: 384.0  # calibrate: streams.read * peak_bytes_per_s / 1e9
  rewrite_share: 1.0    # calibrate: streams.rewrite
  append_share: 1.0     # calibrate: streams.append
pipeline:
  fill: 1.0             # calibrate: f_fill
  drain: 1.0            # calibrate: f_drain
  pack_overlap: 1.0     # calibrate: pack_overlap
  engine_balance: 1.0   # calibrate: engine_balance
  pack_cycles: 20       # calibrate: c_pack
  launch_cycles: 1000   # calibrate: c_launch
