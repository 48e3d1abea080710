use std::path::PathBuf;

use calibrate::internal::{files, text};
use calibrate::{Error, ErrorKind, Result};

use super::outcome::Outcome;
use super::output;

/// The files of a new project. The runs and their credit are those that this repository ships.
const STARTER: [(&str, &str); 5] = [
    ("models/roofline.toml", include_str!("../../starter/roofline.toml")),
    ("measurements/sample/calibrate.toml", include_str!("../../starter/manifest.toml")),
    ("measurements/sample/matmuls.csv", include_str!("../../measurements/wormhole-n150/matmuls.csv")),
    ("measurements/sample/README.md", include_str!("../../starter/credit.md")),
    ("measurements/sample/LICENSE", include_str!("../../LICENSE-APACHE")),
];

/// Start a project, with a sample data set, its manifest and a model file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  calibrate init my-chip && cd my-chip && calibrate fit measurements/")]
pub struct Init {
    /// The project's folder. No existing file is overwritten
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<Outcome> {
        let starter = STARTER.map(|(name, contents)| (self.directory.join(name), contents.as_bytes().to_vec()));
        let paths = || starter.iter().map(|(path, _)| path);
        let taken: Vec<_> = paths().filter(|path| path.symlink_metadata().is_ok()).map(|path| path.display()).collect();
        if !taken.is_empty() {
            let message = format!("nothing was written, since it would overwrite {}", text::list(taken, STARTER.len()));
            return Err(Error::new(ErrorKind::Usage, message).with_remedy("Name a new directory: calibrate init DIR"));
        }
        files::replace_all(&starter)?;
        let written: String = paths().map(|path| format!("wrote {}\n", path.display())).collect();
        let place = if self.directory.as_os_str() == "." {
            String::new()
        } else {
            format!(", in {}", self.directory.display())
        };
        output::print(&format!("{written}\nNext{place}: calibrate fit measurements/\n"))?;
        Ok(Outcome::Success)
    }
}
