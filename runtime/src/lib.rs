//! The library that is linked into every program: mappings, launches and the device routines.
//!
//! Calls come in through [`entry`] and [`routines`], which are the only places where an error ends
//! the program. They pick a `device`, which applies the `mapping` rules and the `launch` steps to a
//! `backend`: a GPU or the simulator. On the way they emit events, from which `observe` makes the
//! statistics and the trace.

mod backend;
mod construct;
mod controls;
mod deferred;
mod device;
pub mod entry;
mod error;
mod fault;
mod foreign_kernels;
mod gcc_objects;
mod heap;
mod host_blocks;
mod image;
mod launch;
mod libgomp;
mod mapping;
mod nest;
mod observe;
mod platform;
mod printing;
mod process;
mod reached;
mod read_only;
mod records;
mod rehearsal;
mod reporting;
mod resources;
pub mod routines;
mod scattered;
mod settings;
mod shape;
mod signals;
mod unified;
mod variant;
mod watchdog;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the program, so a poisoned lock needs no handling.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
