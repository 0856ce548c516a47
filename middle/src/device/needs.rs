//! Says how large a kernel's stacks and heap must be, as formulas that the runtime evaluates for each launch.
//!
//! ```c
//! #pragma omp target parallel    // n is firstprivate
//! { double row[n]; free(malloc(4 * n)); }
//! ```
//!
//! Each thread needs `8 * n` bytes of a stack and `4 * n` of the heap, with some padding. `forecast` finds those terms,
//! and `depth` multiplies them in a recursion. Where a term has no bound, the launch grants a fixed *allowance*.

use std::collections::{BTreeMap, BTreeSet};

use ferry_abi::formula::{Formula, Operator};
use ferry_abi::needs::{DynamicStack, Heap, Need, STACK_ALIGNMENT, Stacks};

use super::depth::depth;
use super::forecast::Forecast;
use super::frames::Frames;
use super::ids::{ENTRY, FunctionId};
use super::place::{Area, Layout};
use super::points_to::{Object, PointsTo};
use super::sharing::{Cause, SharingAnalysis, locals, per_thread_variables};
use super::specialise::Specialised;
use super::system::SystemFunction;
use super::{Mode, Options};
use crate::ir::*;

/// These are granted where a size or a depth cannot be forecast.
const SHARED_ALLOWANCE: u64 = 256 << 10;
const PRIVATE_ALLOWANCE: u64 = 32 << 10;
/// Only the resident threads hold blocks that are freed, but every iteration may leave one that is kept.
const FREED_BLOCK_ALLOWANCE: u64 = 4 << 10;
const KEPT_BLOCK_ALLOWANCE: u64 = 512;
/// The blocks that are allowed for a call of `malloc` in a loop that frees none.
const BLOCKS_IN_LOOP: i64 = 16;
/// Some 400 levels of a small function, to which `ptxas` gives about 60 bytes each.
const CALL_ALLOWANCE: u64 = 24 << 10;
/// For the shared variables of a thread, `--dynamic-stack` and its default are divided by this.
const THREAD_STACK_DIVISOR: u64 = 32;
/// The probes of `ferry check` keep variables in memory and pad them, so its allowances are this much larger.
const CHECKED_FACTOR: u64 = 4;

/// See [`Need::credible`].
const CREDIBLE_FOR_TEAM: u64 = 256 << 20;
const CREDIBLE_FOR_THREAD: u64 = 4 << 20;
const CREDIBLE_FOR_CALLS: u64 = 128 << 10;

/// Added to the size of a reduction's original, for the alignment of its copy.
const REDUCTION_PADDING: u64 = 1024;
/// A team whose threads each have a larger variable may not fit in memory.
const LARGEST_FOR_WHOLE_TEAM: u64 = 1 << 20;

/// The stack that a variable is on, if it has no fixed place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum StackKind {
    /// Its owner's dynamic stack, since threads share it. `--dynamic-stack` gives the size.
    Shared,
    /// The same stack, since it is too large for the frames of a recursion. This and the rest obey `--call-stack`.
    Recursive,
    /// The frame while that has room, and then its owner's dynamic stack.
    Overflowing,
    /// The frame, whatever its budget: an allocator or an option says so.
    Frame,
}

impl StackKind {
    pub fn of(
        object: Object,
        code: &Specialised,
        sharing: &SharingAnalysis,
        layout: &Layout,
    ) -> Option<Self> {
        let variable = code.variable(object)?;
        let is_alone = code.shape.mode == Mode::Single || sharing.per_thread.contains(&object);
        match layout.homes.get(&object) {
            Some(home) if home.area != Area::Dynamic => None,
            Some(_) if matches!(sharing.escaping[&object], Cause::Recursive) => Some(Self::Recursive),
            Some(_) => Some(Self::Shared),
            None if variable.size.fixed().is_some() => None,
            None if is_alone && variable.pin.is_none() && !sharing.left_on_stack.contains_key(&object) => {
                Some(Self::Overflowing)
            }
            None => Some(Self::Frame),
        }
    }

    pub fn option(self) -> &'static str {
        if self == Self::Shared { "--dynamic-stack" } else { "--call-stack" }
    }
}

/// Whether the launch must be free to have fewer threads in a team, so that their variables fit in memory.
pub(super) fn may_outgrow_memory(code: &Specialised) -> bool {
    let is_large = |variable: &Variable| match variable.size {
        Size::Fixed(bytes) => bytes > LARGEST_FOR_WHOLE_TEAM && !variable.is_alias,
        Size::Dynamic(_) => variable.sharing == Sharing::Reduction,
    };
    let large: Vec<Object> = locals(code).filter(|(_, it)| is_large(it)).map(|(object, _)| object).collect();
    !large.is_empty() && per_thread_variables(code).iter().any(|object| large.contains(object))
}

