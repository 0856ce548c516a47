//! The launches that run on a device at once. A kernel that is stuck may be waiting for one of the others, for one that
//! is yet to start, or for a copy.

use crate::memory::{Pages, lock};
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How often a stuck launch asks whether it should still wait.
const POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Company {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Launches are numbered as they begin.
    begun: u64,
    running: BTreeSet<u64>,
    stuck: usize,
    /// Counts what may have changed memory.
    changes: u64,
    /// Freed memory, with how many launches had begun by then. One of those may be in the middle of an access.
    retired: VecDeque<(u64, Arc<Pages>)>,
}

/// A running launch.
pub struct Member<'a> {
    company: &'a Company,
    number: u64,
}

impl Company {
    pub fn join(&self) -> Member<'_> {
        let mut state = lock(&self.state);
        let number = state.begun;
        state.begun += 1;
        state.running.insert(number);
        Member { company: self, number }
    }

    pub fn retire(&self, pages: Arc<Pages>) {
        let mut state = lock(&self.state);
        if !state.running.is_empty() {
            let begun = state.begun;
            state.retired.push_back((begun, pages));
        }
    }

    pub fn changes(&self) -> u64 {
        lock(&self.state).changes
    }

    pub fn note_change(&self) {
        let mut state = lock(&self.state);
        state.changes += 1;
        if state.stuck > 0 {
            self.changed.notify_all();
        }
    }

    /// For a launch that has been stuck since there were so many changes. False if all have been for longer than `patience`.
    pub fn await_change(&self, seen: u64, patience: impl Fn() -> Duration) -> bool {
        let (mut state, mut since) = (lock(&self.state), Instant::now());
        state.stuck += 1;
        while state.changes == seen {
            if state.stuck < state.running.len() {
                since = Instant::now();
            } else if since.elapsed() >= patience() {
                break;
            }
            state = self.changed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        state.stuck -= 1;
        state.changes != seen
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.company.state);
        state.running.remove(&self.number);
        let oldest = state.running.first().copied().unwrap_or(u64::MAX);
        while state.retired.pop_front_if(|(begun, _)| *begun <= oldest).is_some() {}
    }
}
