//! What a column's name suggests. It only settles what the values leave open.

/// Of measurements other than the time.
pub const RESULT: &str = "time times latency duration elapsed runtime ns us ms s sec secs seconds std stddev stdev \
    variance throughput bandwidth bw gbps flops gflops tflops tops util utilization utilisation efficiency speedup \
    power energy temperature rank score miss misses hits stalls";
/// Of judgements on a run.
pub const VERDICT: &str = "best winner fastest slowest outlier status disposition outcome";
/// Of columns that number the rows.
pub const COUNTER: &str = "id idx index row run unnamed trial";
/// Of columns that say when a run was. The runs of several devices may share a value.
pub const CLOCK: &str = "ts timestamp date start end begin stop call";
/// Of columns that count repeats. A first repeat may well be slower, and is no alternative.
pub const REPEAT: &str = "rep reps repeat repetition iter iteration trial run seed sample idx index";

/// Whether a name or a cell holds one of the `words`, which are separated by spaces.
pub fn has_word_of(text: &str, words: &str) -> bool {
    let mut own = text.split(|c: char| !c.is_ascii_alphabetic());
    own.any(|own| words.split_whitespace().any(|word| word.eq_ignore_ascii_case(own)))
}
