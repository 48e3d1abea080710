//! The reports that `fit` writes. What needs a browser is in `tests/browser/`.

use std::fmt::Write;

mod advice;

use crate::workdir::{Workdir, assert_close, assert_mentions, corpus, number, records, repo};

const FILES: [&str; 7] =
    ["coefficients.svg", "index.html", "order.svg", "predicted.svg", "residuals.csv", "residuals.svg", "terms.svg"];
const PAGE: &str = "reports/runs/index.html";

/// A roofline whose priors are 10 for the launch, 2 for an operation and 3 for a byte.
const ROOFLINE: &str = r#"
format = 1
name = "roofline"
measured = "cycles"
group = ["size"]
predict = "launch + max(math, memory)"
[coefficients]
launch = { prior = 10 }
c_op = { prior = 2 }
c_byte = { prior = 3 }
[terms]
math = "ops * c_op"
memory = "bytes * c_byte"
"#;
const AT_PRIORS: [&str; 6] = ["--fix", "launch=10", "--fix", "c_op=2", "--fix", "c_byte=3"];

fn ungrouped(predict: &str, coefficients: &str) -> String {
    format!("format = 1\nname = 'line'\nmeasured = 'cycles'\npredict = '{predict}'\n[coefficients]\n{coefficients}")
}

/// Runs of the roofline with a launch of 40, operations of 5 and bytes of 4.
fn runs(groups: usize, size: usize) -> String {
    let mut table = "label,size,ops,bytes,cycles\n".to_owned();
    for (group, plan) in (1..=groups).flat_map(|group| (1..=size).map(move |plan| (group, plan))) {
        let (ops, bytes) = (10 * group * plan, 10 * group * (size + 1 - plan));
        writeln!(table, "plan {plan},{group},{ops},{bytes},{}", 40 + (5 * ops).max(4 * bytes)).unwrap();
    }
    table
}

fn fit(dir: &Workdir, flags: &[&str]) {
    dir.ok(&[&["fit", "runs.csv", "--model", "model.toml", "--splits", "1", "--resamples", "20"], flags].concat());
}

fn fitted(model: &str, table: &str, flags: &[&str]) -> Workdir {
    let dir = Workdir::new();
    fit(dir.write("model.toml", model).write("runs.csv", table), flags);
    dir
}

fn report(dir: &Workdir) -> [String; 7] {
    FILES.map(|name| dir.read(&format!("reports/runs/{name}")))
}

/// The markup from `start` to the next `end`.
#[track_caller]
fn between<'p>(page: &'p str, start: &str, end: &str) -> &'p str {
    let rest = &page[page.find(start).unwrap_or_else(|| panic!("no {start:?}"))..];
    &rest[..rest.find(end).unwrap()]
}

#[test]
fn a_report_has_its_files_and_its_sections_in_a_reviewers_order() {
    let dir = fitted(ROOFLINE, &runs(8, 4), &[]);
    assert_eq!(std::fs::read_dir(dir.path("reports/runs")).unwrap().count(), FILES.len());
    let page = dir.read(PAGE);
    let sections =
        ["verdict", "residuals", "runs", "ranking", "time", "metrics", "formula", "coefficients", "findings"];
    assert!(sections.map(|id| page.find(&format!("id=\"{id}\"")).unwrap()).is_sorted());
    assert_mentions(&page, &["Accept this card", "Unfitted priors", "Error-only fit", "Decision stability"]);
    // Both fits rank exact runs perfectly.
    assert_mentions(&page, &["Ranking did not help"]);
    for name in FILES.iter().filter(|name| name.ends_with(".svg")) {
        assert!(page.contains(&dir.read(&format!("reports/runs/{name}"))), "{name} is not in the page");
    }
    assert_mentions(&dir.read("reports/runs/predicted.svg"), &["<title>plan 4 (size=8)\nmeasured 1640 cycles"]);
    assert!(!report(&dir).concat().contains(dir.path("").to_str().unwrap()));
}

