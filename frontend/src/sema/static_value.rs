//! Works out the bytes and addresses that a static variable starts with.

use super::constant::Constant;
use super::{Checked, Sema};
use crate::ast::*;
use crate::real::Real;

/// Pieces that are written in order of their offsets. A write may overlap the last run of bytes.
#[derive(Default)]
struct Image {
    pieces: Vec<StaticPiece>,
}

impl Image {
    /// `None` if the range lies before the last piece's start, or in an address.
    fn bytes(&mut self, offset: u64, length: usize) -> Option<&mut [u8]> {
        if self.end() < offset
            || !matches!(self.pieces.last(), Some(StaticPiece { value: StaticValue::Bytes(_), .. }))
        {
            self.push(offset, StaticValue::Bytes(Vec::new()))?;
        }
        let StaticPiece { offset: start, value: StaticValue::Bytes(run) } = self.pieces.last_mut()? else {
            return None;
        };
        let at = offset.checked_sub(*start)? as usize;
        run.resize(run.len().max(at + length), 0);
        Some(&mut run[at..at + length])
    }

    fn end(&self) -> u64 {
        self.pieces.last().map_or(0, |piece| match &piece.value {
            StaticValue::Bytes(run) => piece.offset + run.len() as u64,
            StaticValue::Address { .. } => piece.offset + 8,
        })
    }

    fn push(&mut self, offset: u64, value: StaticValue) -> Option<()> {
        (self.end() <= offset).then(|| self.pieces.push(StaticPiece { offset, value }))
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Option<()> {
        self.bytes(offset, bytes.len())?.copy_from_slice(bytes);
        Some(())
    }

    fn write_real(&mut self, offset: u64, real: Real) -> Option<()> {
        self.write(offset, &real.bits.to_le_bytes()[..real.format.size() as usize])
    }

    fn write_bits(&mut self, offset: u64, BitField { shift, width }: BitField, value: u128) -> Option<()> {
        let (shift, width) = (usize::from(shift), usize::from(width));
        let bytes = self.bytes(offset, (shift + width).div_ceil(8))?;
        for bit in 0..width {
            let (byte, place) = (&mut bytes[(shift + bit) / 8], (shift + bit) % 8);
            *byte = *byte & !(1 << place) | ((value >> bit & 1) as u8) << place;
        }
        Some(())
    }
}

impl Sema<'_> {
    pub(super) fn static_pieces(
        &mut self,
        ty: &Type,
        initializer: &Initializer,
    ) -> Checked<Vec<StaticPiece>> {
        let mut image = Image::default();
        for store in &initializer.stores {
            if self.write_store(&mut image, store).is_none() {
                return self.error(
                    "not-constant",
                    store.value.span,
                    "the initializer of a static variable must be a constant",
                );
            }
        }
        let is_zero = |piece: &StaticPiece| matches!(&piece.value, StaticValue::Bytes(run) if run.iter().all(|byte| *byte == 0));
        // Past the end of the type, in a flexible array member, zeros still give the variable its size.
        if Some(image.end()) <= self.unit.types.size_of(ty) {
            image.pieces.retain(|piece| !is_zero(piece));
        }
        Ok(image.pieces)
    }

    fn write_store(
        &self,
        image: &mut Image,
        InitialStore { offset, bits, value }: &InitialStore,
    ) -> Option<()> {
        if let ExpressionKind::String(bytes) = &value.kind {
            return image.write(*offset, bytes);
        }
        if let Some(pieces) = self.pieces_read_by(value) {
            return pieces.iter().try_for_each(|piece| match &piece.value {
                StaticValue::Bytes(bytes) => image.write(offset + piece.offset, bytes),
                address => image.push(offset + piece.offset, address.clone()),
            });
        }
        match (self.evaluate(value, true)?, bits) {
            (Constant::Integer(integer), Some(bits)) => image.write_bits(*offset, *bits, integer),
            (_, Some(_)) => None,
            (Constant::Integer(integer), _) => {
                image.write(*offset, &integer.to_le_bytes()[..self.unit.types.size_of(&value.ty)? as usize])
            }
            (Constant::Real(real), _) if value.ty.is_half() => {
                image.write_real(*offset, real.convert(Float::Float16))
            }
            (Constant::Real(real), _) => image.write_real(*offset, real),
            (Constant::Complex(real, imaginary), _) => {
                image.write_real(*offset, real)?;
                image.write_real(offset + real.format.size(), imaginary)
            }
            (Constant::Address(of, addend), _) => image.push(*offset, StaticValue::Address { of, addend }),
        }
    }

    /// GNU C lets a compound literal or a `const` structure initialize a static one.
    fn pieces_read_by(&self, value: &Expression) -> Option<&[StaticPiece]> {
        let ExpressionKind::Load(object) = &value.kind else { return None };
        let ExpressionKind::Variable(id) = object.kind else { return None };
        let variable = &self.unit.variables[id];
        let Storage::Static(storage) = &variable.storage else { return None };
        let is_const_record =
            variable.ty.qualifiers.is_const && !variable.ty.is_scalar() && self.initialized.contains(&id);
        storage.definition.as_deref().filter(|_| variable.is_hidden || is_const_record)
    }
}
