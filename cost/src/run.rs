//! The record of a whole run, which the runtime writes as JSON for `ferry profile`.

use std::collections::BTreeSet;

use ferry_abi::call::ConstructId;
use serde::{Deserialize, Serialize};

use crate::counts::Launches;
use crate::overlap::Step;

/// Names the file to write.
pub const VARIABLE: &str = "FERRY_COSTS";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// In the order of their first launches.
    pub kernels: Vec<Kernel>,
    pub transfers: Vec<Transfer>,
    /// The times that the host waited for a launch, or for a construct's copies.
    pub waits: u64,
    /// The regions that ran on the host instead.
    pub host_regions: u64,
    /// The deferred constructs, and what the host did while any was under way.
    #[serde(default)]
    pub schedule: Vec<Step>,
    /// For `ferry report`: the launches of each other build of the kernels.
    #[serde(default)]
    pub rehearsed: Vec<Vec<Launches>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub construct: ConstructId,
    pub launches: Vec<Launches>,
    /// Whether a launch got fewer teams than it could use, for want of the simulator's memory.
    pub is_capped_by_memory: bool,
}

/// All the copies in one direction that one item of one directive made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transfer {
    /// As the clause spells it, or the name of the routine that copied, which has no file and line.
    pub item: String,
    pub file: String,
    pub line: u32,
    pub construct: ConstructId,
    pub is_to_device: bool,
    pub copies: u64,
    pub bytes: u64,
    /// Those that brought the other side what it last had, or that kernels overwrote unread.
    pub needless_copies: u64,
    pub needless_bytes: u64,
    /// Those of the latter kind.
    pub unread_copies: u64,
    /// For those of the former kind: the indices of the transfers that had copied the same values before.
    pub repeats: BTreeSet<usize>,
}
