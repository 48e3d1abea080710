//! Rows of the `rowwise` model.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::row::Row;

/// A special function that a kernel applies.
///
/// It is written as its name. JSON and other text formats may also give it with parameters, which are passed over:
///
/// ```
/// use calibrate_price::SfpuKind;
///
/// let kinds: Vec<SfpuKind> = serde_json::from_str(r#"["Exp", {"Rsqrt": {"eps": 1e-5}}]"#)?;
/// assert_eq!(kinds, [SfpuKind::Exp, SfpuKind::Rsqrt]);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum SfpuKind {
    /// `e^x`.
    Exp,
    /// `1 / x`.
    Recip,
    /// `1 / sqrt(x)`.
    Rsqrt,
    /// `x * sigmoid(x)`.
    Silu,
    /// `max(x, 0)`.
    Relu,
    /// The Gaussian error linear unit.
    Gelu,
    /// The natural logarithm.
    Ln,
}

impl SfpuKind {
    /// Every kind.
    pub const ALL: [Self; 7] = [Self::Exp, Self::Recip, Self::Rsqrt, Self::Silu, Self::Relu, Self::Gelu, Self::Ln];
}

/// What a row-wise kernel computes, whatever its shape.
///
/// An RMS norm that squares, takes the mean, takes its inverse root, rescales and applies a gain has five `stages`. One
/// of them is a reduction, one applies a per-row operand and one a per-column operand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ComputeFacts {
    /// Every compute stage, the reductions and the stages that apply an operand among them.
    pub stages: usize,
    /// The stages that reduce along a row.
    pub reductions: usize,
    /// Operands with one value for each column, such as a norm's gain.
    pub per_column_operands: usize,
    /// Operands with one value for each row, such as its mean.
    pub per_row_operands: usize,
    /// The special functions that it applies.
    pub sfpu: BTreeSet<SfpuKind>,
}

impl ComputeFacts {
    /// Whether any operand has one value for each column.
    pub fn applies_a_per_column_operand(&self) -> bool {
        self.per_column_operands > 0
    }

    /// Whether any operand has one value for each row.
    pub fn rescales_by_a_per_row_scalar(&self) -> bool {
        self.per_row_operands > 0
    }

    /// Whether the kernel applies this function.
    pub fn uses(&self, kind: SfpuKind) -> bool {
        self.sfpu.contains(&kind)
    }

    /// The row for this work on a matrix: one kernel, four bytes an element, and no `op`.
    pub fn shaped(self, rows: usize, cols: usize) -> RowwiseRow {
        RowwiseRow { facts: self, op: String::new(), rows, cols, kernels: 1, bytes_per_element: 4.0 }
    }
}

/// [`ComputeFacts`] with a shape. Rows of one `op` and shape are alternatives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowwiseRow {
    /// The work for each element.
    #[serde(flatten)]
    pub facts: ComputeFacts,
    /// The operation, such as `softmax`.
    pub op: String,
    /// Rows of the matrix.
    pub rows: usize,
    /// Columns of the matrix.
    pub cols: usize,
    /// Kernels launched.
    pub kernels: usize,
    /// Bytes moved for each element, by all the kernels.
    pub bytes_per_element: f64,
}

impl Row for RowwiseRow {
    const MODEL: &'static str = "rowwise";
    const MEASURED: &'static str = "seconds";
    const COLUMNS: &'static [&'static str] = &[
        "rows",
        "cols",
        "stages",
        "reductions",
        "per_column_operands",
        "per_row_operands",
        "sfpu",
        "kernels",
        "bytes_per_element",
    ];

    #[inline(always)]
    fn values(&self) -> impl AsRef<[f64]> {
        let ComputeFacts { stages, reductions, per_column_operands, per_row_operands, ref sfpu } = self.facts;
        let sfpu = sfpu.iter().map(|&kind| 1 << kind as usize).sum();
        let counts =
            [self.rows, self.cols, stages, reductions, per_column_operands, per_row_operands, sfpu, self.kernels];
        std::array::from_fn::<_, 9, _>(|index| counts.get(index).map_or(self.bytes_per_element, |&count| count as f64))
    }

    /// Every set of kinds, with one bit of its position for each.
    fn levels(column: &str) -> Vec<String> {
        let set = |bits: usize| {
            let kinds = SfpuKind::ALL.into_iter().filter(|&kind| bits >> kind as usize & 1 == 1);
            kinds.map(|kind| format!("{kind:?}")).collect::<Vec<_>>().join("|")
        };
        (0..1 << SfpuKind::ALL.len()).filter(|_| column == "sfpu").map(set).collect()
    }

    fn labels(&self) -> Vec<(&'static str, &str)> {
        vec![("op", &self.op)]
    }
}
