//! The `__builtin_` functions that are not other names for the C library's.

use ferry_diagnostics::Span;

use super::call::count_of_arguments;
use super::constant::{Constant, fold};
use super::conversion::{Destination, after, convert, has_side_effects, rounded};
use super::literal::{format_of_suffix, real_literal};
use super::operator::{choose, comma, common_type, compare, logical, unary};
use super::overflow::Overflow;
use super::types::{common, promoted_argument};
use super::{Checked, Sema};
use crate::ast::*;
use crate::real::Real;
use crate::syntax::{self, Infix};

/// The record behind `va_list` (System V ABI, 3.5.7).
pub fn va_list_tag() -> Record {
    let field = |name: &str, ty: Type, offset| Field { name: Some(name.into()), ty, offset, bits: None };
    let fields = vec![
        field("gp_offset", Integer::UnsignedInt.into(), 0),
        field("fp_offset", Integer::UnsignedInt.into(), 4),
        field("overflow_arg_area", Type::VOID.pointer_to(), 8),
        field("reg_save_area", Type::VOID.pointer_to(), 16),
    ];
    Record {
        tag: Some("__va_list_tag".into()),
        is_union: false,
        is_vector: false,
        layout: Some(RecordLayout { fields, passed_bit_fields: Vec::new(), size: 24, align: 8 }),
    }
}

/// A call as it was written.
#[derive(Clone, Copy)]
struct Call<'c> {
    name: &'c str,
    arguments: &'c [syntax::Expression],
    span: Span,
}

fn node(builtin: Builtin, arguments: Vec<Expression>, ty: Type, span: Span) -> Expression {
    fold(Expression { kind: ExpressionKind::Builtin(builtin, arguments), ty, span })
}

/// The parameter of a builtin that counts bits, by the suffix of its name.
fn counted_type(name: &str) -> Type {
    if name.ends_with('l') { Integer::UnsignedLong } else { Integer::UnsignedInt }.into()
}

