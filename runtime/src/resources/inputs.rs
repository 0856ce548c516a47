//! Finds the values that a kernel's forecasts depend on, once its construct has been mapped.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::Ordering;

use ferry_abi::call::MapFlags;
use ferry_abi::formula::{Facts, Input};
use ferry_abi::manifest::{Kernel, Passing};

use crate::construct::{Construct, Item};
use crate::device::Device;
use crate::launch::value_of;
use crate::{image, read_only, unified};

pub struct Inputs<'a> {
    device: &'a Device,
    kernel: &'a Kernel,
    construct: &'a Construct,
    /// Whether the host's copy of a mapped value will do. It is usually the same, and costs no wait.
    is_estimate: bool,
    /// Each read from a GPU costs a wait.
    known: RefCell<HashMap<(Input, u64), Option<u64>>>,
}

impl<'a> Inputs<'a> {
    pub fn new(device: &'a Device, kernel: &'a Kernel, construct: &'a Construct) -> Self {
        Self { device, kernel, construct, is_estimate: false, known: RefCell::default() }
    }

    /// For choices that change only the kernel's speed.
    pub fn estimated(device: &'a Device, kernel: &'a Kernel, construct: &'a Construct) -> Self {
        Self { is_estimate: true, ..Self::new(device, kernel, construct) }
    }

    fn argument(&self, index: usize) -> Option<&Item> {
        self.construct.items.iter().filter(|item| item.has(MapFlags::ARGUMENT)).nth(index)
    }

    fn find(&self, input: &Input, bytes: u64) -> Option<u64> {
        let range = |base: u64, offset| {
            let start = base.checked_add_signed(offset)?;
            Some(start..start.checked_add(bytes)?)
        };
        match *input {
            Input::Argument(index) => self.argument(index).filter(|item| item.bytes() <= 8).map(value_of),
            Input::Pointee { argument, offset } => {
                let item = self.argument(argument)?;
                let range = range(item.base, offset)?;
                match self.kernel.arguments[argument] {
                    Passing::Address => self.on_device(range),
                    Passing::Copy if item.range.start <= range.start && range.end <= item.range.end => {
                        Some(value_of(&Item { range, scattering: None, ..*item }))
                    }
                    Passing::Copy | Passing::Value => None,
                }
            }
            Input::Variable { ref symbol, offset } => {
                self.on_device(range(self.host_address(symbol)?, offset)?)
            }
        }
    }

    /// Of a variable in the kernel's own program.
    fn host_address(&self, symbol: &str) -> Option<u64> {
        let is_own = |kernel: &Kernel| {
            let variant = kernel.variant.as_ref().and_then(|variant| variant.entry.as_deref());
            [Some(kernel), variant, kernel.adjustable.as_deref()]
                .into_iter()
                .flatten()
                .any(|it| std::ptr::eq(it, self.kernel))
        };
        let program = (0..).map_while(image::nth).find(|it| it.manifest.kernels.iter().any(is_own))?;
        let index = program.manifest.variables.iter().position(|variable| variable.symbol == symbol)?;
        Some(program.range_of(index).start)
    }

    /// The device's copy of these bytes of the host's. A device that fails here will fail the launch too.
    fn on_device(&self, host: Range<u64>) -> Option<u64> {
        if self.is_estimate {
            return on_host(host);
        }
        if unified::is_on() {
            // A kernel that is still queued may write them.
            return self.device.backend.wait().ok().and_then(|()| on_host(host));
        }
        let (state, backend) = (self.device.state().ok()?, self.device.backend);
        let mapping = state.table.holding(host.start).filter(|mapping| mapping.contains(&host))?;
        let mut value = [0; size_of::<u64>()];
        let used = value.get_mut(..(host.end - host.start) as usize)?;
        // SAFETY: `value` lives until the wait.
        let read = unsafe { backend.read(used.as_mut_ptr(), mapping.translate(host.start), used.len()) };
        read.and(backend.wait()).ok().map(|()| u64::from_le_bytes(value))
    }
}

/// Under unified memory, a bound on what a kernel finds through other data: all the heap's blocks, or one variable.
fn largest_host_object() -> u64 {
    // SAFETY: it has no preconditions.
    let usage = unsafe { libc::mallinfo() };
    let heap = u64::from(usage.uordblks as u32) + u64::from(usage.hblkhd as u32);
    let variables = (0..).map_while(image::nth).flat_map(|program| &program.manifest.variables);
    variables.map(|variable| variable.bytes).fold(heap, u64::max)
}

/// The program may have freed what is still mapped, so the system is asked to do the reading.
fn on_host(bytes: Range<u64>) -> Option<u64> {
    let mut value = [0u8; size_of::<u64>()];
    let used = value.get_mut(..(bytes.end - bytes.start) as usize)?;
    let to = libc::iovec { iov_base: used.as_mut_ptr().cast(), iov_len: used.len() };
    let from = libc::iovec { iov_base: bytes.start as *mut libc::c_void, ..to };
    // SAFETY: `to` is writable, and the call fails on a `from` that is not readable.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    (read == to.iov_len as isize).then(|| u64::from_le_bytes(value))
}

impl Facts for Inputs<'_> {
    fn input(&self, input: &Input, bytes: u64) -> Option<u64> {
        *self.known.borrow_mut().entry((input.clone(), bytes)).or_insert_with(|| self.find(input, bytes))
    }

    fn extent(&self, argument: Option<usize>) -> u64 {
        if unified::is_on() {
            // No mapping tells an array's length, but the pages round it bound that.
            let bytes = |item: &Item| match item.has(MapFlags::FIRSTPRIVATE) {
                true => item.bytes(),
                false => read_only::accessible_bytes_round(item.base),
            };
            return match argument.and_then(|index| self.argument(index)) {
                Some(item) => bytes(item),
                None => self.construct.items.iter().map(bytes).fold(largest_host_object(), u64::max),
            };
        }
        // The construct has just been mapped, so every program is loaded.
        let Ok(state) = self.device.state() else { return 0 };
        let item = argument.and_then(|index| self.argument(index));
        match item.and_then(|item| state.table.matching(item.range.start)) {
            Some(mapping) => mapping.bytes(),
            None => {
                let mappings = state.table.iter().map(|mapping| mapping.bytes());
                mappings
                    .chain(item.map(Item::bytes))
                    .fold(self.device.largest_allocation.load(Ordering::Relaxed), u64::max)
            }
        }
    }
}
