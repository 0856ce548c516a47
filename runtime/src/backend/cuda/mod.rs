//! NVIDIA GPUs, through cust.

mod cells;
mod driver;
mod module;
mod pool;
mod queue;

use std::collections::HashMap;
use std::ffi::CStr;
use std::fmt::{self, Display};
use std::sync::{Mutex, MutexGuard, OnceLock};

use cust::context::{Context, CurrentContext, ResourceLimit};
use cust::device::{Device, DeviceAttribute};
use cust::sys::{self, CUresult};
use cust::{CudaApiVersion, CudaFlags};

use self::cells::{CELL_BYTES, Cells, SHEET_BYTES};
use self::driver::Checked;
use self::pool::{Block, Pool};
use self::queue::{Queue, Transfer, Way};
use super::{Alignment, Backend, Memory, Module};
use crate::error::{Error, Result};
use crate::lock;

/// Kernels rely on threads that progress independently.
const OLDEST_ARCHITECTURE: i32 = 70;

/// The installed driver, and the GPUs that it shows.
pub struct Installation {
    pub version: CudaApiVersion,
    pub gpus: Vec<Properties>,
}

impl Installation {
    pub fn find() -> Result<Self> {
        driver::open()?;
        cust::init(CudaFlags::empty()).checked()?;
        let gpus = Device::devices().checked()?.map(|device| Properties::of(device.checked()?));
        Ok(Self { version: CudaApiVersion::get().checked()?, gpus: gpus.collect::<Result<_>>()? })
    }

    /// At least one GPU, or the reason why there is none.
    pub fn usable_gpus(self) -> Result<Vec<Gpu>> {
        let (usable, too_old): (Vec<_>, Vec<_>) = self.gpus.into_iter().partition(Properties::is_usable);
        if usable.is_empty() {
            let reason =
                too_old.first().map_or("the CUDA driver shows no GPU".to_owned(), Properties::to_string);
            return Err(Error::new(reason));
        }
        Ok(usable.into_iter().map(Gpu::new).collect())
    }
}

pub struct Properties {
    device: Device,
    name: String,
    /// 90 for `sm_90`.
    architecture: i32,
    multiprocessors: u32,
    memory_bytes: u64,
}

impl Properties {
    fn of(device: Device) -> Result<Self> {
        let attribute = |attribute| device.get_attribute(attribute).checked();
        Ok(Self {
            device,
            name: device.name().checked()?,
            architecture: attribute(DeviceAttribute::ComputeCapabilityMajor)? * 10
                + attribute(DeviceAttribute::ComputeCapabilityMinor)?,
            multiprocessors: attribute(DeviceAttribute::MultiprocessorCount)? as u32,
            memory_bytes: device.total_memory().checked()? as u64,
        })
    }

    pub fn is_usable(&self) -> bool {
        self.architecture >= OLDEST_ARCHITECTURE
    }
}

impl Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, architecture, multiprocessors, memory_bytes, .. } = self;
        write!(
            f,
            "{name} (sm_{architecture}, {multiprocessors} multiprocessors, {} MiB)",
            memory_bytes >> 20
        )?;
        if !self.is_usable() {
            write!(f, " is too old: ferry needs sm_{OLDEST_ARCHITECTURE} or later")?;
        }
        Ok(())
    }
}

pub struct Gpu {
    properties: Properties,
    /// Made at first use: a context takes a large part of a second, and hundreds of megabytes.
    context: OnceLock<Context>,
    /// By host thread. Thread-local storage would be gone when an `atexit` handler unmaps its data.
    queues: Mutex<HashMap<libc::pthread_t, &'static Mutex<Queue>>>,
    cells: Mutex<Cells>,
    pool: Mutex<Pool>,
    /// Held while the context's stack limit is read and raised.
    stack_limit: Mutex<()>,
}

impl Gpu {
    fn new(properties: Properties) -> Self {
        let pool = Mutex::new(Pool::new(properties.memory_bytes / 4));
        Self {
            properties,
            context: OnceLock::new(),
            queues: Mutex::default(),
            cells: Mutex::default(),
            pool,
            stack_limit: Mutex::default(),
        }
    }

    /// Precedes every use of the driver: the current context belongs to the host thread, and both
    /// other GPUs and the program's own CUDA code change it.
    fn make_current(&self) -> Result<()> {
        let context = match self.context.get() {
            Some(context) => context,
            None => {
                let retained = Context::new(self.properties.device).checked()?;
                self.context.get_or_init(|| retained)
            }
        };
        Ok(CurrentContext::set_current(context).checked()?)
    }

