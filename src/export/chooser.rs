//! A chooser's tree as source: `choose`, `fallback_order` and, where some choices cannot run, `is_ruled_out`.

use super::code::{Code, Function, Precedence, float};
use super::dialect::Dialect;
use super::listing::{Input, InputType, comment_lines, indented, reads};
use super::names::{Scope, comment, original, snake};
use super::translate::{Translator, compared};
use super::{Language, c, python, python_module, python_rows, rust};
use crate::chooser::orders::Orders;
use crate::chooser::split::{Feature, Test};
use crate::chooser::tree::Tree;
use crate::chooser::validity::Validity;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;

/// The names that the source uses itself, and those that Python's linters refuse.
const OWN_NAMES: &str = "choose fallback_order is_ruled_out is_valid choice order others count at next strcmp size_t";
const PYTHON_NAMES: &str = "True False None l I O math re unicodedata functools";

const BY_COLUMN: &str = r#"def _by_column(function):
    """Lets a function also take each column by its name in the table."""
    names = {$names}

    @functools.wraps(function)
    def call(*choice, **columns):
        return function(*choice, **{names.get(name, name): value for name, value in columns.items()})

    return call
"#;

/// All that a chooser's source holds.
pub(crate) struct Decision<'d> {
    pub features: &'d [Feature],
    pub choices: &'d [String],
    pub are_numbers: bool,
    pub tree: Orders,
    /// Each problem and choice that is passed over by name.
    pub exceptions: Vec<[usize; 2]>,
    pub validity: Option<&'d Validity>,
}

/// What a function returns.
#[derive(Clone, Copy, PartialEq)]
enum Returns {
    Choice,
    Order,
    Truth,
}

impl Decision<'_> {
    /// `name` sets a C header apart from others, and `about` is lines for the opening comment.
    pub fn source(&self, language: Language, name: &str, about: &str) -> String {
        let dialect: &dyn Dialect = match language {
            Language::Rust => &rust::Rust,
            Language::C => &c::C { prefix: String::new() },
            Language::Python => &python::Python,
        };
        let (words, nothing) = (dialect.words(), Model::of_columns([]));
        let taken = if language == Language::Python { PYTHON_NAMES } else { "" };
        let mut scope = Scope::new(&format!("{} {} {OWN_NAMES} {taken}", words.reserved, words.functions));
        let settings = self.validity.map_or(&[][..], |validity| &validity.settings);
        let inputs = inputs(&Vec::from_iter(self.features.iter().chain(settings)), language, &mut scope);
        let mut translator = Translator::new(self.validity.map_or(&nothing, |own| &own.model), dialect, &inputs);
        inputs.iter().for_each(|input| translator.take_as_argument(input));
        let mut writer = Writer { decision: self, language, translator, inputs: &inputs };

        let is_guarded = self.validity.is_some() || !self.exceptions.is_empty();
        let mut functions = vec![writer.fallback_order()];
        functions.extend(self.validity.map(|validity| writer.is_valid(validity, &mut scope)));
        functions.extend(is_guarded.then(|| writer.is_ruled_out()));
        functions.push(writer.choose(is_guarded));
        let (functions, mut called) = (functions.join(writer.gap()), std::mem::take(&mut writer.translator.called));
        called.retain(|&function| reads(&functions, dialect.function(function).0));
        let called = std::collections::BTreeSet::from_iter(called.into_iter().flat_map(Function::with_callees));
        let mut helpers: Vec<_> = called.iter().map(|&function| dialect.function(function)).collect();
        helpers.retain(|(_, definition)| !definition.is_empty());
        let definitions: String =
            helpers.iter().map(|(_, definition)| format!("{}{definition}\n", writer.gap())).collect();

        let mut header =
            vec!["Written by `calibrate chooser`. Run it again rather than editing this.".to_owned(), String::new()];
        // A table's rows hold none of the user's text, and keep their spaces.
        let is_row = |line: &str| {
            line.starts_with(' ') && !line.contains(|c: char| !c.is_ascii_alphanumeric() && !" .%-/".contains(c))
        };
        header.extend(about.lines().map(|line| if is_row(line) { line.to_owned() } else { comment(line) }));
        let group = &inputs[..self.features.len()];
        let renamed = |input: &Input| {
            Some(format!("`{}` is the column {}.", input.name, original(&input.column.name, &input.name)?))
        };
        header.extend(group.iter().filter_map(renamed).map(|line| comment(&line)));
        match language {
            Language::Rust => format!("{}\n{functions}{definitions}", comment_lines("//", &header)),
            Language::C => {
                let (guard, header) = (snake(name).to_ascii_uppercase() + "_CHOOSER", comment_lines(" *", &header));
                let preamble = c::preamble(&helpers, &functions).join("\n");
                format!("/*\n{header} */\n#ifndef {guard}\n#define {guard}\n\n{preamble}\n\n{functions}\n#endif\n")
            }
            Language::Python => {
                let names =
                    writer.renamed().map(|own| format!("{}: \"{}\"", dialect.string(&own.column.name), own.name));
                let names = Some(Vec::from_iter(names).join(", ")).filter(|names| !names.is_empty());
                let by_column = names.map(|names| BY_COLUMN.replace("$names", &names) + "\n\n").unwrap_or_default();
                let cells =
                    [(Function::Label, python_rows::LABEL.to_owned()), (Function::Operand, python::Python.operand())];
                let needs = |function| {
                    called.contains(function) || *function == Function::Operand && called.contains(&Function::Value)
                };
                let cells = cells.iter().filter(|(function, _)| needs(function)).map(|(_, own)| format!("\n\n{own}\n"));
                let definitions = cells.collect::<String>() + &definitions;
                let imports = python_module::imports(&format!(
                    "{}{definitions}",
                    if by_column.is_empty() { "" } else { BY_COLUMN }
                ));
                let source = format!("{by_column}{functions}{definitions}");
                format!(
                    "{}\n{imports}{}{source}",
                    comment_lines("#", &header),
                    if imports.is_empty() { "\n" } else { "\n\n" }
                )
            }
        }
    }
}

