//! The `calibrate` command.

mod cmd;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match cmd::cli::Cli::parse().run() {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            cmd::output::error(&error);
            ExitCode::from(cmd::outcome::Outcome::BadInput as u8)
        }
    }
}
