//! Private copies of variables: making them, filling them, and copying them out (OpenMP 5.2, 5.3).

use std::rc::Rc;

use ferry_diagnostics::{Diagnostic, Span};
use ferry_frontend::ast;
use indexmap::IndexMap;

use super::reduction::Reductions;
use super::{DirectiveLowerer, NestedBody};
use crate::ir::*;
use crate::lower::debug::visible;
use crate::resolve::{Attribute, Cause, Constituent, Privacy, Resolved, is_from_outside};

/// The variables that a construct is to make private.
pub(super) type Wanted = IndexMap<Symbol, Privacy>;

/// The private copies that a construct has made.
#[derive(Default)]
pub(super) struct Copies {
    pub replacements: IndexMap<Symbol, VariableId>,
    /// In the order of allocation.
    pub storage: Vec<VariableId>,
    /// The variables that hold the addresses of the blocks from allocators.
    pub blocks: Vec<VariableId>,
    pub copied_out: Vec<Symbol>,
    pub reductions: Option<Reductions>,
}

impl Copies {
    pub fn replace_in(&self, graph: &mut Graph<Construct>) {
        if !self.replacements.is_empty() {
            // A global that a `target` region still names is the device's own.
            graph.substitute_outside_targets(&|operand| {
                self.replacements.get(&operand.as_symbol()?).map(|copy| (*copy).into())
            });
        }
    }
}

impl DirectiveLowerer<'_, '_> {
    /// The tree's variable that a symbol stands for. Temporaries and private copies have none.
    pub(super) fn origin(&self, symbol: &Symbol) -> Option<ast::VariableId> {
        self.c.origins.get(symbol).copied()
    }

    /// What a copy of a variable looks like.
    pub(super) fn template(&self, symbol: &Symbol) -> Variable {
        let mut copy = match symbol {
            Symbol::Local(variable) => {
                let own = self.c.builder.locals.variables[*variable].clone();
                let size =
                    if own.has_allocator { self.c.surroundings.allocated_sizes[variable] } else { own.size };
                Variable { is_alias: false, pin: None, has_allocator: false, size, ..own }
            }
            Symbol::Global(_) => {
                let id = self.c.origins[symbol];
                let declared @ ast::Variable { ty, align, .. } = &self.c.unit.variables[id];
                let size = Size::Fixed(self.c.unit.types.size_of(ty).unwrap_or(0));
                Variable {
                    source: self.c.source_variable(id),
                    debug: visible(id, declared),
                    scalar: self.c.scalar_type(ty),
                    ..Variable::bytes(size, *align)
                }
            }
        };
        if let Some(visible) = &mut copy.debug {
            visible.scope = Some(body_span(self.directive.syntax).unwrap_or(self.directive.syntax.span));
        }
        copy
    }

    /// The variables from outside that a body uses, each with its first use in the user's code.
    pub(super) fn free_symbols(&self, body: &NestedBody) -> IndexMap<Symbol, Span> {
        let (mut free, syntax) = (IndexMap::new(), self.directive.syntax);
        body.graph.visit_operands(&mut |operand, plain| {
            let Some(symbol) = operand.as_symbol() else { return };
            let is_free = match &symbol {
                Symbol::Local(variable) => *variable < body.first_local,
                Symbol::Global(_) => {
                    self.origin(&symbol).is_some_and(|it| is_from_outside(self.c.unit, syntax, it))
                }
            };
            if is_free {
                let mention = plain.map_or(syntax.span, |plain| plain.span);
                let first = free.entry(symbol).or_insert(mention);
                if syntax.span.contains(*first) {
                    *first = mention;
                }
            }
        });
        free
    }

    /// What a symbol that the body uses at `mention` is in a constituent. `None` for the compiler's own variables.
    /// This reports a missing clause, so that a name which the body never evaluates needs none.
    pub(super) fn attribute(
        &mut self,
        constituent: &Constituent,
        symbol: &Symbol,
        mention: Span,
    ) -> Option<Resolved> {
        let variable = self.origin(symbol).filter(|it| !self.c.unit.variables[*it].is_hidden)?;
        let resolved = constituent.attributes[&variable];
        let name = &self.c.unit.variables[variable].name;
        let (message, help) = match (resolved.attribute, resolved.cause) {
            (Attribute::Missing, Cause::Defaultmap) => (
                format!("`{name}` needs a clause because of `defaultmap(none)`"),
                format!("add `map({name})` or `firstprivate({name})`"),
            ),
            (Attribute::Missing, _) if !self.directive.syntax.span.contains(mention) => (
                format!("`{name}` needs a data-sharing clause because of `default(none)`"),
                format!("add `shared({name})`, `private({name})` or `firstprivate({name})`"),
            ),
            _ => return Some(resolved),
        };
        self.c.diagnostics.push(Diagnostic::error("no-data-sharing", mention, message).with_help(help));
        Some(resolved)
    }

