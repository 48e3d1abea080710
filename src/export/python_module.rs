//! The layout of a Python module. Each further kind of runs is defined inside a function, which keeps its names apart.

use super::dialect::{Dialect, Layout};
use super::listing::{Definition, Opening, comment_lines, commented, indented};
use super::numpy::NumPy;
use super::python::{MARKS, Python};

pub(super) struct PythonModule;

/// What source may use, and the import that it then needs.
const IMPORTS: [(&str, &str); 7] = [
    ("functools.", "import functools\n"),
    ("math.", "import math\n"),
    ("operator.", "import operator\n"),
    (" re.f", "import re\n"),
    ("struct.", "import struct\n"),
    ("unicodedata.", "import unicodedata\n"),
    ("Collection[", "from collections.abc import Collection\n"),
];

pub(super) fn imports(source: &str) -> String {
    IMPORTS.iter().filter(|(used, _)| source.contains(used)).map(|(_, line)| *line).collect()
}

impl Layout for PythonModule {
    fn reserved(&self) -> String {
        String::new()
    }

    fn dialects(&self, _: Option<&str>) -> Vec<Box<dyn Dialect>> {
        vec![Box::new(Python), Box::new(NumPy)]
    }

    fn nested(&self, kind: &str, header: &[String], source: &str) -> String {
        let (header, source) = (comment_lines("#", header), indented(source.trim_start()));
        format!(
            "\n\n{header}def _define_{kind}():\n{source}    \
             predict.__qualname__, tier.__qualname__ = \"predict_{kind}\", \"tier_{kind}\"  # as pickle finds them\n    \
             return predict, tier\n\n\npredict_{kind}, tier_{kind} = _define_{kind}()\n"
        )
    }

    fn file(&self, Opening { header, digest, constants }: &Opening, source: &str) -> String {
        let imports = imports(source);
        let constant = |Definition { name, value, comment, .. }: &Definition| {
            commented("", MARKS, comment, &format!("{name} = {value}\n"))
        };
        let (header, constants) = (comment_lines("#", header), constants.iter().map(constant).collect::<String>());
        format!("{header}\n{imports}\nDIGEST = {digest}\n\n{constants}{source}")
    }
}
