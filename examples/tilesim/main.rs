//! The command line of tilesim, a simulator of a made-up chip whose constants are known. See `README.md` beside this file.

mod simulator;

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use calibrate::{Demand, Fidelity, PlanQuantities, Row};
use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{ArgAction, Parser};
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use simulator::hardware::Hardware;
use simulator::plan::{Plan, Problem};
use simulator::stream::Stream;
use simulator::{gemm, kernels, sample};

/// A matmul of 256 tiles a side is already millions of events.
const LONGEST_SIDE: u64 = 256;
const MOST_RUNS: u64 = 16_384;

/// Times matmul plans and DRAM streams on a simulated chip
#[derive(Parser)]
#[command(name = "tilesim")]
struct Arguments {
    /// The chip's constants, in place of examples/tilesim/hardware.toml as it was built
    #[arg(long, global = true, value_name = "FILE")]
    hardware: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List a matmul's legal plans, as CSV
    Plans(Matmul),
    /// Time one plan, and print its cycles and each unit's busy cycles as JSON
    Time {
        /// The plan's label, as `plans` lists it
        label: String,
        #[command(flatten)]
        matmul: Matmul,
    },
    /// Time a DRAM stream, and print its seconds and each unit's busy cycles as JSON
    Stream {
        /// The bytes that are only read
        weights: u64,
        /// The bytes that are read and written back, both directions counted
        #[arg(default_value_t = 0)]
        rewritten: u64,
        /// The bytes of a buffer that is read and appended to
        #[arg(default_value_t = 0)]
        appended: u64,
    },
    /// List random plans of random matmuls, as CSV
    Candidates(Sample),
    /// Time those plans, as CSV
    SamplePlans {
        #[command(flatten)]
        sample: Sample,
        /// Add each unit's busy cycles
        #[arg(long)]
        counters: bool,
    },
    /// Time random matmuls that need no DRAM, as CSV
    SampleGemms(Sample),
    /// Time random DRAM streams, as CSV
    SampleStreams(Sample),
}

#[derive(clap::Args)]
struct Matmul {
    /// The result's rows, in tiles
    #[arg(value_parser = up_to(LONGEST_SIDE))]
    mt: usize,
    /// The result's columns, in tiles
    #[arg(value_parser = up_to(LONGEST_SIDE))]
    nt: usize,
    /// The length of each dot product, in tiles
    #[arg(value_parser = up_to(LONGEST_SIDE))]
    kt: usize,
    /// LoFi, HiFi2, HiFi3 or HiFi4
    #[arg(default_value = "HiFi4", value_parser = fidelity)]
    fidelity: Fidelity,
    /// Whether sums accumulate in fp32
    #[arg(default_value = "false", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    fp32_acc: bool,
}

#[derive(clap::Args)]
struct Sample {
    /// How many
    #[arg(value_parser = up_to(MOST_RUNS))]
    count: usize,
    /// The seed of the choice
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

fn fidelity(name: &str) -> Result<Fidelity, &'static str> {
    let named = Fidelity::ALL.into_iter().find(|fidelity| fidelity.to_string().eq_ignore_ascii_case(name));
    named.ok_or("a fidelity is LoFi, HiFi2, HiFi3 or HiFi4")
}

impl Matmul {
    fn plans(&self, hardware: &Hardware) -> Result<Vec<Plan>, String> {
        let Self { mt, nt, kt, fidelity, fp32_acc } = *self;
        if !hardware.matrix_rates.contains_key(&fidelity) {
            return Err(format!("the hardware file has no matrix rate for {fidelity}"));
        }
        some_plans(Problem { mt, nt, kt, fidelity, fp32_acc }.plans(hardware))
    }
}

fn some_plans(plans: Vec<Plan>) -> Result<Vec<Plan>, String> {
    if plans.is_empty() { Err("no plan fits a core's memory; raise `memory_tiles`".to_owned()) } else { Ok(plans) }
}