/// Python's keywords are the columns' own names wherever they can be.
fn inputs(features: &[&Feature], language: Language, scope: &mut Scope) -> Vec<Input> {
    let is_keyword = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let wanted =
        |name: &str| if language == Language::Python && is_keyword(name) { name.to_owned() } else { snake(name) };
    let input = |feature: &&Feature| match feature.levels.is_empty() {
        true => Input::cell(&feature.name, InputType::Number),
        false => Input {
            column: Column::undeclared(&feature.name, ColumnKind::Text { numeric: false }),
            known: feature.levels.clone(),
            ..Input::cell(&feature.name, InputType::Text)
        },
    };
    let mut inputs: Vec<_> = features.iter().map(input).collect();
    let mut claims: Vec<_> = inputs.iter_mut().collect();
    // A name that is an identifier already has the first claim to it.
    claims.sort_by_key(|input| wanted(&input.column.name) != input.column.name || scope.has(&input.column.name));
    claims.into_iter().for_each(|input| input.name = scope.claim(&wanted(&input.column.name)));
    inputs
}

struct Writer<'w> {
    decision: &'w Decision<'w>,
    language: Language,
    translator: Translator<'w>,
    /// The group's columns, and then the settings that `valid` reads.
    inputs: &'w [Input],
}

impl<'w> Writer<'w> {
    fn group(&self) -> &'w [Input] {
        &self.inputs[..self.decision.features.len()]
    }

    fn renamed(&self) -> impl Iterator<Item = &Input> {
        self.group().iter().filter(|input| input.name != input.column.name)
    }

    /// The one of three that is for its language.
    fn of<T>(&self, rust: T, c: T, python: T) -> T {
        match self.language {
            Language::Rust => rust,
            Language::C => c,
            Language::Python => python,
        }
    }

    /// The blank lines between two functions.
    fn gap(&self) -> &'static str {
        self.of("\n", "\n", "\n\n")
    }

    /// A choice's type. In C, a name may follow it at once.
    fn choice_type(&self) -> &'static str {
        match self.decision.are_numbers {
            false => self.of("&'static str", "const char *", "str"),
            true if self.are_whole() => self.of("i64", "long long ", "int"),
            true => self.of("f64", "double ", "float"),
        }
    }

    fn are_whole(&self) -> bool {
        self.decision.choices.iter().all(|choice| choice.parse().is_ok_and(|number: f64| number.fract() == 0.0))
    }

    fn choice(&self, choice: usize) -> String {
        let text = &self.decision.choices[choice];
        match text.parse::<f64>().ok().filter(|_| self.decision.are_numbers) {
            Some(number) if self.are_whole() => number.to_string(),
            Some(number) => float(number),
            None => self.translator.dialect.string(text),
        }
    }

    /// The group's columns as the arguments of a call.
    fn arguments(&self) -> String {
        let argument = |Input { name, .. }: &Input| self.of(name.clone(), name.clone(), format!("{name}={name}"));
        Vec::from_iter(self.group().iter().map(argument)).join(", ")
    }

    /// `is_last` says that nothing of the function follows.
    fn returning(&self, value: &str, is_last: bool) -> String {
        let statement = format!("return {value};\n");
        self.of(if is_last { format!("{value}\n") } else { statement.clone() }, statement, format!("return {value}\n"))
    }

    fn when(&self, condition: &Code, body: &str) -> String {
        let (condition, body) = (&condition.text, indented(body));
        self.of(
            format!("if {condition} {{\n{body}}}\n"),
            format!("if ({condition}) {{\n{body}}}\n"),
            format!("if {condition}:\n{body}"),
        )
    }

    fn function(&self, about: &str, name: &str, returns: Returns, body: &str) -> String {
        let (choice, is_public) = (self.choice_type(), name != "is_valid");
        let inputs = if is_public { self.group() } else { self.inputs };
        let parameter = |Input { name, input_type, .. }: &Input| match input_type {
            InputType::Text => self.of(format!("{name}: &str"), format!("const char *{name}"), format!("{name}: str")),
            _ => self.of(format!("{name}: f64"), format!("double {name}"), format!("{name}: float")),
        };
        let of_choice = format!("choice: {}", choice.replace("'static ", ""));
        let first = (name == "is_ruled_out").then(|| self.of(of_choice.clone(), format!("{choice}choice"), of_choice));
        let mut parameters = Vec::from_iter(first);
        parameters.extend((is_public && self.language == Language::Python).then(|| "*".to_owned()));
        parameters.extend(inputs.iter().map(parameter));
        parameters
            .extend((returns == Returns::Order && self.language == Language::C).then(|| "size_t *count".to_owned()));
        let result = match returns {
            Returns::Choice => choice.to_owned(),
            Returns::Order => {
                self.of(format!("&'static [{choice}]"), format!("{choice}const *"), format!("\"tuple[{choice}, ...]\""))
            }
            Returns::Truth => self.of("bool", "bool ", "bool").to_owned(),
        };
        // C warns of an unused parameter, and the product of NumPy's integers may overflow.
        let opening = |Input { name, input_type, .. }: &Input| match (self.language, reads(body, name)) {
            (Language::C, false) => format!("(void){name};\n"),
            (Language::Python, true) if *input_type == InputType::Number && returns != Returns::Choice && is_public => {
                format!("{name} = float({name})\n")
            }
            _ => String::new(),
        };
        let (parameters, body) =
            (parameters.join(", "), indented(&(inputs.iter().map(opening).collect::<String>() + body)));
        let (visibility, lints) = if is_public {
            ("pub ", "clippy::approx_constant, clippy::too_many_arguments")
        } else {
            ("", "clippy::all")
        };
        let decorator = if is_public && self.renamed().next().is_some() { "@_by_column\n" } else { "" };
        self.of(
            format!("// {about}\n#[allow(dead_code, unused_variables, {lints})]\n{visibility}fn {name}({parameters}) -> {result} {{\n{body}}}\n"),
            format!("/* {about} */\nstatic inline {result}{name}({parameters}) {{\n{body}}}\n"),
            format!("{decorator}def {name}({parameters}) -> {result}:\n    \"\"\"{about}\"\"\"\n{body}"),
        )
    }

    /// A new problem may break `valid` for all of its leaf's choices, so every other one follows those.
    fn choose(&self, is_guarded: bool) -> String {
        let (arguments, choice, count) = (self.arguments(), self.choice_type(), self.decision.choices.len());
        let (order, is_out) =
            (format!("fallback_order({arguments}"), |own: &str| format!("is_ruled_out({own}, {arguments})"));
        let others = self.decision.validity.map(|_| self.list(0..count));
        let tried =
            others.as_ref().map(|all| self.of(format!(".chain(&[{all}])"), String::new(), format!(" + ({all},)")));
        let (tried, is_out_here) = (tried.unwrap_or_default(), is_out("choice"));
        let search = |list: &str, count: &str| {
            format!(
                "for (size_t at = 0; at < {count}; at++) {{\n    if (!{}) return {list}[at];\n}}\n",
                is_out(&format!("{list}[at]"))
            )
        };
        let in_c = others
            .map(|all| format!("static {choice}const others[] = {{{all}}};\n{}", search("others", &count.to_string())));
        let body = match is_guarded {
            false => self.of(
                format!("{order})[0]\n"),
                format!("size_t count;\nreturn {order}, &count)[0];\n"),
                format!("return {order})[0]\n"),
            ),
            true => self.of(
                format!("let order = {order});\norder.iter(){tried}.copied().find(|&choice| !{is_out_here}).unwrap_or(order[0])\n"),
                [format!("size_t count;\n{choice}const *order = {order}, &count);\n"), search("order", "count"), in_c.unwrap_or_default()].concat() + "return order[0];\n",
                format!("order = {order})\nreturn next((choice for choice in order{tried} if not {is_out_here}), order[0])\n"),
            ),
        };
        self.function("The choice for a problem.", "choose", Returns::Choice, &body)
    }

    fn list(&self, choices: impl Iterator<Item = usize>) -> String {
        Vec::from_iter(choices.map(|choice| self.choice(choice))).join(", ")
    }

    fn fallback_order(&mut self) -> String {
        let body = self.branches(&self.decision.tree, true);
        self.function("The choices for a problem, in the order to try them.", "fallback_order", Returns::Order, &body)
    }

    /// The smaller subtree goes inside the `if`, so that no tree nests deeply.
    fn branches(&mut self, tree: &Orders, is_last: bool) -> String {
        match tree {
            Tree::Leaf(order) => {
                let (count, list) = (order.len(), self.list(order.iter().copied()));
                let in_c = format!("static {}const order[] = {{{list}}};\n*count = {count};\n", self.choice_type());
                let value = self.of(
                    format!("&[{list}]"),
                    "order".to_owned(),
                    format!("({list}{})", if count == 1 { "," } else { "" }),
                );
                self.of("", &in_c, "").to_owned() + &self.returning(&value, is_last)
            }
            Tree::Split(test, sides) => {
                let inner = usize::from(sides[1].leaves() < sides[0].leaves());
                let (condition, body) = (self.test(test, inner == 0), self.branches(&sides[inner], false));
                self.when(&condition, &body) + &self.branches(&sides[1 - inner], is_last)
            }
        }
    }

    /// The condition that a test `holds`, or else that it does not.
    fn test(&mut self, test: &Test, holds: bool) -> Code {
        match test {
            Test::AtMost(sides, limit) => {
                let names = |side: usize| sides[side].iter().map(|&column| self.inputs[column].name.clone());
                let limit = (*limit != 1.0 || sides[1].is_empty()).then(|| float(*limit));
                let sides = [Vec::from_iter(names(0)), limit.into_iter().chain(names(1)).collect()];
                let [left, right] = sides.map(|factors| Code::new(Precedence::Product, factors.join(" * ")));
                compared(&left, if holds { "<=" } else { ">" }, &right)
            }
            Test::Among(column, levels) => {
                let parts = levels.iter().map(|&level| self.has_value(*column, level as f64)).collect();
                let any = self.translator.joined(false, parts);
                if holds { any } else { self.translator.dialect.not(&any) }
            }
        }
    }

    fn has_value(&mut self, column: usize, value: f64) -> Code {
        let (input, field) = (&self.inputs[column], self.translator.field(&self.inputs[column]));
        match input.input_type {
            InputType::Text => self.translator.has_level(input, &field, &input.known[value as usize]),
            _ => compared(&field, "==", &self.translator.literal(value)),
        }
    }

    fn is_choice(&self, choice: usize) -> Code {
        match (self.language, self.choice(choice)) {
            (Language::C, text) if !self.decision.are_numbers => {
                Code::new(Precedence::Comparison, format!("strcmp(choice, {text}) == 0"))
            }
            (_, literal) => compared(&Code::atom("choice"), "==", &Code::atom(literal)),
        }
    }

    fn is_ruled_out(&mut self) -> String {
        let (Decision { features, choices, exceptions, validity, .. }, mut body) = (self.decision, String::new());
        let [no, yes] = self.translator.dialect.words().truths;
        for &[problem, choice] in exceptions {
            let mut parts = vec![self.is_choice(choice)];
            parts.extend(features.iter().enumerate().map(|(column, own)| self.has_value(column, own.values[problem])));
            body += &self.when(&self.translator.joined(true, parts), &self.returning(yes, false));
        }
        for (validity, choice) in validity.iter().flat_map(|own| (0..choices.len()).map(move |choice| (own, choice))) {
            let value = |own: &Feature| match own.levels.get(own.values[choice] as usize) {
                Some(level) => self.translator.dialect.string(level),
                None => float(own.values[choice]),
            };
            let arguments =
                self.group().iter().map(|input| input.name.clone()).chain(validity.settings.iter().map(value));
            let is_valid = Code::atom(format!("is_valid({})", Vec::from_iter(arguments).join(", ")));
            body += &self
                .when(&self.is_choice(choice), &self.returning(&self.translator.dialect.not(&is_valid).text, false));
        }
        let about = "Whether a choice breaks `valid`, or would be chosen for a listed problem on which it cannot run.";
        self.function(about, "is_ruled_out", Returns::Truth, &(body + &self.returning(no, true)))
    }

    fn is_valid(&mut self, Validity { model, .. }: &'w Validity, scope: &mut Scope) -> String {
        let mut body = String::new();
        for term in &model.terms {
            let (name, value) = (scope.claim(&snake(&term.name)), self.translator.number(&term.formula.expr).text);
            body += &self.of(
                format!("let {name} = {value};\n"),
                format!("const double {name} = {value};\n"),
                format!("{name} = {value}\n"),
            );
            self.translator.define(&term.name, Code::atom(name), false);
        }
        let valid = self.translator.truth(&model.valid.as_ref().expect("it is made of one").expr);
        let about = "The runs' `valid`, for a problem and a choice's settings.";
        self.function(about, "is_valid", Returns::Truth, &(body + &self.returning(&valid.text, true)))
    }
}
