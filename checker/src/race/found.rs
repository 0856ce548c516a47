//! The races of a launch, one for each pair of sites.

use std::collections::BTreeMap;

use ferry_abi::check::{Access, Agent, Byte, Fact, Site};

#[derive(Default)]
pub struct Races(BTreeMap<Key, Race>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    is_by_chance: bool,
    sites: [Site; 2],
}

struct Race {
    count: u64,
    rank: Rank,
    example: Fact,
}

/// The later of the two teams and threads, the earlier, and the address. The example is the lowest, not the
/// first, so that it seldom depends on how host threads took turns.
type Rank = ([(u32, u32); 2], u64);

fn position(access: &Access) -> (u32, u32) {
    match access.agent {
        Agent::Thread { team, thread } => (team, thread),
        Agent::Leader { team } => (team, 0),
        Agent::Host => (0, 0),
    }
}

impl Races {
    pub fn note(
        &mut self,
        mut accesses: [Access; 2],
        address: u64,
        in_critical: bool,
        count: u64,
        name: &dyn Fn(u64) -> Byte,
    ) {
        accesses.sort_by_key(|access| (access.site, !access.writes, position(access)));
        let [first, second] = accesses.each_ref().map(position);
        let rank = ([first.max(second), first.min(second)], address);
        let example = || Fact::Race { at: name(address), accesses, in_critical };
        self.add(
            Key { is_by_chance: false, sites: accesses.map(|access| access.site) },
            count,
            rank,
            example,
        );
    }

    pub fn note_by_chance(
        &mut self,
        accesses: [Access; 2],
        sector: u64,
        count: u64,
        at: impl FnOnce() -> Byte,
    ) {
        let rank = ([position(&accesses[1]); 2], sector);
        self.add(Key { is_by_chance: true, sites: accesses.map(|access| access.site) }, count, rank, || {
            Fact::RaceByChance { at: at(), accesses }
        });
    }

    fn add(&mut self, key: Key, count: u64, rank: Rank, example: impl FnOnce() -> Fact) {
        let Some(race) = self.0.get_mut(&key) else {
            self.0.insert(key, Race { count, rank, example: example() });
            return;
        };
        race.count += count;
        if rank < race.rank {
            (race.rank, race.example) = (rank, example());
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, race) in other.0 {
            self.add(key, race.count, race.rank, || race.example);
        }
    }

    /// Where two threads did meet, that says more than the iterations that might have.
    pub fn facts(mut self) -> impl Iterator<Item = (Fact, u64)> {
        let has_real = self.0.keys().any(|key| !key.is_by_chance);
        self.0.retain(|key, _| key.is_by_chance != has_real);
        self.0.into_values().map(|race| (race.example, race.count))
    }
}
