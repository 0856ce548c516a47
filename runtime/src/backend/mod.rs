//! What the runtime asks of a device. A backend knows addresses and PTX, and nothing of OpenMP.

pub mod cuda;
pub mod simulator;

use std::ffi::CStr;
use std::fmt::Display;

use ferry_abi::manifest::{Kernel, Services};
use ferry_simulator::{Counts, Fault};

use crate::construct::Item;
use crate::error::{Error, Result};
use crate::observe::Direction;
use crate::shape::Shape;

/// Asks for an address that leaves `remainder` when divided by `modulus`, a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alignment {
    pub modulus: u64,
    pub remainder: u64,
}

impl Alignment {
    /// What `cuMemAlloc` guarantees.
    pub const DEFAULT: Self = Self { modulus: 256, remainder: 0 };
    /// The alignment of `max_align_t`, and of the widest access in PTX.
    const FUNDAMENTAL: u64 = 16;
    const LARGEST: u64 = 1 << 16;

    /// Keeps all the alignment that an item's base and start have on the host, since code may rely on
    /// it. What `malloc` aligned to 16 bytes gets 256, so that a warp touches no more sectors than it must.
    pub fn of(item: &Item) -> Self {
        let start = item.range.start;
        let anchor = if start.trailing_zeros() > item.base.trailing_zeros() { start } else { item.base };
        let modulus = (1 << (anchor | Self::LARGEST).trailing_zeros()).max(Self::DEFAULT.modulus);
        let remainder = start.wrapping_sub(anchor).wrapping_add(anchor % Self::FUNDAMENTAL) % modulus;
        Self { modulus, remainder }
    }

    /// The bytes that hold an object wherever they start, if that is as `cuMemAlloc` guarantees.
    pub fn room_for(self, bytes: u64) -> Option<u64> {
        bytes.checked_add(self.modulus - Self::DEFAULT.modulus + self.remainder % Self::DEFAULT.modulus)
    }

    /// The first such address from `address` on.
    pub fn apply(self, address: u64) -> u64 {
        address + self.remainder.wrapping_sub(address) % self.modulus
    }
}

/// Runs of bytes at equal distances on the device. The host has them side by side.
#[derive(Clone, Copy)]
pub struct Rows {
    pub device: u64,
    pub host: usize,
    /// Of each.
    pub bytes: usize,
    pub count: usize,
    /// From one to the next on the device. It is at least `bytes`.
    pub pitch: u64,
}

impl Rows {
    /// Those from the row with this index on.
    pub fn after(self, skipped: usize) -> Self {
        let (device, host) = (self.device + skipped as u64 * self.pitch, self.host + skipped * self.bytes);
        Self { device, host, count: self.count - skipped, ..self }
    }

    /// # Safety
    /// As for [`Memory::copy_rows`].
    pub unsafe fn copy_each(self, memory: &(impl Memory + ?Sized), direction: Direction) -> Result<()> {
        // SAFETY: the caller's promise.
        (0..self.count).map(|index| self.after(index)).try_for_each(
            |Self { device, host, bytes, .. }| unsafe {
                match direction {
                    Direction::ToDevice => memory.write(device, host as *const u8, bytes),
                    Direction::FromDevice => memory.read(host as *mut u8, device, bytes),
                }
            },
        )
    }
}

/// A point in one thread's queue.
pub struct Mark(usize);

/// A device's memory. Copies and launches run in order on a queue of the calling thread, and are
/// complete only after a wait.
pub trait Memory {
    /// `None` when memory has run out. A 32-bit atomic on the word round any of the bytes is allowed.
    fn allocate(&self, bytes: u64, alignment: Alignment) -> Result<Option<u64>>;

    /// Nothing in any queue may still use the memory.
    fn free(&self, address: u64) -> Result<()>;

    /// # Safety
    /// The source must be readable until the next wait or `send_off`.
    unsafe fn write(&self, destination: u64, source: *const u8, bytes: usize) -> Result<()>;

    /// # Safety
    /// The destination must be writable until the next wait.
    unsafe fn read(&self, destination: *mut u8, source: u64, bytes: usize) -> Result<()>;

    /// Leaves the bytes between the rows alone.
    ///
    /// # Safety
    /// As for `write` or `read`.
    unsafe fn copy_rows(&self, direction: Direction, rows: Rows) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { rows.copy_each(self, direction) }
    }

    fn copy(&self, destination: u64, source: u64, bytes: usize) -> Result<()>;

    fn wait(&self) -> Result<()>;

    /// Takes the bytes of the writes so far from their sources, and waits for nothing else.
    fn send_off(&self) -> Result<()> {
        self.wait()
    }

    /// Lets other threads wait for the work so far, unless that is complete. It holds until the thread's next mark.
    fn mark(&self) -> Result<Option<Mark>> {
        self.wait().map(|()| None)
    }

    fn wait_for(&self, _: Mark) -> Result<()> {
        Ok(())
    }

    /// Allocates what the program cannot do without.
    fn allocate_for(&self, bytes: u64, alignment: Alignment, purpose: &dyn Display) -> Result<u64> {
        self.allocate(bytes, alignment)?
            .ok_or_else(|| Error::new(format!("the device is out of memory: {purpose} needs {bytes} bytes")))
    }
}

