//! Runs PTX a warp at a time.

mod address;
mod decode;
mod device;
mod execute;
mod fault;
mod memory;
mod module;
mod program;
mod syntax;

pub use device::{Config, Counts, Device, LARGEST_STACK};
pub use fault::{Fault, FaultKind, Location, MemoryError, ParseError, Site, Space, WaitReason, Waiter};
pub use module::{Global, Kernel, Module, Param};
