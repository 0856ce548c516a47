//! Logic and shifts (PTX 9.7.8), and the instructions that work on a word's bits (PTX 9.7.1 and 9.7.9).

use super::Decoded;
use super::function::Decoder;
use super::integer::{with_type, with_word};
use crate::execute::lanes::{each, map1, map2, map3};
use crate::program::Flow;
use crate::syntax::{Argument, Class, Type};

fn is_scalar_integer(ty: Type) -> bool {
    ty.is_integer() && ty.bits >= 16 && !ty.packed
}

fn is_word(ty: Type) -> bool {
    ty.is_integer() && ty.bits >= 32
}

/// The lowest `count` bits, for any count.
fn ones(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count.min(64) as u32)
}

impl<'a> Decoder<'a, '_, '_> {
    /// PTX 9.7.8.1 to 9.7.8.5.
    pub fn logic(&mut self, name: &str, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self
            .modifiers
            .type_where(|ty| is_scalar_integer(ty) || ty == Type::PREDICATE && name != "cnot")?;
        let (run, count, flow) = match name {
            "and" => (with_word!(ty, T => map2(|a: T, b: T| a & b)), 2, Flow::Absorb(0)),
            "or" => (with_word!(ty, T => map2(|a: T, b: T| a | b)), 2, Flow::Absorb(u32::MAX)),
            "xor" => (with_word!(ty, T => map2(|a: T, b: T| a ^ b)), 2, Flow::Compute),
            "not" => (with_word!(ty, T => map1(|a: T| !a)), 1, Flow::Compute),
            _ => (each(move |[a, ..]| (ty.value(a) == 0).into()), 1, Flow::Compute),
        };
        let (result, sources) = self.operands(arguments, ty, &[ty; 2][..count])?;
        self.push(run, &[result], &sources, flow);
        Ok(())
    }

    /// PTX 9.7.8.6: bit `4a + 2b + c` of the table is the result for those input bits.
    pub fn truth_table(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(|ty| ty == Type::B32)?;
        let run = each(|[a, b, c, table]| {
            let matching = |input: u64, bit: u64| if bit == 0 { !input } else { input };
            let rows = (0..8).filter(|row| table >> row & 1 != 0);
            rows.fold(0, |result, row| {
                result | matching(a, row & 4) & matching(b, row & 2) & matching(c, row & 1)
            })
        });
        self.simple(run, arguments, ty, &[ty; 4])
    }

    /// PTX 9.7.8.7.
    pub fn funnel_shift(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(|ty| ty == Type::B32)?;
        let left = self.modifiers.require(&["l", "r"])? == "l";
        let kept = if self.modifiers.require(&["clamp", "wrap"])? == "wrap" { 31 } else { u32::MAX };
        let run = map3(move |low: u32, high: u32, amount: u32| {
            let amount = (amount & kept).min(32);
            let right = if left { 32 - amount } else { amount };
            low.unbounded_shr(right) | high.unbounded_shl(32 - right)
        });
        self.simple(run, arguments, ty, &[ty; 3])
    }

    /// PTX 9.7.8.8 and 9.7.8.9: an amount past the width shifts everything out.
    pub fn shift(&mut self, name: &str, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(is_scalar_integer)?;
        let run = match (name, ty.bits, ty.is_signed()) {
            ("shl", ..) => with_word!(ty, T => map2(T::unbounded_shl)),
            (_, 16, true) => map2(|a: i16, amount: u32| i32::from(a) >> amount.min(31)),
            (_, 16, false) => map2(|a: u16, amount: u32| u32::from(a).unbounded_shr(amount)),
            (_, 32, true) => map2(|a: i32, amount: u32| a >> amount.min(31)),
            (_, _, true) => map2(|a: i64, amount: u32| a >> amount.min(63)),
            _ => with_word!(ty, T => map2(T::unbounded_shr)),
        };
        self.simple(run, arguments, ty, &[ty, Type::B32])
    }

