//! `apply` on files as users keep them. The cards' values are set by hand, so each expected line is known.

use calibrate::Card;
use calibrate::apply::{Options, apply};
use serde_json::{Value, json};

use crate::workdir::{Workdir, assert_mentions, repo, unwrapped};

/// A card with three rates, whose runs had no HiFi3 and do not determine LoFi.
fn card() -> Value {
    let mut card: Value = serde_json::from_slice(&std::fs::read(repo("fits/wormhole-n150.json")).unwrap()).unwrap();
    for (name, value) in [("c_launch", 1637.4), ("c_feed", 0.85), ("c_dram", 2.5e-7), ("per_cycle[HiFi4]", 3745.123456)]
    {
        card["coefficients"][name]["value"] = value.into();
        card["coefficients"][name]["status"] = "fitted".into();
    }
    card["hardware"]["matrix_rates.HiFi4"]["fitted"] = 3745.25.into();
    card["hardware"]["matrix_rates.LoFi"]["fitted"] = 3449.0.into();
    card["hardware"]["matrix_rates.LoFi"]["doubts"] = json!(["no run is limited by its term"]);
    card["matrix_rates"]["LoFi"]["per_cycle"] = json!({ "value": 4096.0, "provenance": "Published" });
    card
}

fn with_card(card: &Value) -> Workdir {
    let dir = Workdir::new();
    dir.write("card.json", card.to_string());
    dir
}

/// `«old|new»` in a file stands for what it has before and after. A second run changes nothing.
#[track_caller]
fn assert_rewrites(name: &str, both: &str) {
    let side = |side: usize| -> String {
        let parts = both.split(['«', '»']).enumerate();
        parts.map(|(at, part)| if at % 2 == 1 { part.split('|').nth(side).unwrap() } else { part }).collect()
    };
    let (dir, card) = (Workdir::new(), Card::from_json(&card().to_string()).unwrap());
    dir.write(name, side(0));
    for is_second in [false, true] {
        let applied = apply(&card, &[dir.path(name)], &Options::default()).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!((dir.read(name), applied.up_to_date), (side(1), is_second));
    }
}

