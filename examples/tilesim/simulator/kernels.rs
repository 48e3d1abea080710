//! The processes that run a plan on each core: readers, the unpacker, math, the packer and a writer.

use super::events::{Counter, Simulation, Step, Timing, Traffic, Unit};
use super::hardware::Hardware;
use super::plan::Plan;

/// A core holds this many output blocks, so that math can go on while one is written.
const OUTPUT_BUFFERS: usize = 2;

/// How far one core's processes have got.
#[derive(Clone, Copy)]
struct Progress {
    /// The steps of each operand that have arrived.
    arrived: [Counter; 2],
    /// The steps that math has finished, whose buffers are free again.
    consumed: Counter,
    /// The sub-blocks that math has begun, and so on.
    begun: Counter,
    unpacked: Counter,
    computed: Counter,
    packed: Counter,
    /// The output blocks that are in DRAM.
    written: Counter,
}

impl Progress {
    fn new(simulation: &mut Simulation) -> Self {
        let [left, right, consumed, begun, unpacked, computed, packed, written] =
            std::array::from_fn(|_| simulation.counter());
        Self { arrived: [left, right], consumed, begun, unpacked, computed, packed, written }
    }
}

/// One core's part of a plan.
#[derive(Clone, Copy)]
struct Kernels<'a> {
    hardware: &'a Hardware,
    plan: Plan,
    blocks: usize,
    own: Progress,
}

/// Simulates a plan on every core that it uses.
pub fn time(plan: &Plan, hardware: &Hardware) -> Timing {
    let cores = plan.cores(hardware);
    let mut simulation = Simulation::new(hardware, cores);
    let progress: Vec<_> = (0..cores).map(|_| Progress::new(&mut simulation)).collect();

    for core in 0..cores {
        let kernels = Kernels { hardware, plan: *plan, blocks: plan.blocks_of(core, hardware), own: progress[core] };
        let [left, right] = [0, 1].map(|operand| {
            let receivers = receivers(plan, hardware, core, operand).map(|core| progress[core]).collect();
            (operand, receivers)
        });
        if plan.splits_reads {
            simulation.spawn(core, kernels.reader(Unit::Engine0, vec![left]));
            simulation.spawn(core, kernels.reader(Unit::Engine1, vec![right]));
        } else {
            simulation.spawn(core, kernels.reader(Unit::Engine0, vec![left, right]));
        }
        simulation.spawn(core, kernels.unpacker());
        simulation.spawn(core, kernels.math());
        simulation.spawn(core, kernels.packer());
        simulation.spawn(core, kernels.writer());
    }
    simulation.run(launch(plan, hardware))
}

/// The same if the operands are in each core's own memory, and the result stays there. Then no core waits for another.
pub fn time_without_dram(plan: &Plan, hardware: &Hardware) -> Timing {
    let mut simulation = Simulation::new(hardware, 1);
    let own = Progress::new(&mut simulation);
    let kernels = Kernels { hardware, plan: *plan, blocks: plan.blocks_of(0, hardware), own };
    let at_once = [own.arrived[0], own.arrived[1], own.written].map(Step::Signal);
    simulation.spawn(0, (0..kernels.iterations()).flat_map(move |_| at_once));
    simulation.spawn(0, kernels.unpacker());
    simulation.spawn(0, kernels.math());
    simulation.spawn(0, kernels.packer());
    simulation.run(launch(plan, hardware))
}

fn launch(plan: &Plan, hardware: &Hardware) -> f64 {
    let (launch, counts) = (&hardware.launch, plan.quantities(hardware));
    let setup = counts.kernel_classes as f64 * launch.kernel + counts.n_sems as f64 * launch.semaphore;
    launch.program + setup + plan.cores(hardware) as f64 * launch.core
}

/// The cores that `core` reads an operand for, itself among them. In a multicasting plan, the first of each row reads
/// the left operand, and the first of each column the right.
fn receivers(plan: &Plan, hardware: &Hardware, core: usize, operand: usize) -> impl Iterator<Item = usize> {
    let [rows, columns] = plan.grid(hardware);
    let (count, stride) = match operand {
        _ if !plan.multicasts => (1, 1),
        0 if core.is_multiple_of(columns) => (columns, 1),
        1 if core < columns => (rows, columns),
        _ => (0, 1),
    };
    (0..count).map(move |index| core + index * stride)
}

/// An engine moves some tiles of a stream that gets `share` of DRAM's peak, at `slowdown` times its usual time a tile.
pub fn transfer(hardware: &Hardware, engine: Unit, tiles: f64, slowdown: f64, share: f64, writes: bool) -> Step {
    let tile = hardware.engines.tile * slowdown;
    Step::Transfer(engine, tiles * tile, Traffic { load: hardware.dram_cycles(share) / tile, writes })
}

impl<'a> Kernels<'a> {
    fn iterations(&self) -> usize {
        self.blocks * self.plan.steps()
    }

