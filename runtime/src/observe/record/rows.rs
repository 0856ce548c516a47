//! Keeps what the host's probes say of the arrays, with rows of a run-time length, that a construct is about to map.

use std::cell::RefCell;
use std::collections::HashMap;

use ferry_abi::check::Probe;

/// By each array's address, the bytes by which its indices step.
pub type Rows = HashMap<u64, Vec<u64>>;

thread_local! {
    static TOLD: RefCell<Rows> = RefCell::default();
}

pub fn hear(tag: u32, array: u64, bytes: u64, index: u64) {
    if tag as u8 == Probe::Row as u8 && super::is_on() {
        _ = TOLD.try_with(|told| {
            let mut told = told.borrow_mut();
            let steps = told.entry(array).or_default();
            steps.truncate(index as usize);
            steps.push(bytes);
        });
    }
}

/// A construct in a destructor finds none, as the thread's variables have ended by then.
pub fn take() -> Rows {
    TOLD.try_with(RefCell::take).unwrap_or_default()
}
