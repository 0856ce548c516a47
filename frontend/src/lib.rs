//! C with OpenMP, from bytes to a typed syntax tree.

pub mod ast;
pub mod preprocess;
pub mod token;
