//! Keeps the generated parts of `docs/reference/` current.
//!
//! A part stands between `<!-- generated:NAME -->` and `<!-- /generated -->`. It is written from the flags' help, the
//! schemas' descriptions or the model files, so those are what to edit.

mod commands;
mod keys;
mod models;

use calibrate::schema::Document;
use calibrate_price::model::parse::FUNCTIONS;

use crate::workdir::repo;

const REWRITE: &str = "CALIBRATE_REWRITE=1 cargo test --test cli test_reference";
const START: &str = "<!-- generated:";
const END: &str = "<!-- /generated -->";

/// The first paragraph of some help, as one line that ends a sentence. Later paragraphs are left to `--help` and the schemas.
fn first_paragraph(text: &str) -> String {
    let words: Vec<_> = text.split("\n\n").next().unwrap().split_whitespace().collect();
    format!("{}.", words.join(" ").trim_end_matches('.'))
}

fn in_backticks<N: AsRef<str>>(names: impl IntoIterator<Item = N>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

fn functions() -> String {
    FUNCTIONS.map(|(_, usage, gives)| format!("- {}: {gives}\n", in_backticks(usage.split(" or ")))).concat()
}

fn part(name: &str) -> String {
    match name {
        "commands" => commands::all(),
        "manifest" => keys::of_toml(Document::Manifest),
        "model" => keys::of_toml(Document::Model),
        "functions" => functions(),
        "models" => models::all(),
        _ => keys::of_card(name.strip_prefix("card/").unwrap_or_else(|| panic!("no part is called `{name}`"))),
    }
}

fn regenerated(page: &str) -> String {
    let mut pieces = page.split(START);
    let introduction = pieces.next().unwrap().to_owned();
    pieces.fold(introduction, |page, piece| {
        let (name, rest) = piece.split_once(" -->").expect("the marker is closed");
        let (_, after) = rest.split_once(END).expect("the part has an end marker");
        format!("{page}{START}{name} -->\n{}\n{END}{after}", part(name).trim())
    })
}

#[test]
fn the_reference_is_current() {
    for name in ["commands", "manifest", "model-files", "cards", "models"] {
        let path = repo(&format!("docs/reference/{name}.md"));
        let page = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        assert!(page.contains(START), "{path} has lost its markers");
        let current = regenerated(&page);
        match std::env::var_os("CALIBRATE_REWRITE") {
            Some(_) => std::fs::write(&path, current).unwrap(),
            None => assert!(page == current, "{path} is out of date; run: {REWRITE}"),
        }
    }
}
