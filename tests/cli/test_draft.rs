//! Fitting a table that has no model.

use crate::generate::{noise, rng};
use crate::runs::Grid;
use crate::tiled::{self, Run};
use crate::workdir::{Workdir, assert_close, assert_mentions, corpus, finding, number, records, unwrapped};

const FIT: [&str; 10] = ["fit", "runs.csv", "--measured", "us", "--group", "m,n", "--splits", "1", "--resamples", "20"];

fn with_runs(time: fn(&Run) -> f64) -> Workdir {
    let (dir, mut rng) = (Workdir::new(), rng(0));
    dir.write("runs.csv", tiled::table(&tiled::runs(60, &mut rng), time, &mut rng));
    dir
}

#[test]
fn the_formula_behind_the_runs_is_drafted_and_printed_and_needs_no_correction() {
    let dir = with_runs(Run::formula);
    assert_mentions(&unwrapped(&dir.ok(&FIT).stdout), &["drafted formula: us = ", "* m * n / tile"]);
    let card = dir.card("runs");
    let mut values: Vec<_> = card["coefficients"].as_object().unwrap().values().map(|c| number(&c["value"])).collect();
    values.sort_by(f64::total_cmp);
    assert_eq!(values.len(), 3);
    values.into_iter().zip([2e-3, 1e-2, 8.0]).for_each(|(found, truth)| assert_close(found, truth, 0.1));
    assert!(finding(&card, "no_correction").is_some());
    dir.ok(&[&FIT[..], &["--check"]].concat());
}

#[test]
fn a_draft_is_corrected_and_its_model_file_can_be_taken_further() {
    let dir = with_runs(Run::time);
    dir.ok(&FIT);
    let card = dir.card("runs");
    let held_out = &card["metrics"]["held_out"];
    assert!(number(&held_out["mape"]) < 0.07 && number(&held_out["baselines"]["formula"]["mape"]) > 0.15, "{held_out}");
    dir.write("new.csv", "tile,kernel,n,m\n16,fused,500,200\n");
    let row = &records(&dir.ok(&["predict", "fits/runs.json", "new.csv"]).stdout)[0];
    assert_close(row["predicted"].parse().unwrap(), Run { m: 200.0, n: 500.0, tile: 16.0, kernel: 1 }.time(), 0.1);

    dir.write("mine.toml", dir.ok(&["models", "fits/runs.json"]).stdout);
    dir.ok(&["fit", "runs.csv", "--model", "mine.toml", "--quick", "--fits", "mine"]);
    let mine: serde_json::Value = serde_json::from_str(&dir.read("mine/runs.json")).unwrap();
    assert_eq!(mine["coefficients"]["c_1"]["value"], card["coefficients"]["c_1"]["value"]);
}

#[test]
fn the_scores_cover_the_drafting() {
    // Among many columns of noise, a search finds some that fit these few runs by chance.
    let mut rng = rng(0);
    let mut row = |_| (0..31).map(|_| (100.0 * noise(&mut rng, 0.5)).to_string()).collect::<Vec<_>>().join(",") + "\n";
    let header: String = (0..30).map(|column| format!("x{column},")).collect();
    let dir = Workdir::new();
    dir.write("runs.csv", header + "t\n" + &(0..24).map(&mut row).collect::<String>());
    dir.ok(&["fit", "runs.csv", "--measured", "t", "--splits", "2", "--resamples", "0"]);
    // No prediction of such noise has an expected error below 36%.
    assert!(number(&dir.card("runs")["metrics"]["held_out"]["mape"]) > 0.3);
}

#[test]
fn a_table_as_users_save_it_gives_the_same_draft() {
    let dir = with_runs(Run::time);
    let fit = |flags: &[&str]| {
        dir.ok(&[&["fit", "runs.csv", "--quick"], flags].concat());
        dir.card("runs")["metrics"].clone()
    };
    let (grid, clean) = (Grid::of(&dir.read("runs.csv")), fit(&FIT[2..6]));
    let mut reversed = grid.clone().each(|_, row| row.reverse());
    reversed.0[1..].reverse();
    let shouted =
        grid.clone().each(|line, row| row.iter_mut().filter(|_| line == 0).for_each(|n| n.make_ascii_uppercase()));
    for table in
        [reversed.csv(), shouted.csv(), format!("Sweep of Monday\n\n{}", grid.joined("\t").replace('\n', "\r\n"))]
    {
        dir.write("runs.csv", &table);
        assert_eq!(fit(&["--measured", "US", "--group", "m, n"]), clean, "{table:.80}");
    }
}

