//! Loads and stores (PTX 9.7.9, `ld` and `st`).
//!
//! [`Context::resolve`] checks one lane's access, and is the definition of what is allowed. A warp's addresses nearly
//! always fall in one object and in a pattern, so [`Context::plan`] is a fast path that checks all lanes at once. Any
//! other access, and every fault, goes through `resolve` a lane at a time.

use super::lanes::{
    ALL_LANES, Handler, Lane, Word, any_bits, blend, first_lane, lanes_of, per_lane, vectorised,
};
use super::sectors::{SECTOR_BYTES, Sectors, count_distinct};
use super::{Context, Executed, Launch, Stop};
use crate::address::{self, WINDOW_MASK};
use crate::fault::{FaultKind, Space};
use crate::memory::Region;
use crate::program::{Access, Base, LANES, Op};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
    Atomic,
}

/// Where one lane's access falls.
#[derive(Clone, Copy)]
pub enum Resolved {
    /// With the [`address::inversion`] of its bytes.
    Host(*mut u8, Space, u64),
    Stack(u32),
}

pub enum Plan {
    /// Every lane has this address.
    Uniform(*mut u8),
    /// All 32 lanes take neighbouring scalars from here on.
    Contiguous(*mut u8),
    /// Each lane has its own offset from here.
    Scattered(*mut u8),
    /// Every lane has this offset in its own stack.
    Stack(u32),
}

/// Whether an instruction for `space` may touch memory in `actual`. A function's parameters are on its stack.
#[inline(always)]
fn permits(space: Option<Space>, actual: Space) -> bool {
    space.is_none_or(|space| space == actual || (space, actual) == (Space::Param, Space::Local))
}

/// The object, other than a stack, whose slot holds `address`. `shared` is the team's shared memory.
#[inline(always)]
pub fn find_region(launch: &Launch, shared: *mut u8, address: u64) -> Option<Region> {
    match address & WINDOW_MASK {
        address::SHARED => {
            let slot = address::shared_slot(address);
            let variable = launch.kernel.shared.iter().find(|variable| variable.slot == slot)?;
            let host = shared.wrapping_add(variable.offset);
            let base = address::SHARED + address::shared_base(slot);
            Some(Region { space: Space::Shared, base, size: variable.size, host, is_writable: true })
        }
        address::PARAM => Some(Region {
            space: Space::Param,
            base: address::PARAM_BASE,
            size: launch.kernel.param_bytes() as u64,
            host: launch.params.as_ptr().cast_mut().cast(),
            is_writable: false,
        }),
        _ => launch.global_region(address),
    }
}

impl Launch<'_> {
    #[cold]
    pub fn why_unmapped(&self, address: u64, space: Option<Space>) -> FaultKind {
        if address & WINDOW_MASK == address::SHARED {
            let size = self.kernel.shared_bytes.into();
            FaultKind::OutOfBounds { space: Space::Shared, base: address::SHARED, size }
        } else if space == Some(Space::Shared) {
            FaultKind::WrongSpace { expected: Space::Shared }
        } else {
            self.memory.why_unmapped(address)
        }
    }
}

