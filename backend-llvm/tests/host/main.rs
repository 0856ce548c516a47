//! Host objects, linked with code from the system's C compiler and run.

mod abi;
mod linking;
mod operations;
mod options;
mod support;