#[test]
fn yaml_keeps_its_layout_and_gets_floats_that_every_version_reads() {
    assert_rewrites(
        "chip.yaml",
        r#"# Lines marked "calibrate: NAME" are rewritten.
# calibrate: do not edit them by hand
calibrate: true
launch_2:   «1000|1637»    # calibrate: c_launch
share: «0.5|0.85» # 2 engines at 1 GHz; calibrate: c_feed; was 0.4
tiny: «1.0|2.5e-7»  # calibrate: c_dram
big: «1e3|1.0e+9»  # calibrate: c_launch / 1637.4 * 1e9
quoted: "«1.5|0.85»"  # calibrate: c_feed
delay: '«10|1637» ns'  # calibrate: c_launch
rate: {id: 3, name: core#0, it's: «4096.0|3745.25», unit: "2 passes # each", memory: ddr4-2400} # calibrate: matrix_rates.HiFi4
list:
  - «1.0|-0.85»  # calibrate: -c_feed
  - «-1.0|3745.123»  # calibrate: per_cycle[hifi4]
  - «+1.0|+0.85»  #calibrate:c_feed
  - 0.850  # calibrate: c_feed
# old: 900  # calibrate: c_launch
other: 7  # to calibrate: run `make fit`
text: "1 # calibrate: c_launch"
"#,
    );
}

#[test]
fn toml_json_and_python_are_read_by_their_own_rules() {
    assert_rewrites(
        "chip.toml",
        "path = 'C:\\'\nlaunch = «1_000|1_637» # calibrate: c_launch\nnote = '''\nx = 1 # calibrate: nothing\n'''\n\
         rate = { value = «4.096E3|3.74525E+3», cite = 'table #3' } # calibrate: `matrix_rates.HiFi4`\n",
    );
    assert_rewrites(
        "chip.json",
        "{ \"url\": \"http://a/1\", \"HiFi4\": «4096|3745», // calibrate: matrix_rates.HiFi4\n\
         \"pair\": [«0.1|0.85» /* calibrate: c_feed */, «2|1637» /* calibrate: c_launch */] }",
    );
    assert_rewrites(
        "chip.py",
        r#""""Mark a line so:

    RATE = 1.0  # calibrate: NAME
"""
A: float = «.5|0.85»  # calibrate: c_feed  # noqa: E501
B = n // 2 + «100|1637»  # calibrate: c_launch
C = «1.|1637.4» * c_2  # noqa  # calibrate: c_launch
D = x-«1.5| -0.85»  # calibrate: 0 - c_feed
E = x - «1.5|0.85»  # calibrate: min(c_feed, 1)
F = «3|1»  # calibrate: ceil(c_feed)
"#,
    );
}

#[test]
fn rust_and_c_keep_each_literals_type() {
    assert_rewrites(
        "costs.rs",
        r##"use calibrate::Card; // see calibrate::apply
const A: u32 = «4_096|3_745»u32; // calibrate: matrix_rates.HiFi4
const B: f32 = «1.5|0.85»_f32; // calibrate: c_feed
const C: f64 = «1|0.85»f64; // calibrate: c_feed
const D: u16 = 0x«00ff|0665»; // calibrate: c_launch
const E: [f64; 4] = [«1.0|0.85»; 4]; // calibrate: c_feed
const F: (&'static str, f64, &'static str) = ("//", «1.0|0.85», r#"" // 3"#); // calibrate: c_feed
#[cfg(v2)] let g = «1.0|0.85».max(pair.0) as f64 * Fidelity::HiFi4; /* 2 */ // calibrate: c_feed
let h = 0..«10|1637»; // calibrate: c_launch
/* const OLD: u32 = 1; // calibrate: gone
   const OLDER: u32 = 2; // calibrate: gone */
"##,
    );
    assert_rewrites(
        "costs.hpp",
        "#define LAUNCH «100|1637»ULL /* calibrate: c_launch */\n\
         #define BIAS «-1.5|0.85»f // calibrate: c_feed\n\
         constexpr int64_t kRate{«4'096|3'745'250»}; ///< calibrate: matrix_rates.HiFi4 * 1000\n\
         float a = '\"' * «1.|0.85»f; // see #12, calibrate: c_feed // NOLINT\n\
         long double b = «1e-3|2.5e-7»L; /** calibrate: c_dram **/\n",
    );
}

#[test]
fn other_languages_have_their_own_comments() {
    assert_rewrites("dram.ini", "tRCD=«14|1637» ; 2 ranks, calibrate: c_launch\n");
    assert_rewrites("chip.xml", "<rate id=\"3\" value=\"«1.0|0.85»\"/> <!-- calibrate: c_feed -->\n");
    assert_rewrites("chip.h.in", "#define A «1|1637» // calibrate: c_launch\nb = «1.0|0.85» ! calibrate: c_feed\n");
}

#[test]
fn every_other_byte_of_a_file_stays() {
    let dir = with_card(&card());
    let file = |a: &str, b: &str| {
        let first = format!("\u{feff}a:\t{a} # calibrate: c_launch\r\n\r\n# caf");
        [first.as_bytes(), b"\xe9 \xff\r\nb: ", b.as_bytes(), b" # \xb5s, calibrate: c_feed"].concat()
    };
    dir.write("chip.yaml", file("1", "1.0")).ok(&["apply", "card.json", "chip.yaml"]);
    assert_eq!(std::fs::read(dir.path("chip.yaml")).unwrap(), file("1637", "0.85"));
}

#[test]
#[cfg(unix)]
fn a_link_stays_a_link_and_a_file_named_twice_is_written_once_with_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let dir = with_card(&card());
    dir.write("real/run.sh", "LAUNCH=1 # calibrate: c_launch\n");
    std::fs::set_permissions(dir.path("real/run.sh"), PermissionsExt::from_mode(0o750)).unwrap();
    std::os::unix::fs::symlink("real/run.sh", dir.path("link.sh")).unwrap();
    let output = dir.ok(&["apply", "card.json", "link.sh", "real/run.sh", "./link.sh"]).stdout;
    assert_eq!(
        output,
        "link.sh:1: c_launch: 1 -> 1637\n1 marked number: 1 changed, 0 up to date, 0 left undetermined\n"
    );
    assert_eq!(dir.read("real/run.sh"), "LAUNCH=1637 # calibrate: c_launch\n");
    assert!(dir.path("link.sh").is_symlink());
    assert_eq!(dir.path("link.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn check_writes_nothing_and_fails_until_the_file_is_current() {
    let (dir, old) = (with_card(&card()), "a: 1 # calibrate: c_launch\nb: 1 # calibrate: matrix_rates.LoFi\n");
    let check = ["apply", "card.json", "chip.yaml", "--check", "--json"];
    let found: Value = serde_json::from_str(&dir.write("chip.yaml", old).exits(1, &check).stdout).unwrap();
    let first =
        json!({ "file": "chip.yaml", "line": 1, "expression": "c_launch", "old": "1", "new": "1637", "doubt": null });
    assert_eq!((&found["numbers"][0], &found["written"], &*dir.read("chip.yaml")), (&first, &json!(false), old));
    dir.ok(&check[..3]);
    dir.ok(&check);
    dir.exits(1, &[&check[..], &["--all"]].concat());
}

#[test]
fn an_undetermined_value_is_left_and_named_and_all_writes_the_fitted_one() {
    let marks = ["matrix_rates.LoFi", "c_launch + per_cycle[HiFi3]", "matrix_rates.HiFi3"];
    let file = |values: [u32; 3]| -> String {
        values.iter().zip(marks).map(|(value, mark)| format!("- {value} # calibrate: {mark}\n")).collect()
    };
    let dir = with_card(&card());
    let output = dir.write("chip.yaml", file([1, 2, 3])).ok(&["apply", "card.json", "chip.yaml"]).stdout;
    assert_eq!(dir.read("chip.yaml"), file([1, 2, 3]));
    assert_mentions(
        &output,
        &["chip.yaml:1: matrix_rates.LoFi: left at 1", "`per_cycle[HiFi3]`: it is unexercised", "3 left"],
    );
    // HiFi3's coefficient is at its prior of 3500, and the card has no such rate at all.
    assert_mentions(&dir.ok(&["apply", "card.json", "chip.yaml", "--all"]).stdout, &["chip.yaml:3:", "1 left"]);
    assert_eq!(dir.read("chip.yaml"), file([3449, 5137, 3]));
}

#[test]
fn one_bad_line_is_refused_by_file_and_line_and_no_file_changes() {
    let (dir, good) = (with_card(&card()), "a: 1 # calibrate: c_launch\n");
    dir.write("good.yaml", good);
    for (line, cause) in [
        ("a = 1.0; // calibrate: c_lanch", "The nearest is `c_launch`"),
        ("a = 1.0; // in cycles, calibrate: c_lanch", "no coefficient or hardware figure `c_lanch`"),
        ("a = 1.0; // calibrate: matrix_rates.HiFi5", "`matrix_rates.HiFi5`"),
        ("a = 1.0; // calibrate: c_launch in cycles", "after a `;`"),
        ("a = 1.0; // in cycles, calibrate: c_launch *", "expected a value"),
        ("a = 1.0; // calibrate: 2024-01-05", "names nothing"),
        ("a = 1.0; // calibrate: c_launch / 0", "no finite number"),
        ("a = c_2 as f64; // 3 calibrate: c_launch", "no number"),
        ("const A: [f64; 4] = [ // calibrate: c_launch", "no number"),
        ("// calibrate: c_launch", "no number"),
        ("a = 1.0; /* calibrate: c_launch */ /* calibrate: c_feed */", "no number of its own"),
        ("a = 1u64 << 10; // calibrate: c_launch", "a power or a shift"),
        ("a = 10**3; // Calibrate: c_launch", "a power or a shift"),
        ("a = 1.2.3; // calibrate: c_launch", "`1.2.3`"),
        ("a = 1; // calibrate: c_feed", "0.85 would be lost in rounding"),
        ("a = 1; // calibrate: c_feed * 3", "2.55 would be lost in rounding"),
        ("a = 1u8; // calibrate: c_launch", "does not fit"),
        ("a = 1UL; // calibrate: -c_launch", "does not fit"),
        ("a = 1.0f32; // calibrate: c_launch * 1e40", "does not fit"),
    ] {
        dir.write("bad.rs", format!("let b = 5;\n{line}\n"));
        let refusal = dir.refused(&["apply", "card.json", "good.yaml", "bad.rs"]);
        assert_mentions(&refusal, &["bad.rs, line 2, column", cause]);
    }
    dir.write("wide.yaml", b"\xff\xfea\0");
    for (path, cause) in [("missing.yaml", "cannot read"), (".", "not a regular file"), ("wide.yaml", "UTF-16")] {
        assert_mentions(&dir.refused(&["apply", "card.json", "good.yaml", path]), &[path, cause]);
    }
    assert_eq!(dir.read("good.yaml"), good);
}

#[test]
fn a_rejected_card_is_refused_and_a_doubtful_one_or_an_unmarked_file_is_warned_of() {
    let mut card = card();
    card["findings"] = json!([{ "kind": "lack_of_fit", "message": "", "headline": "", "remedy": "" }]);
    let dir = with_card(&card);
    dir.write("chip.yaml", "a: 1 # calibrate: c_launch\n").write("plain.yaml", "a: 1\n");
    let warnings = unwrapped(&dir.exits(1, &["apply", "card.json", "chip.yaml", "plain.yaml", "--check"]).stderr);
    assert_mentions(&warnings, &["was edited", "model misses the runs", "plain.yaml has no line that is marked"]);
    let corrected = dir.ok(&["apply", &repo("tests/fixtures/format-2/card.json"), "plain.yaml"]).stderr;
    assert_mentions(&unwrapped(&corrected), &["a learned correction"]);

    card["verdict"] = json!({ "grade": "reject", "reasons": ["It fits poorly."] });
    let refusal = dir.write("card.json", card.to_string()).refused(&["apply", "card.json", "chip.yaml", "--all"]);
    assert_mentions(&refusal, &["card.json", "`reject`", "It fits poorly."]);
    assert_eq!(dir.read("chip.yaml"), "a: 1 # calibrate: c_launch\n");
}
