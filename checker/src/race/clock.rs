//! Vector clocks over a whole grid.
//!
//! When 100,000 teams each pass a counter, each gets a clock that differs little from the last one's. So a clock
//! is a tree that shares what it does not change, and a join skips what the two have in common.

use std::sync::Arc;

use ferry_simulator::LANES;

const BRANCHES: u64 = 4;
/// A team has a row of times for each of its 32 warps, and one for what holds for all its threads.
const ROWS_PER_TEAM: u64 = 33;

/// The row that only [`Clock::after_everything`] has.
const EVERYONE: u64 = 0;

/// For each thread, a time before which its accesses are ordered before those of the clock's owner.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Node>>);

type Times = Option<Arc<[u32; LANES]>>;

/// A row's number spells the path to it.
#[derive(Default)]
struct Node {
    times: Times,
    children: [Clock; BRANCHES as usize],
}

fn team_row(team: u32) -> u64 {
    EVERYONE + 1 + u64::from(team) * ROWS_PER_TEAM
}

fn warp_row(team: u32, warp: usize) -> u64 {
    team_row(team) + 1 + warp as u64
}

/// The child that leads to a row, and the row's number below it.
fn descend(row: u64) -> Option<(usize, u64)> {
    row.checked_sub(1).map(|rest| ((rest % BRANCHES) as usize, rest / BRANCHES))
}

fn same<T>(a: &Option<Arc<T>>, b: &Option<Arc<T>>) -> bool {
    a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
}

impl Clock {
    /// For an owner whose order is not known, and whom no race is therefore laid to.
    pub fn after_everything() -> Self {
        Self::default().with_row(EVERYONE, [u32::MAX; LANES])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two are one tree, which is quicker to tell than whether they are equal.
    pub fn is(&self, other: &Self) -> bool {
        same(&self.0, &other.0)
    }

    pub fn has_passed(&self, team: u32, thread: u32, time: u32) -> bool {
        let (warp, lane) = (thread as usize / LANES, thread as usize % LANES);
        self.row(EVERYONE).is_some()
            || self.row(team_row(team)).is_some_and(|times| time < times[0])
            || self.row(warp_row(team, warp)).is_some_and(|times| time < times[lane])
    }

    fn row(&self, row: u64) -> Option<&[u32; LANES]> {
        let node = self.0.as_ref()?;
        descend(row).map_or(node.times.as_deref(), |(child, row)| node.children[child].row(row))
    }

    pub fn with_team(&self, team: u32, time: u32) -> Self {
        let mut times = [0; LANES];
        times[0] = time;
        self.with_row(team_row(team), times)
    }

    pub fn with_warp(&self, team: u32, warp: usize, times: [u32; LANES]) -> Self {
        self.with_row(warp_row(team, warp), times)
    }

    fn with_row(&self, row: u64, times: [u32; LANES]) -> Self {
        if is_within(&times, self.row(row).unwrap_or(&[0; LANES])) {
            return self.clone();
        }
        self.raised(row, times)
    }

    fn raised(&self, row: u64, times: [u32; LANES]) -> Self {
        let copy = |node: &Arc<Node>| Node { times: node.times.clone(), children: node.children.clone() };
        let mut node = self.0.as_ref().map(copy).unwrap_or_default();
        match descend(row) {
            Some((child, row)) => node.children[child] = node.children[child].raised(row, times),
            None => {
                let new = Some(Arc::new(times));
                node.times = later(&node.times, &new).into_value(&node.times, &new);
            }
        }
        Self(Some(Arc::new(node)))
    }

    /// The later time for each thread. If that is what either has, the result is that one.
    pub fn join(&self, other: &Self) -> Self {
        self.merge(other).into_value(self, other)
    }

    /// Like [`Clock::join`], but it changes in place whatever no other clock shares.
    pub fn absorb(&mut self, other: &Self) {
        match (self.0.as_mut().and_then(Arc::get_mut), &other.0) {
            (_, None) => {}
            (Some(own), Some(theirs)) => {
                own.times = later(&own.times, &theirs.times).into_value(&own.times, &theirs.times);
                own.children.iter_mut().zip(&theirs.children).for_each(|(own, theirs)| own.absorb(theirs));
            }
            (None, _) => *self = self.join(other),
        }
    }

    fn merge(&self, other: &Self) -> Merged<Self> {
        let (a, b) = match (&self.0, &other.0) {
            _ if self.is(other) => return Merged::Either,
            (Some(a), Some(b)) => (a, b),
            (Some(_), None) => return Merged::First,
            (None, _) => return Merged::Second,
        };
        let times = later(&a.times, &b.times);
        let children: [_; BRANCHES as usize] =
            std::array::from_fn(|at| a.children[at].merge(&b.children[at]));
        let sides =
            children.iter().map(Merged::sides).fold(times.sides(), |all, it| (all.0 & it.0, all.1 & it.1));
        Merged::of(sides, || {
            let mut pairs = a.children.iter().zip(&b.children);
            let children =
                children.map(|child| pairs.next().map(|(a, b)| child.into_value(a, b)).unwrap_or_default());
            Self(Some(Arc::new(Node { times: times.into_value(&a.times, &b.times), children })))
        })
    }
}

/// What a join of two gives, without the cost of counting references to what it leaves alone.
enum Merged<T> {
    Either,
    First,
    Second,
    New(T),
}

impl<T: Clone> Merged<T> {
    fn of(sides: (bool, bool), new: impl FnOnce() -> T) -> Self {
        match sides {
            (true, true) => Self::Either,
            (true, false) => Self::First,
            (false, true) => Self::Second,
            (false, false) => Self::New(new()),
        }
    }

