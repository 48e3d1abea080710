//! Two ways in which tuners write with arrays what others write with an object.

use super::tree::Node;

/// The field of an object that has this key, in any letter case.
fn field<'t>(object: Node<'t>, name: &str) -> Option<Node<'t>> {
    object.fields().find(|(key, _)| key.cell().eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// An object such as `{"name": "time", "value": 1.5, "unit": "ms"}`.
pub(super) struct NamedValue<'t> {
    pub name: Node<'t>,
    pub value: Node<'t>,
    pub unit: Option<Node<'t>>,
}

impl<'t> NamedValue<'t> {
    pub fn of(item: Node<'t>) -> Option<Self> {
        let name = item.is_object().then(|| field(item, "name")).flatten().filter(|name| name.is_string())?;
        Some(Self { name, value: field(item, "value")?, unit: field(item, "unit").filter(|unit| unit.is_scalar()) })
    }

    /// Whether `value` is an array of nothing else.
    pub fn fill(value: Node) -> bool {
        value.is_array() && value.is_nested() && value.items().all(|item| NamedValue::of(item).is_some())
    }
}

/// A run as `[configuration, time]` or `[configuration, [times]]`.
pub(super) struct Pair<'t> {
    pub configuration: Node<'t>,
    pub times: Node<'t>,
}

impl<'t> Pair<'t> {
    pub fn of(value: Node<'t>) -> Option<Self> {
        let mut items = (value.is_array() && !value.is_cut()).then(|| value.items())?;
        let (configuration, times) = (items.next().filter(|first| first.is_object())?, items.next()?);
        let is_times = !times.is_object() && !times.is_nested() && times.text != "null";
        (is_times && items.next().is_none()).then_some(Self { configuration, times })
    }

    /// The middle one of its times. That is the median of repeats, and also of a median with a quantile on each side. Of
    /// two middles it is the larger, and so a mean, not its deviation. A word such as `failed` stands for them all.
    pub fn time(&self) -> Option<Node<'t>> {
        if self.times.is_scalar() {
            return Some(self.times);
        }
        let mut times = Vec::new();
        for time in self.times.items() {
            let Ok(number) = time.cell().parse::<f64>() else { return Some(time) };
            times.push((number, time));
        }
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        times.get(times.len() / 2).map(|&(_, time)| time)
    }
}
