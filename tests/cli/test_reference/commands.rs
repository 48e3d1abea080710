//! Every command and flag, from their definitions.

use clap::{Arg, Command};
use indexmap::{IndexMap, IndexSet};

use super::{first_paragraph, in_backticks};

/// The heading of the shared flags that have none in `--help`.
const OTHERS: &str = "Other shared flags";

/// A flag's name and value, or a positional argument.
fn signature(arg: &Arg) -> String {
    let words: Vec<_> = arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let value = match words.is_empty() || arg.is_hide_possible_values_set() {
        true => arg.get_value_names().map_or(arg.get_id().as_str().to_uppercase(), |names| names[0].to_string()),
        false => words.join("|"),
    };
    let short = arg.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let most_values = arg.get_num_args().expect("the command is built").max_values();
    match arg.get_long() {
        Some(long) if most_values == 0 => format!("{short}--{long}"),
        Some(long) if arg.is_require_equals_set() => format!("{short}--{long}[={value}]"),
        Some(long) => format!("{short}--{long} {value}"),
        None if arg.is_last_set() => format!("-- {value}..."),
        None if most_values > 1 => format!("{value}..."),
        None => value,
    }
}

fn entry(arg: &Arg) -> String {
    let help = first_paragraph(&arg.get_help().expect("every argument has help").to_string());
    let default = arg.get_default_values().first().filter(|_| arg.get_action().takes_values());
    let default = default.map(|value| format!(" Default: `{}`.", value.display())).unwrap_or_default();
    format!("- `{}`: {help}{default}\n", signature(arg))
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| arg.get_id() != "help" && !arg.is_global_set())
}

/// The command with its positional arguments and required flags.
fn usage(command: &Command) -> String {
    let shown = arguments(command).filter(|arg| arg.is_positional() || arg.is_required_set()).map(|arg| {
        let signature = signature(arg);
        let signature = signature.split_once(", ").map_or(&*signature, |(_short, long)| long);
        if arg.is_required_set() { format!(" {signature}") } else { format!(" [{signature}]") }
    });
    format!("calibrate {}{}", command.get_name(), shown.collect::<String>())
}

fn section(command: &Command, is_shared: impl Fn(&Arg) -> bool) -> String {
    let about = command.get_long_about().or(command.get_about()).expect("every command has help").to_string();
    let about: Vec<_> = about.split("\n\n").map(first_paragraph).collect();
    let (shared, own): (Vec<_>, Vec<_>) = arguments(command).partition(|arg| is_shared(arg));
    let reference = |arg: &&Arg| match arg.get_help_heading() {
        Some(heading) => format!("[{heading}](#{})", heading.to_lowercase().replace(' ', "-")),
        None => in_backticks(arg.get_long().map(|long| format!("--{long}"))),
    };
    let shared = Vec::from_iter(shared.iter().map(reference).collect::<IndexSet<_>>());
    let shared = if shared.is_empty() { String::new() } else { format!("- Shared: {}.\n", shared.join(", ")) };
    let own: String = own.into_iter().map(entry).collect();
    format!("## {}\n\n`{}`\n\n{}\n\n{own}{shared}\n", command.get_name(), usage(command), about.join(" "))
}

/// A section for each command, and then the flags that several commands define in the same words.
pub fn all() -> String {
    let mut root = calibrate::cmd::definition().disable_help_subcommand(true);
    root.build();
    let every_argument = || root.get_subcommands().flat_map(arguments);
    let is_same = |a: &Arg, b: &Arg| a.get_help_heading() == b.get_help_heading() && entry(a) == entry(b);
    let is_repeated = |arg: &Arg| !arg.is_positional() && every_argument().filter(|own| is_same(own, arg)).count() > 1;
    // A flag with no heading is looked up by its name, so only the first of its meanings can be shared.
    let is_first_meaning = |arg: &Arg| {
        let is_namesake = |own: &&Arg| own.get_long() == arg.get_long() && own.get_help_heading().is_none();
        every_argument().filter(is_namesake).find(|own| is_repeated(own)).is_some_and(|first| is_same(first, arg))
    };
    let is_shared = |arg: &Arg| is_repeated(arg) && (arg.get_help_heading().is_some() || is_first_meaning(arg));
    let mut by_heading = IndexMap::<_, IndexSet<_>>::new();
    for arg in every_argument().filter(|arg| is_shared(arg)) {
        by_heading.entry(arg.get_help_heading().unwrap_or(OTHERS)).or_default().insert(entry(arg));
    }
    by_heading.sort_by_key(|&heading, _| heading == OTHERS);
    by_heading
        .insert("Flags of every command", root.get_arguments().filter(|arg| arg.is_global_set()).map(entry).collect());
    let shared =
        by_heading.into_iter().map(|(heading, entries)| format!("## {heading}\n\n{}\n", String::from_iter(entries)));
    root.get_subcommands().map(|command| section(command, is_shared)).chain(shared).collect()
}
