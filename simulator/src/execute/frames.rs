//! The calls in progress in one warp.
//!
//! Lanes that call together share a frame, with registers of its own, until the last of them returns. Lanes
//! that call apart get separate frames, so the frames form a tree.

use super::context::Extent;
use super::lanes::{Registers, lanes_of};
use crate::fault::Site;
use crate::program::{BlockId, Function, LANES, Origin, Program, Row};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

pub type FrameId = u32;

/// Lanes that are at the start of one block in one frame.
#[derive(Clone, Copy, Hash)]
pub struct Group {
    pub frame: FrameId,
    pub block: BlockId,
    pub lanes: u32,
}

pub struct Frame<'a> {
    pub function: &'a Function,
    /// The frame and the block that made the call.
    pub caller: Option<(FrameId, BlockId)>,
    pub depth: u32,
    /// The lanes that have not yet returned. A frame with none is free.
    pub live: u32,
    pub extent: Extent,
    /// Each lane's stack height before the call.
    pub caller_tops: [u32; LANES],
    rows: Vec<Row>,
}

pub struct Frames<'a> {
    program: &'a Program,
    frames: Vec<Frame<'a>>,
    free: Vec<FrameId>,
}

impl<'a> std::ops::Index<FrameId> for Frames<'a> {
    type Output = Frame<'a>;

    fn index(&self, id: FrameId) -> &Frame<'a> {
        &self.frames[id as usize]
    }
}

impl<'a> Frames<'a> {
    pub fn new(program: &'a Program) -> Frames<'a> {
        Frames { program, frames: Vec::new(), free: Vec::new() }
    }

    /// Starts a call, with whatever registers an earlier one left.
    pub fn enter(
        &mut self,
        function: &'a Function,
        caller: Option<(FrameId, BlockId)>,
        live: u32,
        extent: Extent,
        caller_tops: [u32; LANES],
    ) -> FrameId {
        let depth = caller.map_or(0, |(frame, _)| self[frame].depth + 1);
        let frame = Frame { function, caller, depth, live, extent, caller_tops, rows: Vec::new() };
        let id = match self.free.pop() {
            Some(id) => {
                let old = &mut self.frames[id as usize];
                *old = Frame { rows: std::mem::take(&mut old.rows), ..frame };
                id
            }
            None => {
                self.frames.push(frame);
                self.frames.len() as FrameId - 1
            }
        };
        let rows = &mut self.frames[id as usize].rows;
        rows.resize(function.rows.max(rows.len()), Row::default());
        id
    }

    /// Takes lanes out of a frame, and says whether that ended it.
    pub fn leave(&mut self, id: FrameId, lanes: u32) -> bool {
        let live = &mut self.frames[id as usize].live;
        *live &= !lanes;
        if *live == 0 {
            self.free.push(id);
        }
        *live == 0
    }

    /// The registers for operands of the frame's own function.
    #[inline(always)]
    pub fn registers(&mut self, id: FrameId) -> Registers<'_> {
        // SAFETY: `enter` gave the frame the rows that its function asks for.
        unsafe { Registers::new(&mut self.frames[id as usize].rows, &self.program.constants) }
    }

    /// Which of two groups is earlier in the program, as if every call were inlined.
    #[inline(always)]
    pub fn compare(&self, a: &Group, b: &Group) -> Ordering {
        let (mut here, mut there) = ((a.frame, a.block), (b.frame, b.block));
        // Within one block, lanes that have yet to make its call come first.
        let mut tie = Ordering::Equal;
        while here.0 != there.0 {
            let (side, order) = if (self[here.0].depth, here.0) > (self[there.0].depth, there.0) {
                (&mut here, Ordering::Greater)
            } else {
                (&mut there, Ordering::Less)
            };
            let Some(caller) = self[side.0].caller else { break };
            (*side, tie) = (caller, order);
        }
        here.1.cmp(&there.1).then(tie)
    }

    pub fn site(&self, frame: FrameId, origin: Origin) -> Site {
        self.program.site(self[frame].function, origin)
    }

    pub fn backtrace(&self, frame: FrameId, origin: Origin) -> Vec<Site> {
        let call = |(frame, block): (FrameId, BlockId)| {
            (frame, self[frame].function.blocks[block as usize].exit_origin)
        };
        std::iter::successors(Some((frame, origin)), |&(frame, _)| self[frame].caller.map(call))
            .filter(|&(frame, _)| !self[frame].function.is_library)
            .map(|(frame, origin)| self.site(frame, origin))
            .collect()
    }

    /// Hashes everything that can affect what a live lane does next.
    pub fn digest(&mut self, hasher: &mut impl Hasher) {
        for id in 0..self.frames.len() as FrameId {
            let Frame { function, caller, live, .. } = self[id];
            if live != 0 {
                (id, std::ptr::from_ref(function), caller, live).hash(hasher);
                let registers = self.registers(id);
                for &register in &function.lasting {
                    lanes_of(live).for_each(|lane| hasher.write_u64(registers.get(register, lane)));
                }
            }
        }
    }
}
