//! The simulator as a device. Nothing is pooled, so that every allocation has exact bounds and
//! starts as poison.

use std::ffi::CStr;
use std::time::Duration;

use ferry_abi::check::PROBE;
use ferry_abi::manifest::{Kernel, Services};
use ferry_simulator::{Config, Device, LARGEST_STACK, MemoryError, ParseError};

use super::{Alignment, Backend, Function, LaunchOutcome, Memory, Module, SlabUse, parameter_bytes};
use crate::error::{Error, Result};
use crate::observe::{self, check, costs, record};
use crate::shape::Shape;
use crate::{deferred, process};

pub struct Simulator {
    device: Device,
    /// Held while the stack limit is read and raised.
    stack_limit: std::sync::Mutex<()>,
}

/// The host may yet launch the kernel that a stuck one waits for, or copy a flag to it.
fn patience() -> Duration {
    if observe::wants_one_at_a_time() {
        Duration::ZERO
    } else if deferred::is_unawaited() {
        Duration::MAX
    } else {
        Duration::from_secs(2)
    }
}

impl Simulator {
    pub fn new(schedule_seed: Option<u64>) -> Self {
        let (profiler, meter) = (record::profiler(), costs::new_meter());
        let device = Device::new(
            Config { schedule_seed, hook: Some(PROBE), profiler, meter, patience, ..Config::default() },
            process::to_stdout,
        );
        Self { device, stack_limit: Default::default() }
    }

    fn reserve_stack(&self, bytes: u64) -> Result<()> {
        let _only_thread = crate::lock(&self.stack_limit);
        let limit = u32::try_from(bytes).unwrap_or(u32::MAX).max(self.device.stack_limit());
        self.device.set_stack_limit(limit).map_err(|_| {
            Error::new(format!(
                "the kernel needs {bytes} bytes of stack for each thread; the most is {LARGEST_STACK}"
            ))
        })
    }
}

impl From<MemoryError> for Error {
    fn from(error: MemoryError) -> Self {
        match error {
            MemoryError::InvalidFree { address } => super::not_allocated(address),
            MemoryError::InHeap { .. } => {
                Error::new(error).help("copy it in a `target` region, or allocate it with `omp_target_alloc`")
            }
            _ => Error::new(error),
        }
    }
}

impl From<ParseError> for Error {
    fn from(error: ParseError) -> Self {
        Error::new(format!("the simulator cannot load the kernels: {error}")).note("this is a bug in ferry")
    }
}

impl Memory for Simulator {
    fn allocate(&self, bytes: u64, alignment: Alignment) -> Result<Option<u64>> {
        let offset = u16::try_from(alignment.remainder).expect("no modulus is above 2^16");
        match self.device.allocate_at(bytes, offset) {
            Err(MemoryError::OutOfMemory { .. }) => Ok(None),
            allocated => Ok(Some(allocated?)),
        }
    }

    fn free(&self, address: u64) -> Result<()> {
        Ok(self.device.free(address)?)
    }

    unsafe fn write(&self, destination: u64, source: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(self.device.write(destination, unsafe { std::slice::from_raw_parts(source, bytes) })?)
    }

    unsafe fn read(&self, destination: *mut u8, source: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(self.device.read(source, unsafe { std::slice::from_raw_parts_mut(destination, bytes) })?)
    }

    fn copy(&self, destination: u64, source: u64, bytes: usize) -> Result<()> {
        Ok(self.device.copy(destination, source, bytes as u64)?)
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

impl Backend for Simulator {
    fn load(&'static self, ptx: &CStr, _: Services) -> Result<Box<dyn Module>> {
        let module = self.device.load(&ptx.to_string_lossy())?;
        Ok(Box::new(SimulatedModule { simulator: self, module }))
    }

    fn memory_bytes(&self) -> u64 {
        self.device.config().memory_limit
    }

    /// Only the bytes that a kernel touches cost the host memory and time.
    fn slab_budget(&self, usage: SlabUse) -> u64 {
        if usage == SlabUse::Ordinary { 32 << 20 } else { 1 << 30 }
    }

    fn resize_heap(&self, bytes: u64) -> Result<Option<u64>> {
        Ok(match self.device.set_heap_limit(bytes) {
            Err(MemoryError::OutOfMemory { .. }) => None,
            _ => Some(self.device.heap_limit()),
        })
    }

    fn simulator(&self) -> Option<&Device> {
        Some(&self.device)
    }
}

struct SimulatedModule {
    simulator: &'static Simulator,
    module: ferry_simulator::Module,
}

fn missing(symbol: &str) -> Error {
    Error::new(format!("the device program has no symbol `{symbol}`"))
}

impl Module for SimulatedModule {
    fn variable_address(&self, symbol: &str) -> Result<u64> {
        Ok(self.module.global(symbol).ok_or_else(|| missing(symbol))?.address)
    }

    fn function(&self, kernel: &Kernel) -> Result<Box<dyn Function>> {
        let kernel = self.module.kernel(&kernel.symbol).ok_or_else(|| missing(&kernel.symbol))?.clone();
        Ok(Box::new(SimulatedFunction { simulator: self.simulator, kernel }))
    }

    fn load_beside(&self, ptx: &CStr, shared: &[&str]) -> Result<Box<dyn Module>> {
        let module = self.simulator.device.load_beside(&ptx.to_string_lossy(), &self.module, shared)?;
        Ok(Box::new(Self { simulator: self.simulator, module }))
    }
}

struct SimulatedFunction {
    simulator: &'static Simulator,
    kernel: ferry_simulator::Kernel,
}

impl Function for SimulatedFunction {
    fn max_threads(&self) -> u32 {
        self.kernel.most_threads()
    }

    fn resident_teams(&self, threads: u32) -> Result<u32> {
        Ok(self.kernel.teams_per_multiprocessor(threads) * self.simulator.device.config().multiprocessors)
    }

    fn reserve_stack(&self, bytes: u64) -> Result<()> {
        self.simulator.reserve_stack(bytes)
    }

    fn launch(&self, shape: Shape, parameters: &[u64]) -> Result<LaunchOutcome> {
        let (Self { simulator: Simulator { device, .. }, kernel }, (grid, block)) =
            (self, shape.dimensions());
        let bytes = parameter_bytes(parameters);
        Ok(LaunchOutcome::from(match check::device_of(device) {
            Some(checked) => checked.launch(shape.teams, shape.threads, |watcher| {
                device.launch_watched(kernel, grid, block, &bytes, watcher)
            }),
            None => device.launch(kernel, grid, block, &bytes),
        }))
    }

    fn simulated(&self) -> Option<(&'static Device, &ferry_simulator::Kernel)> {
        Some((&self.simulator.device, &self.kernel))
    }
}