impl Context<'_> {
    /// One lane's generic address.
    #[inline(always)]
    pub fn address(&self, op: &Op, access: &Access, lane: usize) -> u64 {
        access.offset.wrapping_add(match access.base {
            Base::Register => self.registers.row::<u64>(op.sources[0])[lane],
            Base::Zero => 0,
            Base::Frame => self.stack_base(lane) + u64::from(self.frame.base),
        })
    }

    #[inline(always)]
    fn region(&mut self, address: u64) -> Option<Region> {
        find_region(self.launch, self.team.shared.as_mut_ptr().cast(), address)
    }

    /// Checks one lane's access of `bytes`, a power of two.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        lane: usize,
        address: u64,
        bytes: u64,
        space: Option<Space>,
        intent: Intent,
    ) -> Executed<Resolved> {
        let fault = |kind| Err(Stop::at(kind, lane, address));
        let (target, actual, is_writable) = if address & WINDOW_MASK == address::LOCAL {
            let (base, size) = (self.stack_base(lane), self.warp.stack.tops[lane].into());
            let offset = address.wrapping_sub(base);
            if offset >= size || offset + bytes > size {
                let (team, thread) = address::local_owner(address);
                let kind = if (team, thread) == address::local_owner(base) {
                    FaultKind::OutOfBounds { space: Space::Local, base, size }
                } else {
                    FaultKind::ForeignStack { team, thread }
                };
                return self.stray(lane, address, kind);
            }
            (Resolved::Stack(offset as u32), Space::Local, true)
        } else {
            let Some(region) = self.region(address) else {
                return self.stray(lane, address, self.launch.why_unmapped(address, space));
            };
            // An atomic on a char or a short reads and swaps the word round it, which may overhang the
            // object. The host's copy is padded for that.
            let may_overhang = bytes == 4 && intent != Intent::Write && region.space != Space::Param;
            match region.locate(address, bytes) {
                Err(kind) if !(may_overhang && (0..4).any(|byte| region.holds(address | byte, 1))) => {
                    return self.stray(lane, address, kind);
                }
                _ => {
                    let target =
                        Resolved::Host(region.host_at(address), region.space, address::inversion(address));
                    (target, region.space, region.is_writable)
                }
            }
        };
        match space {
            _ if intent == Intent::Atomic && actual == Space::Local => fault(FaultKind::AtomicOnLocal),
            _ if intent != Intent::Read && !is_writable => fault(FaultKind::WriteToConstant),
            Some(expected) if !permits(space, actual) => fault(FaultKind::WrongSpace { expected }),
            // PTX 6.4.1: an address must be aligned to the size of the whole access.
            _ if address & (bytes - 1) != 0 => fault(FaultKind::Misaligned { alignment: bytes as u32 }),
            _ => Ok(target),
        }
    }

    #[inline(always)]
    fn resolve_access(
        &mut self,
        lane: usize,
        address: u64,
        access: &Access,
        intent: Intent,
    ) -> Executed<Resolved> {
        match self.resolve(lane, address, access.bytes(), access.space, intent)? {
            Resolved::Stack(_) if access.scoped => Err(Stop::at(FaultKind::AtomicOnLocal, lane, address)),
            target => Ok(target),
        }
    }

    /// An access that misses the memory open to its lane is a fault, unless the watcher forgives it.
    #[cold]
    fn stray(&mut self, lane: usize, address: u64, kind: FaultKind) -> Executed<Resolved> {
        let thread = self.warp.first_thread + lane as u32;
        if !self.team.watcher.as_mut().is_some_and(|watcher| watcher.forgives(thread, address, &kind)) {
            return Err(Stop::at(kind, lane, address));
        }
        let sink = &mut self.team.sinks[lane];
        *sink = !0;
        // A forgiven access goes to a scratch word. That is reported as shared memory, so that it counts no sectors.
        Ok(Resolved::Host(std::ptr::from_mut(sink).cast(), Space::Shared, u64::MAX))
    }

    /// Reads one lane's value through a generic address.
    pub fn read(&mut self, lane: usize, address: u64, bytes: usize) -> Executed<u64> {
        let target = self.resolve(lane, address, bytes as u64, None, Intent::Read)?;
        Ok(self.read_target(lane, target, 0, bytes))
    }

    /// `offset` and `bytes` must lie within the access that gave `target`.
    #[inline(always)]
    fn read_target(&mut self, lane: usize, target: Resolved, offset: usize, bytes: usize) -> u64 {
        match target {
            Resolved::Stack(start) => self.warp.stack.read(lane, start + offset as u32, bytes),
            // SAFETY: `resolve` found these bytes live and aligned.
            Resolved::Host(host, _, inversion) => unsafe {
                let host = host.add(offset);
                match bytes {
                    1 => (inversion as u8 ^ AtomicU8::from_ptr(host).load(Acquire)).into(),
                    2 => (inversion as u16 ^ AtomicU16::from_ptr(host.cast()).load(Acquire)).into(),
                    4 => (inversion as u32 ^ AtomicU32::from_ptr(host.cast()).load(Acquire)).into(),
                    _ => inversion ^ AtomicU64::from_ptr(host.cast()).load(Acquire),
                }
            },
        }
    }

    #[inline(always)]
    fn write_target(&mut self, lane: usize, target: Resolved, offset: usize, bytes: usize, value: u64) {
        match target {
            Resolved::Stack(start) => self.warp.stack.write(lane, start + offset as u32, bytes, value),
            // SAFETY: `resolve` found these bytes live, aligned and writable.
            Resolved::Host(host, _, inversion) => unsafe {
                let (host, stored) = (host.add(offset), value ^ inversion);
                match bytes {
                    1 => AtomicU8::from_ptr(host).store(stored as u8, Release),
                    2 => AtomicU16::from_ptr(host.cast()).store(stored as u16, Release),
                    4 => AtomicU32::from_ptr(host.cast()).store(stored as u32, Release),
                    _ => AtomicU64::from_ptr(host.cast()).store(stored, Release),
                }
            },
        }
    }

    /// Checks and counts the whole warp's access, if it is right and regular. For a scattered access, fills
    /// `offsets`; an idle lane gets the offset of an active one. Sets `inversion` to the [`address::inversion`] of the
    /// bytes, unless they are on a stack.
    #[inline(always)]
    pub fn plan<T>(
        &mut self,
        op: &Op,
        access: &Access,
        intent: Intent,
        offsets: &mut [u64; LANES],
        inversion: &mut u64,
    ) -> Option<Plan> {
        let (lanes, bytes) = (self.lanes, access.bytes());
        let leader = first_lane(lanes);
        let first = self.address(op, access, leader);
        if access.ordered && intent != Intent::Atomic || first & (bytes - 1) != 0 {
            return None;
        }
        let single = access.base != Base::Register || lanes.is_power_of_two();
        if first & WINDOW_MASK == address::LOCAL {
            return if intent == Intent::Atomic { None } else { self.plan_stack(op, access, first, single) };
        }
        let region = self.region(first)?;
        let writes = intent != Intent::Read;
        if !region.holds(first, bytes)
            || !permits(access.space, region.space)
            || writes && !region.is_writable
        {
            return None;
        }
        let start = first - region.base;
        let host = region.host_at(first);
        *inversion = address::inversion(first);
        let global = region.space == Space::Global;
        self.team.wrote_global |= global & (intent == Intent::Write);
        let sectors = &mut self.team.counts.global_sectors;
        if single {
            *sectors += u64::from(global);
            return Some(Plan::Uniform(host));
        }

        let row = self.registers.row::<u64>(op.sources[0]);
        let (lead, step) = (row[leader], size_of::<T>() as u64);
        if lanes == ALL_LANES
            && row[1] == lead.wrapping_add(step)
            && bytes == step
            && any_bits(|lane| row[lane].wrapping_sub(lane as u64 * step) ^ lead) == 0
        {
            if !region.holds(first, step * LANES as u64) {
                return None;
            }
            *sectors += if global { step + u64::from(!first.is_multiple_of(SECTOR_BYTES)) } else { 0 };
            prefetch(host.wrapping_add(size_of::<[T; LANES]>()), size_of::<[T; LANES]>());
            return Some(Plan::Contiguous(host));
        }

        *offsets = per_lane(|lane| row[lane].wrapping_sub(lead).wrapping_add(start));
        if lanes != ALL_LANES {
            blend(offsets, &[start; LANES], !lanes);
        }
        let differing = any_bits(|lane| offsets[lane] ^ start);
        if differing == 0 {
            *sectors += u64::from(global);
            return Some(Plan::Uniform(host));
        }
        // An offset is in bounds when neither it nor its distance to the last one is negative.
        let last = region.size - bytes;
        let signs = any_bits(|lane| offsets[lane] | last.wrapping_sub(offsets[lane]));
        if differing & (bytes - 1) != 0 || (signs as i64) < 0 {
            return None;
        }
        if global {
            *sectors += count_distinct(
                &per_lane(|lane| ((region.base + offsets[lane]) / SECTOR_BYTES) as u32),
                leader,
            );
        }
        Some(Plan::Scattered(region.host))
    }

    #[inline(always)]
    fn plan_stack(&self, op: &Op, access: &Access, first: u64, single: bool) -> Option<Plan> {
        let leader = first_lane(self.lanes);
        let offset = u32::try_from(first.wrapping_sub(self.stack_base(leader))).ok()?;
        let end = offset.checked_add(access.bytes() as u32)?;
        let tops = &self.warp.stack.tops;
        if end > tops[leader] || !permits(access.space, Space::Local) {
            return None;
        }
        if !single {
            let row = self.registers.row::<u64>(op.sources[0]);
            let origin = row[leader].wrapping_sub(leader as u64 * address::LOCAL_STRIDE);
            let stray = |lane: usize| {
                let wrong = row[lane].wrapping_sub(lane as u64 * address::LOCAL_STRIDE) ^ origin;
                (wrong | u64::from(end > tops[lane])) & 0u64.wrapping_sub(u64::from(self.lanes) >> lane & 1)
            };
            if any_bits(stray) != 0 {
                return None;
            }
        }
        Some(Plan::Stack(offset))
    }

    #[inline(never)]
    fn load_by_lane<T: Lane>(&mut self, op: &Op, access: &Access) -> Executed {
        let mut sectors = Sectors::default();
        for lane in lanes_of(self.lanes) {
            let address = self.address(op, access, lane);
            let target = self.resolve_access(lane, address, access, Intent::Read)?;
            sectors.touch(address, target);
            for (element, &result) in op.results[..access.elements.into()].iter().enumerate() {
                let bits = self.read_target(lane, target, element * size_of::<T>(), size_of::<T>());
                self.registers.row_mut(result)[lane] = extend::<T>(bits);
                if access.ordered && matches!(target, Resolved::Host(..)) {
                    self.note_poll(address, bits);
                    // The host may yet write it, so waiting for that is no deadlock.
                    self.team.wrote_global |= address::is_host(address);
                }
            }
        }
        self.team.counts.global_sectors += sectors.count();
        Ok(())
    }

    #[inline(never)]
    fn store_by_lane(&mut self, op: &Op, access: &Access) -> Executed {
        let (mut sectors, size) = (Sectors::default(), usize::from(access.element_bytes));
        for lane in lanes_of(self.lanes) {
            let address = self.address(op, access, lane);
            let target = self.resolve_access(lane, address, access, Intent::Write)?;
            sectors.touch(address, target);
            for (element, &source) in op.sources[1..=access.elements.into()].iter().enumerate() {
                let value = self.registers.get(source, lane) & u64::MAX >> (64 - 8 * size);
                if let Resolved::Host(_, space, _) = target
                    && self.read_target(lane, target, element * size, size) != value
                {
                    self.team.wrote_global |= space == Space::Global;
                    self.warp.signalled |= access.ordered;
                    self.warp.has_released |= access.ordered;
                }
                self.write_target(lane, target, element * size, size, value);
            }
        }
        self.team.counts.global_sectors += sectors.count();
        Ok(())
    }
}

