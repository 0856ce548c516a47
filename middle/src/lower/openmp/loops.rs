//! Canonical loops (OpenMP 5.2, 4.4.1): their trip counts, and the variable's value in each iteration.

use ferry_frontend::ast::{self, CanonicalLoop, Comparison, ExpressionKind, Leaf, TypeKind};

use super::{DirectiveLowerer, Saved};
use crate::expand::iterations::{count_trips, total_trips};
use crate::ir::*;
use crate::lower::types::{is_signed, pointee};
use crate::resolve::Directive;

/// A variable that has the value `start + index * step`.
pub(super) struct Progression {
    pub variable: ast::VariableId,
    start: Saved,
    /// An `I64` or `I128`. For a pointer, in bytes.
    step: Saved,
    /// Whether the loop cannot reach a value, or an offset from its start, beyond the variable's type.
    pub never_wraps: bool,
}

impl DirectiveLowerer<'_, '_> {
    /// Evaluates a loop's bounds, and gives its trip count.
    pub(super) fn canonical_loop(&mut self, canonical: &CanonicalLoop) -> (Progression, Operand) {
        let ty = &self.c.unit.variables[canonical.variable].ty;
        let (start, limit) = (self.c.scalar(&canonical.start), self.c.scalar(&canonical.limit));
        let step = self.c.scalar(&canonical.step);
        let step = self.step_in_bytes(ty, step);
        let trips = self.trip_count(canonical, &start, limit, &step);
        let rises = step.as_constant().is_some_and(|step| step.signed() > 0);
        let starts_at_zero_or_more = start.as_constant().is_some_and(|start| start.signed() >= 0);
        let never_wraps = is_signed(ty) && rises && starts_at_zero_or_more;
        let [start, step] = [start, step].map(|value| Saved::new(&mut self.c.builder, value));
        (Progression { variable: canonical.variable, start, step, never_wraps }, trips)
    }

    /// The progression of a `linear` variable, from its present value.
    pub(super) fn linear(
        &mut self,
        variable: ast::VariableId,
        step: Option<&ast::Expression>,
    ) -> Progression {
        let ty = &self.c.unit.variables[variable].ty;
        let step = step.map_or(Operand::i64(1), |step| self.c.scalar(step));
        let step = self.step_in_bytes(ty, step);
        let original = self.c.symbol(variable);
        let start = self.c.builder.load(self.c.expect_scalar(ty), original);
        let [start, step] = [start, step].map(|value| Saved::new(&mut self.c.builder, value));
        Progression { variable, start, step, never_wraps: false }
    }

    fn step_in_bytes(&mut self, ty: &ast::Type, step: Operand) -> Operand {
        if !matches!(ty.kind, TypeKind::Pointer(_)) {
            return step;
        }
        let (step, size) = (self.c.builder.resize(step, Scalar::I64, true), self.c.size_value(pointee(ty)));
        self.c.builder.binary(BinaryOp::Multiply, step, size)
    }

    fn trip_count(
        &mut self,
        canonical: &CanonicalLoop,
        start: &Operand,
        limit: Operand,
        step: &Operand,
    ) -> Operand {
        let variable_type = &self.c.unit.variables[canonical.variable].ty;
        let is_narrow = self.c.builder.type_of(start).size() <= 4;
        let builder = &mut self.c.builder;
        let (start, limit) = match builder.type_of(&limit) {
            Scalar::Pointer => {
                [start, &limit].map(|it| builder.cast(Cast::Reinterpret, it, Scalar::I64)).into()
            }
            ty => (builder.resize(start, ty, is_signed(variable_type)), limit),
        };
        let ty = builder.type_of(&limit);
        let step = builder.resize(step, ty, true);
        let (low, high, stride) = match canonical.test {
            Comparison::Less | Comparison::LessOrEqual => (start, limit, step),
            _ => (limit, start, builder.binary(BinaryOp::Subtract, Operand::zero(ty), step)),
        };
        let is_strict = matches!(canonical.test, Comparison::Less | Comparison::Greater);
        let predicate = match (is_signed(&canonical.limit.ty), is_strict) {
            (true, true) => Predicate::Less,
            (true, false) => Predicate::LessOrEqual,
            (false, true) => Predicate::UnsignedLess,
            (false, false) => Predicate::UnsignedLessOrEqual,
        };
        let trips = count_trips(builder, predicate, [low, high], stride);
        builder.resize(trips, if is_narrow { Scalar::I32 } else { Scalar::I64 }, false)
    }

