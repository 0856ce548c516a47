//! Tests in the kernel, just before a loop, whether its iterations are apart. If they are not, one worker runs it.
//!
//! ```c
//! for (int j = 0; j < n; j++) to[i][j] = 2 * grid->cells[i * n + j];
//!
//! for (int j = 0; j < ny; j++)
//!   for (int k = 0; k < nz; k++) a[(i * rows + j) * pitch + k] = 0;
//! ```
//!
//! No launch can vouch for pointers that a kernel loads. But in the first loop both addresses move by a fixed step, so their
//! first values and the trips tell which bytes it touches. In the second, the rows are apart if `pitch - nz` is not negative.

use super::behaviour::{Event, ScopeId};
use super::edit::CodeBuilder;
use super::legality::Legality;
use super::recompute::{Address, Reader, Sum};
use super::value::{Atom, AtomId, Polynomial};
use crate::ir::*;

/// Two strided walks through one array usually interleave, so a test would fail. Rows with such a step do not.
const LONGEST_ROW_STEP: i64 = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum LoopTest {
    Arrays(OverlapTest),
    /// What a stride has to spare, which must not be negative.
    Stride(Sum),
}

impl LoopTest {
    /// Whether it passes. The loop must have an iteration, since the test repeats loads of that.
    pub fn emit(&self, builder: &mut CodeBuilder, trips: &Operand) -> Operand {
        match self {
            Self::Arrays(test) => test.emit(builder, trips),
            Self::Stride(gap) => {
                let gap = gap.emit(builder);
                builder.compare(Predicate::LessOrEqual, Operand::i64(0), gap)
            }
        }
    }

    pub fn is_of_strides(&self) -> bool {
        matches!(self, Self::Stride(_))
    }
}

/// A write and another access, which must be apart or else at the same address in each iteration.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct OverlapTest([Walk; 2]);

#[derive(Clone, Debug, PartialEq)]
struct Walk {
    start: Address,
    step: Sum,
    bytes: u64,
}

impl OverlapTest {
    /// `None` if the addresses cannot be worked out before the loop, or are likely to overlap.
    pub fn of(legality: &Legality, inner: ScopeId, write: &Event, other: &Event) -> Option<Self> {
        let scope = &legality.found.scopes[inner];
        (scope.children.is_empty() && scope.trips.len() == 1).then_some(())?;
        let reader = Reader { legality, inner };
        let [(first, step), (second, other_step)] = [reader.line(write)?, reader.line(other)?];
        let gap = first.plus(-1, &second)?.as_constant();
        let is_row = step.as_constant().is_some_and(|it| it.abs() <= LONGEST_ROW_STEP);
        let may_pass =
            write.base != other.base || step == other_step && (gap == Some(0) || gap.is_none() && is_row);
        let is_too_short = step.as_constant().is_some_and(|it| Some(it.unsigned_abs()) < write.bytes);
        (may_pass && !is_too_short).then_some(())?;
        Some(Self([reader.walk(write, &first, &step)?, reader.walk(other, &second, &other_step)?]))
    }

    fn emit(&self, builder: &mut CodeBuilder, trips: &Operand) -> Operand {
        let (zero, trips) = (Operand::i64(0), builder.resize(trips, Scalar::I64, false));
        let later_trips = builder.binary(BinaryOp::Subtract, trips, Operand::i64(1));
        let [first, second] = self.0.each_ref().map(|Walk { start, step, bytes }| {
            let (start, step) = (start.emit(builder), step.emit(builder));
            let reach = builder.binary(BinaryOp::Multiply, &step, &later_trips);
            let (last, falls) =
                (builder.offset(&start, reach, 1), builder.compare(Predicate::Less, &step, &zero));
            let (low, high) =
                (builder.select(falls.clone(), &last, &start), builder.select(falls, &start, last));
            (start, step, low, builder.offset(high, Operand::size(*bytes), 1))
        });
        let ((start, step, low, end), (other_start, other_step, other_low, other_end)) = (first, second);
        let [before, after] = [(end, other_low), (other_end, low)]
            .map(|(end, low)| builder.compare(Predicate::UnsignedLessOrEqual, end, low));

        let widest = self.0[0].bytes.max(self.0[1].bytes) as i64;
        let rises = builder.compare(Predicate::LessOrEqual, Operand::i64(widest), &step);
        let falls = builder.compare(Predicate::LessOrEqual, &step, Operand::i64(-widest));
        let mut is_in_step = builder.binary(BinaryOp::Or, rises, falls);
        for (own, other) in [(start, other_start), (step, other_step)] {
            let is_equal = builder.compare(Predicate::Equal, own, other);
            is_in_step = builder.binary(BinaryOp::And, is_in_step, is_equal);
        }
        let is_apart = builder.binary(BinaryOp::Or, before, after);
        builder.binary(BinaryOp::Or, is_apart, is_in_step)
    }
}

impl Reader<'_> {
    /// An access's offset in the first iteration, and its step.
    fn line(&self, event: &Event) -> Option<(Polynomial, Polynomial)> {
        let is_index = |atom: &AtomId| self.legality.found.atoms[*atom].atom == Atom::Index(self.inner, 0);
        let mut parts = [Polynomial::default(), Polynomial::default()];
        for (atoms, factor) in &event.offset.sum.0 {
            let (indices, others): (Vec<AtomId>, Vec<AtomId>) = atoms.iter().copied().partition(is_index);
            let part = parts.get_mut(indices.len())?;
            *part = part.plus(*factor, &Polynomial::term(others, 1))?;
        }
        (!event.offset.wraps).then(|| parts.into())
    }

    fn walk(&self, event: &Event, first: &Polynomial, step: &Polynomial) -> Option<Walk> {
        Some(Walk { start: self.address(event.base, first)?, step: self.sum(step)?, bytes: event.bytes? })
    }
}
