//! C's types on x86-64 Linux. An enumeration is its integer type, and a typedef is what it names.

use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};

use super::{Name, VariableId};

define_index_type! { pub struct RecordId = u32; }

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: TypeKind,
    /// An array's qualifiers are on its elements.
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub is_atomic: bool,
    /// From a typedef whose `aligned` attribute is below the type's own alignment. It does not make another type.
    pub lowered_align: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Integer(Integer),
    Float(Float),
    Complex(Float),
    Pointer(Arc<Type>),
    Array(Arc<Type>, Length),
    Function(Arc<FunctionType>),
    Record(RecordId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integer {
    Bool,
    Char,
    /// `char` under `-funsigned-char`, which is still another type than `unsigned char`.
    CharWithoutSign,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Int128,
    UnsignedInt128,
}

impl Integer {
    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::Char | Self::CharWithoutSign | Self::SignedChar | Self::UnsignedChar => 1,
            Self::Short | Self::UnsignedShort => 2,
            Self::Int | Self::UnsignedInt => 4,
            Self::Long | Self::UnsignedLong | Self::LongLong | Self::UnsignedLongLong => 8,
            Self::Int128 | Self::UnsignedInt128 => 16,
        }
    }

    pub fn is_signed(self) -> bool {
        use Integer::*;
        matches!(self, Char | SignedChar | Short | Int | Long | LongLong | Int128)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Float {
    Float16,
    Float,
    Double,
    LongDouble,
    Float128,
}

impl Float {
    pub fn size(self) -> u64 {
        match self {
            Self::Float16 => 2,
            Self::Float => 4,
            Self::Double => 8,
            Self::LongDouble | Self::Float128 => 16,
        }
    }

    /// The format of its operations and constants (C11 5.2.4.2.2p9), as in GCC.
    pub fn evaluated(self) -> Self {
        self.max(Self::Float)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Fixed(u64),
    /// A hidden `size_t` variable holds the number of elements. It is declared and set where the
    /// declarator or type name is evaluated.
    Variable(VariableId),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionType {
    pub result: Type,
    /// `None` without a prototype.
    pub parameters: Option<Vec<Type>>,
    pub is_variadic: bool,
}

#[derive(Debug)]
pub struct Record {
    pub tag: Option<Name>,
    pub is_union: bool,
    /// A GNU vector, whose fields are its lanes.
    pub is_vector: bool,
    /// `None` while the type is incomplete.
    pub layout: Option<RecordLayout>,
}

#[derive(Debug)]
pub struct RecordLayout {
    pub fields: Vec<Field>,
    /// The bit-fields as GCC sees them when it passes the record. Unnamed ones count, and one that fills a whole integer
    /// is that integer.
    pub passed_bit_fields: Vec<Field>,
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Option<Name>,
    pub ty: Type,
    pub offset: u64,
    pub bits: Option<BitField>,
}

/// A bit-field starts `shift` bits (fewer than eight) into the byte at its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    pub shift: u8,
    pub width: u8,
}

#[derive(Debug, Default)]
pub struct Types {
    pub records: IndexVec<RecordId, Record>,
}

impl Types {
    /// `None` for an incomplete type, or one whose size is known only at run time.
    pub fn size_of(&self, ty: &Type) -> Option<u64> {
        match &ty.kind {
            TypeKind::Void | TypeKind::Function(_) => None,
            TypeKind::Integer(integer) => Some(integer.size()),
            TypeKind::Float(float) => Some(float.size()),
            TypeKind::Complex(part) => Some(2 * part.size()),
            TypeKind::Pointer(_) => Some(8),
            TypeKind::Array(element, Length::Fixed(length)) => self.size_of(element)?.checked_mul(*length),
            TypeKind::Array(..) => None,
            TypeKind::Record(id) => Some(self.records[*id].layout.as_ref()?.size),
        }
    }

    /// The type and the number of a vector's lanes.
    pub fn as_vector(&self, ty: &Type) -> Option<(&Type, u64)> {
        let TypeKind::Record(id) = ty.kind else { return None };
        let lanes = &self.records[id].layout.as_ref().filter(|_| self.records[id].is_vector)?.fields;
        Some((&lanes.first()?.ty, lanes.len() as u64))
    }

    /// The alignment that a pointer to `ty` promises.
    pub fn promised_align(&self, ty: &Type) -> u64 {
        let lowered = ty.innermost_element().qualifiers.lowered_align;
        self.align_of(ty).min(lowered.map_or(u64::MAX, u64::from))
    }

    pub fn align_of(&self, ty: &Type) -> u64 {
        match &ty.kind {
            TypeKind::Complex(part) => part.size(),
            TypeKind::Array(element, _) => self.align_of(element),
            TypeKind::Record(id) => self.records[*id].layout.as_ref().map_or(1, |layout| layout.align),
            _ => self.size_of(ty).unwrap_or(1),
        }
    }
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Self {
        Self { kind, qualifiers: Qualifiers::default() }
    }
}
