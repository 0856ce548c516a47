//! Keeps the bytes of a mapping's two copies, or of a block from `omp_target_alloc`, as the page shows them.
//!
//! Where the two differ, the checker knows which is stale. It cannot see the writes of host code without probes, so
//! those are found here, by comparing the bytes with those of the last look, and passed on to it.

use std::fmt::Write;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use ferry_abi::record::{COMPARED_BYTES, Copies, Freshness, HostWrite, ListItem, MappingState, Window};
use ferry_checker::CheckedDevice;

use super::comparison::{Comparison, Meaning};
use super::{host_writes, uses};
use crate::construct::{Cause, Item};
use crate::mapping::{Mapping, References};
use crate::observe::check;
use crate::platform::PLATFORM;

const WORD: usize = 4;
const WINDOW_BYTES: u64 = 48;
const MOST_RUNS: usize = 6;

pub struct Mirror {
    pub device: usize,
    /// A block's is empty.
    pub on_host: Range<u64>,
    pub on_device: Range<u64>,
    /// The serial number of the construct that created it, or the number of the block.
    serial: u64,
    pub item: ListItem,
    member: Option<String>,
    is_room: bool,
    start: i64,
    pub row_bytes: Vec<u64>,
    pub references: References,
    /// The attached pointers, which rightly differ, and the room between members.
    exceptions: Vec<Meaning>,
    /// These three are since the last step.
    copies: Vec<Copies>,
    host_writes: Vec<HostWrite>,
    first_change: Option<usize>,
    seen: Seen,
    comparison: Comparison,
}

/// All is empty before the first look, and a side's bytes are where its memory is gone.
#[derive(Default, PartialEq)]
struct Seen {
    host: Vec<u8>,
    device: Vec<u8>,
    meanings: Vec<Meaning>,
}

impl Seen {
    /// How many bytes the device was the last to write.
    fn newer_on_device(&self) -> usize {
        self.meanings.iter().filter(|(_, it)| *it == Freshness::HOST_STALE).map(|(run, _)| run.len()).sum()
    }
}

impl Mirror {
    pub fn of_block(device: usize, block: Range<u64>, number: u64) -> Self {
        Self {
            device,
            on_host: 0..0,
            on_device: block,
            serial: number,
            item: ListItem { text: String::new(), directive: None },
            member: None,
            is_room: false,
            start: 0,
            row_bytes: Vec::new(),
            references: References::Infinite,
            exceptions: Vec::new(),
            copies: Vec::new(),
            host_writes: Vec::new(),
            first_change: None,
            seen: Seen::default(),
            comparison: Comparison::default(),
        }
    }

    /// `items` are those of the construct that created it, if that is known.
    pub fn of_mapping(device: usize, mapping: &Mapping, items: &[Item]) -> Self {
        let is_inside = |item: &&Item| {
            item.is_mapped()
                && item.base == mapping.base
                && mapping.contains(&item.range)
                && item.cause() != Cause::Mapper
        };
        let is_room = |item: &Item| item.cause() == Cause::Holder;
        let inside = || items.iter().filter(is_inside);
        // The item that spans the others comes first.
        let (item, member) =
            (uses::origin_of(mapping), inside().find(|it| !is_room(it)).or(inside().next_back()));
        Self {
            on_host: mapping.host.clone(),
            member: member.map(|it| it.name.to_owned()).filter(|name| *name != item.text),
            is_room: member.is_some_and(is_room),
            item,
            start: mapping.host.start.wrapping_sub(mapping.base) as i64,
            ..Self::of_block(
                device,
                mapping.device..mapping.translate(mapping.host.end),
                mapping.count.created_by,
            )
        }
    }

    pub fn is_block(&self) -> bool {
        self.on_host.is_empty()
    }

    pub fn is_of(&self, device: usize, mapping: &Mapping) -> bool {
        (self.device, &self.on_host, self.serial) == (device, &mapping.host, mapping.count.created_by)
    }

    fn bytes(&self) -> u64 {
        self.on_device.end - self.on_device.start
    }

