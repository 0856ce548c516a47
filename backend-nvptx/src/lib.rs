//! Device IR to PTX.
