//! Sets `cfg(corpus)` where `CALIBRATE_CORPUS` is set, so that the tests which need it show as
//! ignored without it.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(corpus)");
    println!("cargo::rerun-if-env-changed=CALIBRATE_CORPUS");
    if std::env::var_os("CALIBRATE_CORPUS").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=corpus");
    }
}
