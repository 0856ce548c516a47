//! The private copies of `reduction` clauses (OpenMP 5.2, 5.5.8).
//!
//! For `reduction(+: a[2:3])`, the copy's three elements start as 0, and the body uses the copy. A `Reduce` construct at
//! the end names the originals and the copies; the host and the device each expand it in their own way. The combiner and
//! the initializer of `declare reduction` become functions.

use ferry_frontend::ast::{self, ReductionInitializer, TypeKind};
use rustc_hash::FxHashMap;

use super::copies::Copies;
use super::{DirectiveLowerer, Saved};
use crate::expand::combine::{combine_exclusively, each_element, initialise};
use crate::ir::*;
use crate::lower::relax::relax;
use crate::lower::types::{float_scalar, is_bool, is_signed};
use crate::resolve::{Combiner, Constituent, Kind};

/// What is to be combined when a construct ends.
pub(super) struct Reductions {
    scope: ReductionScope,
    pub items: Vec<Reduction>,
    /// The code for each item that must be combined where it lies, under a lock.
    locked: Vec<(Exclusion, Graph<Construct>)>,
    /// What tasks have added to a thread's accumulators goes into its private copies first.
    accumulated: Vec<Reduction>,
    /// How many accumulators there were before.
    outer_accumulators: usize,
}

/// A list item's elements, and their private copies.
struct Elements {
    original: Operand,
    private: Operand,
    count: Operand,
}

/// What keeps the combiners of declared reductions apart.
fn combiners_exclusion(scope: ReductionScope) -> Exclusion {
    match scope {
        ReductionScope::Teams => Exclusion::Teams,
        _ => Exclusion::Named(REDUCTION_LOCK.into()),
    }
}

/// The shortest run that holds two others. Each is an offset and a size.
fn hull(builder: &mut Builder<Construct>, a: &[Operand; 2], b: &[Operand; 2]) -> [Operand; 2] {
    let [a_end, b_end] = [a, b].map(|[offset, bytes]| builder.binary(BinaryOp::Add, offset, bytes));
    let starts_sooner = builder.compare(Predicate::Less, &b[0], &a[0]);
    let ends_later = builder.compare(Predicate::Less, &a_end, &b_end);
    let (start, end) =
        (builder.select(starts_sooner, &b[0], &a[0]), builder.select(ends_later, b_end, a_end));
    [start.clone(), builder.binary(BinaryOp::Subtract, end, start)]
}

impl DirectiveLowerer<'_, '_> {
    /// Emits a body that uses a constituent's private copies of the reduction items.
    pub(super) fn with_reductions(
        &mut self,
        constituent: &Constituent,
        lower: impl FnOnce(&mut Self) -> Graph<Construct>,
    ) {
        let mut copies = Copies::default();
        self.privatize_reductions(constituent, &mut copies);
        let mut body = lower(self);
        copies.replace_in(&mut body);
        self.c.builder.append(body);
        self.dissolve(copies);
    }

    pub(super) fn privatize_reductions(&mut self, constituent: &Constituent, copies: &mut Copies) {
        let Some(scope) = constituent.reduces else { return };
        let (clauses, outer_accumulators) = (&self.directive.clauses, self.c.surroundings.accumulators.len());
        let (items, locked, accumulated) = Default::default();
        let mut reductions = Reductions { scope, items, locked, accumulated, outer_accumulators };
        let has_tasks = scope == ReductionScope::Tasks && self.may_create_tasks();
        let mut by_variable = FxHashMap::default();
        for &(combiner, listed) in &clauses.reductions {
            let of_variable = by_variable.entry(listed.root).or_insert_with(|| {
                let items =
                    clauses.reductions.iter().map(|(_, item)| *item).filter(|it| it.root == listed.root);
                self.at(listed.span, |this| this.private_elements(&Vec::from_iter(items), copies)).into_iter()
            });
            let Elements { original, private, count } =
                of_variable.next().expect("each item has its elements");
            let (combination, reads_original) = match combiner {
                Combiner::Predefined(operator) => {
                    (Combination::Predefined(operator, self.element(listed.element_type())), false)
                }
                Combiner::Declared(declared) => self.declared(declared),
            };
            let mut item = Reduction { combination, original, private, count };
            // A scan reads its originals before any thread may write them.
            let guarded = Some(scope).filter(|_| reads_original && !clauses.is_inscan);
            self.initialise_copy(&item, guarded);
            let takes_part = clauses.participants.contains(&listed.root);
            if takes_part {
                item.original = self.destination(listed, &item);
            }
            let is_in_task = scope == ReductionScope::Tasks && constituent.kind != Kind::Taskgroup;
            if constituent.kind == Kind::Taskgroup && has_tasks {
                // Another group may reduce the same original, and the runtime cannot tell whose a task is.
                self.offer_to_tasks(listed, &item, &item.original);
            } else if is_in_task && has_tasks {
                let (original, private) = (item.private.clone(), item.original.clone());
                self.offer_to_tasks(listed, &Reduction { original, private, ..item.clone() }, &item.original);
            } else if clauses.invites_tasks && scope != ReductionScope::Teams {
                let accumulator = self.thread_accumulator(&item, copies);
                self.initialise_copy(&accumulator, guarded);
                let accumulator = Reduction { original: item.private.clone(), ..accumulator };
                self.offer_to_tasks(listed, &accumulator, &accumulator.private);
                reductions.accumulated.push(accumulator);
            }
            // All tasks that may add to one place take the same lock.
            let meets_tasks = takes_part || is_in_task && has_tasks;
            // A value that holds addresses may depend on where it lies, and the checker must see each access.
            let must_stay = self.c.is_checked || self.holds_pointers(listed.element_type());
            let lock = match combiner {
                Combiner::Declared(_) if must_stay && !clauses.is_inscan || meets_tasks => {
                    Some(combiners_exclusion(scope))
                }
                _ => meets_tasks.then_some(Exclusion::Atomic),
            };
            match lock {
                Some(lock) => reductions.locked.push((lock, self.nested_with(&item, combine_exclusively))),
                None => reductions.items.push(item),
            }
        }
        copies.reductions = Some(reductions);
    }

