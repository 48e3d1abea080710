//! Quantities as programs and people write them, in a cell or in a line of output.