    /// Whether it equals the first, and the second.
    fn sides(&self) -> (bool, bool) {
        (matches!(self, Self::Either | Self::First), matches!(self, Self::Either | Self::Second))
    }

    fn into_value(self, first: &T, second: &T) -> T {
        match self {
            Self::First => first.clone(),
            Self::Either | Self::Second => second.clone(),
            Self::New(value) => value,
        }
    }
}

fn is_within(times: &[u32; LANES], bounds: &[u32; LANES]) -> bool {
    times.iter().zip(bounds).fold(true, |within, (time, bound)| within & (time <= bound))
}

fn later(a: &Times, b: &Times) -> Merged<Times> {
    match (a, b) {
        _ if same(a, b) => Merged::Either,
        (Some(a), Some(b)) => Merged::of((is_within(b, a), is_within(a, b)), || {
            Some(Arc::new(std::array::from_fn(|lane| a[lane].max(b[lane]))))
        }),
        (Some(_), None) => Merged::First,
        (None, _) => Merged::Second,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_clock_agrees_with_a_table_of_times() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut clocks = vec![(Clock::default(), HashMap::new()); 6];
        for _ in 0..300 {
            let (to, from) = (random.usize(..6), random.usize(..6));
            let (other, their_table) = clocks[from].clone();
            let (clock, table) = &mut clocks[to];
            let (team, thread, time) = (random.u32(..5) * 9973, random.u32(..4) * 301, random.u32(1..99));
            let mut times = [0; LANES];
            times[thread as usize % LANES] = time;
            if random.bool() {
                clock.absorb(&other)
            } else {
                *clock = clock.join(&other)
            }
            *clock = clock.with_warp(team, thread as usize / LANES, times);
            for (key, time) in their_table.into_iter().chain([((team, thread), time)]) {
                table.entry(key).and_modify(|known: &mut u32| *known = time.max(*known)).or_insert(time);
            }
            for (&(team, thread), &time) in table.iter() {
                assert!(clock.has_passed(team, thread, time - 1) && !clock.has_passed(team, thread, time));
            }
        }
    }

    #[test]
    fn a_join_with_an_older_clock_makes_nothing_new() {
        let older = Clock::default().with_team(70_000, 3);
        let newer = older.with_team(5, 1).with_team(70_000, 4);
        assert!(older.join(&newer).is(&newer) && newer.join(&older).is(&newer));
        assert!(newer.has_passed(70_000, 1023, 3) && !older.has_passed(70_000, 1023, 3));
    }
}