/// `None` if the kernel has no recursion and no variable on a dynamic stack. The driver then sizes its stack.
pub(super) fn stacks(
    code: &Specialised,
    points_to: &PointsTo,
    sharing: &SharingAnalysis,
    layout: &Layout,
    frames: &Frames,
    options: &Options,
) -> Option<Stacks> {
    let stacked = locals(code).filter_map(|(it, _)| Some((it, StackKind::of(it, code, sharing, layout)?)));
    let stacked: Vec<(Object, StackKind)> = stacked.collect();
    let recursive: Vec<FunctionId> =
        code.instances.indices().filter(|it| code.instances[*it].is_recursive).collect();
    if stacked.is_empty() && recursive.is_empty() {
        return None;
    }
    let is_checked = code
        .instructions()
        .any(|(.., plain)| matches!(&plain.operation, Operation::Call(call) if call.as_probe().is_some()));
    let factor = if is_checked { CHECKED_FACTOR } else { 1 };
    let sizer = Sizer { code, points_to, forecast: Forecast::of(code, points_to), options, factor };

    let (mut owners, mut has_reduction) = (<[DynamicStack; 2]>::default(), false);
    let mut groups: BTreeMap<(StackKind, bool), Vec<Formula>> = BTreeMap::new();
    let mut in_frames = Vec::new();
    let mut add = |stack, per_thread: bool, need| {
        let owner = &mut owners[usize::from(per_thread)];
        if stack == StackKind::Overflowing { &mut owner.overflow } else { &mut owner.resident }.push(need)
    };
    for (object, stack) in stacked {
        let per_thread = sharing.per_thread.contains(&object);
        if stack == StackKind::Frame {
            in_frames.push(sizer.bytes(object));
        } else if code.variable(object).is_some_and(|it| it.sharing == Sharing::Reduction) {
            has_reduction = true;
            add(stack, per_thread, sizer.reduction(object));
        } else {
            groups.entry((stack, per_thread)).or_default().push(sizer.bytes(object));
        }
    }
    for ((stack, per_thread), terms) in groups {
        add(stack, per_thread, sizer.variables(stack, per_thread, terms));
    }

    let deepest = |function: &FunctionId| {
        frames.inlined[*function] + frames.math[*function] + frames.callees[*function]
    };
    let [team, thread] = owners;
    Some(Stacks {
        team,
        thread,
        frame_room: frames.room,
        calls: sizer.calls(&recursive, frames, in_frames),
        outer_frames: frames.callees[ENTRY],
        margin: code.hardware.stack.library_frames + recursive.iter().map(deepest).max().unwrap_or(0),
        has_reduction,
    })
}

/// `None` if the kernel does not call `malloc`.
pub(super) fn heap(code: &Specialised, points_to: &PointsTo) -> Option<Heap> {
    let mut calls = Vec::new();
    for (function, region, plain) in code.instructions() {
        if let Operation::Call(call) = &plain.operation
            && let (Some(SystemFunction::Malloc), [bytes]) =
                (call.callee_name().and_then(|name| SystemFunction::named(name)), &call.arguments[..])
        {
            calls.push((function, region.is_some(), bytes));
        }
    }
    let forecast = (!calls.is_empty()).then(|| Forecast::of(code, points_to))?;
    let mut callees =
        code.instructions().filter_map(|(.., plain)| SystemFunction::named(plain.operation.callee_name()?));
    let is_freed = callees.any(|it| matches!(it, SystemFunction::Free));
    let allowance = if is_freed { FREED_BLOCK_ALLOWANCE } else { KEPT_BLOCK_ALLOWANCE };
    let blocks = Formula::between(1, if piles_up_blocks(code, is_freed) { BLOCKS_IN_LOOP } else { 1 });
    let [team, thread] = [false, true].map(|in_region| {
        let terms = calls.iter().filter(|call| call.1 == in_region).map(|&(function, _, bytes)| {
            let block = forecast
                .value(function, bytes)
                .apply(Operator::Add, exactly(code.hardware.heap_block_overhead));
            block
                .apply(Operator::Multiply, blocks.clone())
                .apply(Operator::Multiply, depth(code, &forecast, function))
        });
        Need { terms: terms.collect(), allowances: vec![exactly(allowance)], credible: u64::MAX }
    });
    Some(Heap { team, thread, is_freed })
}

/// Whether some loop calls `malloc` and not `free`. If the kernel never frees, its outermost loops do not count,
/// since the runtime allows for every iteration of the loop that the teams divide.
fn piles_up_blocks(code: &Specialised, is_freed: bool) -> bool {
    let own = |operation: &Operation| {
        let function = operation.callee_name().and_then(|name| SystemFunction::named(name));
        [matches!(function, Some(SystemFunction::Malloc)), matches!(function, Some(SystemFunction::Free))]
    };
    let merge = |all: &mut [bool; 2], one: &[bool; 2]| *all = [all[0] || one[0], all[1] || one[1]];
    let mut calls = code.for_each_function([false; 2]);
    code.instructions().for_each(|(function, _, plain)| merge(&mut calls[function], &own(&plain.operation)));
    code.propagate_to_callers(&mut calls, merge);

    code.functions().any(|(id, function)| {
        let is_in_iteration = code.instances[id].region().is_some();
        code.regions(id).map(|region| &region.body).chain([&function.body]).any(|graph| {
            graph.cycles().iter().filter(|cycle| is_freed || is_in_iteration || !cycle.is_outermost).any(
                |cycle| {
                    let mut found = [false; 2];
                    let instructions =
                        cycle.blocks.iter().flat_map(|block| &graph.blocks[*block].instructions);
                    for Plain { operation, .. } in instructions.filter_map(Instruction::as_plain) {
                        merge(
                            &mut found,
                            &code.callee(operation).map_or(own(operation), |callee| calls[callee]),
                        );
                    }
                    let [allocates, frees] = found;
                    allocates && !frees
                },
            )
        })
    })
}

