//! What expressions mean, in a model and in a mapping alike.

use calibrate::{Manifest, Model};
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::generate;
use crate::runs::{fitted, predicted, times};
use crate::workdir::assert_close;

const TABLE: &str = "x,y,dtype,shape,core count,t\n3,0.5,DataType.BF16,32[19],8,1\n";

/// Added to every value, since a time must be positive.
const OFFSET: f64 = 1e4;

#[track_caller]
fn assert_means(expression: &str, expected: f64) {
    let source = format!("\"\"\"{OFFSET} + ({expression})\"\"\"");
    let model =
        format!("name = 'e'\nmeasured = 't'\npredict = 'c * value'\ncoefficients.c.prior = 1\nterms.value = {source}");
    let in_model = predicted(&fitted(&model, "fix.c = 1", TABLE), TABLE)[0];
    let in_mapping = times(&format!("columns.t = {source}"), TABLE)[0];
    for found in [in_model, in_mapping] {
        assert!((found - OFFSET - expected).abs() < 1e-8, "{expression} is {}, not {expected}", found - OFFSET);
    }
}

#[test]
fn operators_bind_as_in_mathematics() {
    for (expression, value) in [
        ("1 + 2 * x", 7.0),
        ("10 - x - 2", 5.0),
        ("24 / x / 2", 4.0),
        ("7 / 2", 3.5),
        ("-2^2", -4.0),
        ("(-x)^2", 9.0),
        ("2^x^2", 512.0),
        ("2^-1 * x", 1.5),
        ("2 * -x + +1", -5.0),
        ("1.5e2 + .5 + 2.", 152.5),
        ("1 + 2 == x", 1.0),
        ("(x <= 3) + (x < 3) + (x >= 3) + (x > 3) + (x != 3)", 2.0),
        ("not x == 4", 1.0),
        ("true or true and false", 1.0),
        ("not false and false", 0.0),
        ("x AND y", 1.0),
    ] {
        assert_means(expression, value);
    }
}

#[test]
fn functions_match_their_closed_forms() {
    for (expression, value) in [
        ("min(x, 7, y, 2)", 0.5),
        ("max(y, x, 2)", 3.0),
        ("max(x)", 3.0),
        ("overlap(x, 10, 1)", 10.0),
        ("overlap(x, 10, 0)", 13.0),
        ("overlap(10, x, 0.25)", 12.25),
        ("if(x > 2, 5, 6) + if(0, 10, 20)", 25.0),
        ("if(x == 3, 1, 1 / (x - 3))", 1.0),
        ("ceil(-y) + floor(-y) + ceil(y)", 0.0),
        ("mod(7, x) + mod(x, y)", 1.0),
        ("mod(-7, x)", 2.0),
        ("mod(7.25, -x)", -1.75),
        ("abs(y - x)", 2.5),
        ("sqrt(x * 12)", 6.0),
        ("exp(1)", std::f64::consts::E),
        ("ln(y)", -std::f64::consts::LN_2),
        ("log2(`core count`)", 3.0),
    ] {
        assert_means(expression, value);
    }
}

#[test]
fn a_filter_takes_a_remainder_and_a_percent_sign_points_to_mod() {
    assert_eq!(times("where = 'mod(x, 2) == 1'", "x,t\n-3,1\n2,2\n5,3\n"), [1.0, 3.0]);
    let error = Manifest::parse("where = 'x % 2'").unwrap_err();
    assert!(error.remedy().unwrap().contains("`mod(a, b)`"), "{error}");
}

#[test]
fn text_is_compared_searched_and_mined_for_numbers() {
    for (expression, value) in [
        ("dtype == 'bf16'", 1.0),
        ("'bf16' != dtype", 0.0),
        ("dtype == 'f16'", 0.0),
        ("has(dtype, 'f16') + has(dtype, 'fp32')", 1.0),
        ("number(shape, 1) - number(shape, 2)", 13.0),
        ("number(dtype, 1)", 16.0),
    ] {
        assert_means(expression, value);
    }
}

