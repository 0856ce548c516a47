//! Checks on the text of the PTX, above all for what would pass on a simulator and fail on a GPU.

mod calls;
mod kernels;
mod memory;
mod refusals;
mod support;
mod synchronisation;