    pub(super) fn explicit_copies(&mut self, constituent: &Constituent) -> Wanted {
        constituent.explicit_copies().map(|(variable, privacy)| (self.c.symbol(variable), privacy)).collect()
    }

    /// Lowers the `rest` of the directive, with those of a constituent's explicit copies whose privacy `is_own`.
    pub(super) fn with_private_copies(
        &mut self,
        constituent: &Constituent,
        rest: &[Rc<Constituent>],
        is_own: impl Fn(&Privacy) -> bool,
    ) {
        let mut body = self.graph(|this| this.constituents(rest));
        let mut wanted = self.explicit_copies(constituent);
        wanted.retain(|symbol, privacy| {
            is_own(privacy) || rest.is_empty() && self.needs_allocated_copy(symbol)
        });
        let copies = self.privatize(&wanted);
        copies.replace_in(&mut body);
        self.c.builder.append(body);
        self.dissolve(copies);
    }

    /// Makes the copies, and initialises those that start from their originals.
    pub(super) fn privatize(&mut self, wanted: &Wanted) -> Copies {
        let mut copies = Copies::default();
        for (original, privacy) in wanted {
            let copy = self.private_copy(original, privacy.sharing, &mut copies);
            if privacy.copies_in {
                let template = self.template(original);
                self.c.builder.assign(&template, copy, original.clone());
            }
            if privacy.copies_out {
                copies.copied_out.push(original.clone());
            }
        }
        copies
    }

    pub(super) fn private_copy(
        &mut self,
        original: &Symbol,
        sharing: Sharing,
        copies: &mut Copies,
    ) -> VariableId {
        let copy = self.allocated_storage(original, Variable { sharing, ..self.template(original) }, copies);
        copies.replacements.insert(original.clone(), copy);
        copy
    }

    /// A copy may be outlined without the original's size.
    pub(super) fn with_own_size(&mut self, mut variable: Variable) -> Variable {
        if variable.size.fixed().is_none() {
            let bytes = self.c.builder.size_value(variable.size);
            variable.size = Size::Dynamic(self.c.builder.spill(bytes));
        }
        variable
    }

    pub(super) fn private_storage(&mut self, variable: Variable, copies: &mut Copies) -> VariableId {
        let variable = self.with_own_size(variable);
        let is_dynamic = variable.size.fixed().is_none();
        let storage = self.c.builder.variable(variable);
        if is_dynamic {
            self.c.builder.effect(Operation::Allocate(storage));
        }
        copies.storage.push(storage);
        storage
    }

    pub(super) fn copy_out(&mut self, copies: &Copies) {
        for original in &copies.copied_out {
            let copy = copies.replacements[original];
            let template = self.template(&Symbol::Local(copy));
            self.c.builder.assign(&template, original.clone(), copy);
        }
    }

    /// Combines the reductions, and ends the copies' lifetimes.
    pub(super) fn dissolve(&mut self, copies: Copies) {
        if let Some(reductions) = copies.reductions {
            self.combine(reductions);
        }
        copies.blocks.into_iter().rev().for_each(|block| self.c.free_block(block));
        for storage in copies.storage.into_iter().rev() {
            if self.c.builder.locals.variables[storage].scalar.is_none() {
                self.c.builder.effect(Operation::Release(storage));
            }
        }
    }
}

/// The text in which a directive's private copies hide their originals.
fn body_span(directive: &ast::Construct) -> Option<Span> {
    match &directive.body {
        ast::Body::Block(statement) => Some(statement.span),
        ast::Body::Loops(nest) => Some(nest.loops[0].span.to(nest.body.span)),
        ast::Body::Sections(sections) => Some(sections.first()?.span.to(sections.last()?.span)),
        ast::Body::None | ast::Body::Atomic(_) => None,
    }
}
