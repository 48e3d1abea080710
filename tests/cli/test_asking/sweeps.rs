//! `predict --sweep`.

use std::sync::Arc;

use calibrate::{Grid, Manifest, Question, Subject, Table};

use super::programs::{PROGRAMS, cell};
use super::{ask, json, roofline, true_time};
use crate::simulated::tilesim::hardware::Hardware;
use crate::simulated::tilesim::{kernels, sample};
use crate::workdir::{Record, Workdir, assert_close, assert_mentions, records, repo, unwrapped};

fn column<'r>(rows: &'r [Record], name: &str) -> Vec<&'r str> {
    rows.iter().map(|row| &*row[name]).collect()
}

#[test]
fn each_point_has_its_own_winners_and_bottlenecks() {
    let dir = roofline(&[]);
    let output = ask(&dir, "predict", &["--sweep", "bandwidth=1,2*bandwidth,max(40, 3)"]);
    let header = "bandwidth,label,size,ops,bytes,barriers,count,predicted,low,high,bottleneck,p_best,was,speedup";
    assert_eq!(output.stdout.lines().next(), Some(header));
    let rows = records(&output.stdout);
    assert_eq!(column(&rows, "label"), ["computes", "only", "moves", "only", "moves", "only"]);
    assert_eq!(column(&rows, "bottleneck"), ["memory", "memory", "memory", "math", "math", "math"]);
    for (index, row) in rows.iter().enumerate() {
        let (bandwidth, was) = ([1.0, 10.0, 40.0][index / 2], [170.0, 220.0][index % 2]);
        let time = true_time(cell(row, "ops"), cell(row, "bytes"), bandwidth);
        assert_close(cell(row, "bandwidth"), bandwidth, 1e-3);
        assert_close(cell(row, "predicted"), time, 1e-3);
        assert_close(cell(row, "speedup"), was / time, 1e-3);
    }
    let warned = unwrapped(&output.stderr);
    assert_eq!(warned.matches("outside the model's bounds").count(), 1, "{warned}");
    assert_mentions(&warned, &["This is at `bandwidth=2*bandwidth`, and much the same at 1 other point."]);
}

#[test]
fn a_point_of_a_grid_is_what_set_gives() {
    let dir = roofline(&[]);
    dir.write("rows.csv", PROGRAMS);
    let common = ["--total", "--by", "net", "--weight", "count", "--set", "launch=launch/2"];
    let sweep = [&common[..], &["--sweep", "bandwidth=2,8", "--sweep", "flops=1,2,4"]].concat();
    let rows = records(&ask(&dir, "predict", &sweep).stdout);
    assert_eq!(rows.len(), 12);
    for (point, rows) in rows.chunks(2).enumerate() {
        let (bandwidth, flops) = ([2.0, 8.0][point / 3], [1.0, 2.0, 4.0][point % 3]);
        let set = ["--set", &format!("bandwidth={bandwidth}"), "--set", &format!("flops={flops}")];
        for (row, alone) in rows.iter().zip(records(&ask(&dir, "predict", &[&common[..], &set].concat()).stdout)) {
            assert_eq!([cell(row, "bandwidth"), cell(row, "flops")], [bandwidth, flops]);
            alone.iter().for_each(|(name, value)| assert_eq!(&row[name], value, "{name}"));
        }
    }
}

#[test]
fn a_totals_bottleneck_limits_the_most_of_its_time() {
    let dir = roofline(&["--quick"]);
    // At 10, `moves` takes 120 in memory three times, and `only` 220 in math twice.
    let sweep = json(&ask(&dir, "predict", &["--total", "--weight", "count", "--sweep", "bandwidth=1,10", "--json"]));
    assert_eq!([&sweep[0]["bottleneck"], &sweep[1]["bottleneck"]], ["memory", "math"]);
    assert_close(sweep[1]["predicted"].as_f64().unwrap(), 800.0, 1e-3);
    assert_close(sweep[1]["bottleneck_share"].as_f64().unwrap(), 440.0 / 800.0, 1e-3);
    assert!(sweep[1]["low"].is_null());
}

#[test]
fn a_chips_column_is_swept_and_a_point_where_nothing_can_run_is_empty() {
    let dir = Workdir::new();
    let model = "name = 'tiles'\nmeasured = 't'\ngroup = ['size']\npredict = 'c * size / min(tile, memory) / clock'\n\
                 valid = 'tile <= memory'\n[coefficients]\nc = { prior = 1 }\n";
    let run = |(size, tile): (u32, u32)| format!("{size},{tile},2,4,{}\n", f64::from(3 * size) / f64::from(2 * tile));
    let runs: String = (1..9).flat_map(|size| [(8 * size, 2), (8 * size, 4)]).map(run).collect();
    dir.write("model.toml", model).write("runs.csv", format!("size,tile,clock,memory,t\n{runs}"));
    dir.write("rows.csv", "size,tile,clock,memory\n16,2,2,4\n16,4,2,4\n16,8,2,4\n");
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);

    let clocks = records(&ask(&dir, "predict", &["--sweep", "clock=clock/2,4"]).stdout);
    assert_eq!([column(&clocks, "clock"), column(&clocks, "clock_input")], [["1.0", "4.0"], ["2", "2"]]);
    clocks.iter().zip([12.0, 3.0]).for_each(|(row, time)| assert_close(cell(row, "predicted"), time, 1e-3));
    let memories = ["--sweep", "memory=1,2,8", "--plot", "memory.svg"];
    assert_eq!(column(&records(&ask(&dir, "predict", &memories).stdout), "tile"), ["2", "8"]);
    let totals = ask(&dir, "predict", &[&memories[..], &["--total"]].concat());
    let rows = records(&totals.stdout);
    assert_eq!(rows[0]["predicted"], "");
    assert_close(cell(&rows[2], "speedup"), 2.0, 1e-3);
    assert_mentions(&unwrapped(&totals.stderr), &["Left 1 total empty", "This is at `memory=1`."]);
}

