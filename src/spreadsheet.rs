//! Keeps text in a CSV file from being run by a spreadsheet, by the usual apostrophe before it.

use std::borrow::Cow;

/// A cell for a file that is only looked at: whatever starts as a formula does is escaped.
#[cfg(feature = "report")]
pub(crate) fn escaped_for_display(cell: &[u8]) -> Cow<'_, [u8]> {
    let is_number = || String::from_utf8_lossy(cell).replacen(',', ".", 1).parse().is_ok_and(f64::is_finite);
    with_apostrophe(cell, matches!(cell.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]) && !is_number())
}

/// A cell for a file that programs read too: numbers and flags such as `-O3` stay as they are.
pub(crate) fn escaped(cell: &[u8]) -> Cow<'_, [u8]> {
    with_apostrophe(cell, is_formula(cell))
}

/// A cell without the apostrophe that [`escaped`] gave it.
pub(crate) fn unescaped(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|rest| is_formula(rest)).map_or(cell, <[u8]>::trim_ascii_start)
}

fn with_apostrophe(cell: &[u8], is_needed: bool) -> Cow<'_, [u8]> {
    if is_needed { [b"'", cell].concat().into() } else { cell.into() }
}

/// Whether a spreadsheet would calculate something, or call something, for this cell.
fn is_formula(cell: &[u8]) -> bool {
    match cell.trim_ascii() {
        [b'=' | b'@', ..] => true,
        signed @ [b'+' | b'-', ..] => fast_float2::parse::<f64, _>(signed).is_err() && !is_flag_or_amount(signed),
        _ => false,
    }
}

/// Whether text with a sign before it is like `-O3 -march=armv8+sve` or `-1,5 dB`, and not like `-A1+1` or `+SUM(A1)`.
fn is_flag_or_amount(signed: &[u8]) -> bool {
    let body = &signed[signed.iter().take_while(|byte| b"+-".contains(byte)).count()..];
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b" _.,;:=+-/%".contains(byte);
    // A number or a cell's address, which has up to three letters before its digits.
    let letters = body.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let digits = body[letters..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit() || (letters == 0 && b".,".contains(byte)))
        .count();
    let operation = match body[letters + digits..].trim_ascii_start() {
        [b'+' | b'-' | b'/', operand @ ..] if letters == 0 => !operand.is_empty(),
        [b'+' | b'/', ..] | [b'-', b'0'..=b'9', ..] => letters <= 3 && digits > 0,
        _ => false,
    };
    body.iter().all(is_plain) && !operation
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_escaped_once_and_read_back_as_they_were() {
        let formulas = [
            "=1+1",
            " =A1",
            "@SUM(A1)",
            "+1+1",
            "-1-1",
            "-A1+B1",
            "-2*3",
            "+SUM(A1:A9)",
            "-cmd|' /C calc'!A0",
            "--2+3",
        ];
        for formula in formulas.map(str::as_bytes) {
            let written = escaped(formula);
            assert_eq!(written, [b"'", formula].concat());
            assert_eq!((escaped(&written), unescaped(&written)), (written.clone(), formula.trim_ascii()));
        }
    }

    #[test]
    fn flags_numbers_and_other_labels_are_left_alone() {
        let flags = ["-O3", "-O3 -march=armv8+sve", "--fast", "-std=c++17", "+avx2,+fma", "-O2 -g", "-3dnow", "-"];
        for label in flags.into_iter().chain(["-1.5e-3", "+4", "-1,5", "-3 dB", "a=b", "'quoted'", ""]) {
            assert_eq!(
                (&*escaped(label.as_bytes()), unescaped(label.as_bytes())),
                (label.as_bytes(), label.as_bytes())
            );
        }
    }
}
