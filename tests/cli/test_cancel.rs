//! Long calls stop when asked, and never return what they had so far.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use calibrate::propose::{Options, propose};
use calibrate::suggest::{Goal, suggest_for};
use calibrate::{ErrorKind, Manifest, Progress, Result, Settings, Table};

use crate::generate::{self, PlanConstants};
use crate::runs::read;

/// Cancels at one poll only, as a check for signals does.
struct CancelAt {
    poll: usize,
    polls: AtomicUsize,
}

impl Progress for CancelAt {
    fn is_cancelled(&self) -> bool {
        self.polls.fetch_add(1, Ordering::Relaxed) == self.poll
    }
}

/// Cancels `call` at its first poll, its last, and evenly between.
#[track_caller]
fn assert_cancellable(call: impl Fn(&dyn Progress) -> Result<()>) {
    let at = |poll| CancelAt { poll, polls: AtomicUsize::new(0) };
    let never = at(usize::MAX);
    call(&never).unwrap();
    let last = never.polls.into_inner().checked_sub(1).expect("the call polls");
    for poll in (0..=6).map(|sixth| last * sixth / 6) {
        assert_eq!(call(&at(poll)).unwrap_err().kind(), ErrorKind::Cancelled, "at poll {poll} of {last}");
    }
}

#[test]
fn every_long_call_can_be_cancelled_at_any_point() {
    let mut rng = generate::rng(51);
    let runs = PlanConstants::draw(&mut rng).measure(&generate::plans(16, 4, &mut rng), 0.02, &mut rng);
    let data = read("plan", "", generate::csv(&runs[..32])).unwrap();
    let candidates = Arc::new(Table::from_bytes("candidates", generate::csv(&runs).into()).unwrap());
    let mut settings = Settings::default();
    (settings.starts, settings.splits, settings.resamples) = (2, 1, 20);
    let mut options = Options::default();
    options.max_terms = 1;
    let card = calibrate::fit(&data, &settings, &()).unwrap().card;

    assert_cancellable(|progress| calibrate::fit(&data, &settings, progress).map(drop));
    assert_cancellable(|progress| calibrate::audit(&data, &settings, progress).map(drop));
    assert_cancellable(|progress| propose(&data, &settings, &options, progress).map(drop));
    assert_cancellable(|progress| suggest_for(Goal::Card, &card, None, &candidates, &data, 8, progress).map(drop));
    assert_cancellable(|progress| card.ask(&candidates, &Manifest::default(), &Default::default(), progress).map(drop));
    assert_eq!(calibrate::fit(&data, &settings, &()).unwrap().card.to_json(), card.to_json());
}

#[test]
fn a_cancelled_fit_does_none_of_its_later_work() {
    #[derive(Default)]
    struct CancelAfterOneStep(AtomicUsize);
    impl Progress for CancelAfterOneStep {
        fn stage(&self, name: &str, _: usize) {
            assert_ne!(name, "resampling");
        }

        fn step(&self) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }

        fn is_cancelled(&self) -> bool {
            self.0.load(Ordering::Relaxed) > 0
        }
    }
    let data = read("plan", "", crate::runs::PLANS).unwrap();
    let error = calibrate::fit(&data, &Settings::default(), &CancelAfterOneStep::default()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}
