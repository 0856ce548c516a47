//! Notes what a profiled run would overlap, for [`ferry_cost::overlap`]. The run itself does one thing at a time.

use std::collections::HashMap;
use std::ffi::c_int;

use ferry_cost::overlap::{Load, Operation, Step};

use super::{Action, Direction, Event};
use crate::libgomp::omp_get_level;
use crate::process::this_thread;

/// What follows these counts as not overlapped.
const MOST_OPERATIONS: usize = 200_000;

#[derive(Default)]
pub struct Schedule {
    pub steps: Vec<Step>,
    operations: usize,
    /// The deferred construct that each thread is in: its index in `steps`.
    open: HashMap<libc::pthread_t, usize>,
    /// The outermost nesting level that has deferred work under way.
    level: Option<c_int>,
    /// That of each thread's latest construct.
    devices: HashMap<libc::pthread_t, usize>,
}

impl Schedule {
    pub fn observe(&mut self, event: &Event) {
        if self.operations + self.steps.len() >= MOST_OPERATIONS {
            return;
        }
        // No event tells of the barrier that ends a parallel region.
        if self.open.is_empty() && self.level.is_some_and(|level| omp_get_level() < level) {
            self.wait(Vec::new());
        }
        let copy = |direction, bytes| Load::Copy { is_to_device: direction == Direction::ToDevice, bytes };
        match *event {
            Event::Deferring { dependences } => {
                self.level = Some(omp_get_level().min(self.level.unwrap_or(c_int::MAX)));
                self.open.insert(this_thread(), self.steps.len());
                self.steps.push(Step::Deferred(dependences.iter().collect(), Vec::new()));
            }
            Event::Deferred => _ = self.open.remove(&this_thread()),
            Event::Awaiting { dependences } if self.level.is_some() => {
                self.wait(dependences.iter().collect())
            }
            Event::Began { device, .. } => _ = self.devices.insert(this_thread(), device),
            Event::Data { device, action: Action::Copied { direction, bytes, .. }, .. }
            | Event::CopiedByRoutine { device, direction, bytes } => self.add(device, copy(direction, bytes)),
            _ => {}
        }
    }

    pub fn launch(&mut self, kernel: usize) {
        if let Some(&device) =
            self.devices.get(&this_thread()).filter(|_| self.operations + self.steps.len() < MOST_OPERATIONS)
        {
            self.add(device, Load::Kernel(kernel));
        }
    }

    fn wait(&mut self, dependences: Vec<(u64, bool)>) {
        self.level = self.level.filter(|_| !dependences.is_empty());
        self.steps.push(Step::Wait(dependences));
    }

    fn add(&mut self, device: usize, load: Load) {
        let operation = Operation { device, load };
        match self.open.get(&this_thread()).map(|&index| &mut self.steps[index]) {
            Some(Step::Deferred(_, operations)) => {
                operations.push(operation);
                self.operations += 1;
            }
            _ if self.level.is_some() => self.steps.push(Step::Synchronous(operation)),
            _ => {}
        }
    }
}