    /// Reads each step of some operands, and hands it to their receivers.
    fn reader(self, engine: Unit, mut operands: Vec<(usize, Vec<Progress>)>) -> impl Iterator<Item = Step> + 'a {
        let Hardware { engines, multicast, dram, streams, input_buffers, .. } = self.hardware;
        operands.retain(|(_, receivers)| !receivers.is_empty());
        (0..self.iterations()).flat_map(move |iteration| {
            let has_room = |core: &Progress| Step::Await(core.consumed, (iteration + 1).saturating_sub(*input_buffers));
            let slowdown = if iteration == 0 { engines.f_fill } else { 1.0 };
            let mut steps = Vec::new();
            for (operand, receivers) in &operands {
                let tiles = self.plan.operand_tiles()[*operand] as f64;
                steps.extend([has_room(&self.own), Step::Stall(engine, dram.latency)]);
                steps.push(transfer(self.hardware, engine, tiles, slowdown, streams.read, false));
                if self.plan.multicasts {
                    steps.extend(receivers.iter().map(has_room));
                    let hops = (receivers.len() - 1) as f64 * multicast.hop;
                    steps.push(Step::Work(engine, multicast.block + hops + tiles * multicast.tile));
                }
                steps.extend(receivers.iter().map(|core| Step::Signal(core.arrived[*operand])));
            }
            steps
        })
    }

    /// Every sub-block's number, in the order that they are made.
    fn sub_blocks(&self) -> std::ops::Range<usize> {
        0..self.iterations() * self.plan.sub_blocks()
    }

    /// Feeds math while it works, so a sub-block takes as long as the slower of the two.
    fn unpacker(self) -> impl Iterator<Item = Step> + 'a {
        let tiles = self.plan.sub_block.iter().sum::<usize>() * self.plan.width;
        let work = Step::Work(Unit::Unpacker, tiles as f64 * self.hardware.compute.unpack_tile);
        self.sub_blocks()
            .flat_map(move |number| [Step::Await(self.own.begun, number + 1), work, Step::Signal(self.own.unpacked)])
    }

    fn math(self) -> impl Iterator<Item = Step> + 'a {
        let Self { hardware, plan, own, .. } = self;
        let (compute, tiles) = (&hardware.compute, plan.sub_block_tiles() as f64);
        let multiply = tiles * plan.width as f64 * hardware.mac_cycles(plan.problem.fidelity, plan.problem.fp32_acc);
        let register_halves = if plan.pack_overlaps(hardware) { 2 } else { 1 };
        self.sub_blocks().flat_map(move |number| {
            let (iteration, place) = (number / plan.sub_blocks(), number % plan.sub_blocks());
            let reloads = !plan.accumulates_in_place && !iteration.is_multiple_of(plan.steps());
            let steps = [
                Step::Await(own.arrived[0], iteration + 1),
                Step::Await(own.arrived[1], iteration + 1),
                Step::Await(own.packed, (number + 1).saturating_sub(register_halves)),
                Step::Work(Unit::Math, compute.acquire + if reloads { tiles * compute.reload_tile } else { 0.0 }),
                Step::Signal(own.begun),
                Step::Work(Unit::Math, multiply),
                Step::Await(own.unpacked, number + 1),
                Step::Signal(own.computed),
            ];
            steps.into_iter().chain((place + 1 == plan.sub_blocks()).then_some(Step::Signal(own.consumed)))
        })
    }

    fn packer(self) -> impl Iterator<Item = Step> + 'a {
        let Self { hardware, plan, own, .. } = self;
        let compute = &hardware.compute;
        let pack = plan.sub_block_tiles() as f64 * compute.pack_tile + compute.release;
        self.sub_blocks().flat_map(move |number| {
            let (iteration, place) = (number / plan.sub_blocks(), number % plan.sub_blocks());
            let (block, step) = (iteration / plan.steps(), iteration % plan.steps());
            let fetches = plan.accumulates_in_place && step > 0 && place == 0;
            [
                Step::Await(own.computed, number + 1),
                Step::Await(own.written, (block + 1).saturating_sub(OUTPUT_BUFFERS)),
                Step::Work(Unit::Packer, pack + if fetches { compute.round_trip } else { 0.0 }),
                Step::Signal(own.packed),
            ]
        })
    }

    /// Takes turns on engine 1 with any reader there.
    fn writer(self) -> impl Iterator<Item = Step> + 'a {
        let Self { hardware, plan, own, blocks } = self;
        (1..=blocks).flat_map(move |block| {
            let slowdown = if block == blocks { hardware.engines.f_drain } else { 1.0 };
            [
                Step::Await(own.packed, block * plan.steps() * plan.sub_blocks()),
                transfer(hardware, Unit::Engine1, plan.block_tiles() as f64, slowdown, hardware.streams.rewrite, true),
                Step::Signal(own.written),
            ]
        })
    }
}
