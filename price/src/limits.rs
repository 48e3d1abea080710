//! The largest inputs that are accepted. Anything past one is refused before it costs much.

/// Bytes in one table file.
pub const FILE_BYTES: u64 = 4 << 30;
/// Bytes in a JSON document, and in a table that arrives through a pipe, is unpacked or is converted.
pub const STREAM_BYTES: u64 = 512 << 20;
/// A gzip, zstd or xlsx file may always unpack to this many bytes.
pub const GZIP_FREE_BYTES: u64 = 32 << 20;
/// Beyond that, it may unpack to this many times its size. Real tables reach about 30.
pub const GZIP_RATIO: u64 = 100;
/// Bytes in one row of a table.
pub const LINE_BYTES: usize = 1 << 20;
/// Lines in one table.
pub const LINES: usize = 50_000_000;
/// Columns in one table.
pub const COLUMNS: usize = 4096;
/// Depth of arrays and objects in JSON, and of columns in Parquet.
pub const DATA_NESTING: usize = 127;
/// Rows searched for the header.
pub const HEADER_ROWS: usize = 1000;
/// Values of a `per` column.
pub const LEVELS: usize = 256;
/// Coefficients in a model, with each level of a `per` coefficient counted.
pub const COEFFICIENTS: usize = 1024;
/// Numbers that a correction reads of each row: columns, terms, and products of them.
pub const FEATURES: usize = 128;
/// Failed runs that a card knows one by one. It judges any others by their likeness to those.
pub const KNOWN_FAILURES: usize = 500_000;
/// Commands that `measure` runs at once.
pub const JOBS: usize = 1024;
/// Bytes in a model file or a manifest.
pub const TOML_BYTES: u64 = 1 << 20;
/// Bytes in a card.
pub const CARD_BYTES: u64 = 64 << 20;
/// Bytes in one expression.
pub const EXPRESSION_BYTES: usize = 16_384;
/// Names, numbers and operators in one expression.
pub const EXPRESSION_TOKENS: usize = 2000;
/// Depth of brackets, calls and prefix operators in one expression.
pub const NESTING: usize = 64;
/// Operations in a whole model, or in one mapping with those that it uses.
pub const OPERATIONS: usize = 4000;
/// Bytes in the body of a request to the service.
pub const BODY_BYTES: usize = 16 << 20;
/// Connections that the service holds at once, if the process may open twice as many files.
pub const CONNECTIONS: usize = 4096;
/// Points in a sweep's grid.
pub const SWEEP_POINTS: usize = 1000;
/// Rows in a sweep's table, which take about a gigabyte.
pub const SWEEP_ROWS: usize = 5_000_000;
