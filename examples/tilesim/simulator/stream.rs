//! DRAM streams: every engine of every core moves an equal part of each.

use super::events::{Simulation, Step, Timing, Unit};
use super::hardware::{Hardware, TILE_BYTES};
use super::kernels::transfer;

/// The bytes of each kind of traffic, named as the `demand` model names them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stream {
    pub weights: u64,
    pub rewritten: u64,
    pub appended: u64,
}

impl Stream {
    pub fn time(&self, hardware: &Hardware) -> Timing {
        let mut simulation = Simulation::new(hardware, hardware.cores());
        let shares = &hardware.streams;
        let kinds = [
            (self.weights, shares.read, false),
            (self.rewritten, shares.rewrite, true),
            (self.appended, shares.append, false),
        ];
        for core in 0..hardware.cores() {
            for engine in [Unit::Engine0, Unit::Engine1] {
                let transfers = kinds.map(|(bytes, share, writes)| {
                    let tiles = bytes as f64 / TILE_BYTES / (2 * hardware.cores()) as f64;
                    transfer(hardware, engine, tiles, 1.0, share, writes)
                });
                simulation.spawn(core, std::iter::once(Step::Stall(engine, hardware.dram.latency)).chain(transfers));
            }
        }
        simulation.run(hardware.launch.program)
    }
}
