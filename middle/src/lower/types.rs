//! What the IR keeps of C's types: scalars, sizes and signatures.

use ferry_frontend::ast::{self, Float, Length, Type, TypeKind};

use super::Lowerer;
use crate::ir::*;

/// No larger aggregate travels in registers.
const LARGEST_CLASSIFIED: u64 = 32;

/// The type in which it is computed.
pub(super) fn float_scalar(float: Float) -> Scalar {
    match float {
        Float::Float16 | Float::Float => Scalar::F32,
        Float::Double => Scalar::F64,
        Float::LongDouble => Scalar::F80,
        Float::Float128 => Scalar::F128,
    }
}

pub(super) fn is_signed(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Integer(integer) if integer.is_signed())
}

pub(super) fn is_bool(ty: &Type) -> bool {
    ty.kind == TypeKind::Integer(ast::Integer::Bool)
}

pub(super) fn pointee(pointer: &Type) -> &Type {
    pointer.pointee().expect("the tree has a pointer here")
}

pub(super) fn function_type(ty: &Type) -> &ast::FunctionType {
    ty.as_function().expect("the tree has a function here")
}

impl Lowerer<'_> {
    /// `None` unless the type is an integer, real or pointer type. A [`_Float16`](super::half) is stored and passed as
    /// an aggregate is.
    pub(super) fn scalar_type(&self, ty: &Type) -> Option<Scalar> {
        match ty.kind {
            TypeKind::Integer(integer) => Scalar::integer_of_size(integer.size()),
            TypeKind::Float(Float::Float16) => None,
            TypeKind::Float(float) => Some(float_scalar(float)),
            TypeKind::Pointer(_) => Some(Scalar::Pointer),
            _ => None,
        }
    }

    pub(super) fn expect_scalar(&self, ty: &Type) -> Scalar {
        self.scalar_type(ty).expect("the tree has a scalar type here")
    }

    /// The bytes in a type, as an `I64`.
    pub(super) fn size_value(&mut self, ty: &Type) -> Operand {
        let (count, bytes) = self.factored_size(ty);
        self.product(count, Operand::size(bytes))
    }

    /// The size of a type as a count, known perhaps only at run time, of pieces of so many bytes.
    /// As in GNU C, `void` and functions take one byte.
    pub(super) fn factored_size(&mut self, ty: &Type) -> (Operand, u64) {
        let (element, length) = match (self.unit.types.size_of(ty), &ty.kind) {
            (None, TypeKind::Array(element, Length::Fixed(length))) => (element, Operand::size(*length)),
            (None, TypeKind::Array(element, Length::Variable(length))) => {
                let length = self.symbol(*length);
                (element, self.builder.load(Scalar::I64, length))
            }
            (bytes, _) => return (Operand::size(1), bytes.unwrap_or(1)),
        };
        let (count, bytes) = self.factored_size(element);
        (self.product(length, count), bytes)
    }

    pub(super) fn product(&mut self, left: Operand, right: Operand) -> Operand {
        match (left, right) {
            (one, other) | (other, one) if one == Operand::size(1) => other,
            (left, right) => self.builder.binary(BinaryOp::SignedMultiply, left, right),
        }
    }

    /// The signature of a function that is passed values of these types.
    pub(super) fn signature<'t>(
        &self,
        function: &ast::FunctionType,
        passed: impl IntoIterator<Item = &'t Type>,
    ) -> Signature {
        Signature {
            result: (function.result.kind != TypeKind::Void).then(|| self.passed(&function.result)),
            parameters: passed.into_iter().map(|ty| self.passed(ty)).collect(),
            named_parameters: function.parameters.as_ref().filter(|_| function.is_variadic).map(Vec::len),
        }
    }

    pub(super) fn passed(&self, ty: &Type) -> Passed {
        match self.scalar_type(ty) {
            Some(scalar) if scalar.size() >= 4 => Passed::Scalar(scalar, Extension::None),
            Some(scalar) if is_signed(ty) => Passed::Scalar(scalar, Extension::Sign),
            Some(scalar) => Passed::Scalar(scalar, Extension::Zero),
            None => Passed::Aggregate(Shape {
                size: self.unit.types.size_of(ty).unwrap_or(0),
                align: self.unit.types.align_of(ty),
                contents: self.contents(ty),
                is_complex: matches!(ty.kind, TypeKind::Complex(_)),
                is_empty: self.is_empty(ty),
            }),
        }
    }

    fn contents(&self, ty: &Type) -> Contents {
        let size = self.unit.types.size_of(ty).unwrap_or(0);
        match &ty.kind {
            _ if size > LARGEST_CLASSIFIED => Contents::Large,
            TypeKind::Float(Float::Float16) => Contents::Half,
            TypeKind::Complex(part) => {
                Contents::Array { element: Contents::Scalar(float_scalar(*part)).into(), size }
            }
            TypeKind::Array(element, _) => Contents::Array { element: self.contents(element).into(), size },
            // System V ABI 3.2.3: a vector has the classes of the floating type of its size.
            TypeKind::Record(id) if self.unit.types.records[*id].is_vector && [8, 16].contains(&size) => {
                Contents::Scalar(if size == 8 { Scalar::F64 } else { Scalar::F128 })
            }
            TypeKind::Record(id) => {
                let fields = self.unit.types.records[*id].layout.iter().flat_map(|layout| {
                    layout.fields.iter().filter(|field| field.bits.is_none()).chain(&layout.passed_bit_fields)
                });
                let member = |field: &ast::Field| match (field.bits, &field.ty.kind) {
                    (Some(ast::BitField { width: 0, .. }), _) | (_, TypeKind::Array(_, Length::Unknown)) => {
                        None
                    }
                    (Some(bits), _) => {
                        Some((field.offset, Contents::Bits(super::bit_field::bytes_spanned(bits))))
                    }
                    (None, _) => Some((field.offset, self.contents(&field.ty))),
                };
                Contents::Record { members: fields.filter_map(member).collect(), size }
            }
            _ => self.scalar_type(ty).map_or(Contents::Large, Contents::Scalar),
        }
    }

    fn is_empty(&self, ty: &Type) -> bool {
        match &ty.kind {
            TypeKind::Array(_, Length::Fixed(0)) => true,
            TypeKind::Array(element, _) => self.is_empty(element),
            TypeKind::Record(id) => {
                let mut fields = self.unit.types.records[*id].layout.iter().flat_map(|layout| &layout.fields);
                fields.all(|field| self.is_empty(&field.ty))
            }
            _ => false,
        }
    }
}
