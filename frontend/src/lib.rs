//! C with OpenMP, from bytes to a typed syntax tree.
