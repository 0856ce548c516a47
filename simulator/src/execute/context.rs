//! What an op can see: its launch, its team, its warp and its frame.

use super::company::Company;
use super::heap::Heap;
use super::hook::{TeamWatcher, Watcher};
use super::journal::Journal;
use super::lanes::{Registers, Word, blend};
use super::non_coherent::Snapshot;
use super::profile::Recorder;
use super::stack::Stack;
use crate::address;
use crate::device::{Config, Counts};
use crate::fault::FaultKind;
use crate::host_memory::HostMemory;
use crate::memory::{Memory, Region};
use crate::module::Kernel;
use crate::program::{LANES, Op, Program};
use std::sync::Mutex;
use std::time::Instant;

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub program: &'a Program,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The bytes are stored inverted, as `memory.rs` explains. `u128` gives them their alignment.
    pub params: Vec<u128>,
    pub memory: &'a Memory,
    pub company: &'a Company,
    pub host_memory: Option<HostMemory>,
    pub snapshot: Snapshot,
    pub heap: &'a Mutex<Heap>,
    pub output: &'a (dyn Fn(&[u8]) + Sync),
    pub config: &'a Config,
    pub watcher: Option<&'a dyn Watcher>,
    pub journal: Option<&'a Journal>,
    pub stack_limit: u32,
    /// When the device's clocks read zero.
    pub epoch: Instant,
}

impl Launch<'_> {
    /// The allocation whose slot holds `address`, or the host's mapping that does.
    #[inline(always)]
    pub fn global_region(&self, address: u64) -> Option<Region> {
        match address::is_host(address) {
            true => self.host_memory.as_ref()?.region(address),
            false => self.memory.region(address),
        }
    }

    pub fn threads_per_team(&self) -> u32 {
        self.block.iter().product()
    }

    /// How many teams a GPU would run at once.
    pub fn resident_teams(&self) -> u64 {
        let each = self.kernel.teams_per_multiprocessor(self.threads_per_team());
        u64::from(self.config.multiprocessors.max(1)) * u64::from(each)
    }

    pub fn overflow(&self, lane: usize) -> Box<Stop> {
        Stop::new(FaultKind::StackOverflow { limit: self.stack_limit }, lane)
    }
}

/// The x, y and z of a linear index.
pub fn unflatten(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    if index < x {
        [index as u32, 0, 0]
    } else {
        [index % x, index / x % y, index / x / y].map(|part| part as u32)
    }
}

#[derive(Default)]
pub struct TeamState {
    /// The linear index.
    pub number: u64,
    pub index: [u32; 3],
    /// The team's shared memory, stored like the parameters.
    pub shared: Vec<u128>,
    pub watcher: Option<Box<dyn TeamWatcher>>,
    /// Where each lane's access goes, if it is a fault that the watcher forgives.
    pub sinks: [u128; LANES],
    pub counts: Counts,
    pub recorder: Option<Box<Recorder>>,
    /// The team may have changed something that other teams can see, or has seen the time.
    pub wrote_global: bool,
}

#[derive(Default)]
pub struct WarpState {
    pub first_thread: u32,
    pub thread_index: [[u32; LANES]; 3],
    pub stack: Stack,
    /// A digest of what ordered reads have seen in this turn of a loop, or zero if there were none.
    pub polled: u64,
    /// An ordered write has changed memory, perhaps for a lane that spins.
    pub signalled: bool,
    /// An ordered store has changed memory, which may have released a lock.
    pub has_released: bool,
    /// The lane that goes first, modulo the warp's size. It counts releases from 1, so that each lane gets a lock in its turn.
    pub first_in_line: u32,
}

/// The part of each thread's stack that belongs to one call.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub base: u32,
    /// How high the stack may grow in this call.
    pub ceiling: u32,
}

pub struct Context<'a> {
    pub registers: Registers<'a>,
    /// The active lanes.
    pub lanes: u32,
    /// No other lane has values in these registers.
    pub alone: bool,
    pub frame: Extent,
    pub warp: &'a mut WarpState,
    pub team: &'a mut TeamState,
    pub launch: &'a Launch<'a>,
}

impl Context<'_> {
    /// Writes one of an op's results in the active lanes.
    #[inline(always)]
    pub fn set<W: Word>(&mut self, op: &Op, result: usize, values: &[W; LANES]) {
        let row = self.registers.row_mut(op.results[result]);
        if self.alone | op.scratch {
            *row = *values;
        } else {
            blend(row, values, self.lanes);
        }
    }

    /// The generic address of the bottom of a lane's stack.
    #[inline(always)]
    pub fn stack_base(&self, lane: usize) -> u64 {
        address::local_base(self.team.number, self.warp.first_thread) + lane as u64 * address::LOCAL_STRIDE
    }

    #[inline(always)]
    pub fn note_poll(&mut self, address: u64, value: u64) {
        let mixed = (self.warp.polled ^ address).rotate_left(23).wrapping_add(value);
        self.warp.polled = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    }
}

/// A fault, before the warp adds who and where.
pub struct Stop {
    pub kind: FaultKind,
    pub lane: usize,
    pub address: Option<u64>,
}

/// The result of running an op, or a part of one.
pub type Executed<T = ()> = Result<T, Box<Stop>>;

impl Stop {
    #[cold]
    pub fn new(kind: FaultKind, lane: usize) -> Box<Stop> {
        Box::new(Stop { kind, lane, address: None })
    }

    #[cold]
    pub fn at(kind: FaultKind, lane: usize, address: u64) -> Box<Stop> {
        Box::new(Stop { kind, lane, address: Some(address) })
    }
}
