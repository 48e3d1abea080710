//! One price by every route: `predict`, the library's calls, the pricer, the service and exported source.

mod cards;
mod rules;
#[allow(clippy::duplicate_mod, reason = "the service's own tests keep theirs private")]
#[path = "../support/service.rs"]
mod service;
mod sources;

use std::sync::Arc;

use calibrate::{Card, Columns, Manifest, Prediction, Table};

use self::cards::{COLUMNS, Plan};
use self::service::Service;
use crate::generate;
use crate::workdir::{Workdir, assert_close, records};

const CARDS: usize = 8;
const CANDIDATES: usize = 120;

/// What `predict` says of each row of a table; `None` for one that the card's `where` leaves out.
struct Expected(Vec<Option<Prediction>>);

impl Expected {
    fn of(card: &Card, table: &Arc<Table>) -> Self {
        let (predictions, mut rows) = (card.predict(table).unwrap(), vec![None; CANDIDATES]);
        predictions.input_rows().iter().zip(predictions.rows()).for_each(|(input, row)| rows[input.row] = Some(*row));
        Self(rows)
    }

    /// A route that gives only a number gives NaN for a row that is left out or not valid.
    #[track_caller]
    fn assert_times(&self, times: &[f64], route: &str) {
        assert_eq!(times.len(), self.0.len(), "{route}");
        for (index, (row, &time)) in self.0.iter().zip(times).enumerate() {
            match row.filter(|row| row.excluded != Some(calibrate::Exclusion::Invalid)) {
                Some(row) => {
                    assert!((time / row.predicted - 1.0).abs() < 1e-9, "{route}, row {index}: {time} for {row:?}")
                }
                None => assert!(time.is_nan(), "{route}, row {index}: {time} for {row:?}"),
            }
        }
    }

    /// A row's rank, which for one that cannot win is the last.
    fn rank(&self, row: usize) -> usize {
        self.0[row].filter(|row| row.excluded.is_none()).map_or(usize::MAX, |row| row.rank)
    }

    fn tiers(&self) -> Vec<f64> {
        let tier = |row: &Option<Prediction>| Some(row.filter(|row| row.excluded.is_none())?.unseen_levels as f64);
        self.0.iter().map(|row| tier(row).unwrap_or(f64::INFINITY)).collect()
    }
}

#[test]
fn every_route_gives_the_price_and_the_order_of_predict_on_random_cards() {
    let (dir, mut rng) = (Workdir::new(), generate::rng(28));
    let names: Vec<_> = (0..CARDS).map(|index| format!("card{index}")).collect();
    names.iter().enumerate().for_each(|(index, name)| cards::write_data_set(&dir, name, index, &mut rng));
    dir.ok(&["fit", "runs"]);
    let plans = cards::candidates(&mut rng, CANDIDATES);
    let text = cards::table(&plans, |_| None);
    let table = Arc::new(Table::read(dir.write("plans.csv", &text).path("plans.csv")).unwrap());
    let column = |(at, (name, _)): (usize, &(&'static str, _))| (*name, plans.iter().map(move |plan| plan.cell(at)));
    let arrays = COLUMNS.iter().enumerate().map(column).fold(Columns::new(), |all, (name, cells)| {
        match cells.clone().map(str::parse).collect::<Result<Vec<f64>, _>>().ok().filter(|_| name != "version") {
            Some(numbers) => all.with(name, numbers).unwrap(),
            None => all.with(name, cells.map(str::to_owned).collect::<Vec<_>>()).unwrap(),
        }
    });
    let arrays = Arc::new(Table::from_columns("plans", arrays).unwrap());
    let service = Service::start(dir.command(&["serve", "runs"]).env_remove("CALIBRATE_TOKEN"));

    let mut all = Vec::new();
    for name in &names {
        let path = format!("fits/{name}.json");
        let card = Card::load(dir.path(&path)).unwrap();
        println!("{name}: {}{}", dir.read(&format!("runs/{name}/calibrate.toml")), card.model.text());
        let (expected, printed) = (Expected::of(&card, &table), dir.ok(&["predict", &path, "plans.csv"]).stdout);
        for (row, line) in expected.0.iter().flatten().zip(records(&printed)) {
            assert_close(line["predicted"].parse().unwrap(), row.predicted, 0.0);
        }
        assert_eq!(service.post(&format!("/v1/cards/{name}/predict?wait=240"), &text).is(200).body, printed);
        assert_eq!(Expected::of(&card, &arrays).0, expected.0);
        for table in [&table, &arrays] {
            expected.assert_times(&card.price(table, &Manifest::default(), &()).unwrap(), "Card::price");
        }
        let light = calibrate_price::Card::load(dir.path(&path)).unwrap();
        for pricer in [card.pricer::<Plan>().unwrap(), light.pricer().unwrap()] {
            expected.assert_times(&pricer.price_all(&plans), "Pricer::price_all");
            expected.assert_times(&Vec::from_iter(plans.iter().map(|plan| pricer.price(plan))), "Pricer::price");
            for size in COLUMNS[0].1 {
                let rows: Vec<_> = (0..plans.len()).filter(|&row| plans[row].cell(0) == *size).collect();
                let order = pricer.rank(&Vec::from_iter(rows.iter().map(|&row| plans[row])));
                assert!(order.iter().map(|&at| expected.rank(rows[at])).is_sorted(), "Pricer::rank");
            }
        }
        all.push(expected);
    }
    for (route, answers) in sources::answers(&dir, &names, &plans) {
        assert_eq!(answers.len(), CARDS * CANDIDATES, "{route}");
        for ((name, expected), answers) in names.iter().zip(&all).zip(answers.chunks(CANDIDATES)) {
            let (times, tiers): (Vec<_>, Vec<_>) = answers.iter().copied().unzip();
            expected.assert_times(&times, &format!("{route} of {name}"));
            for (row, (tier, own)) in tiers.into_iter().zip(expected.tiers()).enumerate() {
                assert_eq!(tier, own, "{route} of {name}: {:?}", text.lines().nth(row + 1));
            }
        }
    }

    // The cards must have tried each kind of row.
    let rows = || all.iter().flat_map(|expected| &expected.0);
    assert!(rows().any(Option::is_none) && rows().flatten().any(|row| row.unseen_levels > 1));
    assert!(rows().flatten().any(|row| row.correction.is_some()));
    for why in [None, Some(calibrate::Exclusion::Invalid), Some(calibrate::Exclusion::Failed)] {
        assert!(rows().flatten().any(|row| row.excluded == why), "{why:?}");
    }
}
