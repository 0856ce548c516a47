//! One GPU and its primary context.

use std::collections::{HashMap, VecDeque};
use std::ffi::CString;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferry_simulator::{Config, Counts, Device, FaultKind, Kernel, LARGEST_STACK, Module};

use crate::status::{Error, Result, require};
use crate::{estimates, is_lax, setting};

const THREADS_PER_MULTIPROCESSOR: u64 = 2048;

/// A stream, module or function. No two have the same number, so one from another context is not found.
pub type Handle = usize;

/// It is one more stream, which waits for no other.
pub const DEFAULT_STREAM: Handle = 0;

pub struct Gpu {
    pub device: Device,
    pub architecture: i32,
    pub retains: u32,
    pub printf_bytes: usize,
    pub has_launched: bool,
    /// The memory that a raised stack limit has taken.
    stacks: Option<Taken>,
    /// Likewise for the heap.
    heap: Option<Taken>,
    /// What every call returns once a kernel has faulted.
    pub fault: Option<Error>,
    pub streams: Objects<Stream>,
    /// Where each was last recorded: the stream, and how much work that had been given.
    pub events: Objects<Option<(Handle, usize)>>,
    pub links: Objects<Link>,
    /// Each with its PTX.
    pub modules: Objects<(Module, String)>,
    pub functions: Objects<Kernel>,
}

#[derive(Default)]
pub struct Stream {
    waiting: VecDeque<Work>,
    /// How much work has left it.
    done: usize,
}

#[derive(Default)]
pub struct Link {
    pub modules: Vec<String>,
    pub result: CString,
}

#[derive(Clone, Copy)]
struct Taken {
    address: u64,
    bytes: u64,
}

pub struct Objects<T>(HashMap<Handle, T>);

impl<T> Objects<T> {
    pub fn add(&mut self, object: T) -> Handle {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or(Error::InvalidHandle)
    }

    pub fn handles(&self) -> Vec<Handle> {
        self.0.keys().copied().collect()
    }

    pub fn remove(&mut self, handle: Handle) {
        self.0.remove(&handle);
    }
}

/// Host memory is touched only when the work is done, as pinned memory is.
pub enum Work {
    /// Waits for a point in another stream, as an event gives it.
    Follow(Option<(Handle, usize)>),
    Write {
        destination: u64,
        source: usize,
        bytes: usize,
    },
    Read {
        destination: usize,
        source: u64,
        bytes: usize,
    },
    Copy {
        destination: u64,
        source: u64,
        bytes: usize,
    },
    Fill {
        destination: u64,
        value: u8,
        bytes: usize,
    },
    Launch {
        kernel: Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        parameters: Vec<u8>,
    },
}

impl Gpu {
    pub fn new() -> Self {
        let memory_limit = setting("STAND_IN_MEMORY", 4 << 30);
        let config = Config {
            memory_limit,
            has_lax_barriers: is_lax(),
            meter: estimates::new_meter(),
            ..Config::default()
        };
        // This overtakes whatever the program has left in C's buffer.
        let print =
            |text: &[u8]| _ = std::io::stdout().write_all(text).and_then(|()| std::io::stdout().flush());
        Self {
            device: Device::new(config, print),
            architecture: setting("STAND_IN_ARCH", 90),
            retains: 0,
            printf_bytes: 1 << 20,
            has_launched: false,
            stacks: None,
            heap: None,
            fault: None,
            streams: Objects(HashMap::from([(DEFAULT_STREAM, Stream::default())])),
            events: Objects(HashMap::new()),
            links: Objects(HashMap::new()),
            modules: Objects(HashMap::new()),
            functions: Objects(HashMap::new()),
        }
    }