#[test]
fn the_plot_keeps_names_as_text_and_replaces_only_a_plot() {
    let dir = roofline(&[]);
    dir.write("rows.csv", PROGRAMS.replace("large", "<b>&"));
    let sweep = ["predict", "fits/runs.json", "rows.csv", "--total", "--by", "net", "--sweep", "bandwidth=1,8,4"];
    let plotted = |file| [&sweep[..], &["--plot", file]].concat();
    let printed = dir.ok(&plotted("plots/net.svg")).stdout;
    let plot = dir.read("plots/net.svg");
    assert_mentions(&plot, &["each net, against bandwidth", "&lt;b&gt;&amp;", "memory", "math", "95% interval"]);
    assert_eq!((plot.matches("<title>bandwidth = ").count(), plot.contains("<b>")), (6, false));
    let again = dir.command(&plotted("plots/net.svg")).env("RAYON_NUM_THREADS", "1").output().unwrap();
    assert_eq!((again.stdout, dir.read("plots/net.svg")), (printed.into_bytes(), plot));

    dir.write("mine.svg", "<svg/>");
    assert_mentions(&dir.refused(&plotted("mine.svg")), &["will not be replaced", "another name"]);
    assert_mentions(&dir.refused(&plotted("net.png")), &["`.svg`"]);
    assert_eq!(dir.read("mine.svg"), "<svg/>");
}

#[test]
fn a_bad_sweep_is_refused_and_writes_nothing() {
    let dir = roofline(&["--quick"]);
    let many = format!("flops={}", ["1"; 501].join(","));
    let cases: [(&[&str], &str); 7] = [
        (&["--sweep", "bandwidth=1,,2"], "is empty"),
        (&["--sweep", "bandwith=1,2"], "nearest is `bandwidth`"),
        (&["--sweep", "bandwidth=1,2", "--set", "bandwidth=3"], "set twice"),
        (&["--sweep", "bandwidth=1,2 +"], "the value of `bandwidth`"),
        (&["--sweep", "bandwidth=1,0"], "This is at `bandwidth=0`"),
        (&["--sweep", "bandwidth=1,2", "--sweep", &many], "2 x 501 points, and the limit is 1000"),
        (&[], "--sweep"),
    ];
    for (flags, cause) in cases {
        let output = dir.exits(2, &[&["predict", "fits/runs.json", "rows.csv", "--plot", "sweep.svg"], flags].concat());
        assert_mentions(&unwrapped(&output.stderr), &[cause]);
        assert!(output.stdout.is_empty() && !dir.path("sweep.svg").exists());
    }
    let problems: String = (1..=10_000).map(|size| format!("{size},1,1,0\n")).collect();
    dir.write("rows.csv", format!("size,ops,bytes,barriers\n{problems}"));
    let refusal = dir.refused(&["predict", "fits/runs.json", "rows.csv", "--sweep", &many]);
    assert_mentions(&refusal, &["10000 rows at each of 501 points"]);
}

#[test]
fn a_sweep_of_dram_bandwidth_gives_the_totals_that_the_simulator_does() {
    let (card, chip) = (calibrate::Card::load(repo("fits/tilesim.json")).unwrap(), Hardware::default());
    // Another seed than that of the card's runs. Each problem has four plans.
    let plans = sample::plans(&chip, 400, 7);
    let (rows, mut csv) = (Vec::from_iter(plans.iter().map(|plan| (plan.quantities(&chip), 1.0))), Vec::new());
    calibrate::write_csv(&mut csv, &rows).unwrap();
    let table = Arc::new(Table::from_bytes("plans.csv", csv).unwrap());
    let factors = [0.25, 0.5, 1.0, 2.0, 4.0];
    let grid = Grid::new(&[("c_dram_shared", factors.map(|factor| format!("c_dram_shared / {factor}")).join(","))]);
    let sweep = card.sweep(&table, &Manifest::default(), &Question::default(), &grid.unwrap(), &Subject::Total, &());

    let simulated = factors.map(|factor| {
        let mut changed = chip.clone();
        changed.dram.peak_bytes_per_s *= factor;
        let times = |plans: &[_]| Vec::from_iter(plans.iter().map(|plan| kernels::time(plan, &changed).cycles));
        let problems = plans.chunk_by(|a, b| a.problem == b.problem);
        problems.map(|plans| times(plans).into_iter().fold(f64::INFINITY, f64::min)).sum::<f64>()
    });
    assert!(simulated[0] > 1.5 * simulated[4], "bandwidth matters: {simulated:?}");
    for (time, simulated) in sweep.unwrap().series[0].points.iter().zip(simulated) {
        let (time, [low, high]) = time.as_ref().map(|time| (time.predicted, time.interval.unwrap())).unwrap();
        println!("{time:.0} ({low:.0} to {high:.0}) against {simulated:.0}: {:+.1}%", 100.0 * (time / simulated - 1.0));
        assert_close(time, simulated, 0.05);
        assert!((low..high).contains(&simulated));
    }
}