    /// Gives the variable its value for an unsigned `index`.
    pub(super) fn progress(
        &mut self,
        progression: &Progression,
        variable: impl Into<Operand>,
        index: Operand,
    ) {
        let builder = &mut self.c.builder;
        let (start, step) = (progression.start.get(builder), progression.step.get(builder));
        let ty = builder.type_of(&start);
        let counting = if ty == Scalar::Pointer { Scalar::I64 } else { ty };
        let (index, step) = (builder.resize(index, counting, false), builder.resize(step, counting, true));
        let (multiply, add) = match progression.never_wraps && ty.size() >= 4 {
            true => (BinaryOp::SignedMultiply, BinaryOp::SignedAdd),
            false => (BinaryOp::Multiply, BinaryOp::Add),
        };
        let offset = builder.binary(multiply, index, step);
        let value = if ty == Scalar::Pointer {
            builder.offset(start, offset, 1)
        } else {
            builder.binary(add, start, offset)
        };
        builder.store(variable, value);
    }

    /// What the directive says of the order of its iterations. `None` if it keeps some order.
    pub(super) fn promise(&self) -> Option<Promise> {
        let clauses = &self.directive.clauses;
        self.promise_alone().filter(|_| !clauses.is_inscan && clauses.most_lanes.is_none())
    }

    /// The same for a whole loop that one thread meets.
    pub(super) fn promise_alone(&self) -> Option<Promise> {
        let Directive { syntax, clauses, .. } = self.directive;
        let is_only_simd = matches!(syntax.leaves[..], [Leaf::Simd] | [Leaf::Target, Leaf::Simd]);
        let is_ordered = clauses.is_ordered
            || clauses.is_inscan && clauses.most_lanes.is_some()
            || !clauses.conditional_last_values.is_empty()
            || self.follows_runs_of_body()
            || is_only_simd && clauses.condition(&Leaf::Simd).is_some();
        // In a scan, only its variables may pass from one iteration to another (OpenMP 5.2, 5.6).
        let is_lockstep = is_only_simd && !clauses.is_concurrent && !clauses.is_inscan;
        match (is_ordered, clauses.most_lanes.is_some(), is_lockstep) {
            (true, ..) => None,
            (_, true, _) => Some(Promise::Limited),
            (.., true) => Some(Promise::Lockstep),
            _ => Some(Promise::Independent),
        }
    }

    pub(super) fn in_lanes(&mut self, promise: Option<Promise>, lower: impl FnOnce(&mut Self)) {
        let Some(promise) = promise else { return lower(self) };
        let body = self.graph(lower);
        self.emit(ConstructKind::Lanes(promise), Some(body));
    }

    /// The trip count of a nest as an `I64`, if computing it here and now can do no harm.
    pub(super) fn harmless_trip_count(&mut self, nest: &ast::LoopNest) -> Option<Operand> {
        let is_known = |canonical: &CanonicalLoop| canonical.bounds().into_iter().all(is_harmless);
        rectangular(nest).iter().all(is_known).then(|| {
            let trips: Vec<_> = rectangular(nest).iter().map(|it| self.canonical_loop(it).1).collect();
            total_trips(&mut self.c.builder, trips)
        })
    }
}

/// The loops that are divided: those outside the first whose bounds depend on another, or that has code around it.
pub(super) fn rectangular(nest: &ast::LoopNest) -> &[CanonicalLoop] {
    &nest.loops[..nest.loops.iter().take_while(|canonical| !canonical.follows_outer_loops()).count()]
}

/// Whether an expression has no effect and cannot fault.
fn is_harmless(expression: &ast::Expression) -> bool {
    use ast::BinaryOperator::{Divide, Remainder};
    match &expression.kind {
        ExpressionKind::Integer(_) | ExpressionKind::Float(_) | ExpressionKind::Variable(_) => {
            !expression.ty.qualifiers.is_volatile
        }
        ExpressionKind::Load(operand)
        | ExpressionKind::Convert(operand)
        | ExpressionKind::Unary(_, operand)
        | ExpressionKind::Member { object: operand, .. } => is_harmless(operand),
        ExpressionKind::Binary(Divide | Remainder, left, right) => {
            is_harmless(left) && matches!(right.kind, ExpressionKind::Integer(1..0x8000_0000))
        }
        ExpressionKind::Binary(_, left, right) | ExpressionKind::Compare(_, left, right) => {
            is_harmless(left) && is_harmless(right)
        }
        ExpressionKind::Conditional { condition, then, otherwise } => {
            [condition, then, otherwise].into_iter().all(|part| is_harmless(part))
        }
        _ => false,
    }
}