    /// PTX 9.7.1.14 to 9.7.1.18.
    pub fn count_bits(&mut self, name: &str, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(is_word)?;
        let spare = 64 - ty.bits;
        let run = match name {
            "popc" => each(|[a, ..]| a.count_ones().into()),
            "clz" => each(move |[a, ..]| (a.leading_zeros() - spare).into()),
            "brev" => {
                return self.simple(each(move |[a, ..]| a.reverse_bits() >> spare), arguments, ty, &[ty]);
            }
            _ => {
                let as_shift = self.modifiers.flag("shiftamt");
                each(move |[a, ..]| match ty.value(a).max(!ty.value(a)).checked_ilog2() {
                    Some(position) if as_shift => (ty.bits - 1 - position).into(),
                    Some(position) => position.into(),
                    None => u64::MAX,
                })
            }
        };
        self.simple(run, arguments, Type::B32, &[ty])
    }

    /// PTX 9.7.1.19 to 9.7.1.22.
    pub fn bit_field(&mut self, name: &str, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(|ty| is_word(ty) && (name.starts_with("bf") || !ty.is_wide()))?;
        let small = Type::B32;
        // A field that runs past the top of the word continues with its sign, or with zeroes.
        let extract = move |a: u64, position: u64, length: u64| match length.min(64) {
            0 => 0,
            length => {
                Type::new(ty.class, length as u32).value((ty.value(a) >> position.min(64)) as u64) as u64
            }
        };
        if name == "bfe" {
            let run = match (ty.bits, ty.class) {
                (32, Class::Unsigned) => map3(|a: u32, position: u8, length: u8| {
                    a.unbounded_shr(position.into()) & !u32::MAX.unbounded_shl(length.into())
                }),
                _ => each(move |[a, position, length, _]| extract(a, position & 0xff, length & 0xff)),
            };
            return self.simple(run, arguments, ty, &[ty, small, small]);
        } else if name == "bfi" {
            let run = each(|[field, base, position, length]| {
                let place = |bits: u64| bits.unbounded_shl(position as u32 & 0xff);
                base & !place(ones(length & 0xff)) | place(field & ones(length & 0xff))
            });
            return self.simple(run, arguments, ty, &[ty, ty, small, small]);
        }
        let wraps = self.modifiers.require(&["clamp", "wrap"])? == "wrap";
        let limit = move |amount: u64| if wraps { amount & 31 } else { amount.min(32) };
        let run = match name {
            "szext" => each(move |[a, length, ..]| extract(a, 0, limit(length))),
            _ => each(move |[position, length, ..]| ones(limit(length)) << limit(position)),
        };
        self.simple(run, arguments, ty, &[ty, small])
    }

    /// PTX 9.7.9, `prmt`. Each named mode stands for four ordinary selectors.
    pub fn permute(&mut self, arguments: &[Argument<'a>]) -> Decoded {
        let ty = self.modifiers.type_where(|ty| ty == Type::B32)?;
        let mode = self.modifiers.choice::<[u32; 4]>(&[
            ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
            ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
            ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
            ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
            ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
            ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
        ]);
        let (result, mut sources) = self.operands(arguments, ty, &[ty; 3])?;
        if let Some(selectors) = mode {
            sources[2] =
                self.compute(each(move |[c, ..]| selectors[c as usize % 4].into()), false, &sources[2..]);
        }
        let run = map3(
            #[inline(always)]
            |a: u32, b: u32, selectors: u32| {
                let pick = |index: u32| {
                    let selector = selectors >> (4 * index);
                    let byte = (if selector & 4 == 0 { a } else { b }) >> (8 * (selector & 3)) & 0xff;
                    (if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * index)
                };
                pick(0) | pick(1) | pick(2) | pick(3)
            },
        );
        self.emit(run, result, &sources);
        Ok(())
    }
}
