//! Finds each `calibrate: EXPR` in a file's comments, and the number before it.
//!
//! A file is split into comments, strings, names and numbers, and no further. That is enough to tell a number from the
//! digits of a name, and a comment from a `#` in a string.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

const MARK: &str = "calibrate:";

/// How a family of languages writes what is not a number, as regular expressions.
struct Syntax {
    endings: &'static str,
    comment: &'static str,
    /// Any strings besides those on one line in double quotes. They are tried first.
    string: &'static str,
    /// What holds digits or a comment's opening, and is neither.
    other: &'static str,
}

/// A quote after a letter is an apostrophe.
const QUOTED: &str = r"\B'[^'\r\n]*'";
const HYPHENATED: &str = r"[A-Za-z_][\w.]*-[\w.-]+";

const SYNTAXES: [Syntax; 10] = [
    Syntax {
        endings: "c h cc cpp cxx hh hpp hxx inl cu cuh cl cs go java js ts kt scala swift v sv svh",
        comment: r"//.*|/\*(?s:.*?)\*/",
        string: r#"R"\w*\((?s:.*?)\)\w*"|'(?:\\.|[^'\\\r\n])*'"#,
        other: "",
    },
    Syntax {
        endings: "rs ron",
        comment: r"//.*|/\*(?s:.*?)\*/",
        string: r###"b?r##"(?s:.*?)"##|b?r#"(?s:.*?)"#|b?r"[^"]*"|"(?s:\\.|[^"\\])*"|'(?:\\.|[^'\\])'"###,
        // An array's length.
        other: r";[ \t]*\d+[ \t]*\]",
    },
    Syntax {
        endings: "py pyi pyx bzl",
        comment: "#.*",
        string: r#""""(?s:\\.|[^\\])*?"""|'''(?s:\\.|[^\\])*?'''|'(?:\\.|[^'\\\r\n])*'"#,
        other: "",
    },
    Syntax {
        endings: "toml",
        comment: "#.*",
        string: r#""""(?s:\\.|[^\\])*?"""|'''(?s:.*?)'''|'[^'\r\n]*'"#,
        other: HYPHENATED,
    },
    Syntax { endings: "yaml yml", comment: r"\B#.*", string: QUOTED, other: HYPHENATED },
    Syntax { endings: "ini cfg conf", comment: "(?:#|;|//).*", string: QUOTED, other: "://" },
    Syntax { endings: "lua sql hs vhd vhdl", comment: "--.*", string: QUOTED, other: "" },
    Syntax { endings: "m tex", comment: "%.*", string: QUOTED, other: "" },
    Syntax { endings: "xml html", comment: "<!--(?s:.*?)-->", string: QUOTED, other: "" },
    // Any other file, JSON among them. A rarer kind of comment is known by the mark that it starts with.
    Syntax {
        endings: "",
        comment: r"/\*.*?\*/|/\*\s(?s:.*?)\*/|(?:#|//|(?:[;%!]+|--|\(\*)[ \t]*(?i:calibrate:)).*",
        string: QUOTED,
        other: r"#[ \t]*define\b|://",
    },
];

/// As far as a number may run, whether or not it is well formed. In `1.max(x)` and `1..4` the point is not its own.
const NUMBER: &str = r"(?<bare>\d+\.(?:[eE][+-]?\d+)?[fFlL]?)(?:[^\w.]|$)|(?<number>\.?\d(?:[eE][+-]\d|'?\w|\.\d)*)";
const NAME: &str = r"[A-Za-z_\x80-\xff][\w\x80-\xff]*(?:\.\d\w*)*|\.\.+";

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?R-u){pattern}")).expect("the patterns are fixed")
}

