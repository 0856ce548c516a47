//! The bytes that a list item names (OpenMP 5.2, 3.2.5).
//!
//! A section of several dimensions need not be contiguous, and its bounds may be known only at run time:
//! in `int g[6][6]`, `g[1:2][0:n]` is one run of bytes if `n` is 6, and otherwise two.

use ferry_frontend::ast::{self, TypeKind};

use super::DirectiveLowerer;
use crate::ir::*;
use crate::lower::types::pointee;

pub(super) struct ItemBytes {
    pub begin: Operand,
    /// The size of the named elements, without the gaps between them. It is negative if any length is negative.
    pub bytes: Operand,
    /// From the array or the pointer's target to `begin`.
    pub offset: Operand,
    /// Whether other bytes lie between the named elements. `None` where that cannot be.
    pub is_scattered: Option<Operand>,
    /// Outermost first.
    dimensions: Vec<Axis>,
}

pub(super) struct Axis {
    pub length: Operand,
    /// The bytes from one element to the next.
    pub stride: Operand,
}

/// The longest runs of bytes in a section.
pub(super) struct Runs {
    pub first: Operand,
    /// Of each.
    pub bytes: Operand,
    /// How they repeat, innermost first.
    pub axes: Vec<Axis>,
}

impl ItemBytes {
    pub fn runs(self, builder: &mut Builder<Construct>) -> Runs {
        let Self { begin: first, bytes, is_scattered, dimensions, .. } = self;
        let (Some(is_scattered), Some(innermost)) = (is_scattered, dimensions.last()) else {
            return Runs { first, bytes, axes: Vec::new() };
        };
        // From the inside out, a dimension joins the run for as long as the run fills its elements.
        let (mut run, mut axes, mut is_joined) = (innermost.stride.clone(), Vec::new(), Operand::bool(true));
        for Axis { length, stride } in dimensions.iter().rev() {
            let is_full = builder.compare(Predicate::Equal, &run, stride);
            is_joined = builder.binary(BinaryOp::And, is_joined, is_full);
            let longer = builder.binary(BinaryOp::Multiply, &run, length);
            run = builder.select(is_joined.clone(), longer, run);
            let runs = builder.select(is_joined.clone(), Operand::i64(1), length);
            let length = builder.select(is_scattered.clone(), runs, Operand::i64(1));
            axes.push(Axis { length, stride: stride.clone() });
        }
        Runs { first, bytes: builder.select(is_scattered, run, bytes), axes }
    }

    /// The bytes from the first named element to the end of the last.
    pub fn extent(&self, builder: &mut Builder<Construct>) -> Operand {
        let (Some(is_scattered), Some(innermost)) = (&self.is_scattered, self.dimensions.last()) else {
            return self.bytes.clone();
        };
        let spanned = self.dimensions.iter().fold(innermost.stride.clone(), |spanned, axis| {
            let steps = builder.binary(BinaryOp::Subtract, &axis.length, Operand::i64(1));
            let distance = builder.binary(BinaryOp::Multiply, steps, &axis.stride);
            builder.binary(BinaryOp::Add, spanned, distance)
        });
        builder.select(is_scattered.clone(), spanned, &self.bytes)
    }
}

/// A condition that may be known to be false.
fn unless_false(condition: Operand) -> Option<Operand> {
    (condition != Operand::bool(false)).then_some(condition)
}

/// A section is scattered if it takes a part of each of several rows.
fn takes_parts_of_rows(builder: &mut Builder<Construct>, dimensions: &[Axis]) -> Option<Operand> {
    let (mut rows, mut found) = (Operand::i64(1), None);
    for (outer, inner) in dimensions.iter().zip(dimensions.iter().skip(1)) {
        rows = builder.binary(BinaryOp::Multiply, rows, &outer.length);
        let taken = builder.binary(BinaryOp::Multiply, &inner.length, &inner.stride);
        let is_partial = unless_false(builder.compare(Predicate::NotEqual, taken, &outer.stride));
        let has_several = unless_false(builder.compare(Predicate::Less, Operand::i64(1), &rows));
        if let Some((is_partial, has_several)) = is_partial.zip(has_several) {
            let here = builder.binary(BinaryOp::And, is_partial, has_several);
            found = Some(builder.binary(BinaryOp::Or, found.unwrap_or(Operand::bool(false)), here));
        }
    }
    found
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn item_bytes(&mut self, item: &ast::Locator) -> ItemBytes {
        let mut ty = &item.base.ty;
        let mut origin = self.c.address(&item.base);
        if item.goes_through_pointer() {
            origin = self.c.builder.load(Scalar::Pointer, origin);
        }
        let (mut offset, mut count, mut dimensions) = (Operand::i64(0), Operand::i64(1), Vec::new());
        for section in &item.sections {
            let element = match &ty.kind {
                TypeKind::Array(element, _) => element,
                _ => pointee(ty),
            };
            let (start, length, mut stride) =
                (self.c.scalar(&section.start), self.c.scalar(&section.length), self.c.size_value(element));
            match section.row.as_ref().map(|row| self.c.scalar(row)) {
                Some(row) => stride = self.c.builder.binary(BinaryOp::Multiply, stride, row),
                None => ty = element,
            }
            let builder = &mut self.c.builder;
            let skipped = builder.binary(BinaryOp::Multiply, start, &stride);
            offset = builder.binary(BinaryOp::Add, offset, skipped);
            // Two negative lengths must not make a positive one.
            let is_negative = builder.compare(Predicate::Less, &count, Operand::i64(0));
            let product = builder.binary(BinaryOp::Multiply, &count, &length);
            count = builder.select(is_negative, count, product);
            let step = section.stride.as_ref().map(|step| self.c.scalar(step));
            let stride = step
                .into_iter()
                .fold(stride, |stride, step| self.c.builder.binary(BinaryOp::Multiply, stride, step));
            dimensions.push(Axis { length, stride });
        }
        let size = self.c.size_value(ty);
        // Elements with gaps between them are like rows of which only the first element is taken.
        if item.sections.last().is_some_and(|it| it.stride.is_some()) {
            dimensions.push(Axis { length: Operand::i64(1), stride: size.clone() });
        }
        let builder = &mut self.c.builder;
        let bytes = builder.binary(BinaryOp::Multiply, count, size);
        let is_scattered = takes_parts_of_rows(builder, &dimensions).map(|takes_parts| {
            let has_elements = builder.compare(Predicate::Less, Operand::i64(0), &bytes);
            builder.binary(BinaryOp::And, takes_parts, has_elements)
        });
        ItemBytes { begin: builder.offset(origin, &offset, 1), bytes, offset, is_scattered, dimensions }
    }

    /// Emits `body` with the start of each run.
    pub(super) fn for_each_start(
        &mut self,
        first: Operand,
        axes: &[Axis],
        body: &mut dyn FnMut(&mut Self, Operand),
    ) {
        let [inner @ .., Axis { length, stride }] = axes else { return body(self, first) };
        self.for_each_index(length.clone(), |this, index| {
            let distance = this.c.builder.binary(BinaryOp::Multiply, index, stride);
            let start = this.c.builder.offset(first, distance, 1);
            this.for_each_start(start, inner, body);
        });
    }
}
