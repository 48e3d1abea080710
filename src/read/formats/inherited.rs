//! What the rows of a JSON document take from the objects around them.
//!
//! They take no list of over 16 items and no object of over 16 KiB. An inherited field that differs between the files
//! of a data set is a setting. A draft leaves out one that is a date, is named as a result, or holds long fractions.

#[derive(Debug, Default)]
pub(crate) struct Inherited {
    /// The columns that come from the array items around the rows, each without the path of its item.
    pub columns: Vec<(usize, String)>,
    /// Whether the rows are an object's values, whose keys only name them by their own fields, as `32,4` does.
    pub key_is_name: bool,
    /// The fields that lie in no array, and so are the same for all rows, each with its value. They are no columns, and cost
    /// nothing until an expression names one.
    pub constants: Vec<(String, String)>,
}
