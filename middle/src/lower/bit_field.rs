//! Bit-fields. An access touches only the bytes that hold the field's bits, because the next byte may be
//! another memory location, which another thread may be writing (C11 3.14).

use ferry_frontend::ast::{BitField, Type};

use super::Lowerer;
use super::place::Place;
use super::types::is_signed;
use crate::ir::*;

pub(super) fn bytes_spanned(bits: BitField) -> u64 {
    (u64::from(bits.shift) + u64::from(bits.width)).div_ceil(8)
}

/// The `width` bits of a field that lie in one integer of memory.
struct Slice {
    offset: u64,
    word: Scalar,
    first_in_word: u64,
    first_in_field: u64,
    width: u64,
}

impl Slice {
    /// Selects the slice in its word.
    fn mask(&self) -> u128 {
        ((1 << self.width) - 1) << self.first_in_word
    }
}

/// Covers the field's bytes with integers of 8, 4, 2 and 1 bytes.
fn slices(bits: BitField) -> Vec<Slice> {
    let (mut offset, mut first_in_word, mut first_in_field) = (0, u64::from(bits.shift), 0);
    let mut slices = Vec::new();
    while first_in_field < u64::from(bits.width) {
        let bytes = 1 << (bytes_spanned(bits) - offset).min(8).ilog2();
        let word = Scalar::integer_of_size(bytes).expect("a small power of two");
        let width = (8 * bytes - first_in_word).min(u64::from(bits.width) - first_in_field);
        slices.push(Slice { offset, word, first_in_word, first_in_field, width });
        (offset, first_in_word, first_in_field) = (offset + bytes, 0, first_in_field + width);
    }
    slices
}

impl Lowerer<'_> {
    pub(super) fn read_bit_field(&mut self, place: &Place, bits: BitField, ty: &Type) -> Operand {
        let scalar = self.expect_scalar(ty);
        let mut field = None;
        for slice in slices(bits) {
            let home = self.word_of(place, &slice);
            let word = self.load_scalar(&home, slice.word);
            let low = self.shift(BinaryOp::UnsignedShiftRight, word, slice.first_in_word);
            let resized = self.builder.resize(low, scalar, false);
            let placed = self.shift(BinaryOp::ShiftLeft, resized, slice.first_in_field);
            field = Some(match field {
                Some(lower) => self.builder.binary(BinaryOp::Or, lower, placed),
                None => placed,
            });
        }
        self.fit_bit_field(field.unwrap_or(Operand::zero(scalar)), bits, ty)
    }

    pub(super) fn write_bit_field(&mut self, place: &Place, bits: BitField, value: &Operand) {
        for slice in slices(bits) {
            let constant = |bits| Operand::Constant(Constant::new(slice.word, bits));
            let home = self.word_of(place, &slice);
            let low = self.shift(BinaryOp::UnsignedShiftRight, value.clone(), slice.first_in_field);
            let mut word = self.builder.resize(low, slice.word, false);
            if slice.width < 8 * slice.word.size() {
                let placed = self.shift(BinaryOp::ShiftLeft, word, slice.first_in_word);
                let own = self.builder.binary(BinaryOp::And, placed, constant(slice.mask()));
                let old = self.load_to_keep(&home, slice.word);
                let others = self.builder.binary(BinaryOp::And, old, constant(!slice.mask()));
                word = self.builder.binary(BinaryOp::Or, others, own);
            }
            self.store_scalar(&home, word);
        }
    }

    /// The value of a field of type `ty` that holds the low bits of `value`.
    pub(super) fn fit_bit_field(&mut self, value: Operand, bits: BitField, ty: &Type) -> Operand {
        let unused = 8 * self.builder.type_of(&value).size() - u64::from(bits.width);
        let high = self.shift(BinaryOp::ShiftLeft, value, unused);
        let back = if is_signed(ty) { BinaryOp::SignedShiftRight } else { BinaryOp::UnsignedShiftRight };
        self.shift(back, high, unused)
    }

    fn word_of(&mut self, field: &Place, slice: &Slice) -> Place {
        Place { is_typed: false, ..self.part(field, slice.offset) }
    }

    fn shift(&mut self, op: BinaryOp, value: Operand, count: u64) -> Operand {
        if count == 0 {
            return value;
        }
        let count = Constant::new(self.builder.type_of(&value), count.into());
        self.builder.binary(op, value, Operand::Constant(count))
    }
}
