//! Finds where the team must meet at a barrier in SPMD mode.
//!
//! By OpenMP, team code and parallel regions happen one after another. Here they overlap, and a barrier
//! is needed only between two accesses to the same memory, by different threads, of which one writes.
//! A forward analysis keeps the accesses since the last barrier, and puts one before the first conflict.

use std::collections::BTreeSet;
use std::ops::Range;

use index_vec::index_vec;
use rustc_hash::FxHashSet;

use super::place::Layout;
use super::points_to::{Object, PointsTo};
use super::sharing::Sharing;
use super::slice::{BlockSlice, Exit, Role, Slice};
use super::specialise::{FunctionId, Specialised};
use crate::ir::*;

/// The instructions that need a barrier before them. The index past the last is the block's exit.
pub(super) type Barriers = FxHashSet<(FunctionId, BlockId, usize)>;

#[derive(Clone, Default, PartialEq)]
struct Accesses {
    reads: BTreeSet<Object>,
    writes: BTreeSet<Object>,
}

impl Accesses {
    fn add(&mut self, other: &Self) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
    }
}

/// The accesses since the last barrier.
#[derive(Clone, Default, PartialEq)]
struct Pending {
    by_leader: Accesses,
    by_anyone: Accesses,
}

struct Synchroniser<'a> {
    code: &'a Specialised,
    points_to: &'a PointsTo,
    sharing: &'a Sharing,
    layout: &'a Layout,
    /// What a call of each function accesses.
    summaries: Vec<Accesses>,
    barriers: Barriers,
}

pub(super) fn synchronise(
    code: &Specialised,
    points_to: &PointsTo,
    sharing: &Sharing,
    layout: &Layout,
    slice: &Slice,
) -> Barriers {
    let summaries = vec![Accesses::default(); code.instances.len()];
    let mut synchroniser =
        Synchroniser { code, points_to, sharing, layout, summaries, barriers: Barriers::default() };
    synchroniser.summarise(slice);
    for (function, blocks) in slice.iter().enumerate() {
        let Some(blocks) = blocks else { continue };
        let mut on_entry = index_vec![None; blocks.len()];
        on_entry[Graph::<Region>::ENTRY] = Some(Pending::default());
        let order = code.module.functions[function].body.reverse_postorder();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in &order {
                let (Some(own), Some(mut pending)) = (&blocks[*block], on_entry[*block].clone()) else {
                    continue;
                };
                let is_entered = |block: BlockId| blocks[block].is_some();
                for successor in synchroniser.block(function, *block, own, is_entered, &mut pending) {
                    let before = on_entry[successor].clone();
                    let known: &mut Pending = on_entry[successor].get_or_insert_default();
                    known.by_leader.add(&pending.by_leader);
                    known.by_anyone.add(&pending.by_anyone);
                    changed |= before != on_entry[successor];
                }
            }
        }
    }
    synchroniser.barriers
}

impl BlockSlice {
    /// The block's instructions, with neighbours that only the leader runs taken together.
    pub fn runs(&self) -> impl Iterator<Item = (Role, Range<usize>)> {
        let mut start = 0;
        self.roles.chunk_by(|a, b| (*a, *b) == (Role::Leader, Role::Leader)).map(move |run| {
            start += run.len();
            (run[0], start - run.len()..start)
        })
    }
}

