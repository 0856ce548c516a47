//! `cvt` (PTX 9.7.9, with the conversions of 6.5).

use super::Decoded;
use super::float::{change_format, with_float};
use super::function::Decoder;
use super::integer::with_type;
use super::operands::{copy, exactly, pack_halves};
use super::rounding::{self, INTEGER_MODES, MODES, NEAREST};
use crate::execute::lanes::{Handler, each, map1};
use crate::program::Operand;
use crate::syntax::{Argument, Class, Type};
use rustc_apfloat::Round;

/// Extends the low bits of a word, as an integer of type `ty`, to fill a narrow or a wide register.
pub fn extend(ty: Type, wide: bool) -> Handler {
    macro_rules! from {
        ($T:ty) => {
            if wide { map1(|a: $T| i64::from(a)) } else { map1(|a: $T| a) }
        };
    }
    match (ty.width(), ty.is_signed()) {
        (8, true) => from!(i8),
        (8, false) => from!(u8),
        (16, true) => from!(i16),
        (16, false) => from!(u16),
        (32, true) => from!(i32),
        (32, false) => from!(u32),
        _ if wide => copy(true),
        _ => map1(|a: u64| a as u32),
    }
}

fn to_integral(ty: Type, round: Round) -> Handler {
    with_float!(ty, T => match round {
        Round::TowardZero => map1(T::trunc),
        Round::TowardNegative => map1(T::floor),
        Round::TowardPositive => map1(T::ceil),
        _ => map1(T::round_ties_even),
    })
}

fn integer_to_float(to: Type, from: Type, round: Round) -> Handler {
    with_float!(to, T => match (from.bits, from.is_signed()) {
        _ if to.bits == 16 || round != NEAREST => each(move |[a, ..]| rounding::from_integer(to, round, from.value(a))),
        (32, true) => map1(|a: i32| a as T),
        (32, false) => map1(|a: u32| a as T),
        (64, false) => each(|[a, ..]| (a as T).to_bits() as _),
        _ => each(move |[a, ..]| (from.value(a) as i64 as T).to_bits() as _),
    })
}

/// Truncates and clamps. A NaN gives zero, or the lone top bit when either type has 64 bits.
fn float_to_integer(to: Type, from: Type) -> Handler {
    let for_nan = u64::from(from.is_wide() || to.is_wide()) << (to.bits - 1);
    with_float!(from, T => match (to.bits, to.is_signed()) {
        (32, true) => map1(move |a: T| if a.is_nan() { for_nan as i32 } else { a as i32 }),
        _ => each(move |[a, ..]| match T::from_bits(a as _) {
            a if a.is_nan() => for_nan,
            a if to.is_signed() => to.saturate((a as i64).into()),
            a => to.saturate((a as u64).into()),
        }),
    })
}

impl<'a> Decoder<'a, '_, '_> {
    pub fn convert(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        let to =
            self.modifiers.type_where(|ty| ty.class != Class::Predicate && (ty.is_float() || !ty.packed))?;
        let from = self.modifiers.type_where(|ty| ty.class != Class::Predicate && !ty.packed)?;
        if to.packed {
            return self.convert_pair(to, from, arguments);
        }
        let [result, source] = exactly(arguments)?;
        let source = self.roomy_source(source, from)?;
        let (result, width) = self.roomy_result(result, to)?;
        let converted = if width == to.width() { result } else { self.temporary(to.is_wide()) };
        self.convert_scalar(to, from, converted, source)?;
        if converted != result {
            self.emit(extend(to, result.is_wide()), result, &[converted]);
        }
        Ok(())
    }

    /// The first source goes in the upper half.
    fn convert_pair(&mut self, to: Type, from: Type, arguments: &[Argument<'a>]) -> Decoded {
        let (result, sources) = self.operands(arguments, to, &[from, from])?;
        let (half, round) = (Type::new(to.class, 16), self.modifiers.choice(&MODES).unwrap_or(NEAREST));
        if !from.is_float() {
            return Err("it does not take this type".into());
        }
        let halves =
            [1, 0].map(|index| self.compute(change_format(half, from, round), false, &[sources[index]]));
        self.emit(pack_halves(), result, &halves);
        Ok(())
    }

    fn convert_scalar(&mut self, to: Type, from: Type, result: Operand, mut source: Operand) -> Decoded {
        let saturates = self.modifiers.flag("sat");
        if to.is_integer() && from.is_integer() {
            let run = if saturates {
                each(move |[a, ..]| to.saturate(from.value(a)))
            } else {
                extend(from, to.is_wide())
            };
            self.emit(run, result, &[source]);
            return Ok(());
        }
        let flushes = self.modifiers.flag("ftz");
        let round = if to.is_float() { self.modifiers.choice(&MODES).unwrap_or(NEAREST) } else { NEAREST };
        let run = if from.is_integer() {
            integer_to_float(to, from, round)
        } else {
            source = self.flushed(source, from, flushes && from == Type::F32);
            source = self.widened(source, from);
            let from = if from.bits == 16 { Type::F32 } else { from };
            match self.modifiers.choice(&INTEGER_MODES) {
                None if to.is_integer() => return Err("it needs an integer rounding modifier".into()),
                Some(Round::TowardZero) if to.is_integer() => {}
                Some(round) => source = self.compute(to_integral(from, round), from.is_wide(), &[source]),
                None => {}
            }
            match to {
                _ if to.is_integer() => float_to_integer(to, from),
                _ if to == from => copy(to.is_wide()),
                _ => change_format(to, from, round),
            }
        };
        self.emit(run, result, &[source]);
        self.finish_float(result, to, flushes && to == Type::F32, saturates && to.is_float());
        Ok(())
    }
}
