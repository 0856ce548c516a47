//! The `nowait` constructs that nothing has waited for yet. Each has really run to its end, but OpenMP does
//! not promise that (OpenMP 5.2, 13.8), so their results are not the host's to read.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

/// A construct is compared with no more tasks than these, since a program may have any number waiting.
const LATEST: usize = 256;

/// The address that stands for `omp_all_memory`.
const ALL_MEMORY: u64 = 0;

#[derive(Clone, Copy)]
pub struct Dependence {
    pub address: u64,
    pub writes: bool,
}

pub struct Task {
    dependences: Vec<Dependence>,
    /// How many parallel regions it was created in.
    level: i32,
    /// The end of its thread waits for it.
    has_creator_ended: Arc<AtomicBool>,
    is_awaited: AtomicBool,
    /// Whether a sibling task waits for it.
    is_delegated: AtomicBool,
}

impl Task {
    pub fn is_awaited(&self) -> bool {
        self.is_awaited.load(Relaxed) || self.has_creator_ended.load(Relaxed)
    }
}

/// Is set when its thread ends or calls `exit`.
#[derive(Default)]
struct ThreadEnd(Arc<AtomicBool>);

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

thread_local! {
    static THREAD_END: ThreadEnd = ThreadEnd::default();
}

/// The constructs whose wait one thread has left to tasks that it created, oldest first. Those tasks may read the
/// results, and so may any other thread for all that the checker knows. The creator itself may not.
#[derive(Default)]
pub struct Delegated {
    constructs: Vec<Arc<Task>>,
    /// How many bodies of tasks the thread is in.
    pub task_depth: u32,
}

impl Delegated {
    /// The thread has done something by which it may have learnt that its tasks have run.
    pub fn complete(&mut self) {
        self.constructs.drain(..).for_each(|task| task.is_awaited.store(true, Relaxed));
    }

    /// Whether the thread may read a construct's results, because a task waits for them.
    pub fn excuses(&self, task: &Arc<Task>) -> bool {
        let is_own = || self.constructs.iter().rev().take(LATEST).any(|own| Arc::ptr_eq(own, task));
        task.is_delegated.load(Relaxed) && (self.task_depth > 0 || !is_own())
    }
}

/// The tasks of all threads, oldest first. One list serves all, because a barrier completes every thread's tasks,
/// and one thread may pass it before another has reported its wait.
#[derive(Default)]
pub struct Tasks(Vec<Arc<Task>>);

impl Tasks {
    pub fn defer(&mut self, dependences: Vec<Dependence>, level: i32) -> Arc<Task> {
        let has_creator_ended = THREAD_END.try_with(|end| end.0.clone()).unwrap_or_default();
        let task = Arc::new(Task {
            dependences,
            level,
            has_creator_ended,
            is_awaited: false.into(),
            is_delegated: false.into(),
        });
        self.0.push(task.clone());
        task
    }

    /// Completes the tasks that these dependences follow.
    pub fn wait(&mut self, dependences: &[Dependence]) {
        for (task, _) in precedence(&self.0, dependences).filter(|(_, precedes)| *precedes) {
            task.is_awaited.store(true, Relaxed);
        }
        self.0.retain(|task| !task.is_awaited());
    }

    /// Completes the tasks that were created in so many parallel regions, or more. Says whether none is left.
    pub fn wait_from_level(&mut self, level: i32) -> bool {
        self.0
            .iter()
            .filter(|task| task.level >= level)
            .for_each(|task| task.is_awaited.store(true, Relaxed));
        self.0.retain(|task| !task.is_awaited());
        self.0.is_empty()
    }

    /// Leaves the wait for the tasks that these dependences follow to a new task of the host.
    pub fn delegate(&mut self, dependences: &[Dependence], creator: &mut Delegated) {
        for (task, _) in precedence(&self.0, dependences).filter(|(_, precedes)| *precedes) {
            task.is_delegated.store(true, Relaxed);
            creator.constructs.push(task.clone());
        }
        self.0.retain(|task| !task.is_delegated.load(Relaxed));
    }

    /// The latest tasks that may still run beside a construct, which is `own` if it has `nowait`.
    pub fn unordered(&self, own: Option<&Arc<Task>>) -> TaskSet {
        let end = match own {
            Some(own) => self.0.iter().rposition(|task| Arc::ptr_eq(task, own)).unwrap_or(0),
            None => self.0.len(),
        };
        let earlier =
            precedence(&self.0[end.saturating_sub(LATEST)..end], own.map_or(&[], |it| &it.dependences));
        TaskSet(
            earlier
                .filter(|(task, precedes)| !precedes && !task.is_awaited())
                .map(|(task, _)| Arc::as_ptr(task))
                .collect(),
        )
    }
}

pub struct TaskSet(FxHashSet<*const Task>);

impl TaskSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, task: &Arc<Task>) -> bool {
        self.0.contains(&Arc::as_ptr(task))
    }
}

/// Each task, newest first, with whether a new task with these dependences would wait for it, directly or through
/// others (OpenMP 5.2, 15.9.5).
fn precedence<'a>(
    tasks: &'a [Arc<Task>],
    dependences: &[Dependence],
) -> impl Iterator<Item = (&'a Arc<Task>, bool)> + use<'a> {
    // Whether a later task writes, by address.
    let mut later = FxHashMap::<u64, bool>::default();
    let add = |later: &mut FxHashMap<_, _>, dependences: &[Dependence]| {
        dependences.iter().for_each(|it| *later.entry(it.address).or_default() |= it.writes);
    };
    add(&mut later, dependences);
    tasks.iter().rev().map(move |task| {
        let conflicts = |it: &Dependence| match it.address {
            ALL_MEMORY => !later.is_empty(),
            address => {
                later.contains_key(&ALL_MEMORY)
                    || later.get(&address).is_some_and(|&writes| writes || it.writes)
            }
        };
        let precedes = task.dependences.iter().any(conflicts);
        if precedes {
            add(&mut later, &task.dependences);
        }
        (task, precedes)
    })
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
        let deferred = lists.map(|list| tasks.defer(list, 0));
        let beside_third = tasks.unordered(Some(&deferred[2]));
        assert_eq!(
            deferred.each_ref().map(|it| beside_third.contains(it)),
            [false, true, false, false, false]
        );
        tasks.wait(&[read(2)]);
        assert_eq!(deferred.each_ref().map(|it| it.is_awaited()), [true, false, true, false, false]);
        assert!(!tasks.wait_from_level(1));
        assert!(tasks.wait_from_level(0));
        assert!(deferred.iter().all(|it| it.is_awaited()));
    }
}
