//! Finds the dependences that a `simd`, a nested `loop` or a non-rectangular `collapse` rules out.
//!
//! A checked build gives such a loop to one thread, but an optimised one may run its iterations at once.

use std::collections::BTreeMap;

use ferry_abi::check::Site;
use rustc_hash::FxHashMap;

use crate::ranges::AddressRange;

/// One run of a loop keeps this many of its first addresses, and up to as many of its latest.
const MOST_ADDRESSES: usize = 4096;

/// One access in the source, and whether it writes.
pub type Deed = (Site, bool);

/// Two iterations that meet at one address.
#[derive(Clone, Copy)]
pub struct Clash {
    pub directive: Site,
    pub is_simd: bool,
    pub address: u64,
    /// The earlier first, each with its iteration's number.
    pub deeds: [(Deed, u64); 2],
}

struct Run {
    directive: Site,
    is_simd: bool,
    /// Iterations that are at least so far apart run in order.
    safelen: u64,
    iteration: u64,
    /// For each mapped address, its first read and its last write.
    seen: FxHashMap<u64, [Option<(Site, u64)>; 2]>,
    latest: FxHashMap<u64, [Option<(Site, u64)>; 2]>,
    /// The last write to each address in a variable. `None` if the iterations may share variables.
    assigned: Option<BTreeMap<u64, (Site, u64)>>,
    /// What this iteration has done.
    done: Vec<Deed>,
    /// In `simd`, these are faults only if this iteration goes on to the earlier one's statement.
    suspects: Vec<Clash>,
}

/// The loops that each of a team's threads is in, outermost first.
#[derive(Default)]
pub struct Iterations(FxHashMap<u32, Vec<Run>>);

impl Iterations {
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    pub fn open(
        &mut self,
        thread: u32,
        directive: Site,
        is_simd: bool,
        shares_variables: bool,
        safelen: u64,
    ) {
        let (seen, latest, done, suspects) = Default::default();
        self.0.entry(thread).or_default().push(Run {
            directive,
            is_simd,
            safelen,
            iteration: 0,
            seen,
            latest,
            assigned: (!shares_variables).then(BTreeMap::new),
            done,
            suspects,
        });
    }

    pub fn next(&mut self, thread: u32) {
        let Some(run) = self.0.get_mut(&thread).and_then(|runs| runs.last_mut()) else { return };
        run.iteration += 1;
        run.done.clear();
        run.suspects.clear();
    }

    pub fn close(&mut self, thread: u32) {
        if self.0.get_mut(&thread).is_some_and(|runs| runs.pop().is_some() && runs.is_empty()) {
            self.0.remove(&thread);
        }
    }

    /// To mapped memory.
    pub fn access(&mut self, thread: u32, address: u64, deed: Deed) -> Vec<Clash> {
        self.runs(thread).flat_map(|run| run.access(address, deed)).collect()
    }

    /// A variable may be each iteration's own, so only a value that one passes to another counts.
    pub fn use_variable(&mut self, thread: u32, bytes: &AddressRange, deed: Deed) -> Vec<Clash> {
        self.runs(thread).flat_map(|run| run.use_variable(bytes, deed)).collect()
    }

    /// These bytes of a variable lose their value, or get one by other means than an assignment.
    pub fn forget(&mut self, thread: u32, bytes: &AddressRange) {
        self.runs(thread).flat_map(|run| &mut run.assigned).for_each(|assigned| remove(assigned, bytes));
    }

    fn runs(&mut self, thread: u32) -> impl Iterator<Item = &mut Run> {
        self.0.get_mut(&thread).into_iter().flatten()
    }
}

pub fn remove<T>(by_address: &mut BTreeMap<u64, T>, bytes: &AddressRange) {
    by_address.extract_if(bytes.clone(), |_, _| true).for_each(drop);
}

impl Run {
    fn access(&mut self, address: u64, deed @ (site, writes): Deed) -> Option<Clash> {
        let is_early = self.seen.len() < MOST_ADDRESSES || self.seen.contains_key(&address);
        if self.latest.len() == MOST_ADDRESSES {
            self.latest.clear();
        }
        let [read, write] =
            if is_early { &mut self.seen } else { &mut self.latest }.entry(address).or_default();
        let earlier =
            [(*write, true), (read.filter(|_| writes), false)].into_iter().find_map(|(known, wrote)| {
                known
                    .filter(|(_, iteration)| *iteration != self.iteration)
                    .map(|(site, iteration)| ((site, wrote), iteration))
            });
        match writes {
            true => *write = Some((site, self.iteration)),
            false => _ = read.get_or_insert((site, self.iteration)),
        }
        self.judge(address, deed, earlier)
    }

    fn use_variable(&mut self, bytes: &AddressRange, deed @ (site, writes): Deed) -> Option<Clash> {
        let assigned = self.assigned.as_mut()?;
        if writes {
            remove(assigned, bytes);
            if assigned.len() < MOST_ADDRESSES {
                assigned.insert(bytes.start, (site, self.iteration));
            }
        }
        let earlier = assigned.get(&bytes.start).filter(|(_, iteration)| *iteration != self.iteration);
        let earlier = earlier.map(|&(site, iteration)| ((site, true), iteration));
        self.judge(bytes.start, deed, earlier)
    }

    fn judge(&mut self, address: u64, deed: Deed, earlier: Option<(Deed, u64)>) -> Option<Clash> {
        let Self { directive, is_simd, safelen, iteration, .. } = *self;
        let clash = earlier.filter(|(_, then)| iteration - then < safelen).map(|earlier| Clash {
            directive,
            is_simd,
            address,
            deeds: [earlier, (deed, iteration)],
        });
        if !is_simd {
            return clash;
        }
        let confirmed = self.suspects.iter().find(|it| it.deeds[0].0 == deed).copied();
        if !self.done.contains(&deed) {
            self.done.push(deed);
        }
        let is_new = |clash: &Clash| self.suspects.iter().all(|it| it.deeds[0].0 != clash.deeds[0].0);
        let suspect = clash.filter(|it| !self.done.contains(&it.deeds[0].0) && is_new(it));
        self.suspects.extend(suspect);
        confirmed
    }
}
