//! Reduces an array without a copy for each thread, where the program only updates its elements.
//!
//! ```c
//! #pragma omp target teams distribute parallel for reduction(+: bins[0:256])
//! for (int i = 0; i < n; i++) bins[key[i]]++;
//! ```
//!
//! Each thread would clear 1 KiB of its stack, and merge it at the end. Instead the threads add atomically to their team's
//! copy in shared memory, which they also clear and merge together. If that copy is too large, they add to the original.

mod atomics;
mod updates;
mod uses;

use rustc_hash::{FxHashMap, FxHashSet};

use self::uses::{Uses, addresses_in, is_implied, storage_of};
use super::accumulation::wrapping;
use super::definitions::Definitions;
use super::edit::*;
use super::inline::{DEEPEST, Inliner, Wanted};
use super::walk::{Marks, Reordered};
use super::{Draft, Input};
use crate::expand::combine::{combine_parts, identity, initialise};
use crate::ir::*;

/// A thread keeps an array of at most this size in registers, or at least in the cache.
const LARGEST_PRIVATE_ARRAY: u128 = 128;
/// A multiprocessor still has room for all the teams that it can run.
const LARGEST_TEAM_ARRAY: u64 = 16 << 10;

pub(super) fn share_arrays(
    Draft { builder, body, marks, is_changed, .. }: &mut Draft,
    input: &Input,
    rules: Rules,
) {
    let mut sharer = Sharer { builder, marks, input, rules, has_shared: false };
    sharer.graph(body);
    *is_changed |= sharer.has_shared;
}

struct Sharer<'a> {
    builder: &'a mut CodeBuilder,
    marks: &'a mut Marks,
    input: &'a Input<'a>,
    rules: Rules,
    has_shared: bool,
}

impl Sharer<'_> {
    /// Inner constructs come first, since a team's copy can go only when its threads' copies have.
    fn graph(&mut self, graph: &mut Code) {
        constructs_mut(graph).flat_map(|it| &mut it.body).for_each(|body| self.graph(body));
        let reductions = constructs(graph).filter_map(|it| match &it.kind {
            ConstructKind::Reduce(scope, items) => Some(items.iter().map(|item| (*scope, item.clone()))),
            _ => None,
        });
        for (scope, item) in Vec::from_iter(reductions.flatten()) {
            let is_large = item
                .count
                .as_constant()
                .is_none_or(|count| count.bits * u128::from(item.combination.size()) > LARGEST_PRIVATE_ARRAY);
            let is_of_threads = matches!(scope, ReductionScope::Region | ReductionScope::Worksharing);
            if is_large && is_of_threads {
                self.inline_users(graph, &item);
            }
            let is_number = item
                .private
                .as_variable()
                .is_some_and(|it| self.builder.locals.variables[it].scalar.is_some());
            let Some(uses) = (!is_number).then(|| Uses::find(graph, &item, self)).flatten() else { continue };
            if is_large
                && (is_of_threads
                    || scope == ReductionScope::Teams && self.has_shared && uses.loads.is_empty())
            {
                self.share(graph, &item, uses, scope);
            } else {
                self.marks.only_updated.insert(uses.storage);
            }
        }
    }

    /// Brings in the functions that get a pointer into the private copy.
    fn inline_users(&mut self, graph: &mut Code, item: &Reduction) {
        let Some((storage, _)) = storage_of(&Definitions::of(graph), item) else { return };
        let (module, rules, mut spent) = (self.input.module, self.rules, 0);
        for _ in 0..DEEPEST {
            let addresses: FxHashSet<Operand> = addresses_in(graph, storage).0;
            let mut inliner = Inliner { module, rules, wanted: Wanted::Given(&addresses), spent };
            inliner.graph(graph, self.builder, 0);
            if std::mem::replace(&mut spent, inliner.spent) == inliner.spent {
                return;
            }
        }
    }

    fn share(&mut self, graph: &mut Code, item: &Reduction, uses: Uses, scope: ReductionScope) {
        self.has_shared = true;
        let home = self.builder.variable(Variable::of(Scalar::Pointer));
        let buffer = (scope == ReductionScope::Teams).then(|| Buffer::new(self.builder, item, uses.storage));
        self.marks.own_loops.extend(buffer.iter().flat_map(|buffer| buffer.indices));
        let settle = |builder: &mut CodeBuilder| {
            let start = buffer.as_ref().map_or(item.original.clone(), |buffer| buffer.open(builder, item));
            let back = builder.binary(BinaryOp::Subtract, Operand::i64(0), &uses.offset);
            let start = builder.offset(start, back, 1);
            builder.store(home, start);
        };
        let last = uses.known_after;
        let (first_new, mut identities) = (self.builder.locals.temps.next_idx(), FxHashMap::default());
        self.redirect(graph, &uses, home, &mut identities);
        graph.substitute(&|operand| identities.get(operand).cloned());
        let mark = Reordered { form: uses.form, fills_region: scope == ReductionScope::Region };
        each_plain_mut(graph, &mut |plain| {
            if let (Some(result), Operation::Atomic { .. }) = (plain.result, &plain.operation) {
                self.marks.reordered.extend((result >= first_new).then_some((result, mark)));
            }
        });
        rebuild(graph, self.builder, |builder, mut instruction| {
            let is_last = last.is_some() && instruction.as_plain().is_some_and(|plain| plain.result == last);
            if let Instruction::Construct(construct) = &mut instruction
                && let ConstructKind::Reduce(scope, items) = &mut construct.kind
                && let Some(at) = items.iter().position(|it| it.private == item.private)
            {
                items.remove(at);
                buffer.iter().for_each(|buffer| buffer.close(builder, item));
                return reduce(builder, *scope, std::mem::take(items));
            }
            builder.push(instruction);
            if is_last {
                settle(builder);
            }
        });
        if last.is_none() {
            let rest = std::mem::replace(graph, Graph { blocks: Default::default() });
            *graph = self.builder.nested(|builder| {
                settle(builder);
                builder.append(rest);
            });
        }
    }

    /// Makes the accesses go to where `home` points. An update starts from the identity, and ends in an atomic.
    fn redirect(
        &mut self,
        graph: &mut Code,
        uses: &Uses,
        home: VariableId,
        identities: &mut FxHashMap<Operand, Operand>,
    ) {
        constructs_mut(graph)
            .flat_map(|it| &mut it.body)
            .for_each(|body| self.redirect(body, uses, home, identities));
        rebuild(graph, self.builder, |builder, instruction| {
            let Instruction::Plain(mut plain) = instruction else { return builder.push(instruction) };
            let is_update = match (&mut plain.operation, plain.result) {
                (Operation::Allocate(variable) | Operation::Release(variable), _)
                    if *variable == uses.storage =>
                {
                    return;
                }
                (_, Some(result)) if uses.loads.contains(&result) => {
                    identities.insert(result.into(), identity(builder, uses.form.0, uses.form.1));
                    return;
                }
                (Operation::Binary(op, ..), Some(result)) if uses.steps.contains(&result) => {
                    *op = wrapping(*op);
                    false
                }
                (Operation::Store { address, .. }, _) => uses.addresses.contains(address),
                _ => false,
            };
            for operand in plain.operation.operands_mut().into_iter().filter(|it| **it == uses.storage.into())
            {
                *operand = builder.read(home);
            }
            match plain.operation {
                _ if !is_update => builder.push(Instruction::Plain(plain)),
                _ if is_implied(&plain.operation) => {}
                // Adding a real number to a complex one stores the imaginary part back.
                Operation::Store { value: Operand::Temp(same), .. } if uses.loads.contains(&same) => {}
                Operation::Store { address, value, .. } => {
                    atomics::update(builder, uses.form.0, uses.form.1, address, value)
                }
                _ => unreachable!("an update ends in a store"),
            }
        });
    }
}

