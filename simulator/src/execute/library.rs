//! The functions that the driver provides to device code (PTX Writer's Guide to Interoperability,
//! "System Calls").

use super::lanes::{Handler, lanes_of};
use super::printf::vprintf;
use super::{Context, Step, Stop};
use crate::fault::{FaultKind, Space};
use crate::memory::{Memory, Pages, lock};
use crate::program::Slot;
use rustc_hash::FxHashMap;

pub const NAMES: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

type Body = fn(&mut Context, usize, &[u64]) -> Step<u64>;

/// The body of a library function, if it has this name and these parameters.
pub fn function(name: &str, params: &[Slot], results: &[Slot]) -> Option<Handler> {
    let sizes = |slots: &[Slot]| slots.iter().map(|slot| slot.size).collect::<Vec<_>>();
    let body: Body = match (name, &sizes(params)[..], &sizes(results)[..]) {
        ("vprintf", [8, 8], [4] | []) => {
            |context, lane, arguments| vprintf(context, lane, arguments[0], arguments[1])
        }
        ("malloc", [8], [8]) => malloc,
        ("free", [8], []) => free,
        ("__assertfail", [8, 8, 4, 8, 8], []) => assert_fail,
        _ => return None,
    };
    let (params, result) = (params.to_vec(), results.first().copied());
    Some(Box::new(move |context, _| {
        let base = context.frame.base;
        for lane in lanes_of(context.lanes) {
            let stack = &mut context.warp.stack;
            let arguments: Vec<u64> =
                params.iter().map(|slot| stack.read(lane, base + slot.offset, slot.size as usize)).collect();
            let value = body(context, lane, &arguments)?;
            if let Some(slot) = result {
                context.warp.stack.write(lane, base + slot.offset, slot.size as usize, value);
            }
        }
        // A loop that prints or allocates is not idle.
        context.team.wrote_global = true;
        Ok(())
    }))
}

fn malloc(context: &mut Context, _: usize, arguments: &[u64]) -> Step<u64> {
    Ok(lock(context.launch.heap).allocate(context.launch.memory, arguments[0]).unwrap_or(0))
}

fn free(context: &mut Context, lane: usize, arguments: &[u64]) -> Step<u64> {
    let address = arguments[0];
    if address == 0 || lock(context.launch.heap).free(context.launch.memory, address) {
        Ok(0)
    } else {
        Err(Stop::at(FaultKind::InvalidFree, lane, address))
    }
}

fn assert_fail(context: &mut Context, lane: usize, arguments: &[u64]) -> Step<u64> {
    let mut text = |address| -> Step<Box<str>> {
        let bytes = if address == 0 { Vec::new() } else { context.read_string(lane, address, usize::MAX)? };
        Ok(String::from_utf8_lossy(&bytes).into())
    };
    let (message, file, function) = (text(arguments[0])?, text(arguments[1])?, text(arguments[3])?);
    Err(Stop::new(FaultKind::Assertion { message, file, line: arguments[2] as u32, function }, lane))
}

impl Context<'_> {
    /// The bytes before a zero, at most `limit` of them.
    pub fn read_string(&mut self, lane: usize, address: u64, limit: usize) -> Step<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < limit {
            match self.read(lane, address.wrapping_add(bytes.len() as u64), 1)? {
                0 => break,
                byte => bytes.push(byte as u8),
            }
        }
        Ok(bytes)
    }
}

/// What device `malloc` draws on.
#[derive(Default)]
pub struct Heap {
    live: FxHashMap<u64, (Pages, u64)>,
    /// Freed blocks by capacity. The host keeps them, as another team may be racing to use one.
    spare: FxHashMap<u64, Vec<Pages>>,
    bytes: u64,
}

impl Heap {
    /// CUDA's default for `CU_LIMIT_MALLOC_HEAP_SIZE`.
    const BYTES: u64 = 8 << 20;
    const ALIGN: u64 = 16;

    fn allocate(&mut self, memory: &Memory, bytes: u64) -> Option<u64> {
        let charge = bytes.max(1).checked_next_multiple_of(Self::ALIGN)?;
        if charge > Self::BYTES - self.bytes {
            return None;
        }
        let capacity = charge.next_power_of_two();
        let pages = self.spare.entry(capacity).or_default().pop().or_else(|| Pages::new(capacity))?;
        // SAFETY: the block has `capacity` bytes.
        unsafe { pages.start().write_bytes(0, charge as usize) };
        let address = memory.map(pages.start(), bytes, 0, Space::Global)?;
        self.bytes += charge;
        self.live.insert(address, (pages, charge));
        Some(address)
    }

    fn free(&mut self, memory: &Memory, address: u64) -> bool {
        let Some((pages, charge)) = self.live.remove(&address) else { return false };
        memory.unmap(address);
        self.bytes -= charge;
        self.spare.entry(charge.next_power_of_two()).or_default().push(pages);
        true
    }
}
