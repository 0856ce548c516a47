//! Finds mistakes in a running program.

pub mod log;
pub mod race;
mod sync;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the program, so no lock is ever seen poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