    pub fn follow(&mut self, mapping: &Mapping) {
        self.references = mapping.references();
        let start = self.on_host.start;
        let compared = start..start + self.bytes().min(COMPARED_BYTES);
        let offsets = |run: Range<u64>| run.start.saturating_sub(start) as usize..(run.end - start) as usize;
        // At its end, no byte has a reference.
        if self.references != References::Counted(0) {
            let room = mapping.counts(&compared).filter(|(_, count)| !count.has_references());
            self.exceptions = room.map(|(run, _)| (offsets(run), Freshness::UNMAPPED)).collect();
            let pointers =
                mapping.attached_in(&compared).map(|(at, _)| offsets(at..at + size_of::<u64>() as u64));
            self.exceptions.extend(pointers.map(|pointer| (pointer, Freshness::empty())));
        }
    }

    /// Notes a copy of some bytes, if they are among `side`, which is `on_host` or `on_device`.
    pub fn note_copy(&mut self, side: Range<u64>, copied: &Range<u64>, is_to_device: bool) {
        let (start, end) = (copied.start.max(side.start), copied.end.min(side.end));
        if start >= end {
            return;
        }
        let run = start - side.start..end - side.start;
        let index = self.copies.iter().position(|it| it.is_to_device == is_to_device).unwrap_or_else(|| {
            self.copies.push(Copies { is_to_device, bytes: 0, runs: Vec::new(), end: 0 });
            self.copies.len() - 1
        });
        let Copies { bytes, runs, end, .. } = &mut self.copies[index];
        (*bytes, *end) = (*bytes + run.end - run.start, run.end.max(*end));
        if let Some(last) = runs.last_mut().filter(|last| last.end == run.start) {
            last.end = run.end;
        } else if runs.len() < MOST_RUNS {
            runs.push(run);
        }
    }

