//! What the host's C ABI needs to know of an aggregate's type.

use super::Scalar;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub size: u64,
    pub align: u64,
    pub contents: Contents,
    pub is_complex: bool,
    /// It holds no value, only padding.
    pub is_empty: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Scalar(Scalar),
    /// A `_Float16`, for which the IR has no scalar type.
    Half,
    /// A bit-field that touches so many bytes.
    Bits(u64),
    /// Also a complex number. `size` is the whole's.
    Array {
        element: Box<Contents>,
        size: u64,
    },
    /// With each member's offset. Those of a union overlap.
    Record {
        members: Vec<(u64, Contents)>,
        size: u64,
    },
    /// Too large for registers, whatever it holds.
    Large,
}
