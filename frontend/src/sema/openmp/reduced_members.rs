//! Reductions on sections of members. OpenMP 5.2 asks for a plain variable there (5.5.5), so each gets a pointer to stand for it:
//!
//! ```c
//! #pragma omp for reduction(+: stats->bins[0:n])      int *alias = stats->bins;
//! for (...) stats->bins[k]++;                         #pragma omp for reduction(+: alias[0:n])
//!                                                     for (...) alias[k]++;
//! ```

use ferry_diagnostics::Span;

use super::intervening::variables_set_in;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::{Checked, Sema};
use crate::syntax::Directive;
use crate::vocabulary::ClauseName;

pub(super) struct ReducedMember {
    /// An array or a pointer.
    member: Expression,
    /// The variable that `member` starts from.
    root: VariableId,
    alias: VariableId,
}

/// An item of a reduction whose member is an array. A `target` inside the construct must map its private copy, as it
/// would map the array, but the alias does not say how long that is.
pub(super) struct ReducedSection {
    /// Through the alias, with the bounds that it has when the construct starts.
    item: Locator,
    /// These give the bounds their values, if a `target` needs them.
    declarations: Vec<Statement>,
    is_mapped: bool,
    directive: Span,
}

/// Whether two expressions take the same members, by `.` and `->`, of the same variable.
fn is_same_member(a: &Expression, b: &Expression) -> bool {
    use ExpressionKind::*;
    match (&a.kind, &b.kind) {
        (Variable(a), Variable(b)) => a == b,
        (Member { object: x, offset: at, .. }, Member { object: y, offset: other, .. }) => {
            at == other && a.ty == b.ty && is_same_member(x, y)
        }
        (Dereference(a), Dereference(b)) | (Load(a), Load(b)) => is_same_member(a, b),
        _ => false,
    }
}

