//! `tile` and `unroll` (OpenMP 5.2, chapter 9), and 6.0's `interchange` and `reverse`.
//!
//! Each rewrites a nest into other canonical loops, so a directive around it divides those as it would any loop.
//! `tile sizes(4)` makes this of `for (i = a; i < b; i += s) S`, which has `n` iterations:
//!
//! ```c
//! for (long first = 0; first < n; first += 4)
//!   for (long k = first; k < min(first + 4, n); k++) { i = a + k * s; S }
//! ```

use ferry_diagnostics::Span;

use super::nest::FoundNest;
use crate::ast::BinaryOperator::{Add, Divide, Multiply, Subtract};
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::operator::{choose, compare, unary};
use crate::sema::statement::block;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::{ClauseName, DirectiveKind};

/// For `unroll partial` without a number.
const DEFAULT_FACTOR: i128 = 4;

/// The directive and its statement, if a statement is a transformation.
pub(super) fn as_transformation(statement: &syntax::Statement) -> Option<(&Directive, &syntax::Statement)> {
    let syntax::StatementKind::Directive(directive, Some(body)) = &statement.kind else { return None };
    directive.head.name.kind().is_transformation().then_some((directive, body))
}

pub(super) fn long(value: i128, span: Span) -> Expression {
    Expression::integer(value, Integer::Long, span)
}