#[test]
fn an_empty_cell_is_one_more_setting_and_a_column_that_cannot_be_used_is_named_with_its_remedy() {
    // The larger table's odd cell lies outside the rows that columns are judged on.
    for problems in [60, 1500] {
        let (dir, mut rng) = (Workdir::new(), rng(0));
        let grid = Grid::of(&tiled::table(&tiled::runs(problems, &mut rng), Run::time, &mut rng));
        let write_with = |at: usize, column: usize, cell: &str| {
            let grid = grid.clone().each(|line, row| {
                if line == at {
                    row[column] = cell.to_owned()
                }
            });
            dir.write("runs.csv", grid.csv())
        };
        let fit = [&FIT[..6], &["--quick"]].concat();
        write_with(7, 2, "").ok(&fit);
        assert_eq!(dir.card("runs")["correction"]["inputs"], serde_json::json!(["m", "n", "kernel", "tile"]));
        assert_mentions(&unwrapped(&write_with(7, 2, "8*").run(&fit).stderr), &["`tile`", "line 8"]);
        assert_mentions(&unwrapped(&write_with(0, 3, "ker`nel").ok(&fit).stderr), &["`ker`nel`", "Rename"]);
    }
}

#[test]
fn a_column_may_have_the_name_of_a_drafts_own_coefficient() {
    let dir = with_runs(Run::formula);
    dir.write("runs.csv", dir.read("runs.csv").replacen("tile", "overhead", 1));
    assert_mentions(&unwrapped(&dir.ok(&FIT).stdout), &["* m * n / overhead"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn a_profilers_other_clocks_and_counters_are_not_read() {
    let inputs = |table: &str, measured: &str| {
        let dir = Workdir::new();
        dir.write("runs.csv", std::fs::read(corpus(table)).unwrap());
        dir.ok(&["fit", "runs.csv", "--measured", measured, "--quick"]);
        dir.card("runs")["correction"]["inputs"].to_string()
    };
    assert_eq!(inputs("vidur/a100_phi2_mlp.csv", "time_stats.mlp_up_proj.median"), r#"["num_tokens"]"#);
    let read = inputs("tt-perf-report/bh_8xp150_deepseek_v3_d_p.csv", "DEVICE KERNEL DURATION [ns]");
    assert!(["CALL COUNT", " TS", "CYCLE", "DURATION", "LATENCY"].iter().all(|part| !read.contains(part)), "{read}");
}

#[test]
fn a_table_that_fits_no_model_is_given_the_command() {
    let dir = with_runs(Run::time);
    let message = dir.refused(&["fit", "runs.csv"]);
    assert_mentions(&message, &["calibrate fit runs.csv --measured us"]);
    assert!(!message.contains("demand"), "{message}");
    assert_mentions(&dir.refused(&["fit", "runs.csv", "--measured", "usec"]), &["usec", "runs.csv"]);
    assert_mentions(&dir.refused(&["fit", "runs.csv", "--measured", "us", "--group", "m,k"]), &["k", "missing"]);
    dir.write("times.csv", "us,ns\n1,1000\n2,2000\n3,3000\n");
    assert_mentions(&dir.refused(&["fit", "times.csv", "--measured", "us"]), &["`ns`", "--allow"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn the_raw_ttnn_matmuls_are_predicted_to_five_percent() {
    let (dir, table) = (Workdir::new(), corpus("ttnn-op-runtime/matmul_height_sharded.csv"));
    dir.ok(&["fit", &table, "--measured", "duration", "--group", "m_size,k_size,n_size", "--resamples", "0"]);
    assert!(number(&dir.card("matmul_height_sharded")["metrics"]["held_out"]["mape"]) < 0.05);
}