    /// The error is the compiler's log.
    pub fn compile(&self, ptx: &str) -> std::result::Result<Module, String> {
        let target = ptx.lines().find_map(|line| line.trim().strip_prefix(".target sm_"));
        let target =
            target.and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<i32>().ok());
        if let Some(target) = target.filter(|&target| target > self.architecture) {
            return Err(format!("the PTX is for sm_{target}, which is later than this GPU"));
        }
        self.device.load(ptx).map_err(|error| error.to_string())
    }

    /// A GPU reserves stacks for the threads of all its multiprocessors. This one, being small, counts only one.
    pub fn set_stack_limit(&mut self, bytes: usize) -> Result<()> {
        let bytes = bytes.min(LARGEST_STACK as usize) as u32;
        self.stacks = Some(self.resize(self.stacks, u64::from(bytes) * THREADS_PER_MULTIPROCESSOR)?);
        self.device.set_stack_limit(bytes).map_err(|_| Error::InvalidValue)
    }

    pub fn set_heap_limit(&mut self, bytes: u64) -> Result<()> {
        self.device.set_heap_limit(self.device.heap_limit()).map_err(|_| Error::InvalidValue)?;
        self.heap = Some(self.resize(self.heap, bytes)?);
        self.device.set_heap_limit(bytes).map_err(|_| Error::InvalidValue)
    }

    /// Replaces the memory that a limit has taken, or leaves it if there is no room.
    fn resize(&self, taken: Option<Taken>, bytes: u64) -> Result<Taken> {
        let others = self.device.bytes_in_use() - taken.map_or(0, |it| it.bytes);
        require(bytes <= self.device.config().memory_limit - others, Error::OutOfMemory)?;
        taken.map_or(Ok(()), |it| self.device.free(it.address)).map_err(|_| Error::InvalidValue)?;
        Ok(Taken { address: self.device.allocate(bytes).map_err(|_| Error::OutOfMemory)?, bytes })
    }

    /// Blocks of the heap are refused too.
    pub fn check_range(&self, address: u64, bytes: usize) -> Result<()> {
        let is_valid =
            |offset: usize| self.device.read(address.wrapping_add(offset as u64), &mut [0]).is_ok();
        require(bytes == 0 || (is_valid(0) && is_valid(bytes - 1)), Error::InvalidValue)
    }

    pub fn enqueue(&mut self, stream: Handle, work: Work) -> Result<()> {
        self.streams.get(stream)?.waiting.push_back(work);
        Ok(())
    }

    pub fn drain(&mut self, stream: Handle) -> Result<()> {
        self.advance(stream, usize::MAX)
    }

    pub fn record(&mut self, event: Handle, stream: Handle) -> Result<()> {
        let Stream { waiting, done } = self.streams.get(stream)?;
        *self.events.get(event)? = Some((stream, *done + waiting.len()));
        Ok(())
    }

    /// Does the work that comes before an event, and none that comes after it.
    pub fn reach(&mut self, event: Handle) -> Result<()> {
        self.events.get(event)?.take().map_or(Ok(()), |(stream, position)| self.advance(stream, position))
    }

    fn advance(&mut self, stream: Handle, position: usize) -> Result<()> {
        // Each goal is one that the goal before it waits for.
        let mut goals = vec![(stream, position)];
        while let Some(&(stream, position)) = goals.last() {
            let Stream { waiting, done } = self.streams.get(stream)?;
            match waiting.front_mut().filter(|_| *done < position) {
                None => _ = goals.pop(),
                Some(Work::Follow(point @ Some(_))) => goals.extend(point.take()),
                Some(_) => {
                    *done += 1;
                    let work = waiting.pop_front().expect("it has just been seen");
                    self.perform(work).inspect_err(|fault| self.fault = Some(*fault))?;
                }
            }
        }
        Ok(())
    }

    fn perform(&self, work: Work) -> Result<()> {
        let copied = match work {
            Work::Follow(_) => Ok(()),
            Work::Write { destination, source, bytes } => {
                // SAFETY: whoever enqueues a copy keeps its memory valid until the wait.
                self.device
                    .write(destination, unsafe { std::slice::from_raw_parts(source as *const u8, bytes) })
            }
            Work::Read { destination, source, bytes } => {
                // SAFETY: as above.
                self.device
                    .read(source, unsafe { std::slice::from_raw_parts_mut(destination as *mut u8, bytes) })
            }
            Work::Copy { destination, source, bytes } => self.device.copy(destination, source, bytes as u64),
            Work::Fill { destination, value, bytes } => self.device.fill(destination, value, bytes as u64),
            Work::Launch { kernel, grid, block, parameters } => {
                let fault = match self.device.launch(&kernel, grid, block, &parameters) {
                    Ok(counts) => {
                        report(counts);
                        return Ok(());
                    }
                    Err(fault) => fault,
                };
                eprintln!("stand-in: {fault}");
                return Err(match fault.kind {
                    FaultKind::Assertion { .. } => Error::Assert,
                    FaultKind::Misaligned { .. } => Error::MisalignedAddress,
                    _ if fault.address.is_some() => Error::IllegalAddress,
                    _ => Error::LaunchFailed,
                });
            }
        };
        copied.map_err(|_| Error::IllegalAddress)
    }
}

fn report(Counts { warp_instructions, global_sectors, barriers, atomics }: Counts) {
    if std::env::var_os("STAND_IN_COUNTS").is_some() {
        eprintln!("stand-in: counts {warp_instructions} {global_sectors} {barriers} {atomics}");
    }
}