/// Plans as a table of the `plan` model, with any `results` of each.
fn write_plans(
    output: impl Write,
    hardware: &Hardware,
    plans: &[Plan],
    results: &[Map<String, Value>],
) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(output);
    let measured = results.iter().take(1).flat_map(Map::keys).map(String::as_str);
    table.write_record(["label"].iter().chain(PlanQuantities::COLUMNS).copied().chain(measured))?;
    for (index, plan) in plans.iter().enumerate() {
        let quantities = plan.quantities(hardware);
        table.write_field(plan.to_string())?;
        for (&column, value) in PlanQuantities::COLUMNS.iter().zip(quantities.values().as_ref()) {
            table.write_field(match column {
                "fidelity" => quantities.fidelity.to_string(),
                "fp32_acc" | "pack_overlaps" => (*value != 0.0).to_string(),
                _ => value.to_string(),
            })?;
        }
        table.write_record(
            results
                .get(index)
                .into_iter()
                .flat_map(Map::values)
                .filter_map(Value::as_f64)
                .map(|cycles| cycles.to_string()),
        )?;
    }
    table.flush()
}

fn run(Arguments { hardware, command }: Arguments, mut output: impl Write) -> Result<(), Box<dyn Error>> {
    let load = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).map_err(|error| error.to_string());
        text.and_then(|text| Hardware::parse(&text)).map_err(|error| format!("{}: {error}", path.display()))
    };
    let hardware = &hardware.map_or_else(|| Ok(Hardware::default()), load)?;
    match command {
        Command::Plans(matmul) => write_plans(output, hardware, &matmul.plans(hardware)?, &[])?,
        Command::Time { label, matmul } => {
            let plan = matmul.plans(hardware)?.into_iter().find(|plan| plan.to_string() == label.trim());
            let plan = plan.ok_or(format!("this matmul has no legal plan `{label}`; `tilesim plans` lists them"))?;
            writeln!(output, "{}", json!(kernels::time(&plan, hardware)))?;
        }
        Command::Stream { weights, rewritten, appended } => {
            let timing = Stream { weights, rewritten, appended }.time(hardware);
            let mut line = json!(timing);
            line["seconds"] = json!(timing.cycles / hardware.clock_hz);
            writeln!(output, "{line}")?;
        }
        Command::Candidates(Sample { count, seed }) => {
            write_plans(output, hardware, &some_plans(sample::plans(hardware, count, seed))?, &[])?
        }
        Command::SamplePlans { sample: Sample { count, seed }, counters } => {
            let plans = some_plans(sample::plans(hardware, count, seed))?;
            let results = |plan| {
                let mut results: Map<_, _> =
                    serde_json::from_value(json!(kernels::time(plan, hardware))).unwrap_or_default();
                results.retain(|name, _| counters || name == PlanQuantities::MEASURED);
                results
            };
            write_plans(output, hardware, &plans, &plans.par_iter().map(results).collect::<Vec<_>>())?;
        }
        Command::SampleGemms(Sample { count, seed }) => {
            writeln!(output, "{}", gemm::HEADER)?;
            sample::gemms(hardware, count, seed)
                .iter()
                .try_for_each(|gemm| writeln!(output, "{}", gemm.row(hardware)))?;
        }
        Command::SampleStreams(Sample { count, seed }) => {
            let timed = |stream: Stream| {
                let [weights, rewritten, appended] =
                    [stream.weights, stream.rewritten, stream.appended].map(|bytes| bytes as f64);
                let demand = Demand { weights, rewritten, appended, ..Demand::default() };
                (demand.at_peak(hardware.dram.peak_bytes_per_s), stream.time(hardware).cycles / hardware.clock_hz)
            };
            calibrate::write_csv(output, &sample::streams(count, seed).into_iter().map(timed).collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    // The whole result is made first, so that a failure prints none of it.
    let mut output = Vec::new();
    let written = run(Arguments::parse(), &mut output).and_then(|()| match io::stdout().write_all(&output) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    });
    written.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}
