//! Drives the entry points as compiled code does, with hand-written PTX.

mod compiled;
mod cuda;
mod data;
mod errors;
mod launches;
mod process;
mod routines;
