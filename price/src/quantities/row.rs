//! A simulator's own value as one row of a model's table.

/// A value that is one row of a model's table. Implement it to fit and price a type of your own.
pub trait Row {
    /// The model that `calibrate::fit_runs` fits: a built-in one's name, or a file's path.
    const MODEL: &'static str;
    /// The column of the measured time.
    const MEASURED: &'static str;
    /// The columns that [`Row::values`] gives, in order: the model's, or those that a card's mappings read.
    const COLUMNS: &'static [&'static str];

    /// One number for each of [`Row::COLUMNS`]: 1 for true, and for a text column the position of
    /// its value among [`Row::levels`].
    fn values(&self) -> impl AsRef<[f64]>;

    /// The values that a text column may take; none for a column of numbers.
    fn levels(_column: &str) -> Vec<String> {
        Vec::new()
    }

    /// Further columns that name or group the row and are not priced, the same ones for every row.
    fn labels(&self) -> Vec<(&'static str, &str)> {
        Vec::new()
    }
}
