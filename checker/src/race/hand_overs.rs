//! What threads have learnt through the bytes that they read under locks.
//!
//! When 16,384 threads pass 1,000 locks around, each soon follows nearly all others, and joining their clocks at every
//! step would take a thousand times as long as the kernel. But the accesses under one lock never race, so that order is
//! seldom asked for. Each hand-over therefore only adds a node to a graph, which becomes a clock when a race depends
//! on it.

use std::collections::{BTreeSet, VecDeque};

use ferry_simulator::LANES;
use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::locks::Lock;
use super::record::ByteMask;

/// They take 32 bytes each. Whoever hears of a later one is taken to follow everything.
const MOST_NODES: usize = 1 << 21;
/// Likewise once the making of clocks has visited this many nodes, and [`VISITS_PER_NODE`] for each that there is.
const FREE_VISITS: usize = 1 << 21;
const VISITS_PER_NODE: usize = 8;
const CLOCKS_KEPT: usize = 64;

/// A node, with all that it leads to. Those have lower numbers.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Heard(u32);

impl Heard {
    pub const NOTHING: Self = Self(0);
    const EVERYTHING: Self = Self(u32::MAX);
}

/// A point in one thread's run, with all that happens before it.
#[derive(Clone)]
pub struct Moment {
    pub team: u32,
    pub thread: u32,
    /// The team's time then, and at the start of that phase.
    pub time: u32,
    pub phase: u32,
    pub acquired: Clock,
    pub heard: Heard,
}

enum Node {
    Unlock(Moment),
    Both(Heard, Heard),
}

/// Some bytes' sector, under one lock.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Guarded {
    pub lock: Lock,
    pub sector: u64,
    /// If each team has its own lock or bytes.
    pub team: Option<u32>,
}

#[derive(Default)]
pub struct HandOvers {
    nodes: Vec<Node>,
    /// The unlocks after all writes so far.
    writers: FxHashMap<Guarded, Vec<(ByteMask, Heard)>>,
    latest_clocks: VecDeque<(Heard, Clock)>,
    visits: usize,
}

fn add(nodes: &mut Vec<Node>, node: Node) -> Heard {
    if nodes.len() == MOST_NODES {
        return Heard::EVERYTHING;
    }
    nodes.push(node);
    Heard(nodes.len() as u32)
}

fn both(nodes: &mut Vec<Node>, one: Heard, other: Heard) -> Heard {
    let (older, newer) = (one.min(other), one.max(other));
    if older == Heard::NOTHING || older == newer || newer == Heard::EVERYTHING {
        return newer;
    }
    add(nodes, Node::Both(older, newer))
}

impl HandOvers {
    pub fn both(&mut self, one: Heard, other: Heard) -> Heard {
        both(&mut self.nodes, one, other)
    }

    /// A thread that has `written` these bytes unlocks. It has heard of `last_read`, among others.
    pub fn post(&mut self, moment: Moment, written: &[(Guarded, ByteMask)], last_read: Heard) {
        let unlock = add(&mut self.nodes, Node::Unlock(moment));
        for &(place, bytes) in written {
            let letters = self.writers.entry(place).or_default();
            match letters.iter_mut().find(|(theirs, _)| *theirs == bytes) {
                Some((_, earlier)) if *earlier == last_read => *earlier = unlock,
                Some((_, earlier)) => *earlier = both(&mut self.nodes, *earlier, unlock),
                None => letters.push((bytes, unlock)),
            }
        }
    }

    /// What a thread learns by reading these bytes.
    pub fn collect(&mut self, place: Guarded, bytes: ByteMask) -> Heard {
        let letters =
            self.writers.get(&place).into_iter().flatten().filter(|(theirs, _)| theirs & bytes != 0);
        letters.fold(Heard::NOTHING, |all, (_, heard)| both(&mut self.nodes, all, *heard))
    }

    pub fn clock(&mut self, heard: Heard) -> Clock {
        let (mut known, mut open) = (Clock::default(), BTreeSet::from([heard]));
        // The newest come first, and mostly make the older ones needless.
        while let Some(next) = open.pop_last().filter(|it| *it != Heard::NOTHING) {
            self.visits += 1;
            if next == Heard::EVERYTHING || self.visits > FREE_VISITS + VISITS_PER_NODE * self.nodes.len() {
                return Clock::after_everything();
            }
            if let Some((_, clock)) = self.latest_clocks.iter().find(|(root, _)| *root == next) {
                known = known.join(clock);
                continue;
            }
            match &self.nodes[next.0 as usize - 1] {
                Node::Both(one, other) => open.extend([one, other]),
                Node::Unlock(Moment { team, thread, time, .. })
                    if known.has_passed(*team, *thread, time - 1) => {}
                Node::Unlock(moment) => {
                    known = moment.added_to(&known);
                    open.insert(moment.heard);
                }
            }
        }
        self.latest_clocks.truncate(CLOCKS_KEPT);
        self.latest_clocks.push_front((heard, known.clone()));
        known
    }
}

impl Moment {
    /// All but what it has heard.
    pub fn added_to(&self, clock: &Clock) -> Clock {
        let mut times = [0; LANES];
        times[self.thread as usize % LANES] = self.time;
        let known = clock.join(&self.acquired).with_team(self.team, self.phase);
        known.with_warp(self.team, self.thread as usize / LANES, times)
    }
}

#[cfg(test)]
mod tests {
    use ferry_abi::check::LockScope;

    use super::*;

    #[test]
    fn a_clock_from_the_graph_is_the_one_that_joins_at_every_step_give() {
        const THREADS: usize = 40;
        let (mut random, mut graph) = (fastrand::Rng::with_seed(1), HandOvers::default());
        let mut threads = vec![(Heard::NOTHING, Clock::default()); THREADS];
        let mut cells = vec![Clock::default(); 12];
        for time in 1..400 {
            let (thread, cell) = (random.usize(..THREADS), random.usize(..cells.len()));
            let place =
                Guarded { lock: Lock { scope: LockScope::Memory, address: 0 }, sector: 0, team: None };
            let ((heard, clock), mut read) = (&mut threads[thread], Heard::NOTHING);
            if random.bool() {
                read = graph.collect(place, 1 << cell);
                (*heard, *clock) = (graph.both(*heard, read), clock.join(&cells[cell]));
            }
            let (thread, acquired) = (thread as u32, Clock::default());
            let moment = Moment { team: 0, thread, time, phase: 0, acquired, heard: *heard };
            cells[cell] = cells[cell].join(&moment.added_to(clock));
            graph.post(moment, &[(place, 1 << cell)], read);

            let lazy = graph.clock(*heard);
            for (other, then) in
                (0..THREADS as u32).flat_map(|other| (0..time).map(move |then| (other, then)))
            {
                assert_eq!(lazy.has_passed(0, other, then), clock.has_passed(0, other, then));
            }
        }
    }
}