#[test]
fn residuals_give_each_row_with_its_place_prediction_and_bottleneck() {
    let dir = fitted(ROOFLINE, &runs(8, 4), &AT_PRIORS);
    let rows = records(&dir.read("reports/runs/residuals.csv"));
    assert_eq!(rows.len(), 32);
    for row in rows {
        let cell = |name: &str| row[name].parse::<f64>().unwrap();
        let (math, memory) = (2.0 * cell("ops"), 3.0 * cell("bytes"));
        assert_eq!([cell("predicted"), cell("held_out"), cell("formula")], [10.0 + math.max(memory); 3]);
        assert_eq!(cell("measured"), cell("cycles"));
        assert_close(cell("error"), cell("predicted") / cell("cycles") - 1.0, 1e-12);
        assert_eq!([cell("math"), cell("memory")], [math, memory]);
        if math != memory {
            assert_eq!(row["bottleneck"], if math > memory { "math" } else { "memory" });
        }
        assert_eq!(row["file"], "runs.csv");
        let line = dir.read("runs.csv").lines().nth(cell("line") as usize - 1).unwrap().to_owned();
        assert!(line.starts_with(&format!("{},{},", row["label"], row["size"])), "{line}");
    }
}

#[test]
fn a_wrong_pick_is_listed_worst_first_with_the_term_that_misled() {
    // Memory is priced at 310 against math's 210, and is the faster of the two.
    let table = "label,size,ops,bytes,cycles\nmoves,1,1,100,200\ncomputes,1,100,1,220\n\
                 moves,2,1,100,100\ncomputes,2,100,1,150\nmoves,3,1,100,310\ncomputes,3,100,1,210\n";
    let page = fitted(ROOFLINE, table, &AT_PRIORS).read(PAGE);
    let listed = between(&page, "Groups ranked wrongly", "</table>");
    assert_mentions(listed, &["In 2 of 3 groups", "<code>memory</code><small>charges the fastest 100 cycles more"]);
    assert!(["size=2", "50.0%", "size=1", "10.0%"].map(|part| listed.find(part).unwrap()).is_sorted());
    assert!(!listed.contains("size=3"));
}

#[test]
fn a_held_out_wrong_pick_has_both_plans_and_a_cause_that_adds_up_to_their_gap() {
    // The faster plan is priced at 10 + 2 + 300, and the slower at 10 + 280 + 3.
    let model = ROOFLINE.replace("max(math, memory)", "math + memory");
    let rows: String =
        (1..=8).map(|size| format!("moves,{size},1,100,200\ncomputes,{size},140,1,{}\n", 210 + size)).collect();
    let flags = [&AT_PRIORS[..], &["--time-limit=false"]].concat();
    let page = fitted(&model, &format!("label,size,ops,bytes,cycles\n{rows}"), &flags).read(PAGE);
    let worst = between(between(&page, "ranked wrongly when held out", "</table>"), "<tbody>", "</tr>");
    assert_mentions(worst, &["size=8", "9.0%", ">computes</a>", "predicted 293", ">moves</a>", "predicted 312"]);
    assert_mentions(
        worst,
        &[
            "<code>memory</code><small>charges the fastest 297 cycles more, and the card's other terms 278 less: a gap of 19<",
        ],
    );
    for link in worst.split("href=\"#run-").skip(1) {
        assert!(page.contains(&format!("<tr id=\"run-{}\">", link.split('"').next().unwrap())));
    }
}

#[test]
fn only_a_unit_is_written_after_a_time() {
    for (column, time) in
        [("Runtime", "measured 1640, "), ("results", "measured 1640, "), ("time_ms", "measured 1640 ms, ")]
    {
        let report = report(&fitted(&ROOFLINE.replace("cycles", column), &runs(8, 4).replace("cycles", column), &[]));
        assert_mentions(&report[3], &[time]);
        assert!(!report[1].contains(&format!("({column})")) && !report[1].contains(&format!("are in {column}")));
    }
}