impl Sema<'_> {
    /// Gives aliases to the members that a directive reduces, for as long as `construct` runs.
    pub(super) fn with_reduced_members(
        &mut self,
        directive: &Directive,
        construct: impl FnOnce(&mut Self) -> Checked<Statement>,
    ) -> Checked<Statement> {
        let (outer, outer_sections) = (self.openmp.reduced_members.len(), self.openmp.reduced_sections.len());
        let checked = self.declare_aliases(directive).and_then(|it| Ok((it, construct(self)?)));
        let own = self.openmp.reduced_members.split_off(outer);
        let sections = self.openmp.reduced_sections.split_off(outer_sections);
        let (mut statements, construct) = checked?;
        statements.extend(sections.into_iter().filter(|it| it.is_mapped).flat_map(|it| it.declarations));
        if statements.is_empty() {
            return Ok(construct);
        }
        self.each(&own, |sema, it| sema.require_one_meaning(it, &construct))?;
        let span = construct.span;
        statements.push(construct);
        Ok(Statement { kind: StatementKind::Block(statements), span })
    }

    fn declare_aliases(&mut self, directive: &Directive) -> Checked<Vec<Statement>> {
        use ClauseName::*;
        let reductions =
            directive.clauses.iter().filter(|it| matches!(it.name, Reduction | TaskReduction | InReduction));
        let mut declarations = Vec::new();
        for argument in reductions.flat_map(|it| &it.arguments) {
            let Some((name, _)) = argument.text.split_once('[').filter(|(it, _)| it.contains(['.', '>']))
            else {
                continue;
            };
            let mut item = self.locator(argument, Reduction)?;
            let base = &item.base;
            let is_member = matches!(base.kind, ExpressionKind::Member { .. }) && is_same_member(base, base);
            if is_member && !item.sections.is_empty() {
                let first = self.read(base.clone())?;
                let (alias, declaration) = self.temporary(name, first);
                // It has attributes, and is shown under the member's name.
                let variable = &mut self.unit.variables[alias];
                (variable.is_hidden, variable.span) = (false, item.span);
                self.openmp.reduced_members.push(ReducedMember {
                    member: base.clone(),
                    root: item.root,
                    alias,
                });
                declarations.push(declaration);
                item.root = alias;
            }
            if item.base.ty.is_array() && self.is_aliased(&item) {
                self.remember_section(self.through_alias(item), directive.head.span);
            }
        }
        Ok(declarations)
    }

    fn remember_section(&mut self, mut item: Locator, directive: Span) {
        let mut declarations = Vec::new();
        for bound in item.sections.iter_mut().flat_map(|it| [&mut it.start, &mut it.length]) {
            *bound = self.reusable(bound.clone(), &mut declarations);
        }
        self.openmp.reduced_sections.push(ReducedSection { item, declarations, is_mapped: false, directive });
    }

    /// Adds a `map` of each reduced member that a `target` region uses, and that none of its clauses lists.
    pub(super) fn map_reduced_members(&mut self, target: &mut Construct) -> Checked<()> {
        let aliases = Vec::from_iter(self.openmp.reduced_members.iter().map(|it| it.alias));
        for alias in aliases {
            let is_listed = target.clauses.iter().any(|clause| match &clause.kind {
                ClauseKind::Map { items, .. } => items.iter().any(|it| it.root == alias),
                other => other.reduced_items().iter().any(|it| it.root == alias),
            });
            let is_alias = |it: &Expression| matches!(it.kind, ExpressionKind::Variable(id) if id == alias);
            let used = target.body.children().into_iter().find_map(|node| node.find_expression(is_alias));
            let Some(span) = used.map(|it| it.span).filter(|_| !is_listed) else { continue };
            let mut sections =
                self.openmp.reduced_sections.iter_mut().rev().filter(|it| it.item.root == alias);
            let Some(innermost) = sections.next() else { continue };
            if sections.next().is_some_and(|it| it.directive == innermost.directive) {
                let feature = "the implicit mapping of a member of which several sections are being reduced";
                return self.refuse_with_help(span, feature, "list a section of it in a `map` clause");
            }
            innermost.is_mapped = true;
            let items = vec![innermost.item.clone()];
            let kind = ClauseKind::Map { kind: MapKind::ToFrom, always: false, present: false, items };
            target.clauses.push(Clause { kind, span });
        }
        Ok(())
    }

    /// The alias is right only while the member's words mean the same object.
    fn require_one_meaning(&mut self, reduced: &ReducedMember, construct: &Statement) -> Checked<()> {
        use ClauseKind::*;
        let ReducedMember { member, root, alias } = reduced;
        let privatises = |node: Node| {
            node.as_construct().into_iter().flat_map(|it| &it.clauses).any(|clause| {
                matches!(&clause.kind, Private(list) | Firstprivate(list) | Lastprivate(list)
                    if list.iter().any(|it| it.variable == *root))
            })
        };
        let is_on_device = |node: Node| {
            node.as_construct().into_iter().flat_map(|it| &it.clauses).any(|clause| match &clause.kind {
                IsDevicePtr(list) | HasDeviceAddr(list) | UseDevicePtr(list) | UseDeviceAddr(list) => {
                    list.iter().any(|it| it.variable == *root)
                }
                _ => false,
            })
        };
        if Node::Statement(construct).path_to(&is_on_device).is_some() {
            let feature = "a reduction on a member that the construct reaches by a device address";
            let help = "give `target` a directive of its own, and reduce on the construct inside it";
            return self.refuse_with_help(member.span, feature, help);
        }
        let changed = variables_set_in([construct]);
        let has_moved = match self.unit.variables[*root].ty.is_pointer() {
            true => changed.contains(root),
            false => Node::Statement(construct).path_to(&privatises).is_some(),
        };
        if has_moved || changed.contains(alias) {
            let feature = "a reduction on a member that the construct copies, or whose pointer it changes";
            return self.refuse_with_help(
                member.span,
                feature,
                "point a variable at the member, and reduce through that",
            );
        }
        Ok(())
    }

    /// A member, or what stands for it here.
    pub(in crate::sema) fn aliased(&self, member: Expression) -> Expression {
        let Some(reduced) =
            self.openmp.reduced_members.iter().rfind(|it| is_same_member(&it.member, &member))
        else {
            return member;
        };
        if member.ty.is_pointer() {
            return self.variable(reduced.alias, member.span);
        }
        let array = convert(self.load(reduced.alias, member.span), &member.ty.clone().pointer_to());
        Expression { kind: ExpressionKind::Dereference(Box::new(array)), ..member }
    }

    fn is_aliased(&self, item: &Locator) -> bool {
        let mut reduced = self.openmp.reduced_members.iter();
        !item.sections.is_empty() && reduced.any(|it| it.alias == item.root && it.member.ty == item.base.ty)
    }

    /// Makes a section of an aliased array a section through its alias.
    pub(super) fn through_alias(&self, item: Locator) -> Locator {
        if self.is_aliased(&item) {
            Locator { base: self.variable(item.root, item.span), ..item }
        } else {
            item
        }
    }
}
