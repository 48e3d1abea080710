use std::io::Write;

use calibrate::Result;
use clap_complete::Shell;

use super::outcome::Outcome;
use super::output;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate completions bash > ~/.local/share/bash-completion/completions/calibrate")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut commands: clap::Command) -> Result<Outcome> {
        // Into memory first, since the generator panics where it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut commands, "calibrate", &mut script);
        output::write(|output| output.write_all(&script))?;
        Ok(Outcome::Success)
    }
}
