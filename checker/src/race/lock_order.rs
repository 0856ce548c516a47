//! Finds locks that threads take in opposite orders, though this run's threads did not meet.
//!
//! Taking one lock while holding another is an edge from that to this. A ring of edges can deadlock if different
//! threads made them, in no order, and no lock that two of them held keeps those apart.

use std::collections::BTreeMap;

use ferry_abi::check::{Agent, Fact, Site};

use super::hand_overs::{HandOvers, Moment};
use super::locks::Lock;

const MOST_LOCKS: usize = 1 << 16;
const MOST_EDGES_FROM_A_LOCK: usize = 32;
/// Of the search for rings.
const MOST_STEPS: usize = 1 << 20;
const LONGEST_RING: usize = 1024;

/// With its team, if each has its own.
pub type LockId = (Lock, Option<u32>);

pub struct Edge {
    pub to: LockId,
    /// All that the thread held.
    pub held: Vec<LockId>,
    /// Where it took the first lock, and where the second.
    pub sites: [Site; 2],
    pub moment: Moment,
}

#[derive(Default)]
pub struct LockOrder(BTreeMap<LockId, Vec<Edge>>);

impl LockOrder {
    pub fn add(&mut self, from: LockId, edge: Edge) {
        if self.0.len() == MOST_LOCKS && !self.0.contains_key(&from) {
            return;
        }
        let edges = self.0.entry(from).or_default();
        let is_like =
            |it: &&Edge| (it.to, it.moment.phase) == (edge.to, edge.moment.phase) && it.held == edge.held;
        // Of two threads, one differs from any third.
        let is_news = match Vec::from_iter(edges.iter().filter(is_like))[..] {
            [] => true,
            [only] => who(only) != who(&edge),
            _ => false,
        };
        if is_news && edges.len() < MOST_EDGES_FROM_A_LOCK {
            edges.push(edge);
        }
    }

    /// One ring that can deadlock, if it finds any.
    pub fn ring(mut self, hand_overs: &mut HandOvers) -> Option<Fact> {
        self.drop_dead_ends();
        let mut steps = 0;
        for (start, edges) in &self.0 {
            let (mut path, mut choices) = (Vec::<&Edge>::new(), vec![edges.iter()]);
            while let Some(choice) = choices.last_mut().filter(|_| steps < MOST_STEPS) {
                let Some(edge) = choice.next() else {
                    choices.pop();
                    path.pop();
                    continue;
                };
                steps += 1 + path.len();
                // Each ring is looked for from its least lock.
                if edge.to < *start || !path.iter().all(|it| may_meet(it, edge, hand_overs)) {
                    continue;
                }
                path.push(edge);
                if edge.to == *start {
                    let step = |it: &&Edge| {
                        (Agent::Thread { team: it.moment.team, thread: it.moment.thread }, it.sites)
                    };
                    return Some(Fact::LockOrder { steps: path.iter().map(step).collect() });
                }
                let onward = self.0.get(&edge.to).filter(|_| path.len() < LONGEST_RING);
                choices.push(onward.map_or(&[][..], Vec::as_slice).iter());
            }
        }
        None
    }

    /// Drops the locks that no ring leads to. Of a program that keeps one order, that is all.
    fn drop_dead_ends(&mut self) {
        let mut ways_in = BTreeMap::<LockId, usize>::new();
        self.0.values().flatten().for_each(|edge| *ways_in.entry(edge.to).or_default() += 1);
        let mut first = Vec::from_iter(self.0.keys().copied().filter(|it| !ways_in.contains_key(it)));
        while let Some(lock) = first.pop() {
            for edge in self.0.remove(&lock).unwrap_or_default() {
                let left = ways_in.get_mut(&edge.to).expect("every edge was counted");
                *left -= 1;
                first.extend((*left == 0).then_some(edge.to));
            }
        }
    }
}

fn who(edge: &Edge) -> (u32, u32) {
    (edge.moment.team, edge.moment.thread)
}

fn may_meet(one: &Edge, other: &Edge, hand_overs: &mut HandOvers) -> bool {
    let mut follows = |later: &Moment, earlier: &Moment| {
        let known = later.added_to(&hand_overs.clock(later.heard));
        known.has_passed(earlier.team, earlier.thread, earlier.time)
    };
    who(one) != who(other)
        && !one.held.iter().any(|lock| other.held.contains(lock))
        && !follows(&one.moment, &other.moment)
        && !follows(&other.moment, &one.moment)
}