impl Sema<'_> {
    /// A transformation whose loops no directive takes.
    pub(super) fn transformation(
        &mut self,
        directive: &Directive,
        body: &syntax::Statement,
    ) -> Checked<Statement> {
        // Unrolling keeps the order of the iterations, so it is left to the optimiser.
        if directive.head.name.kind() == DirectiveKind::Unroll
            && matches!(body.kind, syntax::StatementKind::For(..))
        {
            self.check_transformation(directive, 0)?;
            directive.clause(ClauseName::Partial).map(|clause| self.chunk(clause)).transpose()?;
            return Ok(self.substatement(body));
        }
        let FoundNest { nest, last_values, .. } =
            self.in_block(body.span, |sema| sema.transformed(directive, body, 0))?;
        Ok(block(
            [nest.body].into_iter().chain(last_values.into_iter().map(|(_, it)| it)).collect(),
            body.span,
        ))
    }

    /// The outermost `wanted` of the loops that a transformation generates.
    pub(super) fn transformed(
        &mut self,
        directive: &Directive,
        body: &syntax::Statement,
        wanted: i128,
    ) -> Checked<FoundNest> {
        let (name, span) = (directive.head.name, directive.head.span);
        self.check_transformation(directive, wanted)?;
        if name.kind() == DirectiveKind::Fuse {
            return self.fused(directive, body, wanted);
        }
        let sizes = self.tile_sizes(directive)?;
        let order =
            if name.kind() == DirectiveKind::Interchange { self.permutation(directive)? } else { vec![0] };
        let depth = sizes.as_ref().map_or(wanted.max(order.len() as i128), |sizes| sizes.len() as i128);
        if wanted > depth {
            return self.error(
                "invalid-loop",
                span,
                format!("this `{name}` leaves {depth} loops, and {wanted} are needed"),
            );
        }
        let mut found = self.found_nest(directive, body, depth.max(1))?;
        if let Some(inner) = found.nest.loops.iter().find(|it| it.uses_outer_variable) {
            return self.error(
                "invalid-loop",
                inner.span,
                format!("under `{name}`, a loop's bounds cannot depend on another's variable"),
            );
        }
        match sizes {
            Some(sizes) => self.tile(&mut found, sizes)?,
            None if name.kind() == DirectiveKind::Reverse => self.reverse(&mut found)?,
            None => {
                let permuted: Vec<_> = order.iter().map(|at| found.nest.loops[*at].clone()).collect();
                found.nest.loops.splice(..order.len(), permuted);
            }
        }
        self.keep_loops(&mut found, wanted as usize)?;
        Ok(FoundNest { is_transformed: true, ..found })
    }

    pub(super) fn check_transformation(&mut self, directive: &Directive, wanted: i128) -> Checked<()> {
        self.check_clause_names(directive)?;
        let check = |sema: &mut Self, clause: &syntax::Clause| match clause.name {
            ClauseName::Apply => sema.check_apply(clause, wanted),
            _ => sema.keywords_of(clause).map(drop),
        };
        self.each(&directive.clauses, check).map(drop)
    }

    /// Unrolling a generated loop keeps its order, and so is left to the optimiser, unless a directive wants that loop.
    fn check_apply(&mut self, clause: &syntax::Clause, wanted: i128) -> Checked<()> {
        const WITHOUT_EFFECT: [&str; 12] = [
            "nothing",
            "unroll",
            "full",
            "partial",
            "fused",
            "grid",
            "identity",
            "interchanged",
            "intratile",
            "offsets",
            "reversed",
            "unrolled",
        ];
        let help = "write the second transformation as a directive in front of this one";
        match clause.modifiers.iter().find(|it| !WITHOUT_EFFECT.contains(&&*it.word.name)) {
            Some(it) => self.refuse_with_help(it.word.span, format!("`{}` in `apply`", it.word.name), help),
            None if wanted > 0 => self.refuse_with_help(clause.span, "`apply` under another directive", help),
            None => Ok(()),
        }
    }

    /// `unroll partial(4)` generates the loop that `tile sizes(4)` does, and any other `unroll` none.
    fn tile_sizes(&mut self, directive: &Directive) -> Checked<Option<Vec<Expression>>> {
        let span = directive.head.span;
        let sizes = directive.clause(ClauseName::Sizes).or(directive.clause(ClauseName::Partial));
        Ok(Some(match (directive.head.name.kind(), sizes) {
            (DirectiveKind::Tile, Some(clause)) => self.each(&clause.arguments, |sema, size| {
                sema.at_least(&size.expression, 1, "the size of a tile")
            })?,
            (DirectiveKind::Tile, None) => {
                return self.error("missing-clause", span, "`tile` needs a `sizes` clause");
            }
            (DirectiveKind::Unroll, Some(clause)) => {
                vec![self.chunk(clause)?.unwrap_or(long(DEFAULT_FACTOR, span))]
            }
            (DirectiveKind::Unroll, _) => Vec::new(),
            _ => return Ok(None),
        }))
    }

    /// For each new loop, the position of the old.
    fn permutation(&mut self, directive: &Directive) -> Checked<Vec<usize>> {
        let Some(clause) = directive.clause(ClauseName::Permutation) else { return Ok(vec![1, 0]) };
        let numbers = self
            .each(&clause.arguments, |sema, it| sema.integer_constant(&it.expression, "a loop's number"))?;
        if !(1..=numbers.len() as i128).all(|number| numbers.contains(&number)) {
            let message = format!("`permutation` needs each number from 1 to {} once", numbers.len());
            return self.error("invalid-clause", clause.span, message);
        }
        Ok(numbers.into_iter().map(|number| number as usize - 1).collect())
    }

    fn tile(&mut self, found: &mut FoundNest, sizes: Vec<Expression>) -> Checked<()> {
        let mut points = Vec::new();
        for (index, size) in sizes.into_iter().enumerate() {
            let old = found.nest.loops[index].clone();
            let (trips, span) = (self.trips(&old)?, old.span);
            let tiles = self.counting(&old, [long(0, span), trips.clone(), size.clone()], Comparison::Less);
            let first = self.load(tiles.variable, span);
            // The two loops are told apart by their places.
            let (place, end) = (size.span, self.arithmetic(Add, first.clone(), size, span)?);
            let end = choose(compare(Comparison::Less, end.clone(), trips.clone(), span), end, trips, span);
            let inside = self.counting(&old, [first, end, long(1, span)], Comparison::Less);
            self.compute_variable(found, &old, inside.variable)?;
            found.nest.loops[index] = tiles;
            points.push(CanonicalLoop { span: place, ..inside });
        }
        found.nest.loops.append(&mut points);
        Ok(())
    }

    fn reverse(&mut self, found: &mut FoundNest) -> Checked<()> {
        let old = found.nest.loops[0].clone();
        let (trips, span) = (self.trips(&old)?, old.span);
        let last = self.arithmetic(Subtract, trips, long(1, span), span)?;
        found.nest.loops[0] =
            self.counting(&old, [last, long(0, span), long(-1, span)], Comparison::GreaterOrEqual);
        self.compute_variable(found, &old, found.nest.loops[0].variable)
    }

    /// A loop over numbers of the iterations of `old`.
    pub(super) fn counting(
        &mut self,
        old: &CanonicalLoop,
        [start, limit, step]: [Expression; 3],
        test: Comparison,
    ) -> CanonicalLoop {
        let name = self.unit.variables[old.variable].name.clone();
        let variable = self.hidden_variable(&name, Type::LONG, old.span);
        CanonicalLoop {
            variable,
            declares_variable: true,
            start,
            test,
            limit,
            step,
            uses_outer_variable: false,
            before: Vec::new(),
            after: Vec::new(),
            span: old.span,
        }
    }

    /// Makes the body compute the variable of `old` from the `number` of its iteration.
    pub(super) fn compute_variable(
        &mut self,
        found: &mut FoundNest,
        old: &CanonicalLoop,
        number: VariableId,
    ) -> Checked<()> {
        let value = self.value_in(old, self.load(number, old.span))?;
        found.start_body_with(vec![self.setting(old.variable, old.declares_variable, value)]);
        if !old.declares_variable {
            let past_the_end = self.trips(old).and_then(|trips| self.value_in(old, trips))?;
            found.last_values.push((old.variable, self.setting(old.variable, false, past_the_end)));
            found.nest.ordered_variables.push(old.variable);
        }
        Ok(())
    }

    fn value_in(&mut self, old: &CanonicalLoop, iteration: Expression) -> Checked<Expression> {
        let distance = self.arithmetic(Multiply, iteration, old.step.clone(), old.span)?;
        self.arithmetic(Add, old.start.clone(), distance, old.span)
    }

    /// As a `long`.
    pub(super) fn trips(
        &mut self,
        CanonicalLoop { start, test, limit, step, span, .. }: &CanonicalLoop,
    ) -> Checked<Expression> {
        let (start, limit, span) = (convert(start.clone(), &limit.ty), limit.clone(), *span);
        let is_entered = compare(*test, start.clone(), limit.clone(), span);
        let (ends, stride) = match test {
            Comparison::Less | Comparison::LessOrEqual => ([limit, start], step.clone()),
            _ => ([start, limit], unary(UnaryOperator::Negate, step.clone(), span)),
        };
        let [high, low] = ends.map(|it| if it.ty.is_pointer() { it } else { convert(it, &Type::SIZE) });
        let is_strict = matches!(test, Comparison::Less | Comparison::Greater);
        let mut trips = convert(self.arithmetic(Subtract, high, low, span)?, &Type::SIZE);
        for (operator, operand) in
            [(Subtract, long(is_strict.into(), span)), (Divide, stride), (Add, long(1, span))]
        {
            trips = self.arithmetic(operator, trips, operand, span)?;
        }
        Ok(choose(is_entered, convert(trips, &Type::LONG), long(0, span), span))
    }
}