#[test]
fn the_index_and_the_page_agree_that_a_drafts_coefficients_are_not_to_be_quoted() {
    let dir = Workdir::new();
    let rows: String = (1..=40).map(|run| format!("{run},{}\n", 50 + 3 * run + run % 2)).collect();
    dir.write("runs.csv", format!("n,us\n{rows}")).ok(&["fit", "runs.csv", "--measured", "us", "--splits", "1"]);
    let card = dir.card("runs");
    let coefficients = card["coefficients"].as_object().unwrap();
    assert!(coefficients.values().any(|own| own["status"] == "fitted"));
    for page in [PAGE, "reports/index.html"] {
        assert_mentions(&dir.read(page), &[&format!(">0 of {}<", coefficients.len()), "the formula was drafted"]);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn outliers_have_one_count_though_a_correction_explains_some() {
    let dir = Workdir::new();
    dir.ok(&[
        "fit",
        &corpus("gemmini/rtl_128.csv"),
        "--model",
        &corpus("gemmini/model.toml"),
        "--correct",
        "--splits",
        "1",
        "--resamples",
        "20",
    ]);
    let (count, page) = (number(&dir.card("rtl_128")["runs"]["outliers"]), dir.read("reports/rtl_128/index.html"));
    let counts =
        [format!("{count} of 1567 runs are far from the fit"), format!("with the {count} runs that the fit left out")];
    assert_mentions(&page, &[&counts[0], &counts[1], "The fit left them out."]);
    let said = between(&page, "<main>", "id=\"residuals\"");
    assert_eq!(said.matches(" are far from the fit").count(), 1);
}

#[test]
fn the_residual_plot_finds_the_quantity_that_the_model_misses() {
    let rows = (1..=80).map(|run| format!("{run},{},{},{}\n", run * 7 % 11, run % 4, 1000 + run + 100 * (run % 4)));
    let model = ungrouped("launch + work + 0 * idle + 0 * stalls", "launch = { prior = 1000 }");
    let dir = fitted(&model, &("work,idle,stalls,cycles\n".to_owned() + &rows.collect::<String>()), &[]);
    let plot = dir.read("reports/runs/residuals.svg");
    assert_eq!(plot.lines().filter(|line| line.contains(" explains ")).nth(1), Some("stalls explains 100%"));
}

#[test]
fn a_model_that_misses_the_runs_is_not_accepted() {
    let dir = fitted(ROOFLINE, &runs(8, 4), &AT_PRIORS);
    assert_mentions(between(&dir.read(PAGE), "id=\"verdict\"", "</h2>"), &["Do not accept this card"]);
    assert_mentions(&dir.read("reports/index.html"), &["Do not accept this card"]);
}

#[test]
fn the_replaced_card_is_scored_on_todays_runs() {
    let dir = fitted(ROOFLINE, &runs(8, 4), &AT_PRIORS);
    let old_error = format!(">{:.1}%<", 100.0 * number(&dir.card("runs")["metrics"]["fit"]["mape"]));
    fit(&dir, &[]);
    let page = dir.read(PAGE);
    assert_mentions(between(&page, "Replaced card", "</tr>"), &["all of today's runs, not held out", &old_error]);
    assert_mentions(&page, &["better than the card that it replaces"]);
}

#[test]
fn a_second_fit_writes_the_same_bytes_at_any_thread_count() {
    let dir = fitted(ROOFLINE, &runs(8, 4), &[]);
    let first = (report(&dir), dir.read("reports/index.html"));
    fit(&dir, &["--threads", "1"]);
    assert!(first == (report(&dir), dir.read("reports/index.html")));
    assert_mentions(&dir.read(PAGE), &["No different card was replaced."]);
}

#[test]
fn nothing_of_an_earlier_report_remains() {
    let dir = fitted(ROOFLINE, &runs(8, 4), &[]);
    fit(dir.write("model.toml", ungrouped("ops", "")).write("runs.csv", "ops,cycles\n1,1\n2,2\n"), &[]);
    assert!(!report(&dir).concat().contains("plan 1"));
}

#[test]
fn a_quick_fit_removes_the_report_of_the_card_that_it_replaces_and_no_other() {
    let dir = fitted(ROOFLINE, &runs(8, 4), &[]);
    let (before, quick) = (report(&dir), ["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    dir.ok(&[&quick[..], &["--fits", "elsewhere"]].concat());
    assert!(before == report(&dir));
    dir.ok(&quick);
    assert!(!dir.path("reports/runs").exists() && !dir.read("reports/index.html").contains("runs/index.html"));
}

#[test]
fn the_index_links_every_report_whatever_its_name() {
    let dir = fitted(ROOFLINE, &runs(4, 2), &[]);
    dir.write("a #1.csv", runs(4, 2)).write("fits/notes.json", "{}");
    dir.ok(&["fit", "a #1.csv", "--model", "model.toml", "--splits", "1", "--resamples", "20"]);
    let links = ["href=\"runs/index.html\"", "href=\"a%20%231/index.html\"", "2 data sets"];
    assert_mentions(&dir.read("reports/index.html"), &links);
    assert_mentions(&dir.read(PAGE), &["href=\"../index.html\""]);
}

#[test]
fn labels_stay_text_and_numbers_stay_numbers() {
    let table = runs(4, 4)
        .replace("plan 1,", "</script><b>x\u{1},")
        .replace("plan 2,", "=1+1,")
        .replace("plan 3,", "-2+3,")
        .replace("plan 4,", "-1.5e3,")
        .replace('\n', ",@SUM(A1),own\n")
        .replacen("@SUM(A1),own", "+note,held_out", 1);
    let dir = fitted(ROOFLINE, &table, &[]);
    for name in ["index.html", "predicted.svg", "residuals.svg", "order.svg", "terms.svg"] {
        let text = dir.read(&format!("reports/runs/{name}"));
        assert!(text.contains("&lt;/script&gt;&lt;b&gt;x") && !text.contains("<b>x"), "{name}");
        assert!(name == "index.html" || !text.contains('\u{1}'), "{name} is not XML");
    }
    let rows = records(&dir.read("reports/runs/residuals.csv"));
    for label in ["'=1+1", "'-2+3", "-1.5e3"] {
        assert!(rows.iter().any(|row| row["label"] == label), "{label}");
    }
    assert_eq!([&rows[0]["'+note"], &rows[0]["input_held_out"]], ["'@SUM(A1)", "own"]);
    assert!(rows.iter().all(|row| row["error"].parse::<f64>().is_ok() && row["held_out"] != "own"));
}

#[test]
fn the_barest_models_and_tables_get_whole_reports() {
    let line = ungrouped("c * x", "c = { prior = 1 }");
    let signed = ungrouped("a + c * x", "a = { prior = 0, min = -inf }\nc = { prior = 1 }");
    let equal_times = "label,size,ops,bytes,cycles\na,1,1,1,9\nb,1,1,1,9\nc,1,2,1,9\n";
    let cases = [
        (line.as_str(), "x,cycles\n3,7\n", "No run was held out"),
        (&ungrouped("2 * x", ""), "x,cycles\n1,2\n2,4\n3,6\n", "Nothing is ranked"),
        (&signed, "x,cycles\n1,1\n2,4\n3,7\n4,10\n5,13\n", "-2 is no multiple of its prior"),
        (ROOFLINE, equal_times, "None: in every group"),
    ];
    for (model, table, expected) in cases {
        let report = report(&fitted(model, table, &[])).concat();
        assert_mentions(&report, &[expected]);
        let shown = report.replace(between(&report, "<script", "</body>"), "");
        assert!(!shown.contains("NaN") && !shown.contains("inf%"), "{table}");
    }
}

#[test]
fn a_prediction_of_zero_or_less_is_drawn_and_counted() {
    // The least-squares line through these is below zero at x = 1.
    let model = ungrouped("a + c * x", "a = { prior = 1, min = -inf }\nc = { prior = 1 }");
    let table = "x,cycles\n1,1\n2,1\n3,1\n4,1\n5,1\n6,55\n";
    let dir = fitted(&model, table, &["--loss", "squared", "--prior-weight", "0"]);
    let rows = records(&dir.read("reports/runs/residuals.csv"));
    assert!(rows.iter().any(|row| row["predicted"].parse::<f64>().unwrap() < 0.0));
    assert_mentions(&dir.read(PAGE), &["of zero or less"]);
    assert_mentions(&dir.read("reports/runs/residuals.svg"), &["<title>x=1\n", "\nruns.csv line 2</title>"]);
}

#[test]
fn one_large_group_is_binned_and_keeps_its_worst_run() {
    let dir = fitted(ROOFLINE, &(runs(1, 17_955) + "the stray,1,50000,1,900000\n"), &[]);
    let page = dir.read(PAGE);
    assert!(page.len() < 3_000_000);
    assert_mentions(between(&page, "<tr id=\"run-", "</tr>"), &["the stray", "runs.csv line 17957"]);
    assert_mentions(&dir.read("reports/runs/predicted.svg"), &["<title>the stray", " runs</title>"]);
    assert_eq!(dir.read("reports/runs/residuals.csv").lines().count(), 1 + 17_956);
}

#[test]
fn long_names_in_many_large_groups_leave_the_page_under_its_limit() {
    let mut table = "label,size,ops,bytes,cycles\n".to_owned();
    for run in 0..12_000u32 {
        let (ops, bytes, error) = (1 + run * 37 % 1009, 1 + run * 53 % 997, 100 + run * 71 % 89);
        let cycles = (40 + (5 * ops).max(4 * bytes)) * error / 100;
        writeln!(table, "{run}{},{}{},{ops},{bytes},{cycles}", "行<".repeat(50), run / 60, "列&".repeat(50)).unwrap();
    }
    assert!(fitted(ROOFLINE, &table, &[]).read(PAGE).len() < 3_000_000);
}

#[test]
fn a_tied_pick_names_every_run_in_the_tie_wherever_it_is_shown() {
    // The formula cannot tell the two apart, and their mean is 5% above the faster.
    let table = runs(8, 4) + "slow twin,9,10,10,99\nfast twin,9,10,10,90\n";
    let page = fitted(ROOFLINE, &table, &[]).read(PAGE);
    let picked = ["5.0%<small>mean of 2 tied", "fast twin</a><small>took 90 ", "or <a", "slow twin</a><small>took 99 "];
    assert_mentions(between(&page, "Groups ranked wrongly", "</table>"), &picked);
    assert_mentions(&page, &["fast twin or slow twin (a tie)", "2 tie: mean +5.0%", "<td>tied wrong pick, "]);
}

#[test]
fn counts_are_of_runs_and_a_matrix_rate_has_one_interval_and_its_unit() {
    let dir = Workdir::new();
    dir.ok(&["fit", &repo("measurements/wormhole-n150"), "--correct=false", "--splits", "1", "--resamples", "40"]);
    let (card, page) = (dir.card("wormhole-n150"), dir.read("reports/wormhole-n150/index.html"));
    for end in ["low", "high"] {
        let [rate, coefficient] = [&card["hardware"]["matrix_rates.LoFi"], &card["coefficients"]["per_cycle[LoFi]"]];
        assert_eq!(number(&rate[end]), number(&coefficient[end]));
    }
    let useful = calibrate::internal::text::figure(number(&card["matrix_rates"]["HiFi4"]["per_cycle"]["value"]) / 4.0);
    assert_mentions(between(&page, "<code>matrix_rates.HiFi4", "</tr>"), &[&format!(">{useful}<")]);
    assert_mentions(
        &page,
        &["for each core, each pass counted", "Measure plans with <code>math_fidelity=HiFi3</code>."],
    );
    let shown_by = format!(">{} runs</a>", card["hardware"]["matrix_rates.HiFi4"]["dominant_runs"]);
    assert_mentions(between(&page, "<code>matrix_rates.HiFi4", "</tr>"), &[&shown_by]);

    let table = runs(8, 4) + &"stray,9,10,20,900\n".repeat(3);
    let page = fitted(ROOFLINE, &table, &[]).read(PAGE);
    assert_mentions(&page, &["33 runs, from 35 rows (2 repeats merged)", "1 of 33 runs is far from the fit"]);
}

#[test]
fn a_term_named_as_another_column_keeps_a_name_of_its_own() {
    let model = ungrouped("error + note", "c = { prior = 1 }\n[terms]\nerror = 'c * x'\nnote = '2'");
    let dir = fitted(&model, "x,note,cycles\n1,a,3\n2,b,4\n3,c,5\n", &[]);
    // The second fit must know the first one's table for its own.
    fit(&dir, &[]);
    let table = dir.read("reports/runs/residuals.csv");
    assert!(table.starts_with(
        "x,note,cycles,file,line,measured,predicted,error,held_out,bottleneck,formula,error_term,note_term\n"
    ));
}