impl Synchroniser<'_> {
    fn summarise(&mut self, slice: &Slice) {
        let mut summaries = self.summaries.clone();
        for (function, about) in self.code.functions() {
            summaries[function] = self.accesses(function, about.body.instructions());
            if slice[function].iter().flatten().flatten().any(|block| block.roles.contains(&Role::Broadcast))
            {
                summaries[function].writes.insert(Object::Broadcast);
            }
        }
        self.code.propagate_to_callers(&mut summaries, Accesses::add);
        self.summaries = summaries;
    }

    /// Accesses to memory of which there is one copy for all threads.
    fn accesses<'i>(
        &self,
        function: FunctionId,
        instructions: impl IntoIterator<Item = &'i Instruction<Region>>,
    ) -> Accesses {
        let mut accesses = Accesses::default();
        for instruction in instructions {
            match instruction {
                Instruction::Construct(region) => {
                    accesses.add(&self.accesses(function, region.body.instructions().collect::<Vec<_>>()));
                    // It must not start if the leader is about to fail.
                    accesses.reads.insert(Object::Output);
                }
                Instruction::Plain(Plain { operation, .. }) => {
                    let effects = self.points_to.effects(self.code, function, operation);
                    accesses.reads.extend(
                        effects.reads.into_keys().filter(|object| self.sharing.has_one_copy(*object)),
                    );
                    accesses.writes.extend(
                        effects.writes.into_keys().filter(|object| self.sharing.has_one_copy(*object)),
                    );
                    self.code
                        .callee(operation)
                        .into_iter()
                        .for_each(|callee| accesses.add(&self.summaries[callee]));
                }
            }
        }
        accesses
    }

    /// Carries `pending` through a block, and gives the blocks that the team may enter next.
    fn block(
        &mut self,
        function: FunctionId,
        block: BlockId,
        slice: &BlockSlice,
        is_entered: impl Fn(BlockId) -> bool,
        pending: &mut Pending,
    ) -> Vec<BlockId> {
        let graph = &self.code.module.functions[function].body;
        let instructions = &graph.blocks[block].instructions;
        for (role, run) in slice.runs() {
            let mut accesses = self.accesses(function, &instructions[run.clone()]);
            if role == Role::Broadcast {
                accesses.writes.insert(Object::Broadcast);
            }
            self.perform((function, block, run.start), role != Role::Everyone, &accesses, pending);
            // A broadcast has a barrier of its own, and so has the end of a region that some threads sit out.
            if role == Role::Broadcast
                || instructions[run.start].as_construct().is_some_and(|region| region.threads.is_some())
            {
                *pending = Pending::default();
                pending.by_anyone.reads.extend((role == Role::Broadcast).then_some(Object::Broadcast));
            }
        }
        let mut successors = graph.blocks[block].terminator.successors();
        let Exit::Leader { rejoin } = slice.exit else { return successors };
        let mut skipped = BTreeSet::new();
        while let Some(next) = successors.pop() {
            if !is_entered(next) && skipped.insert(next) {
                successors.extend(graph.blocks[next].terminator.successors());
            }
        }
        let accesses =
            self.accesses(function, skipped.into_iter().flat_map(|block| &graph.blocks[block].instructions));
        self.perform((function, block, instructions.len()), true, &accesses, pending);
        rejoin.into_iter().collect()
    }

    fn perform(
        &mut self,
        place: (FunctionId, BlockId, usize),
        is_leader: bool,
        accesses: &Accesses,
        pending: &mut Pending,
    ) {
        if self.conflict(&pending.by_anyone, accesses)
            || !is_leader && self.conflict(&pending.by_leader, accesses)
        {
            self.barriers.insert(place);
        }
        if self.barriers.contains(&place) {
            *pending = Pending::default();
        }
        if is_leader { pending.by_leader.add(accesses) } else { pending.by_anyone.add(accesses) }
    }

    fn conflict(&self, earlier: &Accesses, later: &Accesses) -> bool {
        let may_alias =
            |a: Object, b: Object| self.code.outside_objects_may_alias(a, b) || self.layout.overlap(a, b);
        let meet = |a: &BTreeSet<Object>, b: &BTreeSet<Object>| {
            a.iter().any(|a| b.iter().any(|b| may_alias(*a, *b)))
        };
        meet(&earlier.writes, &later.reads)
            || meet(&earlier.writes, &later.writes)
            || meet(&earlier.reads, &later.writes)
    }
}
