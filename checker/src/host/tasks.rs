//! The `nowait` constructs that nothing has waited for yet. Each has really run to its end, but OpenMP does
//! not promise that (OpenMP 5.2, 13.8), so their results are not the host's to read.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Dependence {
    pub address: u64,
    pub writes: bool,
}

pub struct Task {
    dependences: Vec<Dependence>,
    is_awaited: AtomicBool,
}

impl Task {
    pub fn is_awaited(&self) -> bool {
        self.is_awaited.load(Relaxed)
    }
}

/// Those of all threads together, oldest first. A barrier completes every thread's tasks, and one thread may
/// be past it before another has said that it waits.
#[derive(Default)]
pub struct Tasks(Vec<Arc<Task>>);

impl Tasks {
    pub fn defer(&mut self, dependences: Vec<Dependence>) -> Arc<Task> {
        let task = Arc::new(Task { dependences, is_awaited: false.into() });
        self.0.push(task.clone());
        task
    }

    /// Completes the tasks that these dependences follow, and those that they follow (OpenMP 5.2, 15.9.5).
    /// With no dependences, it completes all.
    pub fn wait(&mut self, dependences: &[Dependence]) {
        // Whether a later task writes, by address.
        let mut later = FxHashMap::<u64, bool>::default();
        let add = |later: &mut FxHashMap<_, _>, dependences: &[Dependence]| {
            dependences.iter().for_each(|it| *later.entry(it.address).or_default() |= it.writes);
        };
        add(&mut later, dependences);
        for task in self.0.iter().rev() {
            let precedes =
                |it: &Dependence| later.get(&it.address).is_some_and(|&writes| writes || it.writes);
            if dependences.is_empty() || task.dependences.iter().any(precedes) {
                task.is_awaited.store(true, Relaxed);
                add(&mut later, &task.dependences);
            }
        }
        self.0.retain(|task| !task.is_awaited());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_a_consumer_completes_its_producers() {
        let (read, written) =
            (|address| Dependence { address, writes: false }, |address| Dependence { address, writes: true });
        let mut tasks = Tasks::default();
        let lists = [vec![written(1)], vec![read(1)], vec![read(1), written(2)], vec![written(1)], vec![]];
        let deferred = lists.map(|list| tasks.defer(list));
        tasks.wait(&[read(2)]);
        assert_eq!(deferred.each_ref().map(|it| it.is_awaited()), [true, false, true, false, false]);
        tasks.wait(&[]);
        assert!(deferred.iter().all(|it| it.is_awaited()));
    }
}