fn not_allocated(address: u64) -> Error {
    Error::new(format!("{address:#x} is not the start of an allocation on this device"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlabUse {
    Ordinary,
    /// Most of it is for stacks that may stay nearly empty.
    Reserve,
    /// The program asks for its number of teams or threads.
    AskedFor,
}

pub trait Backend: Memory + Send + Sync {
    fn load(&'static self, ptx: &CStr, services: Services) -> Result<Box<dyn Module>>;

    fn memory_bytes(&self) -> u64;

    /// The most memory to spend on one launch's slab.
    fn slab_budget(&self, usage: SlabUse) -> u64;

    /// Gives the size that the heap then has, which is the old one once a kernel has used it. `None` when memory has
    /// run out.
    fn resize_heap(&self, bytes: u64) -> Result<Option<u64>>;

    /// How much `printf` can hold in one launch, if there is a limit.
    fn printf_bytes(&self) -> Option<u64> {
        None
    }

    fn simulator(&self) -> Option<&ferry_simulator::Device> {
        None
    }

    /// Host memory that kernels can reach at the same address, and that outlives their faults. `None` if the device's own
    /// memory does that. It is never freed.
    fn lasting_memory(&self, _bytes: usize) -> Result<Option<u64>> {
        Ok(None)
    }

    fn gpu(&self) -> Option<&cuda::Gpu> {
        None
    }
}

pub trait Module: Send + Sync {
    fn variable_address(&self, symbol: &str) -> Result<u64>;

    fn function(&self, kernel: &Kernel) -> Result<Box<dyn Function>>;

    /// Loads another module, which has those of this one's variables that `shared` names.
    fn load_beside(&self, _ptx: &CStr, _shared: &[&str]) -> Result<Box<dyn Module>> {
        Err(Error::new("only the simulator can rehearse other builds"))
    }
}

pub trait Function: Send + Sync {
    /// The largest team that its registers and launch bounds allow.
    fn max_threads(&self) -> u32;

    /// How many teams of this size the device runs at once.
    fn resident_teams(&self, threads: u32) -> Result<u32>;

    /// Makes each thread's stack hold so many bytes beyond the kernel's own frame.
    fn reserve_stack(&self, bytes: u64) -> Result<()>;

    /// Puts a launch on the calling thread's queue. On a GPU, only the wait tells of a fault.
    fn launch(&self, shape: Shape, parameters: &[u64]) -> Result<LaunchOutcome>;

    /// Waits for the queue, after a launch and any copies behind it.
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn simulated(&self) -> Option<(&'static ferry_simulator::Device, &ferry_simulator::Kernel)> {
        None
    }
}

pub enum LaunchOutcome {
    /// Only the simulator counts.
    Finished(Option<Counts>),
    Faulted(Box<Fault>),
}

impl From<std::result::Result<Counts, Fault>> for LaunchOutcome {
    fn from(simulated: std::result::Result<Counts, Fault>) -> Self {
        simulated.map_or_else(|fault| Self::Faulted(Box::new(fault)), |counts| Self::Finished(Some(counts)))
    }
}

pub fn parameter_bytes(parameters: &[u64]) -> Vec<u8> {
    parameters.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use ferry_abi::call::MapFlags;

    use super::*;

    fn alignment(base: u64, start: u64) -> (u64, u64) {
        let item = Item {
            name: "a",
            base,
            range: start..start + 1,
            base_pointer: None,
            flags: MapFlags::TO,
            scattering: None,
        };
        let Alignment { modulus, remainder } = Alignment::of(&item);
        (modulus, remainder)
    }

    #[test]
    fn an_array_from_malloc_starts_a_sector() {
        assert_eq!(alignment(0x7f00_0010, 0x7f00_0010), (256, 0));
        assert_eq!(alignment(0x7f00_0010, 0x7f00_0018), (256, 8));
    }

    #[test]
    fn base_and_start_keep_their_alignment() {
        for base in (0x1000_0000..0x1002_0000).step_by(52) {
            for start in [base, base + 1, base + 12, base + 4096] {
                let (modulus, remainder) = alignment(base, start);
                let device_start = Alignment { modulus, remainder }.apply(0x5000_0100);
                for (host, device) in [(start, device_start), (base, device_start - (start - base))] {
                    assert_eq!(host % 16, device % 16);
                    assert!(device.trailing_zeros() >= host.trailing_zeros().min(16), "{base:x} {start:x}");
                }
            }
        }
    }
}