impl Sema<'_> {
    /// `name` lacks its prefix. `None` if it is not one of these.
    pub(super) fn expand_builtin(
        &mut self,
        name: &str,
        arguments: &[syntax::Expression],
        span: Span,
    ) -> Option<Checked<Expression>> {
        use Integer::{UnsignedInt, UnsignedInt128, UnsignedShort};
        let call = Call { name, arguments, span };
        let list = Type::from(TypeKind::Record(self.va_list_tag)).pointer_to();
        let mut typed = |builtin, parameters: &[Type], result: Type| {
            self.converted_arguments(call, parameters).map(|arguments| node(builtin, arguments, result, span))
        };
        let counted = || [counted_type(name)];
        let format_after = |stem: &str| name.strip_prefix(stem).and_then(format_of_suffix);
        Some(match name {
            "va_end" => typed(Builtin::VaEnd, &[list], Type::VOID),
            "va_copy" => typed(Builtin::VaCopy, &[list.clone(), list], Type::VOID),
            "alloca" => typed(Builtin::Alloca, &[Type::SIZE], Type::VOID.pointer_to()),
            "trap" => typed(Builtin::Trap, &[], Type::VOID),
            "unreachable" => typed(Builtin::Unreachable, &[], Type::VOID),
            "bswap16" => typed(Builtin::ByteSwap, &[UnsignedShort.into()], UnsignedShort.into()),
            "bswap32" => typed(Builtin::ByteSwap, &[UnsignedInt.into()], UnsignedInt.into()),
            "bswap64" => typed(Builtin::ByteSwap, &[Type::SIZE], Type::SIZE),
            "clz" | "clzl" | "clzll" => typed(Builtin::CountLeadingZeros, &counted(), Type::INT),
            "ctz" | "ctzl" | "ctzll" => typed(Builtin::CountTrailingZeros, &counted(), Type::INT),
            "popcount" | "popcountl" | "popcountll" => typed(Builtin::CountOnes, &counted(), Type::INT),
            "parity" | "parityl" | "parityll" => {
                typed(Builtin::CountOnes, &counted(), Type::INT).and_then(|ones| {
                    self.arithmetic(
                        BinaryOperator::And,
                        ones,
                        Expression::integer(1, Integer::Int, span),
                        span,
                    )
                })
            }
            "bswap128" => typed(Builtin::ByteSwap, &[UnsignedInt128.into()], UnsignedInt128.into()),
            "ffs" | "ffsl" | "ffsll" => self.first_set(call),
            "clrsb" | "clrsbl" | "clrsbll" => self.redundant_signs(call),
            "object_size" | "dynamic_object_size" => self.object_size(call),
            "shuffle" => self.each(arguments, Self::value).and_then(|it| self.shuffle(it, span)),
            "shufflevector" => self.shuffle_by_constants(arguments, span),
            "va_start" => self.va_start(call, &list),
            "expect" | "expect_with_probability" => self.hinted(call, &Type::LONG),
            "assume_aligned" => self
                .hinted(call, &Type::VOID.qualified(Qualifiers::CONST).pointer_to())
                .map(|it| convert(it, &Type::VOID.pointer_to())),
            "prefetch" => self
                .hinted(call, &Type::VOID.qualified(Qualifiers::CONST).pointer_to())
                .map(|it| convert(it, &Type::VOID)),
            "constant_p" => self.constant_p(call),
            "choose_expr" => self.choose_expr(call),
            "complex" => self.complex(call),
            "tgmath" => self.type_generic(call),
            "fpclassify" => self.fpclassify(call),
            "isnan" | "isinf" | "isinf_sign" | "isfinite" | "isnormal" | "signbit" | "signbitf"
            | "signbitl" => self.classify(call),
            "isgreater" | "isgreaterequal" | "isless" | "islessequal" | "islessgreater" | "isunordered" => {
                self.compare_quietly(call)
            }
            _ => {
                if let Some(overflow) = Overflow::named(name) {
                    self.exactly(call)
                        .and_then(|arguments| self.checked_arithmetic(overflow, arguments, span))
                } else if let Some(format) = format_after("fabs") {
                    typed(Builtin::AbsoluteValue, &[format.into()], format.into())
                } else if let Some(format) = format_after("huge_val").or(format_after("inf")) {
                    self.exactly(call).map(|[]| real_literal(Real::infinity(format), span))
                } else {
                    let format = format_after("nan").or(format_after("nans"))?;
                    let [payload] = arguments else { return None };
                    let is_empty = matches!(&payload.kind, syntax::ExpressionKind::String(pieces) if pieces.iter().all(|it| it.text.len() == 2));
                    is_empty.then(|| Ok(real_literal(Real::nan(format, name.starts_with("nans")), span)))?
                }
            }
        })
    }

    fn wrong_count<T>(&mut self, call: Call, wanted: usize) -> Checked<T> {
        let message = format!(
            "`__builtin_{}` takes {}, not {}",
            call.name,
            count_of_arguments(wanted),
            call.arguments.len()
        );
        self.error("argument-count", call.span, message)
    }

    fn exactly<'c, const N: usize>(&mut self, call: Call<'c>) -> Checked<&'c [syntax::Expression; N]> {
        call.arguments.try_into().or_else(|_| self.wrong_count(call, N))
    }

    fn converted_arguments(&mut self, call: Call, parameters: &[Type]) -> Checked<Vec<Expression>> {
        if call.arguments.len() != parameters.len() {
            return self.wrong_count(call, parameters.len());
        }
        self.each(call.arguments.iter().zip(parameters).enumerate(), |sema, (index, (argument, ty))| {
            let value = sema.value(argument)?;
            sema.assignable(value, ty, Destination::Argument(index)).map(rounded)
        })
    }

    /// `x ? ctz(x) + 1 : 0`.
    fn first_set(&mut self, call: Call) -> Checked<Expression> {
        let (mut statements, span) = (Vec::new(), call.span);
        let bits = self.converted_arguments(call, &[counted_type(call.name)])?.remove(0);
        let bits = self.reusable(bits, &mut statements);
        let [zero, one] = [0, 1].map(|it| Expression::integer(it, Integer::Int, span));
        let zeros = node(Builtin::CountTrailingZeros, vec![bits.clone()], Type::INT, span);
        let place = self.arithmetic(BinaryOperator::Add, zeros, one, span)?;
        Ok(after(statements, choose(bits, place, zero, span)))
    }

    /// `clz((x ^ x << 1) | 1)`, in which a bit is set where two neighbours differ.
    fn redundant_signs(&mut self, call: Call) -> Checked<Expression> {
        let (mut statements, span) = (Vec::new(), call.span);
        let bits = self.converted_arguments(call, &[counted_type(call.name)])?.remove(0);
        let (bits, one) = (self.reusable(bits, &mut statements), Expression::integer(1, Integer::Int, span));
        let moved = self.arithmetic(BinaryOperator::ShiftLeft, bits.clone(), one.clone(), span)?;
        let changes = self.arithmetic(BinaryOperator::Xor, bits, moved, span)?;
        let changes = self.arithmetic(BinaryOperator::Or, changes, one, span)?;
        Ok(after(statements, node(Builtin::CountLeadingZeros, vec![changes], Type::INT, span)))
    }

    /// Gives GCC's answer for an unknown object: the loosest upper bound, or for kinds 2 and 3 the loosest lower one.
    fn object_size(&mut self, call: Call) -> Checked<Expression> {
        let [pointer, kind] = self.exactly(call)?;
        self.unit.is_tuned_for_gcc |= !self.sources.file(call.span.file).is_system;
        self.value(pointer)?;
        let is_upper =
            self.integer_constant(kind, &format!("the last argument of `__builtin_{}`", call.name))? < 2;
        Ok(Expression::integer(if is_upper { u64::MAX.into() } else { 0 }, Integer::UnsignedLong, call.span))
    }

    fn va_start(&mut self, call: Call, list: &Type) -> Checked<Expression> {
        self.exactly::<2>(call)?;
        let function = self.body.function.and_then(|id| self.unit.functions[id].ty.as_function());
        if !function.is_some_and(|it| it.is_variadic) {
            return self.error(
                "invalid-builtin",
                call.span,
                "`va_start` needs a function whose parameters end in `...`",
            );
        }
        let arguments = self.converted_arguments(
            Call { arguments: &call.arguments[..1], ..call },
            std::slice::from_ref(list),
        )?;
        Ok(node(Builtin::VaStart, arguments, Type::VOID, call.span))
    }

    pub(super) fn va_arg(
        &mut self,
        list: &syntax::Expression,
        name: &syntax::TypeName,
        span: Span,
    ) -> Checked<Expression> {
        let list = self.value(list)?;
        if list.ty.pointee().is_none_or(|it| it.kind != TypeKind::Record(self.va_list_tag)) {
            return self.wrong_type(&list, "the first argument of `va_arg`", "a `va_list`");
        }
        let (ty, lengths) = self.with_lengths(|sema| sema.type_name(name))?;
        self.require_complete(&ty, name.span, "what `va_arg` reads")?;
        let passed = promoted_argument(&ty);
        if ty.is_array() {
            return self.error(
                "invalid-builtin",
                name.span,
                "an array is passed as a pointer, so `va_arg` cannot read one",
            );
        }
        if passed.kind != ty.kind {
            self.warn(
                "promoted-argument",
                name.span,
                format!("{} is passed through `...` as {}", self.quote(&ty), self.quote(&passed)),
            );
        }
        Ok(after(lengths, convert(node(Builtin::VaArg, vec![list], passed, span), &ty)))
    }

    /// The first argument; the others are only advice.
    fn hinted(&mut self, call: Call, ty: &Type) -> Checked<Expression> {
        let [first, advice @ ..] = call.arguments else { return self.wrong_count(call, 2) };
        let value = self.value(first)?;
        let value = self.assignable(value, ty, Destination::Argument(0))?;
        let effects = self.each(advice, Self::value)?.into_iter().filter(has_side_effects);
        Ok(effects.fold(value, |value, effect| comma(effect, value, call.span)))
    }

    fn constant_p(&mut self, call: Call) -> Checked<Expression> {
        let [operand] = self.exactly(call)?;
        let operand = self.value(operand)?;
        let is_constant = self
            .evaluate(&operand, false)
            .is_some_and(|it| !matches!(it, Constant::Address(StaticAddress::Variable(_), _)));
        Ok(Expression::integer(is_constant.into(), Integer::Int, call.span))
    }

    fn choose_expr(&mut self, call: Call) -> Checked<Expression> {
        let [condition, then, otherwise] = self.exactly(call)?;
        let condition = self.integer_constant(condition, "the condition of `__builtin_choose_expr`")?;
        self.expression(if condition != 0 { then } else { otherwise })
    }

    fn floating_argument(
        &mut self,
        call: Call,
        argument: &syntax::Expression,
    ) -> Checked<(Expression, Float)> {
        let value = self.value(argument)?;
        match value.ty.kind {
            TypeKind::Float(format) => Ok((rounded(value), format)),
            _ => self.wrong_type(
                &value,
                &format!("the argument of `{}`", call.name),
                "a floating-point number",
            ),
        }
    }

    fn complex(&mut self, call: Call) -> Checked<Expression> {
        let [real, imaginary] = self.exactly(call)?;
        let ((real, format), (imaginary, _)) =
            (self.floating_argument(call, real)?, self.floating_argument(call, imaginary)?);
        if format == Float::Float16 {
            return self.refuse(call.span, super::literal::COMPLEX_HALF);
        }
        let kind = ExpressionKind::Complex(Box::new(real), Box::new(convert(imaginary, &format.into())));
        Ok(Expression { kind, ty: TypeKind::Complex(format).into(), span: call.span })
    }

    fn classify(&mut self, call: Call) -> Checked<Expression> {
        let [argument] = self.exactly(call)?;
        let (value, format) = self.floating_argument(call, argument)?;
        let mut statements = Vec::new();
        let test = Classifier { value: self.reusable(value, &mut statements), format, span: call.span };
        let result = match call.name {
            "isnan" => test.is_nan(),
            "isinf" => test.is_infinite(),
            "isfinite" => test.is_finite(),
            "isnormal" => logical(Infix::And, test.is_finite(), test.is_at_least_normal(), call.span),
            "isinf_sign" => test.choose(
                test.is_infinite(),
                test.choose(test.sign(), test.int(-1), test.int(1)),
                test.int(0),
            ),
            _ => test.sign(),
        };
        let is_ordering = matches!(call.name, "isfinite" | "isnormal");
        let result = if is_ordering { self.unless_nan(&[&test.value], result, false) } else { result };
        Ok(after(statements, result))
    }

    fn fpclassify(&mut self, call: Call) -> Checked<Expression> {
        let [classes @ .., argument] = self.exactly::<6>(call)?;
        let classes =
            self.each(classes, |sema, class| sema.integer_constant(class, "a floating-point class"))?;
        let (value, format) = self.floating_argument(call, argument)?;
        let mut statements = Vec::new();
        let test = Classifier { value: self.reusable(value, &mut statements), format, span: call.span };
        // In the order of the arguments: not a number, infinite, normal, subnormal, and else zero.
        let tests = [
            test.is_nan(),
            test.is_infinite(),
            test.is_at_least_normal(),
            test.magnitude(Comparison::Greater, Real::zero(format)),
        ];
        let result =
            tests.into_iter().zip(&classes).rfold(test.int(classes[4]), |otherwise, (condition, class)| {
                test.choose(condition, test.int(*class), otherwise)
            });
        Ok(after(statements, result))
    }

    fn compare_quietly(&mut self, call: Call) -> Checked<Expression> {
        let [left, right] = self.exactly(call)?;
        let (left, right) = (self.value(left)?, self.value(right)?);
        if let Some(wrong) = [&left, &right].into_iter().find(|it| !it.ty.is_real()) {
            return self.wrong_type(wrong, &format!("an argument of `{}`", call.name), "a real number");
        }
        let (ty, span) = (common_type(&left, &right), call.span);
        let mut statements = Vec::new();
        let [left, right] = [left, right].map(|value| self.reusable(convert(value, &ty), &mut statements));
        let test = |comparison| compare(comparison, left.clone(), right.clone(), span);
        let either = |a, b| logical(Infix::Or, test(a), test(b), span);
        let result = match call.name {
            "isgreater" => test(Comparison::Greater),
            "isgreaterequal" => test(Comparison::GreaterOrEqual),
            "isless" => test(Comparison::Less),
            "islessequal" => test(Comparison::LessOrEqual),
            "islessgreater" => either(Comparison::Less, Comparison::Greater),
            _ => unary(UnaryOperator::Not, either(Comparison::Less, Comparison::GreaterOrEqual), span),
        };
        Ok(after(statements, self.unless_nan(&[&left, &right], result, call.name == "isunordered")))
    }

    /// `<` raises an exception for a NaN, which these builtins must not (C11 7.12.14). `otherwise` is the result then.
    fn unless_nan(&self, values: &[&Expression], test: Expression, otherwise: bool) -> Expression {
        let span = test.span;
        values.iter().filter(|_| self.body.rules.uses_environment()).fold(test, |test, &value| {
            let is_number = compare(Comparison::Equal, value.clone(), value.clone(), span);
            choose(is_number, test, Expression::integer(otherwise.into(), Integer::Int, span), span)
        })
    }

    /// `__builtin_tgmath(functions..., arguments...)` calls the function that suits them (C11 7.25p3).
    fn type_generic(&mut self, call: Call) -> Checked<Expression> {
        let mut functions = self.each(call.arguments, Self::value)?;
        let parameters = |function: &Expression| function.ty.pointee()?.as_function()?.parameters.clone();
        let signatures: Vec<_> = functions.iter().map_while(parameters).collect();
        let arguments = functions.split_off(signatures.len());
        let varies = |index: &usize| signatures.iter().any(|it| it.get(*index) != signatures[0].get(*index));
        let generic: Vec<_> = (0..arguments.len()).filter(varies).collect();
        let as_floating = |index: &usize| {
            if arguments[*index].ty.is_integer() { Type::DOUBLE } else { arguments[*index].ty.clone() }
        };
        let wanted = generic.iter().map(as_floating).reduce(|a, b| common(&a, &b));
        let chosen = wanted.and_then(|wanted| {
            let complex = common(&wanted, &TypeKind::Complex(Float::Float).into());
            [wanted, complex]
                .iter()
                .find_map(|ty| signatures.iter().position(|it| it.get(generic[0]) == Some(ty)))
        });
        match chosen {
            Some(index) => self.call_with_values(functions.swap_remove(index), arguments, call.span),
            None => self.error(
                "type-mismatch",
                call.span,
                "no form of this type-generic function takes these arguments",
            ),
        }
    }
}

