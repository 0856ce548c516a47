//! The simulated device, as a driver sees it.

use crate::address::global_slot;
use crate::decode::decode;
use crate::execute::journal::{Effects, Journal};
use crate::execute::{
    Launch, company::Company, heap::Heap, hook::Watcher, meter::Meter, non_coherent::Snapshot,
    profile::Profiler, run_grid,
};
use crate::fault::{Fault, FaultKind, MemoryError, ParseError, Space};
use crate::host_memory::HostMemory;
use crate::memory::{Memory, invert, lock};
use crate::module::{Kernel, Module};
use crate::syntax::parse;
use ferry_cost::H100;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

/// The most local memory that one thread can have.
pub const LARGEST_STACK: u32 = 512 << 10;

#[derive(Clone, Debug)]
pub struct Config {
    /// Bounds how many teams can wait for each other.
    pub multiprocessors: u32,
    /// In bytes, for all allocations together.
    pub memory_limit: u64,
    /// With a seed, teams and warps take their turns in a shuffled order, and `ld.global.nc` is checked.
    pub schedule_seed: Option<u64>,
    /// Whether warps may meet at different instructions of an aligned barrier that has no thread count. PTX leaves that
    /// undefined, but GCC's runtime relies on it.
    pub has_lax_barriers: bool,
    /// An external `void (uint32_t, uint64_t, uint64_t, uint64_t)` that modules may call. See [`Watcher`].
    pub hook: Option<&'static str>,
    pub profiler: Option<Arc<Profiler>>,
    pub meter: Option<Arc<Meter>>,
    /// How long kernels that are all stuck wait for another launch or a copy, before that is a deadlock. The thread that
    /// launched one asks again and again.
    pub patience: fn() -> Duration,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            multiprocessors: H100.multiprocessors,
            memory_limit: 16 << 30,
            schedule_seed: None,
            has_lax_barriers: false,
            hook: None,
            profiler: None,
            meter: None,
            patience: || Duration::ZERO,
        }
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

/// How to run a launch that is to be undone.
pub struct Rehearsal<'a> {
    pub watcher: Option<&'a dyn Watcher>,
    /// These two take the places of the device's.
    pub profiler: Option<Arc<Profiler>>,
    pub meter: Option<Arc<Meter>>,
}

/// How a launch differs from a plain one.
#[derive(Default)]
struct Manner<'a> {
    watcher: Option<&'a dyn Watcher>,
    config: Option<Config>,
    notes_effects: bool,
    is_undone: bool,
}

/// Calls from several host threads run at once, as on different streams. But a launch that is watched, profiled,
/// metered or noted has the device to itself.
pub struct Device {
    config: Config,
    output: Box<Output>,
    memory: Memory,
    stack_limit: AtomicU32,
    /// Whoever has the device to itself holds this for writing, and all others that use memory for reading.
    sharing: RwLock<()>,
    company: Company,
    heap: Mutex<Heap>,
    epoch: Instant,
    reaches_host: AtomicBool,
}

