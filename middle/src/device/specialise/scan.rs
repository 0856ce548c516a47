//! Loops with `scan` on the device.
//!
//! ```c
//! #pragma omp parallel for reduction(inscan, +: sum)
//! for (int i = 0; i < n; i++) {
//!   sum += in[i];
//!   #pragma omp scan inclusive(sum)
//!   out[i] = sum;
//! }
//! ```
//!
//! The team works in rounds of one iteration for each thread. After the input phases, each warp finds its lanes' running
//! sums by shuffles, and leaves its total in shared memory. Every thread then adds the totals of the warps before its own,
//! and of the rounds before this one, and runs its scan phase. A short body runs a batch of rounds between two barriers, so
//! that each thread has several loads in flight.

use super::Specialiser;
use super::batches::batch_size;
use super::warp::Warp;
use crate::expand::combine::combine_in_place;
use crate::expand::emit::Emit;
use crate::expand::iterations::Iterations;
use crate::ir::*;

/// Of all items. Each round of a batch takes them once more for each warp, in shared memory.
const MOST_BATCHED_BYTES: u64 = 16;

/// One item's storage.
struct Kept<'s> {
    item: &'s Reduction,
    like: Variable,
    /// What an input phase starts with.
    fresh: VariableId,
    /// The result of the rounds so far. Every thread has its own copy.
    running: VariableId,
}

/// One item's values in one round.
struct Partial<'k> {
    kept: &'k Kept<'k>,
    /// What the thread's input phase gave, and later what its scan phase starts with.
    own: VariableId,
    /// Each warp's total, in shared memory.
    totals: Operand,
}

