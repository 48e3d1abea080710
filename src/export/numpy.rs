//! The second half of the Python module: the same formula over NumPy columns, and a `predict` that takes either.
//!
//! Its names start with an underscore, which no name from a model does. NumPy is imported only when a column arrives.

use super::code::{Code, Function, Precedence};
use super::dialect::{Dialect, Template, Words};
use super::listing::{Input, InputType, Listing, Role};
use super::python::Python;
use super::python_rows::DISPATCH;

pub(super) struct NumPy;

const OVERLAP: &str = "def _overlap(a, b, hidden):
    return _np.maximum(a, b) + (1.0 - hidden) * _np.minimum(a, b)";

const NUMBERS: &str = r#"def _numbers(column, default=""):
    cells = _np.asarray(column)
    if cells.dtype.kind not in "biuf":
        return _np.vectorize(_operand, [float])(cells, default)
    return _np.where(_np.isnan(cells), _operand(default), cells.astype(float)) if default else cells.astype(float, copy=False)"#;

const FLAGS: &str = r#"def _flags(name, numbers):
    if not ((numbers == 0.0) | (numbers == 1.0)).all():
        raise ValueError(f"{name} is neither true nor false in some row")
    return numbers == 1.0"#;

const LABELS: &str = r#"def _labels(column, read, name=None):
    """What `read` makes of the distinct cells of a column, and each row's index among them."""
    if not _is_column(column, name):
        return [read(column)], 0
    cells, found = _np.asarray(column, dtype=None if hasattr(column, "dtype") else object), {}
    if cells.dtype.kind in "biuf":
        distinct, codes = _np.unique(cells, return_inverse=True)
        return [read(cell) for cell in distinct], codes.reshape(cells.shape)
    texts = (cell if type(cell) is str else read(cell) for cell in cells.ravel().tolist())
    codes = [found.setdefault(text, len(found)) for text in texts]
    return [read(cell) for cell in found], _np.array(codes, dtype=int).reshape(cells.shape)


def _each(function, kind=bool):
    """The same function of labels, which it calls once for each distinct cell."""
    return lambda labels, *more: _np.array([function(cell, *more) for cell in labels[0]], dtype=kind)[labels[1]]"#;

const CORRECTION: &str = "def $name(*features):
    features = _np.broadcast_arrays(*features)
    distance = log = _np.zeros(features[0].shape)
    for feature, least, most, scale in _EXTENTS:
        value = features[feature]
        gap = _np.abs(_np.arcsinh(value / scale) - _np.arcsinh(_np.clip(value, least, most) / scale))
        distance = _np.maximum(distance, gap)
    strength = _np.minimum(($far - distance) / $fade, 1.0)
    for levels, thresholds, leaves in _TREES:
        leaf = _np.uint8(0)
        for feature, threshold in zip(levels, thresholds):
            leaf = 2 * leaf + (features[feature] > threshold)
        log = log + _np.take(leaves, leaf)
    log = log * $unit
    point = [_np.arcsinh(features[feature] / scale) / length for feature, scale, length in _AXES]
    for weight, place in _RUNS:
        gap = _np.sqrt(sum((own - other) ** 2 for own, other in zip(point, place)))
        log = log + weight * (1.0 + gap) * _np.exp(-gap)
    return _np.where((strength > 0) & _np.isfinite(log), _np.exp(strength * log), 1.0)";

impl NumPy {
    /// The statement that turns an argument into what the formula reads.
    fn conversion(&self, input: &Input) -> String {
        let (name, column) = (&input.name, &input.column);
        let default = column.default.as_ref().map(|text| format!(", {}", self.string(text))).unwrap_or_default();
        let value = match Python.reading(input, "cell") {
            Some(read) => format!("_labels({name}, lambda cell: {read}, {})", self.string(&column.name)),
            None if input.input_type == InputType::Flag => format!("_flags(\"{name}\", _numbers({name}{default}))"),
            None => format!("_numbers({name}{default})"),
        };
        format!("    {name} = {value}")
    }
}