impl Device {
    /// `output` gets the text of each device `printf`, whole, from any host thread. It must not call the device.
    pub fn new(config: Config, output: impl Fn(&[u8]) + Send + Sync + 'static) -> Device {
        Device {
            memory: Memory::new(config.memory_limit),
            config,
            output: Box::new(output),
            stack_limit: 1024.into(),
            sharing: RwLock::default(),
            company: Company::default(),
            heap: Mutex::default(),
            epoch: Instant::now(),
            reaches_host: false.into(),
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Lets kernels follow the host's pointers from now on, as a GPU with access to pageable memory does.
    pub fn reach_host_memory(&self) {
        self.reaches_host.store(true, Ordering::Relaxed);
    }

    pub fn reaches_host_memory(&self) -> bool {
        self.reaches_host.load(Ordering::Relaxed)
    }

    fn with_memory<T>(&self, action: impl FnOnce(&Memory) -> T) -> T {
        let _shared = self.sharing.read().unwrap_or_else(PoisonError::into_inner);
        action(&self.memory)
    }

    fn change(&self, change: impl FnOnce(&Memory) -> Result<(), MemoryError>) -> Result<(), MemoryError> {
        self.with_memory(change).map(|()| self.company.note_change())
    }

    /// The memory starts as poison, and its address is aligned for anything.
    pub fn allocate(&self, bytes: u64) -> Result<u64, MemoryError> {
        self.allocate_at(bytes, 0)
    }

    /// Like [`Device::allocate`], but the memory starts `offset` bytes past the aligned address, as a section
    /// of an array does. The bytes before it are out of bounds.
    pub fn allocate_at(&self, bytes: u64, offset: u16) -> Result<u64, MemoryError> {
        self.with_memory(|memory| memory.allocate(bytes, offset, Space::Global))
    }

    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        self.change(|memory| memory.free(address).map(|pages| self.company.retire(pages)))
    }

    /// The bytes of the allocation or variable that holds an address.
    pub fn allocation_at(&self, address: u64) -> Option<Range<u64>> {
        let range = self.with_memory(|memory| memory.region(address).map(|it| it.base..it.base + it.size));
        range.filter(|range| range.contains(&address))
    }

    pub fn bytes_in_use(&self) -> u64 {
        self.memory.bytes_in_use()
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        self.change(|memory| memory.write(address, bytes))
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryError> {
        self.with_memory(|memory| memory.read(address, bytes))
    }

    pub fn fill(&self, address: u64, value: u8, bytes: u64) -> Result<(), MemoryError> {
        self.change(|memory| memory.fill(address, value, bytes))
    }

    pub fn copy(&self, to: u64, from: u64, bytes: u64) -> Result<(), MemoryError> {
        self.change(|memory| memory.copy(to, from, bytes))
    }

    pub fn stack_limit(&self) -> u32 {
        self.stack_limit.load(Ordering::Relaxed)
    }

    /// Like `CU_LIMIT_STACK_SIZE`: each thread's room for recursion and `alloca`, up to [`LARGEST_STACK`].
    pub fn set_stack_limit(&self, bytes: u32) -> Result<(), MemoryError> {
        if bytes > LARGEST_STACK {
            return Err(MemoryError::OutOfMemory { bytes: bytes.into() });
        }
        self.stack_limit.store(bytes, Ordering::Relaxed);
        Ok(())
    }

    pub fn heap_limit(&self) -> u64 {
        lock(&self.heap).limit
    }

    /// Like `CU_LIMIT_MALLOC_HEAP_SIZE`: the bytes that device `malloc` has, until a kernel that uses them has run.
    pub fn set_heap_limit(&self, bytes: u64) -> Result<(), MemoryError> {
        let mut heap = lock(&self.heap);
        if heap.has_been_used() {
            return Err(MemoryError::HeapInUse);
        } else if bytes > self.config.memory_limit {
            return Err(MemoryError::OutOfMemory { bytes });
        }
        heap.limit = bytes;
        Ok(())
    }

    /// Decodes a module and allocates its variables.
    pub fn load(&self, ptx: &str) -> Result<Module, ParseError> {
        self.with_memory(|memory| decode(&parse(ptx)?, &HashMap::new(), &self.config, memory))
    }

    /// Like [`Device::load`], but those variables of `other` that `shared` names are the new module's too.
    pub fn load_beside(&self, ptx: &str, other: &Module, shared: &[&str]) -> Result<Module, ParseError> {
        let borrowed =
            shared.iter().filter_map(|name| Some((name.to_string(), other.global(name)?))).collect();
        self.with_memory(|memory| decode(&parse(ptx)?, &borrowed, &self.config, memory))
    }

    /// Runs a kernel to its end. `params` holds its arguments at the offsets that [`Kernel::params`] gives.
    pub fn launch(
        &self,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[u8],
    ) -> Result<Counts, Fault> {
        self.run(kernel, grid, block, params, Manner::default()).0
    }

    /// Like [`Device::launch`], under which calls of the hook do nothing. The watcher must not call the device.
    pub fn launch_watched(
        &self,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[u8],
        watcher: &dyn Watcher,
    ) -> Result<Counts, Fault> {
        self.run(kernel, grid, block, params, Manner { watcher: Some(watcher), ..Manner::default() }).0
    }

    /// Like [`Device::launch`], and also tells what it did.
    pub fn launch_noting_effects(
        &self,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[u8],
    ) -> (Result<Counts, Fault>, Effects) {
        self.run(kernel, grid, block, params, Manner { notes_effects: true, ..Manner::default() })
    }

    /// Tells what a launch would do. It prints nothing, and leaves memory and the heap as they were, also after a fault.
    pub fn rehearse(
        &self,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[u8],
        Rehearsal { watcher, profiler, meter }: Rehearsal,
    ) -> (Result<Counts, Fault>, Effects) {
        let config = Some(Config { profiler, meter, ..self.config.clone() });
        self.run(
            kernel,
            grid,
            block,
            params,
            Manner { watcher, config, notes_effects: true, is_undone: true },
        )
    }

    fn run(
        &self,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[u8],
        Manner { watcher, config, notes_effects, is_undone }: Manner,
    ) -> (Result<Counts, Fault>, Effects) {
        if let Some(problem) = bad_launch(kernel, grid, block, params) {
            let kind = FaultKind::BadLaunch(problem);
            let fault = Fault { kind, address: None, team: [0; 3], thread: [0; 3], backtrace: Vec::new() };
            return (Err(fault), Effects::default());
        }
        let config = config.as_ref().unwrap_or(&self.config);
        let is_alone =
            watcher.is_some() || notes_effects || config.profiler.is_some() || config.meter.is_some();
        let _alone = is_alone.then(|| self.sharing.write().unwrap_or_else(PoisonError::into_inner));
        let _shared = (!is_alone).then(|| self.sharing.read().unwrap_or_else(PoisonError::into_inner));
        let (_member, memory) = (self.company.join(), &self.memory);
        let params = &params[..kernel.param_bytes()];
        let snapshot = Snapshot::take(kernel, params, memory);
        let journal = notes_effects.then(Journal::default);
        let output = |text: &[u8]| {
            journal.iter().for_each(|journal| journal.note_output(text));
            if !is_undone {
                (self.output)(text);
            }
        };
        if is_undone {
            lock(&self.heap).expect_undo();
        }
        let launch = Launch {
            kernel,
            program: &kernel.program,
            grid,
            block,
            params: params.chunks(16).map(stored_word).collect(),
            memory,
            company: &self.company,
            host_memory: self.reaches_host_memory().then(HostMemory::default),
            snapshot,
            heap: &self.heap,
            output: &output,
            config,
            watcher,
            journal: journal.as_ref(),
            stack_limit: self.stack_limit(),
            epoch: self.epoch,
        };
        let outcome = run_grid(&launch);
        if let Some(meter) = &launch.config.meter {
            meter.end_launch(&launch, outcome.as_ref().ok().map(|counts| counts.warp_instructions));
        }
        let mut heap = lock(&self.heap);
        let effects = journal.as_ref().map(|journal| Effects {
            written: if is_undone { Vec::new() } else { journal.written() },
            ..journal.effects(memory, &heap.new_blocks().into_iter().filter_map(global_slot).collect())
        });
        if let Some(journal) = journal.filter(|_| is_undone) {
            heap.undo_launch(memory);
            journal.undo(memory);
        } else if kernel.uses_heap {
            heap.end_launch();
        }
        (outcome, effects.unwrap_or_default())
    }
}

fn stored_word(bytes: &[u8]) -> u128 {
    let mut word = [0; 16];
    invert(bytes, &mut word);
    u128::from_ne_bytes(word)
}

/// The limits of every GPU from sm_70 on, and the kernel's own (PTX 11.4).
fn bad_launch(kernel: &Kernel, grid: [u32; 3], block: [u32; 3], params: &[u8]) -> Option<String> {
    let within = |shape: [u32; 3], most: [u32; 3]| (0..3).all(|axis| (1..=most[axis]).contains(&shape[axis]));
    let (threads, most_threads) = (block.into_iter().fold(1, u32::saturating_mul), kernel.most_threads());
    let name = &kernel.name;
    Some(if !within(grid, [i32::MAX as u32, 65535, 65535]) {
        format!("{grid:?} is not a possible grid")
    } else if !within(block, [1024, 1024, 64]) {
        format!("{block:?} is not a possible team")
    } else if threads > most_threads {
        format!("{name} allows {most_threads} threads in a team, not {threads}")
    } else if let Some(required) = kernel.required_threads.filter(|&required| required != block) {
        format!("{name} requires teams of {required:?}, not {block:?}")
    } else if params.len() < kernel.param_bytes() {
        format!("{name} takes {} bytes of parameters, not {}", kernel.param_bytes(), params.len())
    } else {
        return None;
    })
}
