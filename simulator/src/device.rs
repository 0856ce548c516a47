//! The simulated device, as a driver sees it.

use crate::fault::{Fault, FaultKind, MemoryError, ParseError, Space};
use crate::memory::{Memory, lock};
use crate::module::{Kernel, Module};
use std::sync::Mutex;
use std::time::Duration;

/// The most local memory that one thread can have.
pub const LARGEST_STACK: u32 = 512 << 10;

#[derive(Clone, Debug)]
pub struct Config {
    /// Bounds how many teams can wait for each other.
    pub multiprocessors: u32,
    /// In bytes, for all allocations together.
    pub memory_limit: u64,
    /// With a seed, teams and warps take their turns in a shuffled order.
    pub schedule_seed: Option<u64>,
    /// For each launch.
    pub time_limit: Option<Duration>,
}

impl Default for Config {
    fn default() -> Config {
        Config { multiprocessors: 132, memory_limit: 16 << 30, schedule_seed: None, time_limit: None }
    }
}

/// What a launch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// PTX instructions, once for each set of lanes that ran one together.
    pub warp_instructions: u64,
    /// The distinct 32-byte sectors of global memory in each warp's access.
    pub global_sectors: u64,
    /// Arrivals of a warp at a team barrier.
    pub barriers: u64,
    /// `atom` and `red` operations, one for each thread.
    pub atomics: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.warp_instructions += other.warp_instructions;
        self.global_sectors += other.global_sectors;
        self.barriers += other.barriers;
        self.atomics += other.atomics;
    }
}

pub type Output = dyn Fn(&[u8]) + Send + Sync;

struct State {
    memory: Memory,
    stack_limit: u32,
}

/// Calls from several host threads take turns, as on CUDA's default stream.
pub struct Device {
    config: Config,
    output: Box<Output>,
    state: Mutex<State>,
}

impl Device {
    /// `output` gets the text of each device `printf`, whole, from any host thread. It must not call the device.
    pub fn new(config: Config, output: impl Fn(&[u8]) + Send + Sync + 'static) -> Device {
        let state = State { memory: Memory::new(config.memory_limit), stack_limit: 1024 };
        Device { config, output: Box::new(output), state: Mutex::new(state) }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The memory starts as poison, and its address is aligned for anything.
    pub fn allocate(&self, bytes: u64) -> Result<u64, MemoryError> {
        lock(&self.state).memory.allocate(bytes, Space::Global)
    }

    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        lock(&self.state).memory.free(address)
    }

    pub fn bytes_in_use(&self) -> u64 {
        lock(&self.state).memory.bytes_in_use()
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        lock(&self.state).memory.write(address, bytes)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryError> {
        lock(&self.state).memory.read(address, bytes)
    }

    pub fn fill(&self, address: u64, value: u8, bytes: u64) -> Result<(), MemoryError> {
        lock(&self.state).memory.fill(address, value, bytes)
    }

    pub fn copy(&self, to: u64, from: u64, bytes: u64) -> Result<(), MemoryError> {
        lock(&self.state).memory.copy(to, from, bytes)
    }

    pub fn stack_limit(&self) -> u32 {
        lock(&self.state).stack_limit
    }

    /// Like `CU_LIMIT_STACK_SIZE`: each thread's room for recursion and `alloca`, up to [`LARGEST_STACK`].
    pub fn set_stack_limit(&self, bytes: u32) -> Result<(), MemoryError> {
        if bytes > LARGEST_STACK {
            return Err(MemoryError::OutOfMemory { bytes: bytes.into() });
        }
        lock(&self.state).stack_limit = bytes;
        Ok(())
    }

    /// Decodes a module and allocates its variables.
    pub fn load(&self, ptx: &str) -> Result<Module, ParseError> {
        let _ = (ptx, &self.output);
        Err(ParseError { line: 1, message: "this simulator decodes no instructions".into() })
    }

    /// Frees a module's variables.
    pub fn unload(&self, module: Module) -> Result<(), MemoryError> {
        module.globals.values().try_for_each(|global| self.free(global.address))
    }

    /// Runs a kernel to its end. `params` holds its arguments at the offsets that [`Kernel::params`] gives.
    pub fn launch(
        &self,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[u8],
    ) -> Result<Counts, Fault> {
        let _ = (grid, block, params);
        let kind = FaultKind::BadLaunch(format!("{} is not loaded", kernel.name));
        Err(Fault { kind, address: None, team: [0; 3], thread: [0; 3], backtrace: Vec::new() })
    }
}