/// The next warp usually wants the bytes after this one's, but too much later for the processor to see that.
#[inline(always)]
fn prefetch(host: *const u8, bytes: usize) {
    for line in (0..bytes).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch takes any address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(host.wrapping_add(line).cast()) };
    }
}

/// Not inlined, or the compiler would spill 32 addresses in order to reuse them for each element of a vector.
#[inline(never)]
fn gather<W: Word>(offsets: &[u64; LANES], read: impl Fn(usize) -> W) -> [W; LANES] {
    per_lane(|lane| read(offsets[lane] as usize))
}

/// The low bits of `bits` as a `T`, in a register.
#[inline(always)]
fn extend<T: Lane>(bits: u64) -> T::Word {
    T::from_word(Word::truncate(bits)).to_word()
}

/// Turns a value into its stored form, or back.
#[inline(always)]
fn invert<T: Lane>(value: T, inversion: u64) -> T {
    let bits: u64 = value.to_word().into();
    T::from_word(Word::truncate(bits ^ inversion))
}

/// `T` is an integer type of the element's size.
///
/// Teams on other cores may race with the plain accesses here and in [`store`], as the program's own threads
/// would on a GPU. Each op is opaque to the compiler, so a race yields some value and harms nothing else.
pub fn load<T: Lane>(access: Access) -> Handler {
    vectorised(
        #[inline(always)]
        move |context, op| {
            let (mut offsets, mut inversion) = ([0; LANES], 0);
            let Some(plan) = context.plan::<T>(op, &access, Intent::Read, &mut offsets, &mut inversion)
            else {
                return context.load_by_lane::<T>(op, &access);
            };
            let read = |host: *mut u8, index: usize| {
                // SAFETY: the plan found every element of every lane live and aligned.
                invert(unsafe { host.cast::<T>().add(index).read() }, inversion).to_word()
            };
            let elements = 0..usize::from(access.elements).min(op.results.len());
            match plan {
                Plan::Contiguous(host) => context.set(op, 0, &per_lane(|lane| read(host, lane))),
                Plan::Uniform(host) => {
                    for element in elements {
                        context.set(op, element, &[read(host, element); LANES]);
                    }
                }
                Plan::Scattered(host) => {
                    for element in elements {
                        let values = gather(&offsets, |offset| read(host.wrapping_add(offset), element));
                        context.set(op, element, &values);
                    }
                }
                Plan::Stack(offset) => {
                    for element in elements {
                        let offset = offset + (element * size_of::<T>()) as u32;
                        let words = context.warp.stack.read_all(offset, size_of::<T>());
                        context.set(op, element, &per_lane(|lane| T::from_word(words[lane]).to_word()));
                    }
                }
            }
            Ok(())
        },
    )
}

