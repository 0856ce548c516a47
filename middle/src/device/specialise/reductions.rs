//! Expands reductions on the device.
//!
//! ```c
//! int sum = 0;                                // a variable of the team
//! #pragma omp parallel for reduction(+: sum)
//! for (...) sum += ...;
//! ```
//!
//! At the end of the region, each warp adds up its threads' copies by shuffles. Its first lane stores the result in an
//! array in shared memory, and team code after the region adds that array to `sum`. If the original is mapped or is an
//! array, the first lane adds to it atomically instead. For a type that has no atomics, the team meets at a barrier, and
//! its first thread combines the warps' results.

use super::Specialiser;
use super::code::PartialResults;
use super::warp::Warp;
use crate::device::specialise::team_global_name;
use crate::expand::combine::*;
use crate::expand::emit::Emit;
use crate::ir::*;

/// Shared memory has no room for each warp's result of a larger type.
const LARGEST_ELEMENT: u64 = 256;

pub(super) struct OpenRegion {
    pub shared: Vec<VariableId>,
    pub partials: Vec<Partials>,
}

/// The result of each warp, for one reduction.
pub(super) struct Partials {
    item: Reduction,
    array: VariableId,
}

impl Specialiser<'_, '_> {
    pub(super) fn reduction(&mut self, old: &Reduction) -> Reduction {
        Reduction { original: self.operand(&old.original), ..self.rewriter.reduction(old) }
    }

    pub(super) fn reduce(&mut self, scope: ReductionScope, items: &[Reduction]) {
        let has_threads =
            matches!(scope, ReductionScope::Region | ReductionScope::Worksharing) && self.context.is_active();
        for item in items {
            let item = self.reduction(item);
            // A shuffle would wait for the lanes that have left a cancelled region.
            let may_shuffle =
                has_threads && !self.job.code.shape.may_cancel && item.combination.size() <= LARGEST_ELEMENT;
            let is_own = item
                .original
                .as_variable()
                .is_some_and(|it| !self.rewriter.builder.locals.variables[it].is_alias);
            if scope != ReductionScope::Teams
                && !has_threads
                && (is_own || matches!(scope, ReductionScope::Simd | ReductionScope::Tasks))
            {
                combine_exclusively(self, &item);
            } else if may_shuffle && scope == ReductionScope::Region && is_own && item.has_one_element() {
                self.leave_partials(item);
            } else if atomic_form(&item.combination).is_some() {
                self.combine_by_atomics(&item, may_shuffle);
            } else if may_shuffle {
                self.combine_between_barriers(&item);
            } else {
                self.under_device_lock(|this| combine_exclusively(this, &item));
            }
        }
    }

    fn combine_by_atomics(&mut self, item: &Reduction, may_shuffle: bool) {
        let (warp, combination) = (may_shuffle.then(|| self.warp()), &item.combination);
        each_element(self, item, |this, original, private| {
            let Some(warp) = warp else {
                return combine_atomically(this.builder(), combination, original, private);
            };
            let result = this.combine_lanes(&warp, combination, private);
            let (is_first, builder) = (this.builder().is_zero(warp.lane), this.builder());
            builder
                .when(is_first, |builder| combine_atomically(builder, combination, original, result.into()));
        });
    }

    fn combine_between_barriers(&mut self, item: &Reduction) {
        let (warp, thread, array) = (self.warp(), self.worker(), self.slot_for_each_warp(item));
        each_element(self, item, |this, original, private| {
            this.store_result(&warp, &item.combination, private, array.clone());
            this.barrier();
            let is_first = this.builder().is_zero(thread.index);
            this.only_if(is_first, |this| {
                this.combine_results(&item.combination, original, array, thread.count)
            });
            this.barrier();
        });
    }

    fn leave_partials(&mut self, item: Reduction) {
        let (warp, array) = (self.warp(), self.warps_array(&item));
        let builder = self.builder();
        let array = builder
            .variable(Variable { pin: Some(Pin { memory: Memory::Shared, span: builder.span }), ..array });
        self.store_result(&warp, &item.combination, item.private.clone(), array.into());
        let region = self.open_region.as_mut().expect("a region's reduction lies in its own body");
        region.shared.push(array);
        region.partials.push(Partials { item, array });
    }

    /// Team code that combines the partial results of a region of `threads`.
    pub(super) fn gather(&mut self, Partials { item, array }: Partials, threads: Operand) {
        self.combine_results(&item.combination, item.original, array.into(), threads);
    }

    /// An array with an element for each warp of the team.
    fn warps_array(&mut self, Reduction { combination, original, private, .. }: &Reduction) -> Variable {
        let warps = self.job.code.shape.most_threads().div_ceil(self.job.code.hardware.warp_size);
        let (bytes, builder) = (u64::from(warps) * combination.size(), &self.rewriter.builder);
        let variables = [original, private].into_iter().filter_map(Operand::as_variable);
        self.job.code.partial_results.push(PartialResults {
            span: builder.span,
            original: original.as_variable().map(|variable| (self.function, variable)),
            name: variables
                .filter_map(|it| Some(builder.locals.variables[it].source.as_ref()?.name.clone()))
                .next(),
            bytes,
        });
        Variable::bytes(Size::Fixed(bytes), combination.variable().align)
    }

    /// Such an array in shared memory, which thread code can have without a region's help.
    pub(super) fn slot_for_each_warp(&mut self, item: &Reduction) -> Operand {
        let Variable { size, align, .. } = self.warps_array(item);
        let globals = &mut self.job.code.module.globals;
        let name = team_global_name(&self.job.kernel.symbol, &format!("warps.{}", globals.len()));
        globals.insert(name.clone(), Global::internal(size.fixed().unwrap_or(0), align, Instances::PerTeam));
        Operand::Global(name)
    }

    fn store_result(&mut self, warp: &Warp, combination: &Combination, element: Operand, array: Operand) {
        let result = self.combine_lanes(warp, combination, element);
        let builder = self.builder();
        let is_first = builder.is_zero(&warp.lane);
        builder.when(is_first, |builder| {
            let index = builder.resize(&warp.index, Scalar::I64, false);
            let slot = builder.offset(array, index, combination.size());
            builder.assign(&combination.variable(), slot, result);
        });
    }

    fn combine_results(
        &mut self,
        combination: &Combination,
        into: Operand,
        array: Operand,
        threads: Operand,
    ) {
        let warps = self.warps_of(threads);
        self.count_up(warps, |this, index| {
            let slot = this.builder().offset(array, index, combination.size());
            combine_in_place(this, combination, into, slot);
        });
    }
}
