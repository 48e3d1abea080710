//! The event loop. Processes run steps in order, wait on counters, and give jobs to their core's units.
//!
//! A job's speed depends on what else is at work, so it is constant only between two events. The loop moves the
//! clock to the next job's end, lets the processes go on, and works the speeds out again.

use std::collections::VecDeque;

use super::hardware::Hardware;

/// A job with less work left than this, in cycles, has ended. Jobs that differ only by rounding then end together.
const RESOLUTION: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Engine0,
    Engine1,
    Unpacker,
    Math,
    Packer,
}

const UNITS: usize = 5;

/// What a job asks of DRAM.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    /// The share of DRAM's time that it takes at full speed.
    pub load: f64,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Waits until a counter has reached a count.
    Await(Counter, usize),
    /// Adds one to a counter.
    Signal(Counter),
    /// Holds a unit for these cycles without working, as while a request is on its way.
    Stall(Unit, f64),
    /// Work that takes these cycles when nothing slows it.
    Work(Unit, f64),
    /// The same, through DRAM.
    Transfer(Unit, f64, Traffic),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counter(usize);

/// The cycles of work that each unit did, on the core where it did most. Stalls and slowdowns are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Busy {
    pub busy_engine_0: f64,
    pub busy_engine_1: f64,
    pub busy_unpack: f64,
    pub busy_math: f64,
    pub busy_pack: f64,
    /// Of the whole chip.
    pub busy_dram: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Timing {
    pub cycles: f64,
    #[serde(flatten)]
    pub busy: Busy,
}

struct Process<'a> {
    core: usize,
    steps: std::iter::Peekable<Box<dyn Iterator<Item = Step> + 'a>>,
}

#[derive(Clone, Copy)]
struct Job {
    process: usize,
    left: f64,
    is_working: bool,
    traffic: Option<Traffic>,
    speed: f64,
}

#[derive(Clone, Default)]
struct Core {
    /// By unit. The first is under way, and the others wait their turn.
    jobs: [VecDeque<Job>; UNITS],
    work_done: [f64; UNITS],
}

impl Core {
    fn is_working(&self, unit: Unit) -> bool {
        self.jobs[unit as usize].front().is_some_and(|job| job.is_working)
    }

    fn jobs_under_way(&mut self) -> impl Iterator<Item = &mut Job> {
        self.jobs.iter_mut().filter_map(VecDeque::front_mut)
    }
}

#[derive(Default)]
struct Count {
    reached: usize,
    waiting: Vec<usize>,
}

pub struct Simulation<'a> {
    hardware: &'a Hardware,
    cores: Vec<Core>,
    processes: Vec<Process<'a>>,
    counts: Vec<Count>,
    ready: VecDeque<usize>,
    dram_busy: f64,
}

impl<'a> Simulation<'a> {
    pub fn new(hardware: &'a Hardware, cores: usize) -> Self {
        let cores = vec![Core::default(); cores];
        Self { hardware, cores, processes: Vec::new(), counts: Vec::new(), ready: VecDeque::new(), dram_busy: 0.0 }
    }

    pub fn counter(&mut self) -> Counter {
        self.counts.push(Count::default());
        Counter(self.counts.len() - 1)
    }

    pub fn spawn(&mut self, core: usize, steps: impl Iterator<Item = Step> + 'a) {
        self.ready.push_back(self.processes.len());
        let steps: Box<dyn Iterator<Item = Step>> = Box::new(steps);
        self.processes.push(Process { core, steps: steps.peekable() });
    }

    /// Runs every process to its end, from the cycle `start`.
    pub fn run(mut self, start: f64) -> Timing {
        let mut now = start;
        loop {
            while let Some(process) = self.ready.pop_front() {
                self.resume(process);
            }
            self.set_speeds();
            let jobs = self.cores.iter_mut().flat_map(Core::jobs_under_way);
            let Some(elapsed) = jobs.map(|job| job.left / job.speed).reduce(f64::min) else { break };
            self.advance(elapsed);
            now += elapsed;
        }
        assert!(self.processes.iter_mut().all(|process| process.steps.peek().is_none()), "the kernels deadlocked");
        let [busy_engine_0, busy_engine_1, busy_unpack, busy_math, busy_pack] =
            std::array::from_fn(|unit| self.cores.iter().map(|core| core.work_done[unit]).fold(0.0, f64::max).round());
        let busy_dram = self.dram_busy.round();
        let busy = Busy { busy_engine_0, busy_engine_1, busy_unpack, busy_math, busy_pack, busy_dram };
        Timing { cycles: now.round(), busy }
    }

    /// Runs a process until it must wait for a counter or a job.
    fn resume(&mut self, process: usize) {
        let Process { core, steps } = &mut self.processes[process];
        while let Some(&step) = steps.peek() {
            if let Step::Await(Counter(counter), count) = step
                && self.counts[counter].reached < count
            {
                return self.counts[counter].waiting.push(process);
            }
            steps.next();
            let (unit, left, is_working, traffic) = match step {
                Step::Await(..) => continue,
                Step::Signal(Counter(counter)) => {
                    self.counts[counter].reached += 1;
                    self.ready.extend(self.counts[counter].waiting.drain(..));
                    continue;
                }
                Step::Work(unit, cycles) => (unit, cycles, true, None),
                Step::Stall(unit, cycles) => (unit, cycles, false, None),
                Step::Transfer(unit, cycles, traffic) => (unit, cycles, true, Some(traffic)),
            };
            if left > 0.0 {
                let core = &mut self.cores[*core];
                core.work_done[unit as usize] += if is_working { left } else { 0.0 };
                self.dram_busy += traffic.map_or(0.0, |traffic| traffic.load * left);
                return core.jobs[unit as usize].push_back(Job { process, left, is_working, traffic, speed: 1.0 });
            }
        }
    }

    fn set_speeds(&mut self) {
        let Hardware { engines, compute, dram, .. } = self.hardware;
        let pairs = [
            ([Unit::Engine0, Unit::Engine1], engines.engine_balance),
            ([Unit::Math, Unit::Packer], compute.pack_overlap),
        ];
        let [mut reading, mut writing] = [0.0; 2];
        for core in &mut self.cores {
            core.jobs_under_way().for_each(|job| job.speed = 1.0);
            for (units, hidden) in pairs {
                if units.iter().all(|&unit| core.is_working(unit)) {
                    units.iter().for_each(|&unit| core.jobs[unit as usize][0].speed = 1.0 / (2.0 - hidden));
                }
            }
            for job in core.jobs_under_way() {
                let Some(Traffic { load, writes }) = job.traffic else { continue };
                *(if writes { &mut writing } else { &mut reading }) += load * job.speed;
            }
        }
        // When the engines ask for more than DRAM has, all of them slow down alike.
        let capacity = if reading > 0.0 && writing > 0.0 { 1.0 - dram.interference } else { 1.0 };
        let granted = (capacity / (reading + writing)).min(1.0);
        let jobs = self.cores.iter_mut().flat_map(Core::jobs_under_way);
        jobs.filter(|job| job.traffic.is_some()).for_each(|job| job.speed *= granted);
    }

    fn advance(&mut self, elapsed: f64) {
        for queue in self.cores.iter_mut().flat_map(|core| &mut core.jobs) {
            let Some(job) = queue.front_mut() else { continue };
            job.left -= elapsed * job.speed;
            if job.left <= RESOLUTION || job.left <= elapsed * job.speed * f64::EPSILON {
                self.ready.push_back(job.process);
                queue.pop_front();
            }
        }
    }
}
