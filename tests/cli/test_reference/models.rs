//! The built-in models, from their files and the comments in them.

use calibrate::internal::models;
use toml_edit::{DocumentMut, Table};

use super::{first_paragraph, in_backticks};

/// The first paragraph of the comment above a key, if it has one.
fn comment(table: &Table, key: &str) -> Option<String> {
    let above = table.key(key)?.leaf_decor().prefix()?.as_str()?.trim();
    let lines: Vec<_> = above.lines().map(|line| line.trim_start_matches('#')).collect();
    (!lines.is_empty()).then(|| first_paragraph(&lines.join("\n")))
}

/// A column with neither a comment nor a description shares the entry of the one above it.
fn columns(table: &Table) -> String {
    let mut entries = Vec::<(Vec<String>, String)>::new();
    for (name, column) in table {
        let description = column.get("description").and_then(|text| text.as_str()).map(first_paragraph);
        entries.extend(comment(table, name).or(description).map(|meaning| (Vec::new(), meaning)));
        let default = column.get("default").map(|value| format!("={}", value.to_string().trim())).unwrap_or_default();
        entries.last_mut().expect("the first column has a comment").0.push(format!("{name}{default}"));
    }
    entries.iter().map(|(names, meaning)| format!("- {}: {meaning}\n", in_backticks(names))).collect()
}

fn section(name: &str) -> String {
    let file: DocumentMut = models::built_in(name).unwrap().text().parse().unwrap();
    let purpose = comment(&file, "format").expect("the file starts with what the model is for");
    let ranking = match file.get("group").and_then(|group| group.as_array()) {
        Some(group) => format!("Groups share {}", in_backticks(group.iter().filter_map(|column| column.as_str()))),
        None => "Nothing is ranked".to_owned(),
    };
    let names =
        [("Coefficients", "coefficients"), ("Counters", "observed"), ("Tuples", "tuples")].map(|(title, key)| {
            let table = file.get(key).and_then(|table| table.as_table());
            table.map(|table| format!("{title}: {}.\n\n", in_backticks(table.iter().map(|(name, _)| name))))
        });
    format!(
        "## {name}\n\n{purpose} Times are in the column `{}`. {ranking}.\n\n{}\n{}",
        file["measured"].as_str().unwrap(),
        columns(file["columns"].as_table().unwrap()),
        String::from_iter(names.into_iter().flatten())
    )
}

pub fn all() -> String {
    models::names().map(section).collect()
}
