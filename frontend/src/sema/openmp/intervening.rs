//! Code between collapsed loops (OpenMP 5.2, 4.4.1).
//!
//! ```c
//! #pragma omp for collapse(2)
//! for (int r = 0; r < rows; r++) {
//!   const int start = r * columns;
//!   for (int c = 0; c < columns; c++) grid[start + c] = 0;
//! }
//! ```
//!
//! OpenMP lets such code run once for each outer iteration, or for each inner one. Declarations that only name a value,
//! as here, move into the inner loop, so that both loops are divided. Any other code runs once, as it would without OpenMP.

use super::loops::uses;
use super::nest::FoundNest;
use crate::ast::*;
use crate::sema::conversion::has_side_effects;
use crate::sema::jump::{JumpTargetKind, RegionKind};
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::ClauseName;

/// The variable that a node declares, or that it may change.
fn variable_set_by(node: Node) -> Option<VariableId> {
    let mut object = match node {
        Node::Statement(Statement { kind: StatementKind::Declare(variable, _), .. }) => {
            return Some(*variable);
        }
        Node::Statement(_) => return None,
        Node::Expression(expression) => match &expression.kind {
            ExpressionKind::Assign { target, .. } | ExpressionKind::AddressOf(target) => &**target,
            ExpressionKind::Update(update) => &update.target,
            _ => return None,
        },
    };
    while let ExpressionKind::Member { object: whole, .. } = &object.kind {
        object = whole;
    }
    if let ExpressionKind::Variable(variable) = object.kind { Some(variable) } else { None }
}

pub(super) fn variables_set_in<'s>(statements: impl IntoIterator<Item = &'s Statement>) -> Vec<VariableId> {
    let mut found = Vec::new();
    for statement in statements {
        Node::visit_paths(&mut vec![Node::Statement(statement)], &mut |path| {
            found.extend(path.last().copied().and_then(variable_set_by));
        });
    }
    found
}

fn bounds_use(nest: &LoopNest, variable: VariableId) -> bool {
    nest.loops.iter().flat_map(CanonicalLoop::bounds).any(|bound| uses(bound, variable))
}

impl Sema<'_> {
    /// `inner` finds the loops in the item `at`.
    pub(super) fn with_code_around(
        &mut self,
        directive: &Directive,
        items: &[syntax::Statement],
        at: usize,
        inner: impl FnOnce(&mut Self) -> Checked<FoundNest>,
    ) -> Checked<FoundNest> {
        let (name, mut before, mut after) = (directive.head.name, Vec::new(), Vec::new());
        let (found, _) = self.with_target(JumpTargetKind::CanonicalLoop(name), |sema| {
            sema.block_items(&items[..at], &mut before);
            let found = sema.in_block(items[at].span, |sema| {
                sema.body.jumps.enter(RegionKind::Construct(name), items[at].span);
                inner(sema)
            });
            sema.block_items(&items[at + 1..], &mut after);
            found
        });
        let mut found = found?;
        let mut before = self.hand_over_counters(before, &mut found.nest);
        after.retain(|it| !matches!(&it.kind, StatementKind::Block(inside) if inside.is_empty()));

        let set_here = variables_set_in(before.iter().chain(&after));
        if set_here.iter().any(|variable| bounds_use(&found.nest, *variable)) {
            if let Some(clause) = directive.clause(ClauseName::Linear) {
                let feature = "`linear` where code between the loops sets their bounds";
                return self.refuse_with_help(clause.span, feature, "compute the variable from the counters");
            }
        } else if after.is_empty() && self.only_name_values(&before, &found.nest) {
            match found.nest.loops.iter_mut().find(|it| it.has_code_around()) {
                Some(deeper) => drop(deeper.before.splice(..0, before)),
                None => found.start_body_with(before),
            }
            return Ok(found);
        }
        let outermost = &mut found.nest.loops[0];
        before.append(&mut outermost.before);
        outermost.before = before;
        outermost.after.append(&mut after);
        Ok(found)
    }

    /// A counter that `statements` declare is not from outside the construct, so its loop declares it in their place.
    fn hand_over_counters(&self, statements: Vec<Statement>, nest: &mut LoopNest) -> Vec<Statement> {
        let mut kept = Vec::new();
        for statement in statements {
            let StatementKind::Declare(variable, initializer) = &statement.kind else {
                kept.push(statement);
                continue;
            };
            nest.ordered_variables.retain(|it| it != variable);
            match nest.loops.iter_mut().find(|it| it.variable == *variable) {
                None => kept.push(statement),
                Some(counted) => {
                    counted.declares_variable = true;
                    let values = initializer.iter().flat_map(|it| &it.stores);
                    kept.extend(values.map(|it| self.setting(*variable, false, it.value.clone())));
                }
            }
        }
        kept
    }

    /// Whether each iteration of `inner` can repeat the statements, to the same effect.
    fn only_name_values(&self, statements: &[Statement], inner: &LoopNest) -> bool {
        let between = inner.loops.iter().flat_map(|it| it.before.iter().chain(&it.after));
        let mut changing = variables_set_in(between.chain([&inner.body]));
        changing.extend(inner.loops.iter().map(|it| it.variable));
        let is_steady =
            |value: &Expression| !has_side_effects(value) && changing.iter().all(|it| !uses(value, *it));
        statements.iter().all(|statement| match &statement.kind {
            StatementKind::Declare(variable, Some(initializer)) => {
                !changing.contains(variable)
                    && !self.unit.cleanups.contains_key(variable)
                    && initializer.stores.iter().all(|it| is_steady(&it.value))
            }
            StatementKind::Block(inside) => inside.is_empty(),
            _ => false,
        })
    }
}