/// Builds tests of one floating-point value from comparisons.
struct Classifier {
    value: Expression,
    format: Float,
    span: Span,
}

impl Classifier {
    fn is_nan(&self) -> Expression {
        compare(Comparison::NotEqual, self.value.clone(), self.value.clone(), self.span)
    }

    fn is_infinite(&self) -> Expression {
        self.magnitude(Comparison::Equal, Real::infinity(self.format))
    }

    fn is_finite(&self) -> Expression {
        self.magnitude(Comparison::Less, Real::infinity(self.format))
    }

    fn is_at_least_normal(&self) -> Expression {
        self.magnitude(Comparison::GreaterOrEqual, Real::smallest_normal(self.format))
    }

    fn magnitude(&self, comparison: Comparison, bound: Real) -> Expression {
        let magnitude = node(Builtin::AbsoluteValue, vec![self.value.clone()], self.format.into(), self.span);
        compare(comparison, magnitude, real_literal(bound, self.span), self.span)
    }

    fn sign(&self) -> Expression {
        node(Builtin::SignBit, vec![self.value.clone()], Type::INT, self.span)
    }

    fn int(&self, value: i128) -> Expression {
        Expression::integer(value, Integer::Int, self.span)
    }

    fn choose(&self, condition: Expression, then: Expression, otherwise: Expression) -> Expression {
        choose(condition, then, otherwise, self.span)
    }
}