    /// An initializer that reads `omp_orig` must not overlap with a combiner of the same `scope`, which writes it. Threads
    /// avoid that with a barrier. Teams and tasks have none, so they take the combiners' lock.
    fn initialise_copy(&mut self, item: &Reduction, scope: Option<ReductionScope>) {
        let fill = |builder: &mut Builder<Construct>, item: &Reduction| {
            each_element(builder, item, |builder, original, private| {
                initialise(builder, &item.combination, private, original)
            });
        };
        if let Some(scope @ (ReductionScope::Teams | ReductionScope::Tasks)) = scope {
            let code = self.nested_with(item, fill);
            return self.emit(ConstructKind::Critical(combiners_exclusion(scope)), Some(code));
        }
        fill(&mut self.c.builder, item);
        if let Some(ReductionScope::Region | ReductionScope::Worksharing) = scope {
            self.emit(ConstructKind::Barrier, None);
        }
    }

    /// A nested graph that works on an item. It sees no temps, so the item's operands go through variables.
    fn nested_with(
        &mut self,
        item: &Reduction,
        emit: impl FnOnce(&mut Builder<Construct>, &Reduction),
    ) -> Graph<Construct> {
        let builder = &mut self.c.builder;
        let saved = [&item.original, &item.private, &item.count].map(|it| Saved::new(builder, it.clone()));
        builder.nested(|builder| {
            let [original, private, count] = saved.map(|it| it.get(builder));
            emit(builder, &Reduction { original, private, count, ..item.clone() });
        })
    }

    pub(super) fn combine(&mut self, reductions: Reductions) {
        let Reductions { scope, items, locked, accumulated, outer_accumulators } = reductions;
        if !accumulated.is_empty() {
            // A barrier also waits for the team's tasks.
            self.emit(ConstructKind::Barrier, None);
            accumulated.iter().for_each(|item| combine_exclusively(&mut self.c.builder, item));
        }
        self.withdraw_offers(outer_accumulators);
        if !items.is_empty() {
            self.emit(ConstructKind::Reduce(scope, items), None);
        }
        for (lock, combiner) in locked {
            self.emit(ConstructKind::Critical(lock), Some(combiner));
        }
    }

    /// The items are sections of one variable, and share a copy that spans them.
    fn private_elements(&mut self, items: &[&ast::Locator], copies: &mut Copies) -> Vec<Elements> {
        let mut measure = |item: &&ast::Locator| {
            let section = self.item_bytes(item);
            // The elements between those of a scattered section keep their values, as nothing adds to their copies.
            let bytes = section.extent(&mut self.c.builder);
            let count = match self.c.size_value(item.element_type()) {
                empty if empty == Operand::size(0) => empty,
                size => self.c.builder.binary(BinaryOp::UnsignedDivide, &bytes, size),
            };
            (section.begin, count, [section.offset, bytes])
        };
        let sections: Vec<_> = items.iter().map(&mut measure).collect();
        let builder = &mut self.c.builder;
        let whole = sections[1..]
            .iter()
            .fold(sections[0].2.clone(), |whole, (.., other)| hull(builder, &whole, other));
        let first = self.private_bytes(items[0], &whole, copies);
        let elements = |(original, count, [offset, _]): (_, _, [Operand; 2])| {
            let builder = &mut self.c.builder;
            let skipped = if offset == whole[0] {
                Operand::i64(0)
            } else {
                builder.binary(BinaryOp::Subtract, offset, &whole[0])
            };
            Elements { original, private: builder.offset(&first, skipped, 1), count }
        };
        sections.into_iter().map(elements).collect()
    }

