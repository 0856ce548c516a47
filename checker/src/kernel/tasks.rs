//! Finds the races of tasks on the device, where the thread that creates one runs it at once.
//!
//! Tasks are numbered as they are created, so one and its descendants have a range of numbers. Each access is kept with
//! the number of its task. It races with a later one if its number is in the range of a child that the later one's task,
//! or an ancestor of that, has neither waited for nor depends on.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use ferry_abi::check::Site;
use rustc_hash::{FxHashMap, FxHashSet};

use super::iterations::{Deed, remove};
use crate::ranges::AddressRange;

/// Older children count as waited for.
const MOST_CHILDREN: usize = 256;
const MOST_ADDRESSES: usize = 1 << 14;

/// An address, which is null for `omp_all_memory`, and whether the task writes there.
type Dependence = (u64, bool);

#[derive(Clone, Copy)]
pub struct TaskKind {
    pub may_defer: bool,
    pub is_final: bool,
    /// It may use its thread's own data, which the thread's other tasks can safely use too.
    pub asks_who: bool,
}

pub struct TaskClash {
    pub task: Site,
    pub deed: Deed,
    /// The later access is by the code that created the task.
    pub is_creator: bool,
}

struct Task {
    site: Site,
    kind: TaskKind,
    /// Until it ends, only its own.
    numbers: Range<u32>,
    dependences: Vec<Dependence>,
    /// The siblings that it depends on, directly or not, by their own numbers.
    follows: FxHashSet<u32>,
    /// Those that it has not waited for.
    children: VecDeque<Task>,
}

#[derive(Default)]
struct ThreadTasks {
    last_number: u32,
    /// Those of the implicit task.
    children: VecDeque<Task>,
    /// Outermost first.
    running: Vec<Task>,
    /// For the next task or wait.
    listed: Vec<Dependence>,
    /// For each address: its last write, and two of the reads since, each with its task's number.
    seen: BTreeMap<u64, [Option<(Site, u32)>; 3]>,
}

/// Only of the threads that run a task, or have yet to wait for one.
#[derive(Default)]
pub struct Tasks(FxHashMap<u32, ThreadTasks>);

impl Tasks {
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    pub fn list(&mut self, thread: u32, dependence: Dependence) {
        self.0.entry(thread).or_default().listed.push(dependence);
    }

    pub fn open(&mut self, thread: u32, site: Site, mut kind: TaskKind) {
        let own = self.0.entry(thread).or_default();
        if let Some(TaskKind { is_final, asks_who, .. }) = own.running.last().map(|parent| parent.kind) {
            (kind.may_defer, kind.is_final) = (kind.may_defer && !is_final, kind.is_final || is_final);
            kind.asks_who |= asks_who;
        }
        own.last_number = own.last_number.saturating_add(1);
        let (dependences, numbers) = (std::mem::take(&mut own.listed), own.last_number..own.last_number);
        let follows = own.predecessors(&dependences);
        own.running.push(Task { site, kind, numbers, dependences, follows, children: VecDeque::new() });
    }

    pub fn close(&mut self, thread: u32) {
        let Some(own) = self.0.get_mut(&thread) else { return };
        let Some(mut task) = own.running.pop() else { return };
        (task.numbers.end, task.children) = (own.last_number.saturating_add(1), VecDeque::new());
        let siblings = own.current_children();
        if !task.kind.may_defer {
            return siblings.retain(|it| !task.follows.contains(&it.numbers.start));
        }
        siblings.push_back(task);
        if siblings.len() > MOST_CHILDREN {
            siblings.pop_front();
        }
    }

    pub fn wait(&mut self, thread: u32) {
        let Some(own) = self.0.get_mut(&thread) else { return };
        let dependences = std::mem::take(&mut own.listed);
        let awaited = own.predecessors(&dependences);
        own.current_children().retain(|it| !dependences.is_empty() && !awaited.contains(&it.numbers.start));
        if own.running.is_empty() && own.children.is_empty() {
            self.0.remove(&thread);
        }
    }

    /// The accesses to these bytes so far can race with none to come.
    pub fn forget(&mut self, thread: u32, bytes: &AddressRange) {
        self.0.get_mut(&thread).into_iter().for_each(|own| remove(&mut own.seen, bytes));
    }

    pub fn access(&mut self, thread: u32, address: u64, (site, writes): Deed) -> Option<TaskClash> {
        let own =
            self.0.get_mut(&thread).filter(|it| it.running.last().is_none_or(|it| !it.kind.asks_who))?;
        let mut known = own.seen.get(&address).copied().unwrap_or_default();
        let mut conflicting = known.iter().zip([true, false, false]).filter(|(_, wrote)| *wrote || writes);
        let clash = conflicting.find_map(|(earlier, wrote)| {
            let (site, number) = (*earlier)?;
            let (task, is_creator) = own.unordered(number)?;
            Some(TaskClash { task, deed: (site, wrote), is_creator })
        });
        // The implicit task's own accesses come before all later ones.
        let Some(number) = own.running.last().map(|task| task.numbers.start) else { return clash };
        if writes {
            known = [Some((site, number)), None, None];
        } else {
            let is_needed = known[1].is_some_and(|(_, number)| own.unordered(number).is_some());
            known[1 + usize::from(is_needed)] = Some((site, number));
        }
        if own.seen.len() == MOST_ADDRESSES {
            own.seen.clear();
        }
        own.seen.insert(address, known);
        clash
    }
}

impl ThreadTasks {
    fn current_children(&mut self) -> &mut VecDeque<Task> {
        self.running.last_mut().map_or(&mut self.children, |task| &mut task.children)
    }

    /// The children of the current task that a new one with these dependences would follow (OpenMP 5.2, 15.9.5).
    fn predecessors(&mut self, dependences: &[Dependence]) -> FxHashSet<u32> {
        let meets = |&(theirs, wrote): &Dependence| {
            dependences
                .iter()
                .any(|&(own, writes)| (own == theirs || own == 0 || theirs == 0) && (writes || wrote))
        };
        let (mut found, siblings) = (FxHashSet::default(), self.current_children());
        let oldest = siblings.front().map_or(0, |it| it.numbers.start);
        for sibling in siblings.iter().rev().filter(|it| it.dependences.iter().any(meets)) {
            if found.insert(sibling.numbers.start) {
                found.extend(sibling.follows.iter().filter(|it| **it >= oldest));
            }
        }
        found
    }

    /// The directive of the task that holds this number, if that may run beside the current one, and whether the
    /// current one created it.
    fn unordered(&self, number: u32) -> Option<(Site, bool)> {
        let families = [&self.children].into_iter().chain(self.running.iter().map(|task| &task.children));
        families.enumerate().find_map(|(depth, children)| {
            let child = children.get(children.partition_point(|it| it.numbers.end <= number))?;
            let branch = self.running.get(depth);
            let is_ordered = branch.is_some_and(|it| it.follows.contains(&child.numbers.start));
            (child.numbers.contains(&number) && !is_ordered).then_some((child.site, branch.is_none()))
        })
    }
}
