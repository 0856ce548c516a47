//! Shapes the launch of a kernel whose loops the compiler has spread, from estimates of their trips.

use ferry_abi::formula::{Facts, Formula};
use ferry_abi::nest::{Nest, Workers};

use crate::error::Result;
use crate::shape::{Shape, WARP};

/// A thread takes this many iterations of a short body, which lets it have as many loads in flight.
const LIGHT_ITERATIONS: u64 = 4;
/// A thread should have about this many iterations of a loop that ends in its team's reduction.
const REDUCED_ITERATIONS: u64 = 8;
/// How many times the workers fill the device: at most, and where each team has a fixed cost.
const MOST_WAVES: u64 = 64;
const FEW_WAVES: u64 = 2;
/// Where each team ends in a reduction, an inner loop keeps this width, so that rows of unequal length even out.
const REDUCED_WIDTH: u64 = 256;

/// While there are enough outer iterations: the team for an inner loop of unknown length, and the largest.
const SMALL_TEAM: u64 = 128;
const LARGE_TEAM: u64 = 256;
/// With this part of the teams that could run at once, every multiprocessor has some.
const SPARE_OCCUPANCY: u64 = 4;

/// What a launch should have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizes<'a> {
    order: &'a [usize],
    trips: Vec<u64>,
    widths: Vec<u64>,
    /// The trips of the loop whose iterations go to neighbouring workers, if others are collapsed with it.
    row: Option<u64>,
    /// The teams for each worker of the levels.
    parts: u64,
    /// In each team.
    pub threads: u32,
}

/// How many turns workers need for so many trips, and then the fewest workers that need no more.
fn evened(trips: u64, width: u64) -> u64 {
    trips.div_ceil(trips.div_ceil(width.clamp(1, trips)))
}

fn product(factors: &[u64]) -> u64 {
    factors.iter().fold(1, |product, factor| product.saturating_mul(*factor))
}

impl<'a> Sizes<'a> {
    /// `outer` is the trips of the outermost level, if the host has counted them. `resident_teams` tells how many teams of
    /// a size run at once.
    pub fn of(
        nest: &'a Nest,
        facts: &dyn Facts,
        outer: Option<u64>,
        most_threads: u32,
        resident_teams: impl Fn(u32) -> Result<u32>,
    ) -> Result<Self> {
        let count = |trips: &Option<Formula>| Some(trips.as_ref()?.value(facts)?.max(1) as u64);
        let resident_threads = u64::from(resident_teams(most_threads)?) * u64::from(most_threads);
        let guess = |(level, trips)| match level {
            0 => count(trips).or(outer).unwrap_or(resident_threads).max(1),
            _ => count(trips).unwrap_or(WARP.into()),
        };
        let trips: Vec<u64> = nest.levels.iter().enumerate().map(guess).collect();
        let total = product(&trips);
        let mut sizes = Self {
            order: &nest.order,
            widths: trips.clone(),
            trips,
            row: count(&nest.row),
            parts: 1,
            threads: most_threads,
        };
        let whole_warps =
            |threads: u64| 1 << threads.clamp(WARP.into(), most_threads.max(WARP).into()).ilog2();
        match &nest.workers {
            Workers::Threads { is_light } => {
                let waves = if nest.reduces { FEW_WAVES } else { MOST_WAVES };
                let wanted =
                    if *is_light { total.div_ceil(LIGHT_ITERATIONS).max(resident_threads) } else { total };
                let least_width = if nest.reduces { REDUCED_WIDTH } else { WARP.into() };
                sizes.deal_to_threads(wanted.min(waves * resident_threads), least_width);
                if nest.sizes_teams {
                    // A team stays on one multiprocessor, so a few threads reach them all only in small teams.
                    let enough_teams = (resident_threads / u64::from(most_threads) / SPARE_OCCUPANCY).max(1);
                    sizes.threads = whole_warps(sizes.workers() / enough_teams);
                }
            }
            Workers::Teams { inner, splits } => {
                let inner = count(inner);
                if nest.sizes_teams {
                    let by_length =
                        inner.map_or(SMALL_TEAM, |inner| (inner / REDUCED_ITERATIONS).min(LARGE_TEAM));
                    sizes.threads =
                        whole_warps(by_length.max((resident_threads / total).min(inner.unwrap_or(u64::MAX))));
                }
                let resident = u64::from(resident_teams(sizes.threads)?);
                if let Some(inner) = inner.filter(|_| *splits) {
                    sizes.parts =
                        (resident / total).min(inner / REDUCED_ITERATIONS / u64::from(sizes.threads)).max(1);
                }
                // Teams of one warp end faster than a GPU can start them.
                let has_fixed_cost = nest.reduces || sizes.threads == WARP;
                sizes.narrow_to(resident * if has_fixed_cost { FEW_WAVES } else { MOST_WAVES });
            }
        }
        Ok(sizes)
    }

    /// Narrows the innermost level first, since a thread pays least for a further iteration of that.
    fn deal_to_threads(&mut self, wanted: u64, least_width: u64) {
        let innermost = self.trips.len() - 1;
        let (trips, each) = (self.trips[innermost], product(&self.trips).div_ceil(wanted));
        let least_width = if self.order[0] == innermost { least_width.min(trips) } else { 1 };
        // Rounding down leaves every thread a whole batch.
        self.widths[innermost] = (trips / each).max(least_width);
        self.narrow_to(wanted);
    }

