//! Locks, and numbers for the sets of them that threads hold.

use std::sync::Arc;

use ferry_abi::check::LockScope;
use ferry_simulator::{Space, space_of};
use rustc_hash::FxHashMap;

use super::record::AccessRecord;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lock {
    pub scope: LockScope,
    pub address: u64,
}

impl Lock {
    /// Whether each team has its own.
    pub fn is_team_local(self) -> bool {
        matches!(self.scope, LockScope::Team | LockScope::Ordered)
            || self.scope == LockScope::Memory && space_of(self.address) == Some(Space::Shared)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct LockSetId(pub u32);

impl LockSetId {
    pub const NONE: Self = Self(0);
    /// Stands for any set once the numbers have run out, and is taken to have a lock of every other.
    const ANY: Self = Self(AccessRecord::LOCK_SETS - 1);
}

/// What their locks do for two accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exclusion {
    None,
    /// They are in `critical` sections of one name, but of different teams.
    WithinTeams,
    Mutual,
}

/// Those of a launch. They are numbered from one.
#[derive(Default)]
pub struct LockSets {
    sets: Vec<Arc<[Lock]>>,
    numbers: FxHashMap<Arc<[Lock]>, LockSetId>,
}

impl LockSets {
    pub fn number(&mut self, locks: &[Lock]) -> LockSetId {
        if let Some(&known) = self.numbers.get(locks) {
            return known;
        }
        let id = LockSetId(self.sets.len() as u32 + 1);
        if id != LockSetId::ANY {
            let set = Arc::from(locks);
            self.sets.push(Arc::clone(&set));
            self.numbers.insert(set, id);
        }
        id
    }

    /// Neither set may be empty.
    pub fn exclusion(&self, a: LockSetId, b: LockSetId, same_team: bool) -> Exclusion {
        let [Some(a), Some(b)] = [a, b].map(|id| self.sets.get(id.0 as usize - 1)) else {
            return Exclusion::Mutual;
        };
        let common = || a.iter().filter(|lock| b.contains(lock));
        if common().any(|lock| same_team || !lock.is_team_local()) {
            Exclusion::Mutual
        } else if common().any(|lock| lock.scope == LockScope::Team) {
            Exclusion::WithinTeams
        } else {
            Exclusion::None
        }
    }
}
