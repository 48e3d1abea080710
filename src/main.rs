//! The `calibrate` command.

fn main() -> std::process::ExitCode {
    calibrate::cmd::run(std::env::args_os()).into()
}