    /// Narrows the levels until so many workers do, starting with those whose workers are farthest apart.
    fn narrow_to(&mut self, workers: u64) {
        for &level in self.order.iter().rev() {
            let own = std::mem::replace(&mut self.widths[level], 1);
            let room = workers / product(&self.widths);
            self.widths[level] = if own <= room { own } else { evened(self.trips[level], room) };
        }
    }

    /// Threads or teams, as the nest says.
    pub fn workers(&self) -> u64 {
        product(&self.widths) * self.parts
    }

    /// The widths and the pitch for a launch that has got so many workers.
    pub fn fit(mut self, workers: u64, Shape { teams, threads }: Shape) -> (Vec<u64>, u64) {
        self.narrow_to(workers);
        let row = self.widths[self.order[0]].min(self.row.unwrap_or(u64::MAX));
        let pitch = (row + u64::from(WARP / 2)) / u64::from(WARP);
        // The kernel finds a team's band by a reciprocal of 32 bits.
        let is_exact = pitch.saturating_mul(teams.into()) <= 1 << 32;
        let has_tiles = is_exact && threads.is_multiple_of(WARP) && pitch < teams.into();
        (self.widths, if has_tiles { pitch.max(1) } else { 1 })
    }
}

#[cfg(test)]
mod tests {
    use ferry_abi::formula::NoFacts;

    use super::*;

    /// The widths, the workers and the threads of a team, on a device that runs 65,536 threads in at most 1,024 teams.
    fn sizes(trips: &[Option<i64>], workers: Workers, reduces: bool) -> (Vec<u64>, u64, u32) {
        let levels = trips.iter().map(|trips| trips.map(Formula::exactly)).collect();
        let nest = Nest {
            levels,
            order: (0..trips.len()).rev().collect(),
            workers,
            row: None,
            sizes_teams: true,
            reduces,
        };
        let sizes = Sizes::of(&nest, &NoFacts, None, 256, |threads| Ok((65536 / threads).min(1024))).unwrap();
        (sizes.widths.clone(), sizes.workers(), sizes.threads)
    }

    fn teams(inner: i64) -> Workers {
        Workers::Teams { inner: Some(Formula::exactly(inner)), splits: true }
    }

    #[test]
    fn a_thread_takes_several_light_iterations_once_the_device_is_full() {
        let widths =
            |rows, is_light| sizes(&[Some(rows), Some(1000)], Workers::Threads { is_light }, false).0;
        assert_eq!(
            [widths(10, true), widths(1000, true), widths(1000, false)],
            [[10, 1000], [1000, 250], [1000, 1000]]
        );
    }

    #[test]
    fn few_threads_come_in_small_teams() {
        let threads = |trips| sizes(&[Some(trips)], Workers::Threads { is_light: false }, false).2;
        assert_eq!([100, 4096, 1 << 20].map(threads), [32, 64, 256]);
    }

    #[test]
    fn a_reduction_gets_few_teams_with_equal_turns() {
        assert_eq!(sizes(&[Some(1100), Some(4000)], Workers::Threads { is_light: true }, true).0, [367, 256]);
    }

    #[test]
    fn unknown_and_empty_loops_get_workers_too() {
        assert_eq!(sizes(&[Some(0), None], Workers::Threads { is_light: false }, false).0, [1, 32]);
    }

    #[test]
    fn teams_grow_and_then_multiply_as_the_outer_loop_shrinks() {
        assert_eq!(sizes(&[Some(100_000)], teams(256), false), (vec![2041], 2041, 32));
        assert_eq!(sizes(&[Some(512)], teams(256), false), (vec![512], 512, 128));
        assert_eq!(sizes(&[Some(16)], teams(1 << 20), false), (vec![16], 256, 256));
    }

    #[test]
    fn a_teams_warps_are_a_row_apart() {
        let pitch = |row: i64, threads| {
            let (levels, workers) =
                (vec![Some(Formula::exactly(64 * row))], Workers::Threads { is_light: false });
            let nest = Nest {
                levels,
                order: vec![0],
                workers,
                row: Some(Formula::exactly(row)),
                sizes_teams: false,
                reduces: false,
            };
            let teams = (64 * row as u32).div_ceil(threads);
            let sizes = Sizes::of(&nest, &NoFacts, None, threads, |_| Ok(1 << 20)).unwrap();
            sizes.fit(64 * row as u64, Shape { teams, threads }).1
        };
        assert_eq!([pitch(2046, 256), pitch(5, 256), pitch(2046, 100), pitch(1 << 22, 256)], [64, 1, 1, 1]);
    }

    #[test]
    fn the_widths_never_exceed_the_launch() {
        let nest = Nest {
            levels: vec![Some(Formula::exactly(i64::MAX)); 3],
            order: vec![1, 2, 0],
            workers: Workers::Threads { is_light: true },
            row: None,
            sizes_teams: false,
            reduces: false,
        };
        let sizes = Sizes::of(&nest, &NoFacts, None, 256, |_| Ok(100)).unwrap();
        for workers in [1, 33, 99, 1 << 20] {
            assert!(
                (1..=workers)
                    .contains(&product(&sizes.clone().fit(workers, Shape { teams: 1, threads: 1 }).0))
            );
        }
    }
}
