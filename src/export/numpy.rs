//! The second half of the Python module: the same formula over NumPy columns, and a `predict` that takes either.
//!
//! Its names start with an underscore, which no name from a model does. NumPy is imported only when a column arrives.

use super::code::{Code, Function, Precedence};
use super::dialect::{Dialect, Template, Words};
use super::listing::{Input, InputType, Listing};
use super::python::Python;

pub(super) struct NumPy;

const OVERLAP: &str = "def _overlap(a, b, hidden):
    return _np.maximum(a, b) + (1.0 - hidden) * _np.minimum(a, b)";

const LABELS: &str = r#"def _labels(column, read=str):
    """The distinct cells of a column, and each row's index among them."""
    if not _is_column(column):
        return [read(column)], 0
    cells, found = _np.asarray(column, dtype=object), {}
    codes = [found.setdefault(read(cell), len(found)) for cell in cells.ravel().tolist()]
    return list(found), _np.array(codes, dtype=int).reshape(cells.shape)


def _each(function, kind=bool):
    """The same function of labels, which it calls once for each distinct cell."""
    return lambda labels, *more: _np.array([function(cell, *more) for cell in labels[0]], dtype=kind)[labels[1]]


def _known(name, labels, is_known):
    for cell in labels[0]:
        if not is_known(cell):
            raise ValueError(f"unknown {name}: {cell!r}")
    return labels"#;

const SETS: &str = r#"def _sets(column):
    """As `_labels`, for cells that are collections of words, or words joined by `|`."""
    if not hasattr(column, "__array__"):
        return [frozenset(column)], 0
    return _labels(column, lambda cell: frozenset(cell.split("|") if isinstance(cell, str) else cell) - {"", "none"})"#;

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

const DISPATCH: &str = r#"def _is_column(value):
    is_array = hasattr(value, "__array__") and hasattr(value, "__len__") and not isinstance(value, str)
    return is_array or isinstance(value, (list, tuple))


def _with_columns(of_row):
    keywords, plain = set(_KEYWORDS.values()), {float, int, bool, str}
    _predict_columns.__qualname__ = "predict"  # as the error for a missing column names it

    @functools.wraps(of_row)
    def predict(table=None, /, **given):
        global _np
        if table is None and keywords.issuperset(given) and plain.issuperset(map(type, given.values())):
            return of_row(**given)
        named = {name if name in keywords else _KEYWORDS.get(name, name): value for name, value in given.items()}
        if len(named) < len(given):
            raise TypeError("predict() got one column under two names")
        if table is not None:
            names = getattr(table, "column_names", None) or getattr(getattr(table, "dtype", None), "names", None) or table
            named = {keyword: table[name] for name, keyword in _KEYWORDS.items() if name in names} | named
        columns = [value for name, value in named.items() if name not in _SETS and _is_column(value)]
        if not columns:
            return of_row(**named)
        import numpy as _np

        shape = _np.broadcast_shapes(*map(_np.shape, columns))
        with _np.errstate(all="ignore"):
            return _predict_columns(**named) + _np.zeros(shape)

    return predict


predict = _with_columns(predict)"#;

impl NumPy {
    /// The statement that turns an argument into what the formula reads.
    fn conversion(&self, input: &Input) -> String {
        let (name, words) = (&input.name, Python.word_set(input));
        let value = match input.input_type {
            InputType::Number => format!("_np.asarray({name}, dtype=float)"),
            InputType::Flag => format!("_np.asarray({name}, dtype=float) != 0.0"),
            InputType::Text => format!("_labels({name})"),
            InputType::OneOf => format!("_known(\"{name}\", _labels({name}), {words}.__contains__)"),
            InputType::AnyOf => format!("_known(\"{name}\", _sets({name}), {words}.issuperset)"),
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

    fn correction(&self) -> Template {
        Template { prefix: "_".to_owned(), function: CORRECTION, process: "", ..Python.correction() }
    }

    fn source(&self, listing: &Listing) -> Vec<String> {
        let inputs = || listing.inputs.iter();
        let mut lines = vec![
            "\n\n# The rest lets `predict` take the columns' own names, NumPy columns, or a table of them.".to_owned(),
            "def _predict_columns(".to_owned(),
        ];
        lines.extend(listing.inputs.first().map(|_| "    *,".to_owned()));
        lines.extend(inputs().map(|input| format!("    {}{},", input.name, Python.default(input, "="))));
        lines.push("):".to_owned());
        lines.extend(inputs().map(|input| self.conversion(input)));
        lines.extend(listing.steps.iter().map(|step| format!("    {} = {}", step.name, step.value)));
        lines.push(format!("    return {}", listing.result));

        let is_set = |input: &&Input| input.input_type == InputType::AnyOf;
        let has_labels = inputs().any(|input| !matches!(input.input_type, InputType::Number | InputType::Flag));
        let helpers =
            [has_labels.then_some(LABELS), inputs().find(is_set).map(|_| SETS), listing.correction.as_deref()];
        let definitions =
            listing.functions.iter().map(|&(_, definition)| definition).chain(helpers.into_iter().flatten());
        lines.extend(definitions.map(|definition| format!("\n\n{definition}")));
        lines.push("\n\n# Each column's own name, with its keyword.\n_KEYWORDS = {".to_owned());
        lines.extend(inputs().map(|input| format!("    {}: \"{}\",", self.string(&input.column.name), input.name)));
        let sets: Vec<_> = inputs().filter(is_set).map(|input| self.string(&input.name)).collect();
        lines.push(format!("}}\n_SETS = [{}]\n\n\n{DISPATCH}", sets.join(", ")));
        lines
    }
}
