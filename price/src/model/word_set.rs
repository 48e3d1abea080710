//! Finds the words in a cell of an `any_of` column.
//!
//! A word may have parameters, as serde writes a variant with fields: `["Exp", {"Rsqrt": {"eps": 1e-5}}]`. The cell is
//! not parsed as JSON, since pandas saves the same list in Python's spelling, and a list's items may be joined by `|`.

/// The words of a cell. Where parameters do not end as they should, the last item is the whole cell, as an error.
pub(super) fn words(cell: &[u8]) -> impl Iterator<Item = Result<&[u8], &[u8]>> {
    let is_separator = |byte: &u8| b"|,;+[]{}'\"".contains(byte) || byte.is_ascii_whitespace();
    let mut rest = Some(cell);
    let outside_parameters = std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(colon) = colon_after_key(text) else { return Some(Ok(text)) };
        rest = after_parameters(&text[colon + 1..]);
        Some(rest.map(|_| &text[..colon]).ok_or(cell))
    });
    outside_parameters.flat_map(move |part| {
        let words = part.unwrap_or_default().split(is_separator).filter(|word| !word.is_empty());
        words.map(Ok).chain(part.err().map(Err))
    })
}

/// The first colon that follows a quoted word. Those of `SfpuKind::Exp` do not.
fn colon_after_key(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b':', text).find(|&at| matches!(text[..at].trim_ascii_end().last(), Some(b'"' | b'\'')))
}

/// What follows the brace that closes a word's object, given the text after its colon.
fn after_parameters(text: &[u8]) -> Option<&[u8]> {
    let (mut depth, mut quote, mut is_escaped) = (0usize, None, false);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if quote.is_some() => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&opened| opened != byte),
            b'"' | b'\'' => quote = Some(byte),
            b'{' | b'[' | b'(' => depth += 1,
            b'}' if depth == 0 => return Some(&text[at + 1..]),
            b'}' | b']' | b')' => depth = depth.checked_sub(1)?,
            // With a second key, as in `{"Exp": true, "Ln": false}`, nothing shows which words are held.
            b',' if depth == 0 => return None,
            _ => {}
        }
    }
    None
}
