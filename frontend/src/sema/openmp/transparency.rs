//! OpenMP 6.0's `transparent`, under which the dependences of a task's children also hold against its own siblings.
//!
//! A task that follows all its earlier siblings, and waits for its children before any later sibling starts, satisfies
//! every such dependence.

use crate::ast::*;
use crate::sema::statement::block;
use crate::sema::{Checked, Sema};
use crate::syntax::Directive;
use crate::vocabulary::ClauseName;

/// `omp_not_impex`.
const NOT_TRANSPARENT: i128 = 0;

impl Sema<'_> {
    pub(super) fn make_transparent(&mut self, directive: &Directive, task: &mut Construct) -> Checked<()> {
        let Some(clause) = directive.clause(ClauseName::Transparent) else { return Ok(()) };
        let span = clause.span;
        if !clause.arguments.is_empty() && self.count(clause, 0)?.as_integer() == Some(NOT_TRANSPARENT) {
            return Ok(());
        }
        task.clauses.push(Clause { kind: ClauseKind::DependOnAllMemory, span });
        let wait = Construct {
            leaves: vec![Leaf::Taskwait],
            clauses: Vec::new(),
            body: Body::None,
            first_variable: self.unit.variables.next_idx(),
            span,
        };
        if let Body::Block(body) = &mut task.body {
            let wait = Statement { kind: StatementKind::OpenMp(Box::new(wait)), span };
            *body = block(vec![body.clone(), wait], body.span);
        }
        Ok(())
    }
}
