//! Floating-point arithmetic (PTX 9.7.3, and 9.7.4 for the 16-bit formats).
//!
//! An approximate instruction gives a result at least as close as the manual promises, which need not be
//! the bits that a GPU gives.

use super::Decoded;
use super::function::Decoder;
use super::integer::with_type;
use super::rounding::{self, Arithmetic, MODES, NEAREST};
use crate::execute::lanes::{Handler, each, map1, map2, map3};
use crate::program::Operand;
use crate::syntax::{Argument, Class, Type};
use rustc_apfloat::Round;

/// Evaluates `$body` with `$T` as `f32` or `f64`.
macro_rules! with_float {
    ($ty:expr, $T:ident => $body:expr) => {
        if $ty.is_wide() { with_type!($T = f64, $body) } else { with_type!($T = f32, $body) }
    };
}

pub(super) use with_float;

fn arithmetic(operation: Arithmetic, ty: Type, round: Round) -> Handler {
    match operation {
        Arithmetic::MultiplyAdd if ty == Type::F32 && round != NEAREST => map3(
            #[inline(always)]
            move |a, b, c| rounding::directed_fma(a, b, c, round),
        ),
        _ if round != NEAREST || ty.bits == 16 => {
            each(move |sources| rounding::exact(operation, ty, round, sources))
        }
        Arithmetic::Add => with_float!(ty, T => map2(|a: T, b: T| a + b)),
        Arithmetic::Subtract => with_float!(ty, T => map2(|a: T, b: T| a - b)),
        Arithmetic::Multiply => with_float!(ty, T => map2(|a: T, b: T| a * b)),
        Arithmetic::Divide => with_float!(ty, T => map2(|a: T, b: T| a / b)),
        Arithmetic::MultiplyAdd => with_float!(ty, T => map3(T::mul_add)),
    }
}

/// `min` and `max` prefer a number to a NaN, unless `.NaN` says otherwise, and put -0 below +0.
fn extremum(ty: Type, least: bool, keeps_nan: bool) -> Handler {
    with_float!(ty, T => match (least, keeps_nan) {
        (_, true) => map2(move |a: T, b: T| match a.is_nan() || b.is_nan() {
            true => T::NAN,
            false => if a.total_cmp(&b).is_lt() == least { a } else { b },
        }),
        (true, _) => map2(|a: T, b: T| if a == b { T::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }),
        (false, _) => map2(|a: T, b: T| if a == b { T::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }),
    })
}

fn square_root(ty: Type, round: Round) -> Handler {
    if round == NEAREST {
        return with_float!(ty, T => map1(T::sqrt));
    }
    each(move |[a, ..]| {
        let root =
            rounding::square_root(f64::from_bits(rounding::change_format(Type::F64, ty, NEAREST, a)), round);
        rounding::change_format(ty, Type::F64, round, root.to_bits())
    })
}

fn transcendental(function: fn(f64) -> f64) -> Handler {
    each(move |[a, ..]| (function(f32::from_bits(a as u32).into()) as f32).to_bits().into())
}

/// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64` read and write only the upper word.
fn coarse(function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Handler {
    const UPPER: u64 = u64::MAX << 32;
    map1(move |a: u64| {
        if f64::from_bits(a).is_nan() {
            UPPER & u64::MAX >> 1
        } else {
            function(f64::from_bits(a & UPPER)).to_bits() & UPPER
        }
    })
}

/// `div.approx` multiplies by a reciprocal, which is zero for a divisor above 2^126.
fn approximate_quotient(a: f32, b: f32) -> f32 {
    if b.abs() > 1.0 / f32::MIN_POSITIVE { a * 0f32.copysign(b) } else { a / b }
}

/// `.ftz`: a subnormal becomes a zero of its sign.
pub fn flush(ty: Type) -> Handler {
    match (ty.class, ty.bits) {
        (Class::BrainFloat, _) => map1(|a: u32| if a & 0x7f80 == 0 { a & 0x8000 } else { a }),
        (_, 16) => map1(|a: u32| if a & 0x7c00 == 0 { a & 0x8000 } else { a }),
        _ => {
            with_float!(ty, T => map1(|a: T| if a.abs() < T::MIN_POSITIVE { T::copysign(0.0, a) } else { a }))
        }
    }
}

/// `.sat`: clamps to [0, 1], and a NaN becomes zero.
pub fn saturate(ty: Type) -> Handler {
    if ty.bits > 16 {
        return with_float!(ty, T => map1(|a: T| if a > 0.0 { a.min(1.0) } else { 0.0 }));
    }
    let one = rounding::from_integer(ty, NEAREST, 1);
    let is_positive = move |a| f64::from_bits(rounding::change_format(Type::F64, ty, NEAREST, a)) > 0.0;
    each(move |[a, ..]| if is_positive(a) { one.min(a & 0xffff) } else { 0 })
}

pub fn change_format(to: Type, from: Type, round: Round) -> Handler {
    match (to, from) {
        (Type::F64, Type::F32) => map1(|a: f32| f64::from(a)),
        (Type::F32, Type::F64) if round == NEAREST => map1(|a: f64| a as f32),
        _ => each(move |[a, ..]| rounding::change_format(to, from, round, a)),
    }
}

impl<'a> Decoder<'a, '_, '_> {
    pub fn float(&mut self, name: &str, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(Type::is_float)?;
        let count = match name {
            "fma" | "mad" => 3,
            "add" | "sub" | "mul" | "div" | "min" | "max" | "copysign" => 2,
            _ => 1,
        };
        let (result, sources) = self.operands(arguments, ty, &[ty; 3][..count])?;
        self.by_halves(ty, result, &sources, |decoder, ty, result, sources| {
            let (flushes, saturates) = (decoder.modifiers.flag("ftz"), decoder.modifiers.flag("sat"));
            let sources: Vec<_> =
                sources.iter().map(|&source| decoder.flushed(source, ty, flushes)).collect();
            decoder.float_operation(name, ty, flushes, result, &sources)?;
            decoder.finish_float(result, ty, flushes, saturates);
            Ok(())
        })
    }

    pub fn flushed(&mut self, source: Operand, ty: Type, flushes: bool) -> Operand {
        if flushes { self.compute(flush(ty), ty.is_wide(), &[source]) } else { source }
    }

    pub fn finish_float(&mut self, result: Operand, ty: Type, flushes: bool, saturates: bool) {
        if flushes {
            self.emit(flush(ty), result, &[result]);
        }
        if saturates {
            self.emit(saturate(ty), result, &[result]);
        }
    }

    /// A 16-bit float as an `f32`, and any other as it is.
    pub fn widened(&mut self, source: Operand, ty: Type) -> Operand {
        if ty.bits == 16 {
            self.compute(change_format(Type::F32, ty, NEAREST), false, &[source])
        } else {
            source
        }
    }

    fn float_operation(
        &mut self,
        name: &str,
        ty: Type,
        flushes: bool,
        result: Operand,
        sources: &[Operand],
    ) -> Decoded {
        let rounds = matches!(name, "add" | "sub" | "mul" | "fma" | "mad" | "div" | "rcp" | "sqrt");
        let round = if rounds { self.modifiers.choice(&MODES).unwrap_or(NEAREST) } else { NEAREST };
        let approximates =
            matches!(name, "div" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh");
        let precision = if approximates { self.modifiers.one_of(&["approx", "full"]) } else { None };
        let is_coarse = precision.is_some() && flushes && ty.is_wide();
        let run = match name {
            // 9.7.3.3 to 9.7.3.8
            "add" => arithmetic(Arithmetic::Add, ty, round),
            "sub" => arithmetic(Arithmetic::Subtract, ty, round),
            "mul" => arithmetic(Arithmetic::Multiply, ty, round),
            "fma" | "mad" => arithmetic(Arithmetic::MultiplyAdd, ty, round),
            "div" if precision == Some("approx") && ty == Type::F32 => map2(approximate_quotient),
            "div" => arithmetic(Arithmetic::Divide, ty, round),
            _ if ty.bits == 16 => {
                let sources: Vec<_> = sources.iter().map(|&source| self.widened(source, ty)).collect();
                let wide = self.temporary(false);
                self.float_operation(name, Type::F32, flushes, wide, &sources)?;
                self.emit(change_format(ty, Type::F32, NEAREST), result, &[wide]);
                return Ok(());
            }
            // 9.7.3.2: the sign comes from the first operand.
            "copysign" => with_float!(ty, T => map2(|sign: T, magnitude: T| magnitude.copysign(sign))),
            // 9.7.3.9 to 9.7.3.12
            "abs" => with_float!(ty, T => map1(T::abs)),
            "neg" => with_float!(ty, T => map1(|a: T| -a)),
            "min" | "max" => extremum(ty, name == "min", self.modifiers.flag("NaN")),
            // 9.7.3.13 to 9.7.3.17
            "rcp" if is_coarse => coarse(f64::recip),
            "rcp" => {
                let one = self.constant(rounding::from_integer(ty, NEAREST, 1), ty.is_wide());
                self.emit(arithmetic(Arithmetic::Divide, ty, round), result, &[one, sources[0]]);
                return Ok(());
            }
            "sqrt" => square_root(ty, round),
            "rsqrt" if is_coarse => coarse(|a| a.sqrt().recip()),
            "rsqrt" => with_float!(ty, T => map1(|a: T| a.sqrt().recip())),
            // 9.7.3.18 to 9.7.3.22
            _ if ty.is_wide() => return Err("it does not take this type".into()),
            "sin" => transcendental(f64::sin),
            "cos" => transcendental(f64::cos),
            "lg2" => transcendental(f64::log2),
            "ex2" => map1(
                #[inline(always)]
                |a: f32| rounding::exp2(a),
            ),
            _ => transcendental(f64::tanh),
        };
        self.emit(run, result, sources);
        Ok(())
    }
}