impl Dialect for NumPy {
    fn words(&self) -> Words {
        Words { and: " & ", or: " | ", joins: Precedence::Prefix, ..Python.words() }
    }

    fn function(&self, function: Function) -> (&'static str, &'static str) {
        let name = match function {
            Function::Overlap => return ("_overlap", OVERLAP),
            Function::Max => "_np.maximum",
            Function::Min => "_np.minimum",
            Function::Divide => "_np.divide",
            Function::Power => "_np.power",
            Function::Mod => "_np.mod",
            Function::Ceil => "_np.ceil",
            Function::Floor => "_np.floor",
            Function::Abs => "_np.abs",
            Function::Sqrt => "_np.sqrt",
            Function::Exp => "_np.exp",
            Function::Ln => "_np.log",
            Function::Log2 => "_np.log2",
            Function::Same => "_each(same)",
            Function::Spells => "_each(spells)",
            Function::Has => "_each(has)",
            Function::Number => "_each(number, float)",
            Function::Value => "_each(_value, float)",
            Function::Numeral => "_each(_numeral, float)",
            // The rest are of mappings and of `tier`, which go a row at a time.
            _ => "",
        };
        (name, "")
    }

    fn string(&self, text: &str) -> String {
        Python.string(text)
    }

    fn not(&self, truth: &Code) -> Code {
        Code::atom(format!("_np.logical_not({})", truth.text))
    }

    fn count(&self, truth: &Code) -> Code {
        Code::atom(format!("_np.where({}, 1.0, 0.0)", truth.text))
    }

    fn choose(&self, cases: &[(Code, Code)], otherwise: &Code, _: bool) -> Code {
        let (conditions, values): (Vec<_>, Vec<_>) =
            cases.iter().map(|(when, value)| (&*when.text, &*value.text)).unzip();
        Code::atom(format!("_np.select([{}], [{}], {})", conditions.join(", "), values.join(", "), otherwise.text))
    }

    fn has_word(&self, input: &Input, word: usize) -> Code {
        Code::atom(format!("_each(lambda {0}: {1})({0})", input.name, Python.has_word(input, word).text))
    }

    fn failures(&self) -> (String, &'static str) {
        Python.failures()
    }

    fn correction(&self) -> Template {
        Template { prefix: "_".to_owned(), function: CORRECTION, process: "", ..Python.correction() }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let inputs = || listing.inputs.iter();
        let mut lines = vec![
            "\n\n# The rest lets `predict` and `tier` take a table's own columns: as one row, as NumPy columns, or as a table.".to_owned(),
            "def _predict_columns(".to_owned(),
        ];
        lines.extend(listing.inputs.first().map(|_| "    *,".to_owned()));
        lines.extend(inputs().map(|input| format!("    {}{},", input.name, Python.default(input, "="))));
        lines.push("):".to_owned());
        lines.extend(inputs().map(|input| self.conversion(input)));
        lines.push("    _allowed = True".to_owned());
        lines.extend(listing.time.steps.iter().map(|step| match step.role {
            Role::Guard => format!("    _allowed = _allowed & ({})", step.value),
            _ => format!("    {} = {}", step.name, step.value),
        }));
        lines.push(format!("    return _np.where(_allowed, {}, _np.nan)", listing.time.result));

        let has_flags = inputs().any(|input| input.input_type == InputType::Flag);
        let has_labels = inputs().any(|input| !matches!(input.input_type, InputType::Number | InputType::Flag));
        let helpers =
            [Some(NUMBERS), has_flags.then_some(FLAGS), has_labels.then_some(LABELS), listing.correction.as_deref()];
        let definitions = listing.functions.iter().map(|&(_, definition)| definition);
        let definitions = definitions.chain(helpers.into_iter().flatten()).chain([DISPATCH]);
        lines.extend(definitions.map(|definition| format!("\n\n{definition}")));
        lines
    }
}