    pub(super) fn size_of_bytes(&mut self, bytes: &Operand) -> Size {
        match bytes.as_constant() {
            Some(bytes) => Size::Fixed(bytes.bits as u64),
            None => Size::Dynamic(self.c.builder.spill(bytes)),
        }
    }

    /// Makes the private copy of some of a variable's bytes, and gives the address of the first.
    fn private_bytes(
        &mut self,
        item: &ast::Locator,
        [offset, bytes]: &[Operand; 2],
        copies: &mut Copies,
    ) -> Operand {
        let root = self.c.symbol(item.root);
        let is_through_pointer = item.base.ty.is_pointer() && !item.sections.is_empty();
        let mut variable = Variable { sharing: Sharing::Reduction, ..self.template(&root) };
        if !is_through_pointer && !item.sections.is_empty() {
            // The elements past the section have no private copy (OpenMP 5.2, 5.5.5), so they need no room.
            let end = self.c.builder.binary(BinaryOp::Add, offset, bytes);
            variable.size = match (end.as_constant(), variable.size) {
                (Some(end), _) => Size::Fixed(end.bits as u64),
                (None, Size::Dynamic(_)) => Size::Dynamic(self.c.builder.spill(end)),
                (None, whole) => whole,
            };
        }
        let copy = match is_through_pointer {
            true => self.private_storage(variable, copies),
            false => self.allocated_storage(&root, variable, copies),
        };
        copies.replacements.insert(root.clone(), copy);
        if is_through_pointer {
            // The private pointer lies as far before the private section as the original does.
            let size = self.size_of_bytes(bytes);
            let pointer = &mut self.c.builder.locals.variables[copy];
            let source =
                pointer.source.take().map(|source| SourceVariable { name: item.text.clone(), ..source });
            let align = self.c.unit.types.align_of(item.element_type());
            let section = Variable { source, sharing: Sharing::Reduction, ..Variable::bytes(size, align) };
            let section = self.allocated_storage(&root, section, copies);
            let back = self.c.builder.binary(BinaryOp::Subtract, Operand::i64(0), offset);
            let start = self.c.builder.offset(section, back, 1);
            self.c.builder.store(copy, start);
            section.into()
        } else {
            self.c.builder.offset(copy, offset, 1)
        }
    }

    fn element(&mut self, ty: &ast::Type) -> Element {
        match ty.kind {
            _ if ty.is_half() => Element::Half,
            TypeKind::Float(float) => Element::Real(float_scalar(float)),
            TypeKind::Complex(part) => Element::Complex(float_scalar(part)),
            _ if is_bool(ty) => Element::Bool,
            _ if is_signed(ty) => Element::Signed(self.c.expect_scalar(ty)),
            _ => Element::Unsigned(self.c.expect_scalar(ty)),
        }
    }

    /// The functions of a `declare reduction` (5.5.11), and whether its initializer reads `omp_orig`.
    fn declared(&mut self, declared: &ast::DeclaredReduction) -> (Combination, bool) {
        let (combiner, _) = self
            .function_of(COMBINER, [declared.out, declared.input], |this| this.c.discard(&declared.combiner));
        let (initializer, [_, reads_original]) =
            self.function_of(INITIALIZER, [declared.private, declared.original], |this| {
                match &declared.initializer {
                    ReductionInitializer::Value(value) => this.c.initialize(declared.private, value),
                    ReductionInitializer::Call(call) => this.c.discard(call),
                }
            });
        let types = &self.c.unit.types;
        let (size, align) = (types.size_of(&declared.ty).unwrap_or(0), types.align_of(&declared.ty));
        (Combination::Declared { combiner, initializer, size, align }, reads_original)
    }

    /// A new function that takes the addresses of two hidden variables, and whether it uses each.
    fn function_of(
        &mut self,
        role: &str,
        variables: [ast::VariableId; 2],
        lower: impl FnOnce(&mut Self),
    ) -> (Operand, [bool; 2]) {
        let span = self.c.builder.span;
        let outer_builder = std::mem::replace(&mut self.c.builder, Builder::new(Locals::default(), span));
        let outer_state = (std::mem::take(&mut self.c.origins), std::mem::take(&mut self.c.flow));
        let parameters = [(); 2].map(|()| self.c.builder.locals.temps.push(Scalar::Pointer));
        let is_used = self.with_variables_at([0, 1].map(|at| (variables[at], parameters[at].into())), lower);
        (self.c.origins, self.c.flow) = outer_state;
        let builder = std::mem::replace(&mut self.c.builder, outer_builder);
        let mut function = Function::internal(role.into(), span, parameters.into(), builder);
        function.attributes =
            Attributes { rules: self.c.rules, always_inline: true, ..Attributes::default() };
        relax(&mut function.body, self.c.rules);
        let name = Name::from(format!(".{role}.{}", self.c.module.functions.len()));
        self.c.module.functions.insert(name.clone(), function);
        (Operand::Function(name), is_used)
    }
}
