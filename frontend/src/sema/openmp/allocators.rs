//! The `allocate` directive and clause, and `uses_allocators` (OpenMP 5.2, chapter 6).

use ferry_diagnostics::{Diagnostic, Span};

use super::keywords::{ALLOCATORS, find};
use super::selector::group_of;
use crate::Format;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::jump::RegionKind;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive, Identifier, Modifier, ModifierForm};
use crate::vocabulary::{ClauseName, DirectiveKind};

const MOST_ALIGNMENT: i128 = 1 << 16;
/// The tag that `omp.h` gives the type.
const TRAIT_TAG: &str = "omp_alloctrait_t";

fn variable_of(expression: &Expression) -> Option<VariableId> {
    if let ExpressionKind::Variable(id) = expression.kind { Some(id) } else { None }
}

/// The variable that an expression assigns to, or takes the address of.
fn changed_variable(expression: &Expression) -> Option<VariableId> {
    let object = match &expression.kind {
        ExpressionKind::Assign { target, .. } => &**target,
        ExpressionKind::Update(update) => &update.target,
        ExpressionKind::AddressOf(object) if !object.ty.is_array() => &**object,
        _ => return None,
    };
    std::iter::successors(Some(object), |it| it.inner_part()).find_map(variable_of)
}

impl Sema<'_> {
    /// The `allocate` directive (6.5). `earlier` are the statements before it in its block.
    pub(super) fn allocate(
        &mut self,
        directive: &Directive,
        earlier: &[Statement],
    ) -> Checked<Option<Construct>> {
        self.check_clause_names(directive)?;
        let (items, span) = (self.own_list(directive)?, directive.head.span);
        let mut argument = |name| directive.clause(name).map(|clause| self.only_argument(clause)).transpose();
        let (handle, align) = (argument(ClauseName::Allocator)?, argument(ClauseName::Align)?);
        let allocation = self.allocation(directive, handle, align)?;
        let mut automatic = Vec::new();
        for item in items {
            let variable = &mut self.unit.variables[item.variable];
            variable.align = variable.align.max(allocation.align);
            let (name, is_static) = (variable.name.clone(), matches!(variable.storage, Storage::Static(_)));
            if !self.scope().symbols.contains_key(&name) {
                let message = format!("`allocate` must be in the scope that declares `{name}`");
                return self.error("invalid-list-item", item.span, message);
            }
            if is_static {
                self.allocate_static(item, &allocation)?;
            } else {
                allocation
                    .handle
                    .iter()
                    .try_for_each(|it| self.allocate_at_declaration(item, it, earlier))?;
                automatic.push(item);
            }
        }
        Ok((!automatic.is_empty()).then(|| Construct {
            leaves: vec![Leaf::Allocate],
            clauses: vec![Clause { kind: ClauseKind::Allocate(allocation, automatic), span }],
            body: Body::None,
            first_variable: self.unit.variables.next_idx(),
            span,
        }))
    }

    fn allocate_static(&mut self, item: Listed, allocation: &Allocation) -> Checked<()> {
        match (allocation.predefined, &allocation.handle) {
            (_, Some(handle)) if handle.as_integer().is_none() => {
                self.error("invalid-clause", handle.span, "a static variable needs a predefined allocator")
            }
            (Allocator::ContentionGroup | Allocator::ParallelTeam, _) => {
                self.give_each_team(item, "allocate")
            }
            (Allocator::Thread, _) => self.refuse(item.span, "this allocator for a static variable"),
            // The others only name a kind of memory.
            _ => Ok(()),
        }
    }

    /// The variable gets its memory where it is declared, so the handle must have its value there.
    fn allocate_at_declaration(
        &mut self,
        item: Listed,
        handle: &Expression,
        earlier: &[Statement],
    ) -> Checked<()> {
        let Variable { name, span, .. } = &self.unit.variables[item.variable];
        let (name, span) = (name.clone(), *span);
        let declares =
            |it: &Statement| matches!(it.kind, StatementKind::Declare(id, _) if id == item.variable);
        let Some(declaration) = earlier.iter().position(declares) else {
            let message = format!("`{name}` is a parameter, so it has its memory already");
            return if handle.as_integer().is_some() {
                Ok(())
            } else {
                self.error("invalid-list-item", item.span, message)
            };
        };
        let is_changed = |id| {
            let changes = |it: &Expression| changed_variable(it) == Some(id);
            earlier[declaration..].iter().any(|it| Node::Statement(it).find_expression(changes).is_some())
        };
        let is_late =
            |id: VariableId| id >= item.variable && !self.unit.variables[id].is_hidden || is_changed(id);
        if handle.contains(&|it| variable_of(it).is_some_and(is_late)) {
            let message = format!("this allocator gets its value only after `{name}` is declared");
            let error =
                Diagnostic::error("invalid-clause", handle.span, message).with_label(span, "declared here");
            return self.report(error.with_help(format!("declare `{name}` later")));
        }
        self.body.jumps.enter(RegionKind::Allocated(name), span);
        self.unit.allocators.insert(item.variable, handle.clone());
        Ok(())
    }

    /// The `allocate` clause (6.6). The parser gives `allocate(pool: x)` the modifier `allocate(pool)`.
    pub(super) fn allocate_clause(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
        directive: &Directive,
    ) -> Checked<ClauseKind> {
        self.no_words(clause, words)?;
        let mut argument = |names: &[&str]| {
            let modifier = clause.modifiers.iter().find(|it| names.contains(&&*it.word.name));
            modifier.map(|it| self.modifier_argument(it)).transpose()
        };
        let (handle, align) = (argument(&["allocate", "allocator"])?, argument(&["align"])?);
        Ok(ClauseKind::Allocate(self.allocation(directive, handle, align)?, self.variables(clause)?))
    }

    fn modifier_argument<'m>(&mut self, modifier: &'m Modifier) -> Checked<&'m syntax::Expression> {
        match group_of(modifier).map(|it| &it.arguments[..]) {
            Some([only]) => Ok(&only.expression),
            _ => {
                let message = format!("`{}` takes one expression", modifier.word.name);
                self.error("invalid-clause", modifier.word.span, message)
            }
        }
    }

    fn allocation(
        &mut self,
        directive: &Directive,
        handle: Option<&syntax::Expression>,
        align: Option<&syntax::Expression>,
    ) -> Checked<Allocation> {
        let align = align.map_or(Ok(1), |align| match self.integer_constant(align, "an alignment")? {
            bytes if bytes.count_ones() == 1 && (1..=MOST_ALIGNMENT).contains(&bytes) => Ok(bytes as u64),
            _ => {
                let message = format!("an alignment must be a power of 2, up to {MOST_ALIGNMENT}");
                self.error("invalid-clause", align.span, message)
            }
        })?;
        let by_name = |handle: &syntax::Expression| match &handle.kind {
            syntax::ExpressionKind::Name(name) => ALLOCATORS.iter().position(|(it, _)| *it == &*name.name),
            _ => None,
        };
        let long = |number: usize, span| Expression::integer(number as i128, Integer::Long, span);
        let handle = match handle {
            None => long(0, directive.head.span),
            Some(handle) if let Some(number) = by_name(handle) => long(number, handle.span),
            Some(handle) => convert(self.integer_value(handle, "an allocator")?, &Type::LONG),
        };
        let Some(number) = handle.as_integer() else {
            return Ok(Allocation { predefined: Allocator::Default, handle: Some(handle), align });
        };
        let Some((_, predefined)) = usize::try_from(number).ok().and_then(|it| ALLOCATORS.get(it)) else {
            return self.error(
                "invalid-clause",
                handle.span,
                format!("{number} is not the handle of an allocator"),
            );
        };
        // `omp_null_allocator` stands for the default allocator, which only the host can change.
        let is_in_target = directive.head.name.kind() == DirectiveKind::Target || self.is_in_target();
        let is_open = number == 0 && !is_in_target && self.unit.format >= Format::Two;
        Ok(Allocation { predefined: *predefined, handle: is_open.then_some(handle), align })
    }

    /// `uses_allocators(memspace(m), traits(t): pool)` (6.8), or the older `uses_allocators(pool(t))`.
    pub(super) fn uses_allocators(&mut self, clause: &syntax::Clause) -> Checked<Vec<ClauseKind>> {
        let (mut kinds, mut space, mut traits) = (Vec::new(), None, None);
        for modifier @ Modifier { word, form } in &clause.modifiers {
            match (&*word.name, form) {
                ("memspace", ModifierForm::Group(_)) => space = Some(self.modifier_argument(modifier)?),
                ("traits", ModifierForm::Group(_)) => traits = Some(self.modifier_argument(modifier)?),
                // OpenMP 6.0 separates allocators with it.
                (";", _) => (space, traits) = (None, None),
                (name, form) if find(ALLOCATORS, name).is_some() => {
                    if space.or(traits).is_some() || !matches!(form, ModifierForm::Word) {
                        let message =
                            format!("`{name}` is predefined, so it takes no traits or memory space");
                        return self.error("invalid-clause", word.span, message);
                    }
                    kinds.push(ClauseKind::Hint(clause.name.spelling()));
                }
                (_, ModifierForm::Word) => kinds.push(self.region_allocator(word, space, traits)?),
                _ => {
                    let traits = self.modifier_argument(modifier)?;
                    kinds.push(self.region_allocator(word, space, Some(traits))?);
                }
            }
        }
        if kinds.is_empty() {
            return self.error("invalid-clause", clause.span, "`uses_allocators` needs an allocator");
        }
        Ok(kinds)
    }

    fn region_allocator(
        &mut self,
        name: &Identifier,
        space: Option<&syntax::Expression>,
        traits: Option<&syntax::Expression>,
    ) -> Checked<ClauseKind> {
        let named = self.name(name, name.span)?;
        let is_handle = named.ty.is_integer()
            && self.unit.types.size_of(&named.ty) == Some(8)
            && !named.ty.qualifiers.is_const;
        let Some(handle) = variable_of(&named).filter(|it| is_handle && !self.is_threadprivate(*it)) else {
            let message =
                format!("`{}` is not a variable that can hold an `omp_allocator_handle_t`", name.name);
            return self.error("invalid-list-item", name.span, message);
        };
        let space = space.map_or(Ok(0), |it| self.integer_constant(it, "a memory space"))? as u64;
        let traits = traits.map(|it| self.traits(it)).transpose()?;
        Ok(ClauseKind::UsesAllocator(RegionAllocator { handle, space, traits }))
    }

    fn traits(&mut self, traits: &syntax::Expression) -> Checked<(VariableId, u64)> {
        let array = self.expression(traits)?;
        if let (Some(variable), TypeKind::Array(element, Length::Fixed(count))) =
            (variable_of(&array), &array.ty.kind)
            && let TypeKind::Record(record) = element.kind
            && self.unit.types.records[record].tag.as_deref() == Some(TRAIT_TAG)
        {
            return Ok((variable, *count));
        }
        let message = format!("the traits must be an array of `{TRAIT_TAG}`, of a constant length");
        self.error("invalid-clause", traits.span, message)
    }

    /// 6.6 and 6.8: a handle that the host has made means nothing on a device.
    pub(super) fn check_target_allocators(&mut self, clauses: &[Clause]) -> Checked<()> {
        let is_own = |id| {
            clauses.iter().any(|it| matches!(&it.kind, ClauseKind::UsesAllocator(it) if it.handle == id))
        };
        let may_be_foreign = self.openmp.requirements.contains(&ClauseName::DynamicAllocators.spelling());
        let reject = |sema: &mut Self, span: Span, message: &str, help: &str| {
            sema.report(Diagnostic::error("invalid-clause", span, message).with_help(help))
        };
        for clause in clauses {
            match &clause.kind {
                ClauseKind::Allocate(Allocation { handle: Some(handle), .. }, _)
                    if !may_be_foreign && !handle.contains(&|it| variable_of(it).is_some_and(is_own)) =>
                {
                    let help = "list it in `uses_allocators`, with its traits";
                    return reject(self, handle.span, "the device does not have this allocator", help);
                }
                ClauseKind::Map { items, .. } if let Some(item) = items.iter().find(|it| is_own(it.root)) => {
                    let message = "an allocator of `uses_allocators` is private to the region";
                    return reject(self, item.span, message, "leave it out of `map`");
                }
                _ => {}
            }
        }
        Ok(())
    }
}
