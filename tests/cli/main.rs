//! The tests of the binary and the library, in one crate so that it links once.

#[path = "../support/family.rs"]
mod family;
#[path = "../support/faults.rs"]
mod faults;
#[path = "../support/folds.rs"]
mod folds;
#[path = "../support/generate.rs"]
mod generate;
#[path = "../support/outside.rs"]
mod outside;
#[path = "../support/replay.rs"]
mod replay;
mod runs;
#[path = "../support/simple.rs"]
mod simple;
#[path = "../support/simulated.rs"]
mod simulated;
#[path = "../support/suite.rs"]
mod suite;
mod test_apply;
mod test_architecture;
mod test_asking;
mod test_audit;
mod test_bad_input;
mod test_cancel;
mod test_cannot_run;
mod test_chips;
mod test_chooser;
mod test_cliffs;
mod test_columns;
mod test_constants;
mod test_correction;
mod test_cutlass;
mod test_default;
mod test_diff;
mod test_directories;
mod test_documents;
mod test_draft;
mod test_drift;
mod test_examples;
mod test_export;
mod test_expressions;
mod test_external;
mod test_failed_runs;
mod test_faults;
mod test_fit;
mod test_formats;
mod test_gates;
mod test_held_out;
mod test_init;
mod test_join;
mod test_joint;
mod test_joint_uses;
mod test_json;
mod test_labels;
mod test_layouts;
mod test_least_squares;
mod test_library;
mod test_limits;
mod test_logs;
mod test_manifests;
#[cfg(unix)]
mod test_measure;
#[cfg(unix)]
mod test_measure_output;
#[cfg(unix)]
mod test_measure_repeats;
mod test_measurements;
mod test_observed;
mod test_outputs;
#[cfg(feature = "parquet")]
mod test_parquet;
mod test_per;
mod test_predict;
mod test_priors;
mod test_programs;
mod test_propose;
mod test_quality;
mod test_random_tables;
mod test_ranking;
#[cfg(feature = "serve")]
mod test_reference;
mod test_report;
mod test_roles;
mod test_routes;
mod test_search;
#[cfg(feature = "serve")]
mod test_serve;
#[cfg(feature = "serve")]
mod test_serve_gate;
mod test_settle;
mod test_status;
mod test_suggest;
mod test_tilesim;
mod test_tools;
mod test_tutorial;
mod test_typed;
mod test_verdict;
mod test_warm_start;
mod test_workbooks;
#[path = "../support/tiled.rs"]
mod tiled;
#[path = "../support/totals.rs"]
mod totals;
#[path = "../support/winners.rs"]
mod winners;
mod workdir;