    fn checker(&self) -> &'static CheckedDevice {
        check::device(self.device).expect("a recorded run is on the simulator")
    }

    fn meanings(&self) -> Vec<Meaning> {
        let start = self.on_device.start;
        let runs = self.checker().freshness(&(start..start + self.bytes().min(COMPARED_BYTES))).into_iter();
        runs.map(|(run, meaning)| ((run.start - start) as usize..(run.end - start) as usize, meaning))
            .collect()
    }

    /// Reads both sides, and says whether the host has changed its copy, or has made that the newer one.
    pub fn look(&mut self) -> bool {
        let (host, device) = self.read(0..self.bytes().min(COMPARED_BYTES));
        let mut now = Seen { host, device, meanings: self.meanings() };
        let on_host = first_difference(&now.host, &self.seen.host);
        let writes = host_writes::writes_to(&self.on_host);
        // Writing the old value again changes no byte, but it overrules what the device wrote.
        let has_overruled =
            writes.iter().any(|it| !it.is_indirect) && now.newer_on_device() < self.seen.newer_on_device();
        let has_written = on_host.is_some() || has_overruled;
        if has_written {
            self.host_writes = writes;
            self.note_unseen_host_writes(&now);
            now.meanings = self.meanings();
        }
        if now != self.seen {
            self.first_change = on_host.or_else(|| first_difference(&now.device, &self.seen.device));
            self.comparison = Comparison::new(&now.host, &now.device, &now.meanings);
            self.seen = now;
        }
        self.exceptions.iter().for_each(|(run, freshness)| self.comparison.set(run, *freshness));
        has_written
    }

    /// The checked build of a kernel goes on after a stray access, and so writes what the program's own never did.
    pub fn look_after_fault(&mut self) {
        let (before, old) = (std::mem::take(&mut self.comparison), std::mem::take(&mut self.seen.device));
        self.look();
        self.first_change = first_difference(&self.seen.device, &old);
        for (start, (old, new)) in
            (0..).step_by(WORD).zip(old.chunks(WORD).zip(self.seen.device.chunks(WORD)))
        {
            if old == new && before.has(start, Freshness::UNWRITTEN) {
                self.comparison.set(&(start..start + WORD), Freshness::UNWRITTEN);
            }
        }
    }

    /// A byte that the checker takes for newer on the device, and that has changed on the host alone, was written
    /// there unseen. So, most likely, was the rest of its word.
    fn note_unseen_host_writes(&self, now: &Seen) {
        let (old, start) = (&self.seen, self.on_device.start);
        for (run, _) in now.meanings.iter().filter(|(_, meaning)| *meaning == Freshness::HOST_STALE) {
            let words = (run.start / WORD..run.end.div_ceil(WORD))
                .map(|word| (word * WORD).max(run.start)..((word + 1) * WORD).min(run.end));
            for word in words {
                let [host, old_host, device, old_device] =
                    [&now.host, &old.host, &now.device, &old.device].map(|bytes| bytes.get(word.clone()));
                if host != old_host && device == old_device && host != device {
                    self.checker()
                        .note_unseen_host_write(&(start + word.start as u64..start + word.end as u64));
                }
            }
        }
    }

    /// The host's bytes and the device's.
    fn read(&self, offsets: Range<u64>) -> (Vec<u8>, Vec<u8>) {
        let length = (offsets.end - offsets.start) as usize;
        let (memory, mut bytes) = (PLATFORM.devices[self.device].backend, vec![0; length]);
        // SAFETY: `bytes` lives until the wait.
        let read = unsafe { memory.read(bytes.as_mut_ptr(), self.on_device.start + offsets.start, length) };
        let host =
            if self.is_block() { Vec::new() } else { read_host(self.on_host.start + offsets.start, length) };
        (host, read.and_then(|()| memory.wait()).map_or(Vec::new(), |()| bytes))
    }

    /// As of the last look.
    pub fn describe(&mut self) -> MappingState {
        let copied = self.copies.iter().flat_map(|it| it.runs.iter().take(2)).map(|run| run.start);
        let flawed = [Freshness::HOST_STALE, Freshness::DEVICE_STALE, Freshness::UNWRITTEN];
        let flawed = flawed.map(|it| self.comparison.first(it)).into_iter().chain([self.first_change.take()]);
        let mut starts =
            Vec::from_iter([0].into_iter().chain(copied).chain(flawed.flatten().map(|it| it as u64)));
        starts.sort_unstable();
        let mut windows: Vec<Range<u64>> = Vec::new();
        for start in starts {
            // An element that holds the byte may start before it.
            let window = start.saturating_sub(7)..(start + WINDOW_BYTES).min(self.bytes());
            match windows.last_mut().filter(|last| last.end >= window.start) {
                Some(last) => last.end = window.end,
                None => windows.push(window),
            }
        }
        MappingState {
            item: self.item.clone(),
            member: self.member.clone(),
            is_room: self.is_room,
            start: self.start,
            row_bytes: self.row_bytes.clone(),
            block: self.is_block().then_some(self.serial),
            device: self.device,
            bytes: self.bytes(),
            references: match self.references {
                References::Counted(count) => Some(count),
                References::Infinite => None,
            },
            copies: std::mem::take(&mut self.copies),
            host_writes: std::mem::take(&mut self.host_writes),
            parts: self.comparison.parts(),
            tallies: self.comparison.tallies(),
            windows: windows.into_iter().map(|offsets| self.window(offsets)).collect(),
        }
    }

    fn window(&self, offsets: Range<u64>) -> Window {
        let hexadecimal = |bytes: Vec<u8>| {
            let mut text = String::new();
            bytes.iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
            text
        };
        let (host, device) = self.read(offsets.clone());
        Window {
            offset: offsets.start,
            host: hexadecimal(host),
            device: hexadecimal(device),
            freshness: self.comparison.digits(offsets.start as usize..offsets.end as usize),
        }
    }
}

/// There is none if either is missing.
fn first_difference(new: &[u8], old: &[u8]) -> Option<usize> {
    (new != old).then(|| new.iter().zip(old).position(|(new, old)| new != old)).flatten()
}

/// A program may free memory that is still mapped, so this goes through the system, which cannot crash.
pub fn read_host(address: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    let read = File::open("/proc/self/mem").and_then(|memory| memory.read_exact_at(&mut bytes, address));
    read.map_or(Vec::new(), |()| bytes)
}