#[test]
fn a_coefficient_is_split_by_level_and_may_be_signed() {
    let model = "name = 'e'\nmeasured = 't'\npredict = 'shift + x / rate'
        [coefficients]
        shift = { prior = 1, min = -inf }
        rate = { prior = 1, per = 'dtype' }";
    let rows = [10.0, 20.0, 40.0, 80.0].map(|x| format!("bf16,{x},{}\nfp32,{x},{}\n", x / 2.0 - 3.0, x / 0.5 - 3.0));
    let card = fitted(model, "", format!("dtype,x,t\n{}", rows.concat()));
    for (name, value) in [("shift", -3.0), ("rate[bf16]", 2.0), ("rate[fp32]", 0.5)] {
        assert_close(card.coefficients[name].value, value, 0.02);
    }
}

/// A random expression with only the brackets that it needs: its text, value and tightness.
fn random_expression(rng: &mut impl Rng, depth: usize) -> (String, f64, u8) {
    const ATOM: u8 = 9;
    if depth == 0 {
        let &(text, value) = [("x", 3.0), ("y", 0.5), ("2", 2.0), ("0", 0.0), ("1.25", 1.25)].choose(rng).unwrap();
        return (text.to_owned(), value, ATOM);
    }
    let choice = rng.random_range(0..11);
    let mut operand = |least: u8| {
        let depth = rng.random_range(0..depth);
        let (text, value, tightness) = random_expression(rng, depth);
        (if tightness < least { format!("({text})") } else { text }, value)
    };
    type Operator = (&'static str, u8, fn(f64, f64) -> f64);
    let operators: [Operator; 6] = [
        ("or", 1, |a, b| f64::from(a != 0.0 || b != 0.0)),
        ("and", 2, |a, b| f64::from(a != 0.0 && b != 0.0)),
        ("<", 4, |a, b| f64::from(a < b)),
        ("+", 5, |a, b| a + b),
        ("-", 5, |a, b| a - b),
        ("*", 6, |a, b| a * b),
    ];
    if let Some(&(symbol, tightness, apply)) = operators.get(choice) {
        let ((left, a), (right, b)) = (operand(tightness + u8::from(symbol == "<")), operand(tightness + 1));
        return (format!("{left} {symbol} {right}"), apply(a, b), tightness);
    }
    let (text, a) = operand([3, 6, 7, ATOM, 0][choice - operators.len()]);
    match choice - operators.len() {
        0 => (format!("not {text}"), f64::from(a == 0.0), 3),
        1 => (format!("{text} / 4"), a / 4.0, 6),
        2 => (format!("-{text}"), -a, 7),
        3 => (format!("{text}^2"), a * a, 8),
        _ => {
            let (other, b) = operand(0);
            (format!("max({text},\n{other})"), a.max(b), ATOM)
        }
    }
}

#[test]
fn random_expressions_mean_what_their_trees_do() {
    let rng = &mut generate::rng(1);
    let expressions = std::iter::repeat_with(|| random_expression(rng, 6));
    for (text, value, _) in expressions.filter(|(_, value, _)| value.abs() < OFFSET).take(400) {
        assert_means(&text, value);
    }
}

#[test]
fn random_tokens_parse_or_are_refused_with_a_place_and_a_remedy() {
    let tokens: Vec<_> =
        "x c 2 1e999 . + - * ^ ( ) ( ) , < == = not and if( max( has( number( ceil( 'a' ' ` µ ’".split(' ').collect();
    let rng = &mut generate::rng(2);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let source: Vec<_> = (0..rng.random_range(0..8)).map(|_| *tokens.choose(rng).unwrap()).collect();
        let source = source.join(if rng.random() { " " } else { "" });
        let in_manifest = Manifest::parse(&format!("where = \"{source}\""));
        match Model::parse(
            &format!("name = 'e'\nmeasured = 't'\npredict = \"{source}\"\ncoefficients.c.prior = 1"),
            "e",
        ) {
            Ok(_) => {
                assert!(in_manifest.is_ok(), "{source}");
                accepted += 1;
            }
            Err(error) => {
                let inside = 12..=12 + source.chars().count();
                assert!(error.line() == Some(3) && inside.contains(&error.column().unwrap()), "{source}: {error}");
                assert!(error.remedy().is_some(), "{source}");
            }
        }
    }
    assert!(accepted > 200, "{accepted}");
}
