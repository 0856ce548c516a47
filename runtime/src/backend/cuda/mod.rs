//! NVIDIA GPUs, through cust.

mod bulk;
mod driver;
mod event;
mod foreign;
mod installation;
mod lanes;
mod module;
mod pool;
mod queue;
mod rows;
mod runs;
mod sheets;
mod staging;

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use cust::context::{Context, CurrentContext, ResourceLimit};
use cust::sys::{self, CUresult};
use ferry_abi::manifest::Services;

use self::driver::{Answer, Checked};
use self::event::Event;
pub use self::foreign::Foreign;
pub use self::installation::Installation;
use self::installation::Properties;
use self::lanes::Owner;
pub use self::lanes::Signal;
use self::pool::{Block, Pool};
use self::queue::Queue;
use self::runs::{Site, Transfer, Way};
use self::sheets::Sheets;
use super::{Alignment, Backend, Mark, Memory, Module, SlabUse};
use crate::backend::Rows;
use crate::error::{Error, Result};
use crate::lock;
use crate::observe::Direction;
use crate::platform::PLATFORM;

/// `printf` writes to a ring, in which later lines replace those that the host has not fetched. The driver's own
/// has 1 MiB.
const PRINTF_BYTES: u64 = 16 << 20;

pub struct Gpu {
    properties: Properties,
    /// Made at first use: a context takes a large part of a second, and hundreds of megabytes.
    context: OnceLock<Context>,
    /// Thread-local storage would be gone when an `atexit` handler unmaps its data.
    queues: Mutex<HashMap<Owner, &'static Mutex<Queue>>>,
    /// Those of signals that have been dropped.
    spare_events: Mutex<Vec<Event>>,
    sheets: Mutex<Sheets>,
    pool: Mutex<Pool>,
    shuttles: bulk::Shuttles,
    /// Held while one of the context's limits is read and raised.
    limits: Mutex<()>,
    /// The size that the driver has given the ring.
    printf_bytes: AtomicU64,
}

impl Gpu {
    fn new(properties: Properties) -> Self {
        let pool = Mutex::new(Pool::new(properties.memory_bytes / 4));
        let sheets = Mutex::new(Sheets::new(properties.memory_bytes));
        Self {
            properties,
            context: OnceLock::new(),
            queues: Mutex::default(),
            spare_events: Mutex::default(),
            sheets,
            pool,
            shuttles: bulk::Shuttles::default(),
            limits: Mutex::default(),
            printf_bytes: AtomicU64::new(0),
        }
    }

    /// Precedes every use of the driver: the current context belongs to the host thread, and both
    /// other GPUs and the program's own CUDA code change it.
    fn make_current(&self) -> Answer {
        let context = match self.context.get() {
            Some(context) => context,
            None => {
                let retained = Context::new(self.properties.device).checked()?;
                self.context.get_or_init(|| retained)
            }
        };
        CurrentContext::set_current(context).checked()
    }

