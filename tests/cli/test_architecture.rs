//! The rules of docs/architecture.md on who may import whom, checked on the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::workdir::repo;

/// The stages in order. Any other module is shared by all, and comes first.
const STAGES: [&str; 15] = [
    "engine",
    "model",
    "correction failures mappings upgrade models",
    "runs",
    "validation",
    "read learn",
    "judge",
    "card",
    "predict pricer",
    "calibration",
    "saved",
    "report propose suggest diff export chooser schema apply",
    "measure",
    "drift external",
    "serve cmd",
];

/// A path such as `fit::solver`.
type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

fn stage(module: &Module) -> Option<usize> {
    STAGES.iter().position(|names| names.split(' ').any(|name| name == module[0]))
}

/// Each file's code, without its comments and unit tests.
fn read_sources(folder: &Path, parent: &[String], sources: &mut BTreeMap<Module, String>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = if name == "mod" { parent.to_vec() } else { [parent, std::slice::from_ref(&name)].concat() };
        if path.is_dir() {
            read_sources(&path, &module, sources);
        } else if path.extension().is_some_and(|ending| ending == "rs")
            && !["lib", "main", "tests", "testing"].contains(&&*name)
        {
            let text = std::fs::read_to_string(path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            sources
                .insert(module, code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" "));
        }
    }
}

/// The paths of the tree at the start of `code`, such as `a::{b, c::d}`.
fn paths(code: &mut &str) -> Vec<Module> {
    *code = code.trim_start_matches([' ', ',']);
    if let Some(rest) = code.strip_prefix('{') {
        *code = rest;
        let mut all = Vec::new();
        while !code.trim_start_matches([' ', ',']).starts_with('}') {
            let length_before = code.len();
            all.extend(paths(code));
            assert!(code.len() < length_before, "not a tree of paths: {code:.60}");
        }
        *code = &code.trim_start_matches([' ', ','])[1..];
        return all;
    }
    let (name, rest) = code.split_at(code.find(|c: char| !c.is_alphanumeric() && !"_*".contains(c)).unwrap());
    *code = rest.strip_prefix("::").unwrap_or(rest);
    let tails = if rest.starts_with("::") { paths(code) } else { vec![Vec::new()] };
    tails.into_iter().map(|tail| [vec![name.to_owned()], tail].concat()).collect()
}

/// The files that each file names. The crate's root is the empty path.
fn imports(sources: &BTreeMap<Module, String>) -> Imports {
    let named_by = |module: &Module, code: &str| {
        let mut files = BTreeSet::new();
        for (prefix, base) in [("crate::", &[][..]), ("super::", &module[..module.len() - 1]), ("self::", module)] {
            for path in code.split(prefix).skip(1).flat_map(|mut rest| paths(&mut rest)) {
                let mut file = [base, &path].concat();
                while !file.is_empty() && !sources.contains_key(&file) {
                    file.pop();
                }
                files.insert(file);
            }
        }
        files
    };
    sources.iter().map(|(module, code)| (module.clone(), named_by(module, code))).collect()
}

/// `calibrate` names the other crates' modules as its own. `calibrate-price` has a `card` too, which goes by `pricer`.
fn crate_imports() -> Imports {
    let mut sources = BTreeMap::new();
    read_sources(repo("price/src").as_ref(), &[], &mut sources);
    let card = sources.remove(&vec!["card".to_owned()]).unwrap();
    let pricer = sources.get_mut(&vec!["pricer".to_owned()]).unwrap();
    *pricer = pricer.replace("use crate::card::Card;", &card);
    read_sources(repo("learn/src").as_ref(), &[], &mut sources);
    read_sources(repo("src").as_ref(), &[], &mut sources);
    assert!(sources.len() > 100);
    imports(&sources)
}

/// The files that are in a circle, or import one.
fn circular(mut imports: Imports) -> Vec<String> {
    loop {
        let left: BTreeSet<_> = imports.keys().cloned().collect();
        imports.retain(|_, imported| !imported.is_disjoint(&left));
        if imports.len() == left.len() {
            return left.iter().map(|module| module.join("::")).collect();
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(circular(crate_imports()), [""; 0]);

    let example = [("a::x", "use super::{y::Y, z};"), ("a::y", "use crate::a::x::{self, X};"), ("a::z", "")];
    let example = example.map(|(module, code)| (module.split("::").map(str::to_owned).collect(), code.to_owned()));
    assert_eq!(circular(imports(&example.into())), ["a::x", "a::y"], "the check finds a circle");
}

#[test]
fn nothing_imports_through_the_root_or_from_a_later_stage() {
    for (module, imported) in crate_imports() {
        for other in imported {
            assert!(!other.is_empty(), "{module:?} imports through the crate's root");
            assert!(stage(&other) <= stage(&module), "{module:?} imports {other:?}");
            assert!(
                !matches!((&*module[0], &*other[0]), ("learn" | "judge", "read") | ("read", "learn")),
                "{module:?} imports {other:?}"
            );
        }
    }
}

#[test]
fn the_python_modules_files_are_in_no_circle() {
    let mut sources = BTreeMap::new();
    read_sources(repo("python/src").as_ref(), &[], &mut sources);
    assert!(sources.len() > 5);
    assert_eq!(circular(imports(&sources)), [""; 0]);
}

#[test]
fn a_compiler_links_at_most_thirty_packages() {
    let tree = "tree --offline --package calibrate-price --edges normal,build --prefix none".split(' ');
    let output = std::process::Command::new(env!("CARGO")).args(tree).current_dir(repo("")).output().unwrap();
    let listed = String::from_utf8(output.stdout).unwrap();
    let packages: BTreeSet<_> = listed.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    assert!((2..=30).contains(&packages.len()), "{packages:?}");
}
