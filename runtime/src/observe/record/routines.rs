//! The steps of the routines that allocate, free and copy a device's memory.

use std::ops::Range;
use std::thread;

use ferry_abi::record::{ItemAction, ListItem, StepKind};

use super::mirror::Mirror;
use super::{Actions, MOST_MAPPINGS, Occasion, Open, Recorder, host_writes, uses};
use crate::mapping::References;
use crate::observe::wording::NumberOf;

/// One from `omp_target_alloc`.
pub struct Block {
    end: u64,
    number: u64,
    /// The first pointer through which a kernel got it.
    pointer: Option<ListItem>,
}

/// A call that is being recorded.
pub struct OpenCopy {
    routine: String,
    occasion: Occasion,
    /// Those of the destination and the source. The host has none.
    devices: [Option<usize>; 2],
    bytes: u64,
}

impl Recorder {
    pub(super) fn allocated(&mut self, device: usize, block: Range<u64>) {
        let (occasion, title) = (Occasion::Call(host_writes::take_call()), "omp_target_alloc");
        let is_recorded = self.admits(occasion, title);
        self.allocations += 1;
        self.blocks
            .insert((device, block.start), Block { end: block.end, number: self.allocations, pointer: None });
        if is_recorded {
            self.routine_step(
                title,
                occasion,
                format!("allocates {}", NumberOf(block.end - block.start, "byte")),
            );
        }
    }

    pub(super) fn freeing(&mut self, device: usize, address: u64) {
        let (occasion, title) = (Occasion::Call(host_writes::take_call()), "omp_target_free");
        let Some(end) = self.blocks.get(&(device, address)).map(|block| block.end) else { return };
        let is_it = |mirror: &Mirror| {
            mirror.is_block() && (mirror.device, mirror.on_device.start) == (device, address)
        };
        if self.admits(occasion, title) {
            self.mirror_blocks();
            self.mirrors
                .iter_mut()
                .filter(|it| is_it(it))
                .for_each(|it| it.references = References::Counted(0));
            self.routine_step(title, occasion, format!("frees {}", NumberOf(end - address, "byte")));
        }
        self.blocks.remove(&(device, address));
        self.mirrors.retain(|mirror| !is_it(mirror));
    }

    pub(super) fn begin_copy(&mut self, routine: &str, devices: [Option<usize>; 2]) {
        let occasion = Occasion::Call(host_writes::take_call());
        if devices != [None; 2] && self.admits(occasion, routine) {
            self.mirror_blocks();
            self.copying.insert(
                thread::current().id(),
                OpenCopy { routine: routine.into(), occasion, devices, bytes: 0 },
            );
        }
    }

    pub(super) fn row_copied(&mut self, starts: [u64; 2], bytes: u64) {
        let Some(copy) = self.copying.get_mut(&thread::current().id()) else { return };
        copy.bytes += bytes;
        for ((device, start), is_destination) in copy.devices.into_iter().zip(starts).zip([true, false]) {
            for mirror in self.mirrors.iter_mut().filter(|mirror| Some(mirror.device) == device) {
                mirror.note_copy(mirror.on_device.clone(), &(start..start + bytes), is_destination);
            }
        }
    }

    pub(super) fn end_copy(&mut self) {
        let Some(OpenCopy { routine, occasion, devices, bytes }) =
            self.copying.remove(&thread::current().id())
        else {
            return;
        };
        let way = match devices {
            [Some(to), Some(from)] if to == from => "within the device".into(),
            [Some(to), Some(from)] => format!("from device {from} to device {to}"),
            [Some(_), None] => "to the device".into(),
            [None, _] => "from the device".into(),
        };
        self.routine_step(&routine, occasion, format!("copies {} {way}", NumberOf(bytes, "byte")));
    }

    fn routine_step(&mut self, title: &str, occasion: Occasion, what: String) {
        self.mirror_blocks();
        self.look();
        let first = vec![ItemAction { item: String::new(), what }];
        self.step(StepKind::Routine, title, occasion, Actions { first, more: 0 });
    }

    /// A block has no name or type until a kernel gets a pointer to it.
    pub(super) fn name_blocks(&mut self, device: usize, open: &Open) {
        for item in &open.items {
            let Some(pointer) = uses::device_pointer(item) else { continue };
            // One that points further in would give the elements wrong indices.
            if let Some(block) = self.blocks.get_mut(&(device, pointer)) {
                block.pointer.get_or_insert_with(|| uses::listed(item.name, open.site));
            }
        }
        self.mirror_blocks();
    }

    /// As far as there is room.
    fn mirror_blocks(&mut self) {
        for (&(device, start), block) in &self.blocks {
            let is_it = |it: &Mirror| it.is_block() && (it.device, it.on_device.start) == (device, start);
            if self.mirrors.len() < MOST_MAPPINGS && !self.mirrors.iter().any(is_it) {
                self.mirrors.push(Mirror::of_block(device, start..block.end, block.number));
            }
            if let Some((mirror, pointer)) =
                self.mirrors.iter_mut().find(|it| is_it(it)).zip(block.pointer.as_ref())
            {
                mirror.item = pointer.clone();
            }
        }
    }
}