    /// The calling thread's queue, with the context current.
    fn queue(&self) -> Result<MutexGuard<'static, Queue>> {
        self.make_current()?;
        self.queue_in_context()
    }

    /// The context must be current.
    fn queue_in_context(&self) -> Result<MutexGuard<'static, Queue>> {
        let owner = Owner::current();
        let mut queues = lock(&self.queues);
        if let Some(queue) = queues.get(&owner) {
            return Ok(lock(queue));
        }
        let queue = self.with_room(Queue::new)?;
        Ok(lock(queues.entry(owner).or_insert(Box::leak(Box::new(Mutex::new(queue))))))
    }

    /// # Safety
    /// As for [`Queue::add`].
    unsafe fn transfer(&self, transfer: Transfer) -> Result<()> {
        if ferry_cost::staging::threads_for(transfer.bytes) > 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.transfer_in_bulk(transfer) };
        }
        let site = self.site_of(transfer);
        // SAFETY: the caller's promise.
        Ok(unsafe { self.queue()?.add(transfer, site) }?)
    }

    fn site_of(&self, transfer: Transfer) -> Option<Site> {
        let (sheets, address) = (lock(&self.sheets), transfer.device);
        let block = sheets.sheet_of(address).or_else(|| lock(&self.pool).block_of(address))?;
        let cell = sheets.cell_holding_only(address, transfer.bytes as u64);
        Some(Site { allocation: block.address, extent: cell.unwrap_or(address..transfer.end()) })
    }

    /// Makes a call that takes memory, for which the pool gives up all that it keeps if it must. Modules, stacks and
    /// launches take some too.
    fn with_room<T>(&self, mut call: impl FnMut() -> Answer<T>) -> Answer<T> {
        match call() {
            Err(failure) if failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) => {
                let idle = lock(&self.pool).drain();
                self.release(idle)?;
                call()
            }
            answer => answer,
        }
    }

    /// Returns the new limit, since the driver is free to set another than it was asked for.
    fn raise_limit(&self, limit: ResourceLimit, bytes: usize) -> Answer<usize> {
        let _only_thread = lock(&self.limits);
        let current = || CurrentContext::get_resource_limit(limit).checked();
        if current()? < bytes {
            self.with_room(|| CurrentContext::set_resource_limit(limit, bytes).checked())?;
        }
        current()
    }

    fn reserve_stack(&self, bytes: usize) -> Result<()> {
        let error = match self.raise_limit(ResourceLimit::StackSize, bytes) {
            Ok(granted) if granted >= bytes => return Ok(()),
            Ok(granted) => Error::new(format!("the GPU grants only {granted} bytes of stack")),
            Err(failure) => failure.into(),
        };
        Err(error
            .note(format!("the kernel needs {bytes} bytes of stack for each thread that the GPU can hold"))
            .help("lower --call-stack"))
    }

    fn reserve_printf_buffer(&self) -> Answer {
        let wanted = PLATFORM.printf_bytes.unwrap_or(PRINTF_BYTES) as usize;
        let granted = match self.raise_limit(ResourceLimit::PrintfFifoSize, wanted) {
            // The size is fixed once a kernel that prints has run, perhaps one of the program's own CUDA code.
            Err(failure) if failure.is(CUresult::CUDA_ERROR_INVALID_VALUE) => {
                CurrentContext::get_resource_limit(ResourceLimit::PrintfFifoSize).checked()?
            }
            raised => raised?,
        };
        self.printf_bytes.store(granted as u64, Ordering::Relaxed);
        Ok(())
    }

    /// An idle block or a new one.
    fn block(&self, bytes: u64) -> Result<Option<Block>> {
        if let Some(idle) = lock(&self.pool).take_idle(bytes) {
            return Ok(Some(idle));
        }
        self.make_current()?;
        let mut address = 0;
        // SAFETY: `address` is writable.
        match self.with_room(|| unsafe { sys::cuMemAlloc_v2(&mut address, bytes as usize) }.checked()) {
            Ok(()) => Ok(Some(Block { address, bytes })),
            Err(failure) if failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    /// `None` if the object is too large for a cell, or the memory that is left too small for a sheet.
    fn cell(&self, bytes: u64, alignment: Alignment) -> Result<Option<u64>> {
        let mut sheets = lock(&self.sheets);
        let Some(size) = sheets.cell_size(bytes, alignment) else { return Ok(None) };
        if let Some(address) = sheets.lend(size, bytes, alignment) {
            return Ok(Some(address));
        }
        self.block(sheets.next_sheet_size())?.into_iter().for_each(|sheet| sheets.add(sheet));
        Ok(sheets.lend(size, bytes, alignment))
    }

    fn release(&self, blocks: Vec<Block>) -> Answer {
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
        if let Some(address) = self.cell(bytes, alignment)? {
            return Ok(Some(address));
        }
        let Some(size) = Pool::block_size(bytes, alignment) else { return Ok(None) };
        Ok(self.block(size)?.map(|block| lock(&self.pool).lend(block, alignment)))
    }

    fn free(&self, address: u64) -> Result<()> {
        let mut sheets = lock(&self.sheets);
        let surplus = match sheets.has_lent(address) {
            true => Some(sheets.give_back(address).map_or(Vec::new(), |empty| lock(&self.pool).keep(empty))),
            false => lock(&self.pool).give_back(address),
        };
        drop(sheets);
        match self.release(surplus.ok_or_else(|| super::not_allocated(address))?) {
            // The process is ending, and the driver has freed everything.
            Err(failure) if failure.is(CUresult::CUDA_ERROR_DEINITIALIZED) => Ok(()),
            released => Ok(released?),
        }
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

    unsafe fn copy_rows(&self, direction: Direction, rows: Rows) -> Result<()> {
        let way = if direction == Direction::ToDevice { Way::ToDevice } else { Way::ToHost };
        // SAFETY: the caller's promise.
        unsafe {
            match rows::travel_together(rows) {
                true => Ok(self.queue()?.add_rows(way, rows)?),
                false => rows.copy_each(self, direction),
            }
        }
    }

    fn copy(&self, destination: u64, source: u64, bytes: usize) -> Result<()> {
        let stream = self.queue()?.stream()?;
        // SAFETY: no host memory is involved.
        Ok(unsafe { sys::cuMemcpyDtoDAsync_v2(destination, source, bytes, stream) }.checked()?)
    }

    fn wait(&self) -> Result<()> {
        Ok(self.queue()?.wait()?)
    }

    fn send_off(&self) -> Result<()> {
        Ok(self.queue()?.stream().map(drop)?)
    }

    fn mark(&self) -> Result<Option<Mark>> {
        Ok(Some(Mark(self.queue()?.mark()?.0)))
    }

    fn wait_for(&self, Mark(event): Mark) -> Result<()> {
        self.make_current()?;
        Ok(Event(event).wait()?)
    }
}

impl Backend for Gpu {
    fn load(&'static self, ptx: &CStr, services: Services) -> Result<Box<dyn Module>> {
        self.make_current()?;
        if services.prints {
            self.reserve_printf_buffer()?;
        }
        Ok(Box::new(module::GpuModule::load(self, ptx)?))
    }

    fn memory_bytes(&self) -> u64 {
        self.properties.memory_bytes
    }

    fn slab_budget(&self, usage: SlabUse) -> u64 {
        self.properties.memory_bytes / if usage == SlabUse::AskedFor { 4 } else { 16 }
    }

    fn printf_bytes(&self) -> Option<u64> {
        Some(self.printf_bytes.load(Ordering::Relaxed))
    }

    fn lasting_memory(&self, bytes: usize) -> Result<Option<u64>> {
        self.make_current()?;
        let mut memory = std::ptr::null_mut();
        // SAFETY: `memory` is writable.
        unsafe { sys::cuMemHostAlloc(&mut memory, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) }.checked()?;
        Ok(Some(memory as u64))
    }

    fn gpu(&self) -> Option<&Gpu> {
        Some(self)
    }

    fn resize_heap(&self, bytes: u64) -> Result<Option<u64>> {
        self.make_current()?;
        let limit = ResourceLimit::MallocHeapSize;
        match self.with_room(|| CurrentContext::set_resource_limit(limit, bytes as usize).checked()) {
            Err(failure) if failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) => return Ok(None),
            // A kernel has used it, perhaps one of the program's own CUDA code.
            Err(failure) if failure.is(CUresult::CUDA_ERROR_INVALID_VALUE) => {}
            set => set?,
        }
        Ok(Some(CurrentContext::get_resource_limit(limit).checked()? as u64))
    }
}