pub fn store<T: Lane>(access: Access) -> Handler {
    vectorised(
        #[inline(always)]
        move |context, op| {
            context.save_before_write(op, &access);
            let (mut offsets, mut inversion) = ([0; LANES], 0);
            let Some(plan) = context.plan::<T>(op, &access, Intent::Write, &mut offsets, &mut inversion)
            else {
                return context.store_by_lane(op, &access);
            };
            // SAFETY: the plan found every element of every lane live, aligned and writable.
            let write = |host: *mut u8, index: usize, word| unsafe {
                host.cast::<T>().add(index).write(invert(T::from_word(word), inversion))
            };
            for (element, &source) in op.sources[1..].iter().take(access.elements.into()).enumerate() {
                let values = context.registers.row::<T::Word>(source);
                match plan {
                    Plan::Uniform(host) => write(host, element, values[first_lane(context.lanes)]),
                    Plan::Contiguous(host) => {
                        for (lane, value) in { *values }.into_iter().enumerate() {
                            write(host, lane, value);
                        }
                    }
                    Plan::Scattered(host) => {
                        for lane in lanes_of(context.lanes) {
                            write(host.wrapping_add(offsets[lane] as usize), element, values[lane]);
                        }
                    }
                    Plan::Stack(offset) => {
                        let offset = offset + (element * size_of::<T>()) as u32;
                        context.warp.stack.write_all(offset, size_of::<T>(), values, context.lanes);
                    }
                }
            }
            Ok(())
        },
    )
}
