//! Floating-point constants in the target's formats, exactly rounded.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Status};

use crate::ast::{BinaryOperator, Float, Integer};

/// Evaluates `$body` with `$F` as the soft-float type of `$format`.
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        match $format {
            Float::Float16 => {
                type $F = Half;
                $body
            }
            Float::Float => {
                type $F = Single;
                $body
            }
            Float::Double => {
                type $F = Double;
                $body
            }
            Float::LongDouble => {
                type $F = X87DoubleExtended;
                $body
            }
            Float::Float128 => {
                type $F = Quad;
                $body
            }
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Real {
    pub format: Float,
    pub bits: u128,
}

impl Real {
    pub fn zero(format: Float) -> Self {
        Self { format, bits: 0 }
    }

    pub fn infinity(format: Float) -> Self {
        Self { format, bits: in_format!(format, F => F::INFINITY.to_bits()) }
    }

    pub fn nan(format: Float, is_signaling: bool) -> Self {
        Self {
            format,
            bits: in_format!(format, F => if is_signaling { F::snan(None) } else { F::NAN }.to_bits()),
        }
    }

    pub fn smallest_normal(format: Float) -> Self {
        Self { format, bits: in_format!(format, F => F::smallest_normalized().to_bits()) }
    }

    pub fn parse(text: &str, format: Float) -> Option<Self> {
        Some(Self { format, bits: in_format!(format, F => text.parse::<F>().ok()?.to_bits()) })
    }

    pub fn from_integer(bits: u128, from: Integer, format: Float) -> Self {
        let bits = in_format!(format, F => {
            if from.is_signed() { F::from_i128(from.value_of(bits)) } else { F::from_u128(bits) }.value.to_bits()
        });
        Self { format, bits }
    }

    /// `None` if the value is out of the type's range.
    pub fn to_integer(self, to: Integer) -> Option<u128> {
        let width = 8 * to.size() as usize;
        let result = in_format!(self.format, F => {
            let value = F::from_bits(self.bits);
            if to.is_signed() { value.to_i128(width).map(|it| to.truncate(it)) } else { value.to_u128(width) }
        });
        (!result.status.contains(Status::INVALID_OP)).then_some(result.value)
    }

    pub fn convert(self, format: Float) -> Self {
        if format == self.format {
            return self;
        }
        let bits = in_format!(self.format, From => in_format!(format, To => {
            FloatConvert::<To>::convert(From::from_bits(self.bits), &mut false).value.to_bits()
        }));
        Self { format, bits }
    }

    pub fn is_zero(self) -> bool {
        in_format!(self.format, F => F::from_bits(self.bits).is_zero())
    }

    pub fn is_negative(self) -> bool {
        in_format!(self.format, F => F::from_bits(self.bits).is_negative())
    }

    pub fn negated(self) -> Self {
        Self { bits: in_format!(self.format, F => (-F::from_bits(self.bits)).to_bits()), ..self }
    }

    pub fn apply(self, operator: BinaryOperator, other: Self) -> Option<Self> {
        let bits = in_format!(self.format, F => {
            let (a, b) = (F::from_bits(self.bits), F::from_bits(other.bits));
            let result = match operator {
                BinaryOperator::Add => a + b,
                BinaryOperator::Subtract => a - b,
                BinaryOperator::Multiply => a * b,
                BinaryOperator::Divide => a / b,
                _ => return None,
            };
            result.value.to_bits()
        });
        Some(Self { bits, ..self })
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        in_format!(self.format, F => F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
    }
}

impl std::fmt::Display for Real {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.format {
            Float::Float16 => write!(formatter, "{}", Half::from_bits(self.bits)),
            Float::Float => write!(formatter, "{:?}", f32::from_bits(self.bits as u32)),
            Float::Double => write!(formatter, "{:?}", f64::from_bits(self.bits as u64)),
            Float::LongDouble => write!(formatter, "{}", X87DoubleExtended::from_bits(self.bits)),
            Float::Float128 => write!(formatter, "{}", Quad::from_bits(self.bits)),
        }
    }
}
