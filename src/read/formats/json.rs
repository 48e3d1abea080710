//! Tells JSON Lines from a JSON document, and prepares the text of either for parsing.

use serde::de::IgnoredAny;

use super::decode::too_deep;
use crate::error::Result;
use crate::limits;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Json {
    /// An object on each of several lines.
    Lines,
    /// One object on one line, which may be a row or hold the rows.
    OneLine,
    Document,
}

/// The lines that are not blank, comments or Markdown's fences.
pub(super) fn content(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty() && !["#", "//", "```"].iter().any(|mark| line.starts_with(mark.as_bytes())))
}

/// Whether the text is the start of valid JSON, and not all of it.
pub(super) fn is_cut_short(text: &str) -> bool {
    // Half of a number or a word, such as `1e` or `Inf`, is not valid by itself.
    let text = text.trim_ascii_end().trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.find_map(Result::err).is_some_and(|cause| cause.is_eof())
}

impl Json {
    /// `None` for other text, such as a header that starts with `[0]:`.
    pub fn of(text: &[u8]) -> Option<Self> {
        let mut lines = content(text);
        let first = lines.next()?;
        if first[0] == b'[' {
            let inner = first.iter().find(|&&byte| byte != b'[' && !byte.is_ascii_whitespace());
            return (matches!(inner, None | Some(b'{')) || first == b"[]").then_some(Self::Document);
        }
        if first[0] != b'{' {
            return None;
        }
        let goes_on = |next: &[u8]| b"[{,:".contains(&first[first.len() - 1]) || b"]},".contains(&next[0]);
        Some(lines.next().map_or(Self::OneLine, |next| if goes_on(next) { Self::Document } else { Self::Lines }))
    }

    /// The text with Python's bare `NaN` and `Infinity` in quotes, since JSON has no word for them. Fails if it is
    /// nested too deeply.
    pub(in crate::read) fn prepared(self, bytes: Vec<u8>) -> Result<String> {
        let text = String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
        let (mut quoted, mut copied) = (String::new(), 0);
        let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'\n' if self == Self::Document => in_string = false,
                b'\n' => (depth, in_string) = (0, false),
                b'"' if !escaped => in_string = !in_string,
                _ if in_string => {}
                b'[' | b'{' if depth == limits::DATA_NESTING => return Err(too_deep("the JSON").at_offset(&text, at)),
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                b'N' | b'I' | b'-' if at >= copied => {
                    if let Some(word) =
                        ["NaN", "Infinity", "-Infinity"].iter().find(|word| text[at..].starts_with(**word))
                    {
                        quoted.extend([&text[copied..at], "\"", word, "\""]);
                        copied = at + word.len();
                    }
                }
                _ => {}
            }
            escaped = byte == b'\\' && !escaped;
        }
        Ok(if copied == 0 { text } else { quoted + &text[copied..] })
    }
}
