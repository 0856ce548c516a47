//! The library that is linked into every program.
