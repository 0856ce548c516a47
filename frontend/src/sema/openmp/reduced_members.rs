//! Reductions on sections of members. OpenMP 5.2 asks for a plain variable there (5.5.5), so each gets a pointer to stand for it:
//!
//! ```c
//! #pragma omp for reduction(+: stats->bins[0:n])      int *alias = stats->bins;
//! for (...) stats->bins[k]++;                         #pragma omp for reduction(+: alias[0:n])
//!                                                     for (...) alias[k]++;
//! ```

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
        let outer = self.openmp.reduced_members.len();
        let checked = self.declare_aliases(directive).and_then(|it| Ok((it, construct(self)?)));
        let own = self.openmp.reduced_members.split_off(outer);
        let (mut statements, construct) = checked?;
        if own.is_empty() {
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
            let Locator { root, base, sections, span, .. } = self.locator(argument, Reduction)?;
            let is_member =
                matches!(base.kind, ExpressionKind::Member { .. }) && is_same_member(&base, &base);
            if is_member && !sections.is_empty() {
                let first = self.read(base.clone())?;
                let (alias, declaration) = self.temporary(name, first);
                // It has attributes, and is shown under the member's name.
                let variable = &mut self.unit.variables[alias];
                (variable.is_hidden, variable.span) = (false, span);
                self.openmp.reduced_members.push(ReducedMember { member: base, root, alias });
                declarations.push(declaration);
            }
        }
        Ok(declarations)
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

    /// Makes a section of an aliased array a section through its alias.
    pub(super) fn through_alias(&self, item: Locator) -> Locator {
        let is_aliased = self
            .openmp
            .reduced_members
            .iter()
            .any(|it| it.alias == item.root && it.member.ty == item.base.ty);
        if is_aliased && !item.sections.is_empty() {
            Locator { base: self.variable(item.root, item.span), ..item }
        } else {
            item
        }
    }
}
