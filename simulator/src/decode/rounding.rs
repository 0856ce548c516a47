//! Floating-point rules that the host has no instruction for: directed rounding (PTX 6.5.2), the 16-bit
//! formats, and a vector `ex2`.

use super::integer::with_type;
use crate::syntax::{Class, Type};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

pub const NEAREST: Round = Round::NearestTiesToEven;

pub const MODES: [(&str, Round); 4] = [
    ("rn", NEAREST),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

pub const INTEGER_MODES: [(&str, Round); 4] = [
    ("rni", NEAREST),
    ("rzi", Round::TowardZero),
    ("rmi", Round::TowardNegative),
    ("rpi", Round::TowardPositive),
];

/// Evaluates `$body` with `$F` as the software float of a type.
macro_rules! with_format {
    ($ty:expr, $F:ident => $body:expr) => {
        match ($ty.class, $ty.bits) {
            (Class::BrainFloat, _) => with_type!($F = BFloat, $body),
            (_, 16) => with_type!($F = Half, $body),
            (_, 32) => with_type!($F = Single, $body),
            _ => with_type!($F = Double, $body),
        }
    };
}

fn unpack<F: Float>(raw: u64) -> F {
    F::from_bits(u128::from(raw) & ((1 << F::BITS) - 1))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
}

/// Any format and any rounding, slowly.
pub fn exact(operation: Arithmetic, ty: Type, round: Round, [a, b, c, _]: [u64; 4]) -> u64 {
    with_format!(ty, F => {
        let (a, b) = (unpack::<F>(a), unpack(b));
        let result = match operation {
            Arithmetic::Add => a.add_r(b, round),
            Arithmetic::Subtract => a.sub_r(b, round),
            Arithmetic::Multiply => a.mul_r(b, round),
            Arithmetic::Divide => a.div_r(b, round),
            Arithmetic::MultiplyAdd => a.mul_add_r(b, unpack(c), round),
        };
        result.value.to_bits() as u64
    })
}

pub fn from_integer(ty: Type, round: Round, value: i128) -> u64 {
    with_format!(ty, F => F::from_i128_r(value, round).value.to_bits() as u64)
}

/// Goes through `f64`, which holds every format exactly.
pub fn change_format(to: Type, from: Type, round: Round, raw: u64) -> u64 {
    let wide: Double = with_format!(from, F => unpack::<F>(raw).convert(&mut false).value);
    with_format!(to, F => FloatConvert::<F>::convert_r(wide, round, &mut false).value.to_bits() as u64)
}

/// Corrects a square root that was rounded to nearest.
pub fn square_root(a: f64, round: Round) -> f64 {
    // Scaling keeps the remainder from underflowing.
    let scale = if a < 1.0 { 2f64.powi(256) } else { 1.0 };
    let (scaled, root) = (a * scale * scale, a.sqrt());
    let excess = (root * scale).mul_add(root * scale, -scaled);
    match round {
        Round::TowardPositive if excess < 0.0 => root.next_up(),
        Round::TowardZero | Round::TowardNegative if excess > 0.0 => root.next_down(),
        _ => root,
    }
}

/// `fma.f32` with directed rounding, without branches: libdevice's `expf` depends on it.
#[inline(always)]
pub fn directed_fma(a: f32, b: f32, c: f32, round: Round) -> f32 {
    // Rounding down is rounding up with every sign changed, the sign of an exact zero included.
    let flip = u32::from(round == Round::TowardNegative) << 31;
    let signed = |value: f32| f32::from_bits(value.to_bits() ^ flip);
    // The product is exact, and `sum + error` is exactly the answer (Knuth's two-sum).
    let (product, addend) = (f64::from(signed(a)) * f64::from(b), f64::from(signed(c)));
    let sum = product + addend;
    let part = sum - product;
    let error = (product - (sum - part)) + (addend - part);
    let near = sum as f32;
    // The magnitude that `near` lacks, which is NaN where the answer is not finite.
    let lack = (sum - f64::from(near) + error) * 1f64.copysign(sum);
    let away = (round != Round::TowardZero) & near.is_sign_positive();
    let (up, down) = (u32::from(away & (lack > 0.0)), u32::from(!away & (lack < 0.0)));
    signed(f32::from_bits(near.to_bits().wrapping_add(up).wrapping_sub(down)))
}

/// Two to a power, within one unit in the last place, in a form that vectorises.
#[inline(always)]
pub fn exp2(a: f32) -> f32 {
    const ROUNDER: f32 = 12582912.0;
    const LN_2: f32 = std::f32::consts::LN_2;
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
    let shifted = a.clamp(-160.0, 130.0) + ROUNDER;
    let whole = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let x = (a.clamp(-160.0, 130.0) - (shifted - ROUNDER)) * LN_2;
    let mut series = 1.0f32 / 5040.0;
    for coefficient in [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(x, coefficient);
    }
    // Scaling in two steps reaches the subnormals and infinity.
    let power = |exponent: i32| f32::from_bits((exponent.wrapping_add(127) as u32) << 23);
    series * power(whole >> 1) * power(whole.wrapping_sub(whole >> 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directed_fma_agrees_with_software_floats() {
        let magnitudes =
            [0.0, 1e-45, 1e-38, 1e-20, 0.1, 1.0, 1.0 + f32::EPSILON, 3.0, 1e20, f32::MAX, f32::INFINITY];
        let values: Vec<f32> = magnitudes.into_iter().flat_map(|value| [value, -value]).collect();
        let triples = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
        for ((a, b), &c) in triples.flat_map(|pair| values.iter().map(move |c| (pair, c))) {
            let raw = [a, b, c, 0.0].map(|value| u64::from(value.to_bits()));
            for round in [Round::TowardZero, Round::TowardNegative, Round::TowardPositive] {
                let want = f32::from_bits(exact(Arithmetic::MultiplyAdd, Type::F32, round, raw) as u32);
                let got = directed_fma(a, b, c, round);
                assert!(
                    got.to_bits() == want.to_bits() || got.is_nan() && want.is_nan(),
                    "{a} {b} {c} {round:?}: {got}"
                );
            }
        }
    }

    #[test]
    fn exp2_is_within_one_unit() {
        for step in -170_000..140_000 {
            let a = step as f32 / 1000.0;
            assert!(exp2(a).to_bits().abs_diff((f64::from(a).exp2() as f32).to_bits()) <= 1, "{a}");
        }
        assert_eq!([exp2(f32::NEG_INFINITY), exp2(f32::INFINITY), exp2(3.0)], [0.0, f32::INFINITY, 8.0]);
        assert!(exp2(f32::NAN).is_nan());
    }
}
