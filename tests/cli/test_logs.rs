//! Tables inside the logs of benchmarks.