/// A string that starts with a number: the number, and whatever follows it.
static QUOTED_NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r#"^["']([+-]?\.?\d(?:[eE][+-]\d|[\w.])*)(.*)["']$"#));
/// The sign at the end of what goes before a number, unless it adds or subtracts.
static SIGN: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:(?:^|[^\w)\]])([+-])|[=:(,\[{]\s*([+-] +))$"));
/// A mark, and its expression, which ends with the comment, at a `;`, or where another comment starts.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r"(?m)\b(?i:{MARK})((?:`.*?`|\[.*?\]|.)*?)(?:$|;|#|\*+[/)]|-->|[ \t]//[ \t]*[^\d\s])"))
});

/// A `calibrate:` in a comment.
pub(super) struct Mark {
    pub line: u64,
    pub column: usize,
    pub expression: String,
    /// The bytes of the last number before the comment, with its sign.
    pub number: Option<Range<usize>>,
    /// Whether it opens a comment that follows code. Any other may be a word of a sentence.
    pub is_sure: bool,
}

fn lexer(path: &Path) -> Regex {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let [known @ .., any] = &SYNTAXES;
    let syntax = known.iter().find(|syntax| syntax.endings.split(' ').any(|own| ending == own));
    let Syntax { comment, string, other, .. } = syntax.unwrap_or(any);
    let other = if other.is_empty() { String::new() } else { format!("{other}|") };
    regex(&format!(r#"{other}(?<comment>{comment})|(?<string>{string}|"(?:\\.|[^"\\\r\n])*")|{NUMBER}|{NAME}|\n"#))
}

/// The marks of a file, whose name tells its language.
pub(super) fn find(path: &Path, text: &[u8]) -> Vec<Mark> {
    let mut marks = Vec::new();
    let Some(last_mark) = memchr::memmem::rfind(&text.to_ascii_lowercase(), MARK.as_bytes()) else { return marks };
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text).collect();
    let byte_order_mark = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let (lexer, mut at, mut number) = (lexer(path), byte_order_mark, None::<Range<usize>>);
    while let Some(token) = lexer.captures_at(text, at).filter(|_| at <= last_mark) {
        let own = token.name("bare").or(token.name("number"));
        let whole = own.or(token.get(0)).expect("a match has a whole");
        let (start, gap) = (whole.start(), at);
        at = whole.end();
        if own.is_some() {
            // One more byte shows whether a sign follows an operand.
            let from = gap.saturating_sub(1);
            let sign = SIGN.captures(&text[from..start]).and_then(|sign| sign.get(1).or(sign.get(2)));
            number = Some(sign.map_or(start, |sign| from + sign.start())..at);
        } else if let Some(quoted) = token.name("string").and_then(|string| QUOTED_NUMBER.captures(string.as_bytes())) {
            // `"1.5"` is a number. `"2 passes"` is a remark, unless the line has no other.
            if quoted[2].is_empty() || number.is_none() {
                number = Some(start + 1..start + 1 + quoted[1].len());
            }
        } else if token.name("comment").is_some() {
            for found in MARKED.captures_iter(whole.as_bytes()).filter(|found| !found[1].starts_with(b":")) {
                let mark = start + found.get(0).expect("a match has a whole").start();
                let line = line_ends.partition_point(|&end| end < mark);
                let line_start = line.checked_sub(1).map_or(0, |before| line_ends[before] + 1);
                let comment_start = start.max(line_start);
                let [follows_code, follows_words] = [line_start..comment_start, comment_start..mark]
                    .map(|part| text[part].iter().any(u8::is_ascii_alphanumeric));
                // The rest of a line that is all comment is prose, or code that was commented out.
                if follows_code || !follows_words {
                    marks.push(Mark {
                        line: line as u64 + 1,
                        column: String::from_utf8_lossy(&text[line_start..mark]).chars().count() + 1,
                        expression: String::from_utf8_lossy(&found[1]).trim().to_owned(),
                        number: number.clone().filter(|_| follows_code),
                        is_sure: follows_code && !follows_words && text[mark..].starts_with(MARK.as_bytes()),
                    });
                }
            }
        }
        number = number.filter(|_| !whole.as_bytes().contains(&b'\n'));
    }
    marks
}
