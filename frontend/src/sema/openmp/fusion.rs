//! OpenMP 6.0's `fuse`, which makes one loop of several that follow each other. Of two with `m` and `n` iterations it makes:
//!
//! ```c
//! for (long k = 0; k < max(m, n); k++) {
//!   if (k < m) { i = ...; first body }
//!   if (k < n) { j = ...; second body }
//! }
//! ```

use std::ops::Range;

use super::nest::{FoundNest, is_loop};
use super::transformation::{as_transformation, long};
use crate::ast::*;
use crate::sema::operator::{choose, compare};
use crate::sema::statement::block;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive, StatementKind as Syntax};
use crate::vocabulary::{ClauseName, DirectiveKind};

/// A loop's body as a statement that `continue` only ends.
fn self_contained(body: Statement) -> Statement {
    let is_continue = |node| matches!(node, Node::Statement(Statement { kind: StatementKind::Continue, .. }));
    if Node::Statement(&body).path_to(&is_continue).is_none() {
        return body;
    }
    let span = body.span;
    Statement { kind: StatementKind::DoWhile { body: Box::new(body), condition: long(0, span) }, span }
}

/// The greatest of some counts. It halves them, since a choice repeats its operands.
fn greatest(counts: &[Expression]) -> Expression {
    if let [only] = counts {
        return only.clone();
    }
    let (low, high) = counts.split_at(counts.len() / 2);
    let (left, right, span) = (greatest(low), greatest(high), counts[0].span);
    choose(compare(Comparison::Less, left.clone(), right.clone(), span), right, left, span)
}

impl Sema<'_> {
    /// The fused loop if another directive wants it, and otherwise all the loops as a statement.
    pub(super) fn fused(
        &mut self,
        directive: &Directive,
        body: &syntax::Statement,
        wanted: i128,
    ) -> Checked<FoundNest> {
        let (mut sequence, span) = (self.fused_sequence(directive, body)?, directive.head.span);
        if wanted == 0 {
            let mut statements = Vec::new();
            for mut found in sequence {
                self.keep_loops(&mut found, 0)?;
                statements.push(found.nest.body);
                statements.extend(found.last_values.into_iter().map(|(_, it)| it));
            }
            return Ok(FoundNest::without_loops(block(statements, body.span)));
        }
        let message = match (sequence.len(), wanted) {
            (1, 1) => return Ok(sequence.remove(0)),
            (1, _) => format!("`fuse` generates one loop, and {wanted} nested ones are needed"),
            (count, _) => format!("this `fuse` leaves {count} loops in a row, and one is needed"),
        };
        self.error("invalid-loop", span, message)
    }

    /// The loops that are left. Each nest has one.
    fn fused_sequence(&mut self, directive: &Directive, body: &syntax::Statement) -> Checked<Vec<FoundNest>> {
        let mut sequence = self.loop_sequence(directive, body)?;
        let range = self.loop_range(directive, sequence.len())?;
        let parts = sequence.drain(range.clone()).collect();
        sequence.insert(range.start, self.fuse(parts)?);
        Ok(sequence)
    }

    fn loop_sequence(&mut self, directive: &Directive, body: &syntax::Statement) -> Checked<Vec<FoundNest>> {
        match &body.kind {
            Syntax::Block(items) if !items.is_empty() => {
                let parts = self.each(items, |sema, item| sema.loop_sequence(directive, item))?;
                Ok(parts.into_iter().flatten().collect())
            }
            _ if let Some((inner, body)) = as_transformation(body)
                && inner.head.name.kind() == DirectiveKind::Fuse =>
            {
                self.check_transformation(inner, 1).and_then(|()| self.fused_sequence(inner, body))
            }
            _ if is_loop(body) => {
                Ok(vec![self.in_block(body.span, |sema| sema.found_nest(directive, body, 1))?])
            }
            _ => self.error(
                "invalid-loop",
                body.span,
                "`fuse` takes a block that holds nothing but `for` loops",
            ),
        }
    }

    fn loop_range(&mut self, directive: &Directive, loops: usize) -> Checked<Range<usize>> {
        let Some(clause) = directive.clause(ClauseName::Looprange) else { return Ok(0..loops) };
        let numbers = self
            .each(&clause.arguments, |sema, it| sema.integer_constant(&it.expression, "a loop's number"))?;
        let message = match numbers[..] {
            [first @ (1..), count @ (1..)] if (first - 1).saturating_add(count) <= loops as i128 => {
                return Ok(first as usize - 1..(first - 1 + count) as usize);
            }
            [(1..), (1..)] => format!("this range goes beyond the {loops} loops that `fuse` finds"),
            _ => {
                "`looprange` needs the number of the first loop, counting from 1, and how many to fuse".into()
            }
        };
        self.error("invalid-clause", clause.span, message)
    }

    fn fuse(&mut self, parts: Vec<FoundNest>) -> Checked<FoundNest> {
        let trips = self.each(&parts, |sema, part| sema.trips(&part.nest.loops[0]))?;
        let (first, last) = (&parts[0].nest.loops[0], &parts[parts.len() - 1].nest.loops[0]);
        let span = first.span.to(last.span);
        let counted =
            self.counting(first, [long(0, span), greatest(&trips), long(1, span)], Comparison::Less);
        let (mut whole, mut bodies) = (FoundNest::without_loops(block(Vec::new(), span)), Vec::new());
        for (mut part, trips) in parts.into_iter().zip(trips) {
            let old = part.nest.loops.remove(0);
            self.compute_variable(&mut part, &old, counted.variable)?;
            let condition = compare(Comparison::Less, self.load(counted.variable, old.span), trips, old.span);
            let then = Box::new(self_contained(part.nest.body));
            bodies.push(Statement {
                kind: StatementKind::If { condition, then, otherwise: None },
                span: old.span,
            });
            whole.nest.ordered_variables.append(&mut part.nest.ordered_variables);
            whole.last_values.append(&mut part.last_values);
        }
        (whole.nest.loops, whole.nest.body) = (vec![counted], block(bodies, span));
        Ok(FoundNest { is_transformed: true, ..whole })
    }
}