fn exactly(bytes: u64) -> Formula {
    Formula::exactly(bytes as i64)
}

struct Sizer<'a> {
    code: &'a Specialised,
    points_to: &'a PointsTo<'a>,
    forecast: Forecast<'a>,
    options: &'a Options,
    /// Multiplies the allowances.
    factor: u64,
}

impl Sizer<'_> {
    /// The bytes of all the copies of a variable that one thread may have at once, with their padding.
    fn bytes(&self, object: Object) -> Formula {
        let Object::Local(function, variable) = object else {
            unreachable!("a stack holds only local variables")
        };
        let align = self.code.module.functions[function].locals.variables[variable].align;
        let padding = exactly(STACK_ALIGNMENT + if align > STACK_ALIGNMENT { align } else { 0 });
        let padded = self.forecast.size(function, variable).apply(Operator::Add, padding);
        padded.apply(Operator::Multiply, depth(self.code, &self.forecast, function))
    }

    /// The need of a group of variables. An option replaces the forecast.
    fn variables(&self, stack: StackKind, per_thread: bool, terms: Vec<Formula>) -> Need {
        let divisor = if per_thread { THREAD_STACK_DIVISOR } else { 1 };
        let (given, allowance) = match stack {
            StackKind::Shared => {
                (self.options.dynamic_stack.map(|it| it / divisor), SHARED_ALLOWANCE / divisor)
            }
            _ => (self.options.call_stack, PRIVATE_ALLOWANCE),
        };
        let credible = if per_thread { CREDIBLE_FOR_THREAD } else { CREDIBLE_FOR_TEAM };
        given.map_or(
            Need { terms, allowances: vec![exactly(self.factor * allowance)], credible },
            Need::exactly,
        )
    }

    /// A reduction always gets its room. If its length cannot be forecast, its copy is still no larger than the
    /// original, which is among the objects that its function writes.
    fn reduction(&self, copy: Object) -> Need {
        let (code, Object::Local(home, _)) = (self.code, copy) else {
            unreachable!("a copy is a local variable")
        };
        let mut callees = BTreeSet::from([home]);
        for function in code.callees_first.iter().rev() {
            if callees.contains(function) {
                callees.extend(&code.instances[*function].callees);
            }
        }
        let inside = code.instructions().filter(|(function, ..)| callees.contains(function));
        let writes =
            inside.map(|(function, _, plain)| self.points_to.effects(function, &plain.operation).writes);
        let written: BTreeSet<Object> = writes.flat_map(BTreeMap::into_keys).collect();
        let extents = written.into_iter().filter_map(|object| match object {
            Object::Argument(index) => Some(Formula::Extent(Some(index.index()))),
            Object::Unknown => Some(Formula::Extent(None)),
            Object::Global(index) => Some(exactly(code.module.globals[index].size)),
            Object::Local(function, variable) => code
                .variable(object)
                .filter(|it| it.scalar.is_none())
                .map(|_| self.forecast.size(function, variable)),
            Object::Output | Object::Broadcast => None,
        });
        // The original may also be of a size that nobody knows: a block from `malloc`, or a variable-length array.
        let given = self.options.call_stack.max(self.options.dynamic_stack).unwrap_or(0);
        let least = exactly(given.max(self.factor * PRIVATE_ALLOWANCE));
        let padding = exactly(REDUCTION_PADDING);
        let allowances = extents.map(|it| it.apply(Operator::Add, padding.clone())).chain([least]).collect();
        Need { terms: vec![self.bytes(copy)], allowances, credible: u64::MAX }
    }

    fn calls(&self, recursive: &[FunctionId], frames: &Frames, mut terms: Vec<Formula>) -> Option<Need> {
        let allowance = if terms.is_empty() { CALL_ALLOWANCE } else { PRIVATE_ALLOWANCE };
        terms.extend(recursive.iter().map(|&function| {
            let frame = exactly(self.factor * (frames.inlined[function] + frames.math[function]));
            frame.apply(Operator::Multiply, depth(self.code, &self.forecast, function))
        }));
        let credible = CREDIBLE_FOR_CALLS;
        let need = Need { terms, allowances: vec![exactly(self.factor * allowance)], credible };
        (!need.terms.is_empty()).then(|| self.options.call_stack.map_or(need, Need::exactly))
    }
}
