//! Comparison and selection (PTX 9.7.6, with the operators of 9.3.1).

use super::Decoded;
use super::float::with_float;
use super::function::Decoder;
use super::integer::{with_integer, with_type, with_word};
use super::operands::copy;
use crate::execute::lanes::{Handler, Lane, each, map2, map3};
use crate::program::{Flow, Operand};
use crate::syntax::{Argument, Class, Type};
use std::num::FpCategory;

const INTEGER_OPERATORS: [&str; 10] = ["eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"];
const FLOAT_OPERATORS: [&str; 14] =
    ["eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"];

/// For floats, `!=` is true of a NaN, and the others are false.
fn ordinary<T: Lane + PartialOrd>(operator: &str) -> Handler {
    match operator {
        "eq" => map2(|a: T, b: T| a == b),
        "lt" => map2(|a: T, b: T| a < b),
        "le" => map2(|a: T, b: T| a <= b),
        _ => map2(|a: T, b: T| a != b),
    }
}

/// The comparison, and whether it takes its operands the other way round.
fn comparison(operator: &str, ty: Type) -> (Handler, bool) {
    let (operator, swapped) = match operator {
        "gt" | "hi" => ("lt", true),
        "ge" | "hs" => ("le", true),
        "gtu" => ("ltu", true),
        "geu" => ("leu", true),
        "lo" => ("lt", false),
        "ls" => ("le", false),
        _ => (operator, false),
    };
    if ty.is_integer() {
        return (with_integer!(ty, T => ordinary::<T>(operator)), swapped);
    }
    let run = with_float!(ty, T => {
        let unordered = |a: T, b: T| a.is_nan() | b.is_nan();
        match operator {
            "ne" => map2(move |a: T, b: T| (a != b) & !unordered(a, b)),
            "equ" => map2(move |a: T, b: T| (a == b) | unordered(a, b)),
            "ltu" => map2(move |a: T, b: T| (a < b) | unordered(a, b)),
            "leu" => map2(move |a: T, b: T| (a <= b) | unordered(a, b)),
            "num" => map2(move |a: T, b: T| !unordered(a, b)),
            "nan" => map2(unordered),
            _ => ordinary::<T>(operator),
        }
    });
    (run, swapped)
}

fn combination(operation: &str, negated: bool) -> Handler {
    match operation {
        "and" => map2(move |test: bool, c: bool| (test != negated) & c),
        "or" => map2(move |test: bool, c: bool| (test != negated) | c),
        _ => map2(move |test: bool, c: bool| (test != negated) ^ c),
    }
}

impl<'a> Decoder<'a, '_, '_> {
    /// PTX 9.7.6.2.
    pub fn set_predicate(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(|ty| ty.bits >= 16)?;
        let (p, q) = self.paired_results(arguments.first().ok_or("it needs operands")?, Type::PREDICATE)?;
        self.test(ty, p, q, &arguments[1..])
    }

    /// PTX 9.7.6.1: true is all ones for an integer, and 1.0 for a float.
    pub fn set_value(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        let outcome = self.modifiers.type_where(|ty| ty.bits == 32)?;
        let ty = self.modifiers.type_where(|ty| ty.bits >= 16 && !ty.packed)?;
        let result = self.result(arguments.first().ok_or("it needs operands")?, outcome)?;
        let truth = self.temporary(false);
        self.test(ty, truth, None, &arguments[1..])?;
        let value = self.constant(if outcome.is_float() { 1f32.to_bits() } else { u32::MAX }.into(), false);
        self.emit(map2(|truth: u32, value: u32| truth & value), result, &[truth, value]);
        Ok(())
    }

    /// `q` gets the opposite test, or for a packed type the test of the upper halves.
    fn test(&mut self, ty: Type, p: Operand, q: Option<Operand>, arguments: &[Argument<'a>]) -> Decoded {
        let operator =
            self.modifiers.require(if ty.is_float() { &FLOAT_OPERATORS } else { &INTEGER_OPERATORS })?;
        let is_unsigned = INTEGER_OPERATORS[6..].contains(&operator);
        let ty = if is_unsigned { Type { class: Class::Unsigned, ..ty } } else { ty };
        let flushes = ty.is_float() && self.modifiers.flag("ftz");
        let (a, b, with) = match (self.modifiers.one_of(&["and", "or", "xor"]), arguments) {
            (None, [a, b]) => (a, b, None),
            (Some(operation), [a, b, c]) => (a, b, Some((operation, self.source(c, Type::PREDICATE)?))),
            _ => return Err("it has the wrong number of operands".into()),
        };
        let sources = [self.source(a, ty)?, self.source(b, ty)?];
        let direct = with.is_none() && q.is_none();
        let first = if direct { p } else { self.temporary(false) };
        self.compare(operator, ty, flushes, first, sources);
        if direct {
            return Ok(());
        }
        let mut second = first;
        if ty.packed {
            let upper = sources.map(|source| self.upper_half(source));
            second = self.temporary(false);
            self.compare(operator, ty, flushes, second, upper);
        }
        let (operation, c) = with.unwrap_or(("or", Operand::ZERO));
        // `p` may be `c`.
        let c = self.compute(copy(false), false, &[c]);
        self.emit(combination(operation, false), p, &[first, c]);
        if let Some(q) = q {
            self.emit(combination(operation, !ty.packed), q, &[second, c]);
        }
        Ok(())
    }

    fn compare(
        &mut self,
        operator: &str,
        ty: Type,
        flushes: bool,
        result: Operand,
        mut sources: [Operand; 2],
    ) {
        if ty.is_float() {
            sources = sources.map(|source| {
                let source = self.flushed(source, ty, flushes);
                self.widened(source, ty)
            });
        }
        let (run, swapped) = comparison(operator, ty);
        sources.rotate_left(swapped.into());
        self.emit(run, result, &sources);
    }

    /// PTX 9.7.6.3.
    pub fn select(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(|ty| ty.bits >= 16)?;
        let (result, sources) = self.operands(arguments, ty, &[ty, ty, Type::PREDICATE])?;
        let run = with_word!(ty, T => map3(|a: T, b: T, first: i32| b ^ (a ^ b) & i64::from(first) as T));
        self.push(run, &[result], &sources, Flow::Select);
        Ok(())
    }

    /// PTX 9.7.3.1, which counts zero as normal.
    pub fn classify(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        use FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
        let ty = self.modifiers.type_where(|ty| ty == Type::F32 || ty == Type::F64)?;
        let classes = self.modifiers.choice::<&'static [FpCategory]>(&[
            ("finite", &[Zero, Subnormal, Normal]),
            ("infinite", &[Infinite]),
            ("number", &[Zero, Subnormal, Normal, Infinite]),
            ("notanumber", &[Nan]),
            ("normal", &[Zero, Normal]),
            ("subnormal", &[Subnormal]),
        ]);
        let classes = classes.ok_or("it needs a property to test")?;
        let run = with_float!(ty, T => each(move |[a, ..]| classes.contains(&T::from_bits(a as _).classify()).to_word().into()));
        self.simple(run, arguments, Type::PREDICATE, &[ty])
    }
}
