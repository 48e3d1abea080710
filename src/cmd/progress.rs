//! A progress bar on standard error, drawn only on a terminal.

use indicatif::{ProgressBar, ProgressStyle};

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(name: &str) -> Self {
        let style =
            ProgressStyle::with_template("{prefix}: {msg} {wide_bar} {pos}/{len} {elapsed}").expect("a valid template");
        Self(
            ProgressBar::new(1)
                .with_style(style)
                .with_prefix(name.to_owned())
                .with_finish(indicatif::ProgressFinish::AndClear),
        )
    }
}

impl calibrate::Progress for Bar {
    fn stage(&self, name: &str, steps: usize) {
        self.0.set_length(steps as u64);
        self.0.set_position(0);
        self.0.set_message(name.to_owned());
    }

    fn step(&self) {
        self.0.inc(1);
    }

    fn note(&self, note: &str) {
        // Outside `suspend`, which holds the bar's lock.
        let note = format!("{}: {note}", self.0.prefix());
        self.0.suspend(|| super::output::labelled("note", &note));
    }
}