    /// The calling thread's queue, with the context current.
    fn queue(&self) -> Result<MutexGuard<'static, Queue>> {
        self.make_current()?;
        // SAFETY: it has no preconditions.
        let thread = unsafe { libc::pthread_self() };
        let mut queues = lock(&self.queues);
        if let Some(queue) = queues.get(&thread) {
            return Ok(lock(queue));
        }
        Ok(lock(queues.entry(thread).or_insert(Box::leak(Box::new(Mutex::new(Queue::new()?))))))
    }

    /// # Safety
    /// As for [`Queue::add`].
    unsafe fn transfer(&self, transfer: Transfer) -> Result<()> {
        let handling = transfer.handling(&lock(&self.cells));
        // SAFETY: the caller's promise.
        unsafe { self.queue()?.add(transfer, handling) }
    }

    fn reserve_stack(&self, bytes: usize) -> Result<()> {
        let _only_thread = lock(&self.stack_limit);
        if CurrentContext::get_resource_limit(ResourceLimit::StackSize).checked()? < bytes {
            CurrentContext::set_resource_limit(ResourceLimit::StackSize, bytes).checked().map_err(
                |failure| {
                    Error::from(failure)
                        .note(format!("the kernel needs {bytes} bytes of stack for each thread"))
                },
            )?;
        }
        Ok(())
    }

    fn new_block(&self, bytes: u64) -> Result<Option<Block>> {
        self.make_current()?;
        let mut address = 0;
        // SAFETY: `address` is writable.
        match unsafe { sys::cuMemAlloc_v2(&mut address, bytes as usize) }.checked() {
            Ok(()) => Ok(Some(Block { address, bytes })),
            Err(failure) if failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    /// An idle block or a new one, for which the pool gives up all that it keeps if it must.
    fn block(&self, bytes: u64) -> Result<Option<Block>> {
        let mut block = lock(&self.pool).take_idle(bytes);
        if block.is_none() {
            block = self.new_block(bytes)?;
        }
        if block.is_none() {
            let idle = lock(&self.pool).drain();
            self.release(idle)?;
            block = self.new_block(bytes)?;
        }
        Ok(block)
    }

    fn cell(&self, bytes: u64, alignment: Alignment) -> Result<Option<u64>> {
        let mut cells = lock(&self.cells);
        if let Some(address) = cells.lend(bytes, alignment) {
            return Ok(Some(address));
        }
        self.block(SHEET_BYTES)?.into_iter().for_each(|sheet| cells.add_sheet(sheet.address));
        Ok(cells.lend(bytes, alignment))
    }

    fn release(&self, blocks: Vec<Block>) -> Result<()> {
        for block in blocks {
            self.make_current()?;
            // SAFETY: the block came from `cuMemAlloc`, and the pool has given it up.
            unsafe { sys::cuMemFree_v2(block.address) }.checked()?;
        }
        Ok(())
    }
}

impl Memory for Gpu {
    fn allocate(&self, bytes: u64, alignment: Alignment) -> Result<Option<u64>> {
        match Pool::block_size(bytes, alignment) {
            None => Ok(None),
            Some(CELL_BYTES) if alignment.modulus == CELL_BYTES => self.cell(bytes, alignment),
            Some(size) => Ok(self.block(size)?.map(|block| lock(&self.pool).lend(block, alignment))),
        }
    }

    fn free(&self, address: u64) -> Result<()> {
        if lock(&self.cells).give_back(address) {
            return Ok(());
        }
        let surplus = lock(&self.pool).give_back(address);
        self.release(surplus.ok_or_else(|| super::not_allocated(address))?)
    }

    unsafe fn write(&self, destination: u64, source: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.transfer(Transfer { way: Way::ToDevice, host: source as usize, device: destination, bytes })
        }
    }

    unsafe fn read(&self, destination: *mut u8, source: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.transfer(Transfer { way: Way::ToHost, host: destination as usize, device: source, bytes })
        }
    }

    fn copy(&self, destination: u64, source: u64, bytes: usize) -> Result<()> {
        let stream = self.queue()?.stream()?;
        // SAFETY: no host memory is involved.
        Ok(unsafe { sys::cuMemcpyDtoDAsync_v2(destination, source, bytes, stream) }.checked()?)
    }

    fn wait(&self) -> Result<()> {
        self.queue()?.wait()
    }
}

impl Backend for Gpu {
    fn load(&'static self, ptx: &CStr) -> Result<Box<dyn Module>> {
        Ok(Box::new(module::GpuModule::load(self, ptx)?))
    }

    fn slab_budget(&self) -> u64 {
        self.properties.memory_bytes / 16
    }
}