/// A team's copy, if the section fits. The variables carry values into its parallel regions.
struct Buffer {
    array: VariableId,
    original: VariableId,
    /// Zero if the section does not fit.
    count: VariableId,
    /// The count, if it is a constant.
    known_count: Option<Operand>,
    /// Of the loops that clear it and merge it.
    indices: [VariableId; 2],
}

impl Buffer {
    fn new(builder: &mut CodeBuilder, item: &Reduction, storage: VariableId) -> Self {
        let known =
            item.count.as_constant().map(|count| (count.bits as u64).saturating_mul(item.combination.size()));
        let bytes =
            known.map_or(LARGEST_TEAM_ARRAY, |bytes| if bytes <= LARGEST_TEAM_ARRAY { bytes } else { 0 });
        let array = builder
            .variable(Variable { size: Size::Fixed(bytes), ..builder.locals.variables[storage].clone() });
        let [original, count] = [Scalar::Pointer, Scalar::I32].map(|ty| builder.variable(Variable::of(ty)));
        let indices = [(); 2].map(|()| builder.variable(Variable::of(Scalar::I32)));
        Self {
            array,
            original,
            count,
            indices,
            known_count: known.map(|_| Operand::i32((bytes / item.combination.size()) as i32)),
        }
    }

    /// Clears it, and gives the address that updates are to go to.
    fn open(&self, builder: &mut CodeBuilder, item: &Reduction) -> Operand {
        let most = Operand::size(LARGEST_TEAM_ARRAY / item.combination.size());
        let fits = builder.compare(Predicate::UnsignedLessOrEqual, &item.count, most);
        let count = builder.resize(&item.count, Scalar::I32, false);
        let count = builder.select(fits.clone(), count, Operand::i32(0));
        builder.store(self.count, count);
        builder.store(self.original, &item.original);
        self.each_element(builder, item, self.indices[0], |builder, original, own| {
            initialise(builder, &item.combination, own, original)
        });
        builder.select(fits, self.array, &item.original)
    }

    fn close(&self, builder: &mut CodeBuilder, item: &Reduction) {
        self.each_element(builder, item, self.indices[1], |builder, original, own| {
            combine_parts(builder, &item.combination, original, own, atomics::update)
        });
    }

    /// A parallel loop, whose `body` gets the addresses of each original element and of the team's.
    fn each_element(
        &self,
        builder: &mut CodeBuilder,
        item: &Reduction,
        index: VariableId,
        body: impl FnOnce(&mut CodeBuilder, Operand, Operand),
    ) {
        if self.known_count == Some(Operand::i32(0)) {
            return;
        }
        let threads = builder.nested(|builder| {
            let body = builder.nested(|builder| {
                let (index, original) = (builder.read(index), builder.read(self.original));
                let index = builder.resize(index, Scalar::I64, false);
                let [original, own] = [original, self.array.into()]
                    .map(|it| builder.offset(it, &index, item.combination.size()));
                body(builder, original, own);
            });
            let dimensions = vec![Dimension {
                trips: self.known_count.clone().unwrap_or_else(|| builder.read(self.count)),
                index,
            }];
            let nest =
                Loop { dimensions, among_threads: Some(ANY_SCHEDULE), is_short: true, ..Loop::default() };
            builder.construct(Construct {
                kind: ConstructKind::Loop(nest),
                body: Some(body),
                span: builder.span,
            });
        });
        region(builder, threads);
    }
}
