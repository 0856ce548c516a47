//! The clauses by which tasks take part in a reduction (OpenMP 5.2, 5.5.8 to 5.5.10).

use crate::ast::*;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::{ClauseName, DirectiveKind};

impl Sema<'_> {
    pub(super) fn check_task_modifier(
        &mut self,
        clause: &syntax::Clause,
        directive: &Directive,
    ) -> Checked<()> {
        use DirectiveKind::*;
        let (name, leaves) = (directive.head.name, directive.head.name.leaves());
        let has_threads = matches!(leaves.last(), Some(Parallel | For | Sections | Scope | Master | Masked));
        let problem = match directive.clause(ClauseName::Nowait) {
            _ if !clause.has_word("task") => return Ok(()),
            _ if !has_threads => format!("`{name}` takes no `task` reduction"),
            _ if clause.has_word("inscan") => "`task` cannot be combined with `inscan`".to_owned(),
            Some(_) if name.kind() != Target => {
                "a `task` reduction cannot be combined with `nowait`".to_owned()
            }
            _ => return Ok(()),
        };
        self.error("invalid-clause", clause.span, problem)
    }

    pub(super) fn in_reduction(&mut self, clause: &syntax::Clause) -> Checked<Vec<ClauseKind>> {
        let words = self.keywords_of(clause)?;
        let mut kinds = self.reduction(clause, &words)?;
        let items = kinds.iter().flat_map(ClauseKind::reduced_items);
        kinds.push(ClauseKind::InReduction(
            items.map(|it| Listed { variable: it.root, span: it.span }).collect(),
        ));
        Ok(kinds)
    }

    /// What `in_reduction` means to `target` itself.
    pub(super) fn reduction_map(&mut self, clause: &syntax::Clause) -> Checked<ClauseKind> {
        let items = self.each(&clause.arguments, Self::reduction_item)?;
        Ok(ClauseKind::Map { kind: MapKind::ToFrom, always: true, present: false, items })
    }

    /// A `target` with `in_reduction` maps a private copy, which the construct around it makes and combines. So it
    /// runs to its end, which `nowait` permits.
    pub(super) fn with_participation(
        &mut self,
        directive: &Directive,
        mut target: Construct,
    ) -> Checked<Construct> {
        let listed = directive.clauses.iter().filter(|it| it.name == ClauseName::InReduction);
        if target.leaves[0] != Leaf::Target || listed.clone().next().is_none() {
            return Ok(target);
        }
        let (span, first_variable) = (target.span, target.first_variable);
        let kinds = self.each(listed, Self::in_reduction)?.into_iter().flatten();
        let clauses = kinds.map(|kind| Clause { kind, span }).collect();
        target.clauses.retain(|it| !matches!(it.kind, ClauseKind::Nowait));
        let body = Body::Block(Statement { kind: StatementKind::OpenMp(Box::new(target)), span });
        Ok(Construct { leaves: vec![Leaf::InReduction], clauses, body, first_variable, span })
    }
}