impl<'a> Specialiser<'a, '_> {
    pub(super) fn scan(&mut self, old: &Loop, body: &'a Graph<Construct>) {
        let mut nest = self.rewriter.divided_loop(old);
        let mut scan = nest.scan.take().expect("the loop has a scan");
        scan.items = old.scan.iter().flat_map(|old| &old.items).map(|item| self.reduction(item)).collect();
        // The checker would take the warps' totals for the program's data.
        let is_watched = self.job.options.is_checked
            && scan.items.iter().any(|item| matches!(item.combination, Combination::Declared { .. }));
        let has_threads = nest.among_threads.is_some() && self.context.is_active();
        if has_threads && scan.is_divisible() && !is_watched && !self.job.code.shape.may_cancel {
            return self.scan_in_rounds(&nest, &scan, body);
        }
        let thread = if has_threads { self.worker().index } else { Operand::i32(0) };
        let is_first = self.builder().is_zero(thread);
        self.only_if(is_first, |this| scan.in_order(this, &nest, |this| this.splice(body)));
    }

    fn scan_in_rounds(&mut self, nest: &Loop, scan: &Scan, body: &'a Graph<Construct>) {
        let (warp, thread) = (self.warp(), self.worker());
        let warps = self.warps_of(thread.count.clone());
        let kept = scan.items.iter().map(|item @ Reduction { combination, original, private, .. }| {
            let [fresh, running] = [private, original].map(|element| self.copy_of(combination, element));
            Kept { item, like: combination.variable(), fresh, running }
        });
        let kept: Vec<Kept> = kept.collect();

        let builder = self.builder();
        let iterations = Iterations::of(builder, nest);
        let (_, end) = iterations.range(builder);
        let [own, threads] = [&thread.index, &thread.count].map(|it| builder.resize(it, Scalar::I64, false));
        let (first, round, done) = (builder.spill(Operand::i64(0)), builder.new_block(), builder.new_block());
        let has_work = builder.is_nonzero(&end);
        builder.continue_if(has_work, done);
        builder.fall_into(round);
        let (mut next, mut rounds) = (builder.read(first), Vec::new());
        let phase = |this: &mut Self, number: &Operand, is_input| {
            let has_iteration = this.builder().compare(Predicate::UnsignedLess, number, &end);
            this.only_if(has_iteration, |this| {
                iterations.locate(this.builder(), number.clone());
                scan.choose_phase(this.builder(), is_input);
                this.splice(body);
            });
        };

        let bytes: u64 = scan.items.iter().map(|item| item.combination.size()).sum();
        for _ in
            0..batch_size(nest, body, self.job.options).filter(|_| bytes <= MOST_BATCHED_BYTES).unwrap_or(1)
        {
            let number = self.builder().binary(BinaryOp::UnsignedAdd, &next, &own);
            next = self.builder().binary(BinaryOp::UnsignedAdd, next, &threads);
            kept.iter().for_each(|it| self.builder().assign(&it.like, &it.item.private, it.fresh));
            phase(self, &number, true);
            rounds.push((number, Vec::from_iter(kept.iter().map(|kept| self.set_aside(kept)))));
        }
        let partials = || rounds.iter().flat_map(|(_, partials)| partials);
        let within_warp: Vec<_> = partials().map(|partial| self.scan_warp(&warp, partial)).collect();
        self.barrier();
        for (partial, within_warp) in partials().zip(within_warp) {
            self.add_earlier_warps(&warp, partial, warps.clone());
            self.add_own_warp(&warp, partial, within_warp, scan.is_inclusive);
        }
        self.barrier();
        for (number, partials) in &rounds {
            for Partial { kept, own, .. } in partials {
                self.builder().assign(&kept.like, &kept.item.private, *own);
            }
            phase(self, number, false);
        }

        let builder = self.builder();
        builder.store(first, &next);
        let (condition, last) = (builder.compare(Predicate::UnsignedLess, next, end), builder.new_block());
        builder.terminate(Terminator::Branch { condition, then: round, otherwise: last }, last);
        let is_first = builder.is_zero(thread.index);
        builder.continue_if(is_first, done);
        kept.iter().for_each(|it| builder.assign(&it.like, &it.item.original, it.running));
        builder.fall_into(done);
    }

    fn set_aside<'k>(&mut self, kept: &'k Kept) -> Partial<'k> {
        let Reduction { combination, private, .. } = kept.item;
        Partial { kept, own: self.copy_of(combination, private), totals: self.slot_for_each_warp(kept.item) }
    }

    /// Leaves the warp's total in shared memory, and gives the result up to this lane.
    fn scan_warp(&mut self, warp: &Warp, Partial { kept, own, totals }: &Partial) -> VariableId {
        let combination = &kept.item.combination;
        let within_warp = self.scan_lanes(warp, combination, (*own).into());
        let builder = self.builder();
        let is_last = warp.is_last_lane(builder);
        builder.when(is_last, |builder| {
            let index = builder.resize(&warp.index, Scalar::I64, false);
            let slot = builder.offset(totals, index, combination.size());
            builder.assign(&kept.like, slot, within_warp);
        });
        within_warp
    }

    /// Gives the thread the result of all before its warp, and adds the whole round to the running result.
    fn add_earlier_warps(&mut self, warp: &Warp, Partial { kept, own, totals }: &Partial, warps: Operand) {
        let Kept { item, like, running, .. } = kept;
        let own_warp = self.builder().resize(&warp.index, Scalar::I64, false);
        self.count_up(warps, |this, index| {
            let builder = this.builder();
            let is_own = builder.compare(Predicate::Equal, &index, own_warp);
            builder.when(is_own, |builder| builder.assign(like, *own, *running));
            let slot = builder.offset(totals, index, item.combination.size());
            let total = this.copy_of(&item.combination, slot);
            combine_in_place(this, &item.combination, *running, total);
        });
    }

    fn add_own_warp(&mut self, warp: &Warp, partial: &Partial, within_warp: VariableId, is_inclusive: bool) {
        let (combination, own) = (&partial.kept.item.combination, partial.own);
        if is_inclusive {
            return combine_in_place(self, combination, own, within_warp);
        }
        let earlier = self.shuffle(warp, Intrinsic::ShuffleUp, within_warp, &Operand::i32(1));
        let has_earlier = self.builder().is_nonzero(&warp.lane);
        self.only_if(has_earlier, |this| combine_in_place(this, combination, own, earlier));
    }
}
