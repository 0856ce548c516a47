//! Compiles the device program: every kernel of every unit, each with its own copy of what it calls.
//!
//! A kernel's code is of two kinds. *Team code* lies outside parallel regions, and by OpenMP one thread
//! of each team runs it, the *leader*. *Thread code* lies inside them. A variable belongs to the
//! team or to a thread according to the code that declares it.

mod allocations;
mod anonymous_threads;
mod checkpoint;
mod decisions;
mod demand;
mod depth;
mod dump;
mod effects;
mod elide_copies;
mod entry;
mod failure;
mod forecast;
mod frames;
mod guard;
mod hardware;
mod host_paths;
mod ids;
mod image;
mod indirect;
mod interface;
mod invariants;
mod library;
mod lifetimes;
mod link;
mod loop_mapping;
mod needless_probes;
mod needs;
mod parameters;
mod pass;
mod pipeline;
mod place;
mod points_to;
mod reasons;
mod regions;
mod separate;
mod sharing;
mod slice;
mod specialise;
mod spread;
mod statics;
mod storage;
mod streams;
mod survey;
mod synchronise;
mod system;
mod team_statics;
#[cfg(test)]
mod tests;
mod traffic;
mod unified;
mod variant;

use ferry_abi::manifest::Manifest;

pub use decisions::*;
pub use hardware::*;
pub use interface::Interface;
pub use library::library_for;
pub use link::{DeviceUnit, Kernel};
pub use loop_mapping::describe_loop_mappings;
pub use pass::Pass;
pub use pipeline::compile;
pub use separate::{add_anchor, reached_symbols, weak_symbols};
pub use system::SystemFunction;

use crate::ir::{Lowered, Module};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlacementChoice {
    #[default]
    Auto,
    Global,
    /// Leaves shared variables on the stack, to show what breaks.
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ModeChoice {
    #[default]
    Auto,
    Generic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CaptureChoice {
    #[default]
    Auto,
    Record,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub teams: Option<u32>,
    pub threads: Option<u32>,
    pub shared_limit: Option<u64>,
    pub dynamic_stack: Option<u64>,
    pub call_stack: Option<u64>,
    pub placement: PlacementChoice,
    pub mode: ModeChoice,
    pub captures: CaptureChoice,
    /// Whether code may be written twice to make it faster: in batches of iterations, in variants, and to spread loops.
    pub duplicates_code: bool,
    /// Whether the program has the checker's probes.
    pub is_checked: bool,
    pub hardware: Hardware,
    /// The pass to stop after, for [`DeviceProgram::dump`].
    pub dump_after: Option<Pass>,
}

impl Options {
    /// Only the state machine keeps a team's variables on one stack, where they can be seen to break.
    fn is_generic(&self) -> bool {
        self.mode == ModeChoice::Generic || self.placement == PlacementChoice::Local
    }
}

#[derive(Default)]
pub struct DeviceProgram {
    pub module: Module<Lowered>,
    pub manifest: Manifest,
    /// One for each of the manifest's kernels.
    pub decisions: Vec<KernelDecisions>,
    /// The text that [`Options::dump_after`] asks for.
    pub dump: String,
    /// One for each of the manifest's variables.
    host_addresses: Vec<statics::HostAddress>,
}
