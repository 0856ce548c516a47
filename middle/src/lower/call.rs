//! Both sides of a call, and the builtins. See [`Signature`] for how aggregates travel.

use std::sync::Arc;

use ferry_frontend::ast::{self, Builtin, Expression, ExpressionKind, Type};

use super::Lowerer;
use super::expression::Value;
use super::place::Place;
use super::types::{function_type, pointee};
use crate::ir::*;

#[derive(Clone, Copy)]
pub(super) enum Returned {
    Nothing,
    Scalar(Scalar),
    /// Through the address in this variable.
    Aggregate(VariableId),
}

impl Returned {
    /// For a function that ends without a value. C asks for zero only of `main` (C11 5.1.2.2.3).
    pub fn default_value(self) -> Option<Operand> {
        match self {
            Self::Scalar(ty) => Some(Operand::zero(ty)),
            Self::Nothing | Self::Aggregate(_) => None,
        }
    }
}

impl Lowerer<'_> {
    /// Moves the arguments into the parameters' variables, and returns the temps that they arrive in.
    pub(super) fn prologue(
        &mut self,
        function: &ast::Function,
        definition: &ast::FunctionDefinition,
    ) -> (Signature, Vec<Temp>) {
        let unit = self.unit;
        let ty = function_type(&function.ty);
        let passed = ty.parameters.as_ref().expect("the front end gives every definition a prototype");
        let signature = self.signature(ty, passed);
        let temps: Vec<Temp> =
            signature.argument_types().map(|ty| self.builder.locals.temps.push(ty)).collect();
        let (result_address, arguments) = temps.split_at(temps.len() - passed.len());
        self.result = match &signature.result {
            None => Returned::Nothing,
            Some(Passed::Scalar(ty, _)) => Returned::Scalar(*ty),
            Some(Passed::Aggregate(_)) => Returned::Aggregate(self.builder.spill(result_address[0])),
        };
        for ((&id, passed), &temp) in definition.parameters.iter().zip(passed).zip(arguments) {
            let parameter = &unit.variables[id];
            self.at(parameter.span, |this| {
                this.declare(id);
                let argument = match this.scalar_type(passed) {
                    Some(_) => Value::Scalar(temp.into()),
                    None => this.read(&Place::new(temp, unit.types.align_of(passed)), passed),
                };
                let value = this.convert(argument, passed, &parameter.ty);
                let place = this.variable_place(id);
                this.write(&place, &parameter.ty, value);
            });
        }
        (signature, temps)
    }

    pub(super) fn return_statement(&mut self, expression: Option<&Expression>) {
        let value = match (self.result, expression) {
            (Returned::Scalar(_), Some(expression)) => Some(self.scalar(expression)),
            (Returned::Aggregate(address), Some(expression)) => {
                let value = self.value(expression);
                let result = Place::new(self.builder.read(address), self.unit.types.align_of(&expression.ty));
                self.write(&Place { is_typed: false, ..result }, &expression.ty, value);
                None
            }
            (Returned::Nothing, Some(expression)) => {
                self.discard(expression);
                None
            }
            (result, None) => result.default_value(),
        };
        self.leave_function(value);
    }

    pub(super) fn call(&mut self, callee: &Expression, arguments: &[Expression], result: &Type) -> Value {
        let known = named_function(callee).map(|id| &self.unit.functions[id]);
        if let Some(function) = known
            && let Some(destination) = self.memory_function(function, arguments, result)
        {
            return Value::Scalar(destination);
        }

        let ty = function_type(pointee(&callee.ty));
        let mut signature = self.signature(ty, arguments.iter().map(|argument| &argument.ty));
        // Without a prototype the callee may be variadic, and then needs the count of vector registers.
        if ty.parameters.is_none() && !arguments.is_empty() && known.is_none_or(|it| it.definition.is_none())
        {
            signature.named_parameters = Some(arguments.len());
        }
        let callee = self.scalar(callee);
        let arguments = arguments.iter().map(|argument| self.argument(argument)).collect();
        let mut call = Call { callee, signature: Arc::new(signature), arguments };
        let value = match call.signature.result {
            Some(Passed::Scalar(ty, _)) => Value::Scalar(self.builder.value(ty, Operation::Call(call))),
            Some(Passed::Aggregate(_)) => {
                let place = self.temporary(result);
                call.arguments.insert(0, place.address.clone());
                self.builder.effect(Operation::Call(call));
                self.read(&place, result)
            }
            None => {
                self.builder.effect(Operation::Call(call));
                Value::Void
            }
        };
        if known.is_some_and(|function| function.attributes.never_returns) {
            self.builder.leave(Terminator::Unreachable);
        }
        value
    }

    /// An aggregate gets a copy of its own: a later argument may change the original, and the passes
    /// need not suspect the callee of keeping its address.
    fn argument(&mut self, argument: &Expression) -> Operand {
        match self.value(argument) {
            Value::Scalar(value) if !argument.ty.is_half() => value,
            value => self.at(argument.span, |this| this.copy_to_temporary(&argument.ty, value).address),
        }
    }

    /// Lowers a call to the C library's `memcpy`, `memmove` or `memset`, and no other.
    fn memory_function(
        &mut self,
        function: &ast::Function,
        arguments: &[Expression],
        result: &Type,
    ) -> Option<Operand> {
        let [to, source, bytes] = arguments else { return None };
        let source_type = match &*function.symbol {
            "memcpy" | "memmove" => Scalar::Pointer,
            "memset" => Scalar::I32,
            _ => return None,
        };
        let types = [result, &to.ty, &source.ty, &bytes.ty].map(|ty| self.scalar_type(ty));
        let standard = [Scalar::Pointer, Scalar::Pointer, source_type, Scalar::I64].map(Some);
        if function.definition.is_some() || types != standard {
            return None;
        }
        let [to, source, bytes] = [to, source, bytes].map(|argument| self.scalar(argument));
        if source_type == Scalar::Pointer {
            self.builder.copy(&to, source, bytes, 1);
        } else {
            let byte = self.builder.cast(Cast::Truncate, source, Scalar::I8);
            self.builder.effect(Operation::Fill { to: to.clone(), byte, bytes, align: 1 });
        }
        Some(to)
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[Expression], ty: &Type) -> Value {
        let operands: Vec<Operand> = arguments.iter().map(|argument| self.scalar(argument)).collect();
        let op = match builtin {
            Builtin::VaStart => return self.intrinsic(Intrinsic::VaStart, operands),
            Builtin::VaCopy => return self.intrinsic(Intrinsic::VaCopy, operands),
            Builtin::VaArg => return self.next_argument(operands, ty),
            Builtin::OnDevice => {
                return Value::Scalar(self.builder.call_for(Scalar::I32, ON_DEVICE, operands));
            }
            Builtin::VaEnd => return Value::Void,
            Builtin::Alloca => {
                let alloca = Operation::Intrinsic(Intrinsic::Alloca, operands);
                return Value::Scalar(self.builder.value(Scalar::Pointer, alloca));
            }
            Builtin::Trap | Builtin::Unreachable => {
                if builtin == Builtin::Trap {
                    self.intrinsic(Intrinsic::Trap, operands);
                }
                self.builder.leave(Terminator::Unreachable);
                return Value::Void;
            }
            Builtin::Atomic(operation, order) => return self.atomic_builtin(operation, order, &operands, ty),
            Builtin::SignBit => return Value::Scalar(self.sign_bit(&operands[0], ty)),
            Builtin::ByteSwap => UnaryOp::ByteSwap,
            Builtin::CountLeadingZeros => UnaryOp::CountLeadingZeros,
            Builtin::CountTrailingZeros => UnaryOp::CountTrailingZeros,
            Builtin::CountOnes => UnaryOp::CountOnes,
            Builtin::AbsoluteValue => UnaryOp::FloatAbsolute,
        };
        let operand = operands[0].clone();
        let result = self.builder.value(self.builder.type_of(&operand), Operation::Unary(op, operand));
        self.convert(Value::Scalar(result), &arguments[0].ty, ty)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, operands: Vec<Operand>) -> Value {
        self.builder.effect(Operation::Intrinsic(intrinsic, operands));
        Value::Void
    }

    fn next_argument(&mut self, mut operands: Vec<Operand>, ty: &Type) -> Value {
        let intrinsic = Intrinsic::VaArg(self.passed(ty));
        if let Some(scalar) = self.scalar_type(ty) {
            return Value::Scalar(self.builder.value(scalar, Operation::Intrinsic(intrinsic, operands)));
        }
        let place = self.temporary(ty);
        operands.push(place.address.clone());
        self.intrinsic(intrinsic, operands);
        self.read(&place, ty)
    }

    /// Every conversion among floats keeps the sign, even of a zero or a NaN, but only `float` and
    /// `double` have integers of their size on every target.
    fn sign_bit(&mut self, value: &Operand, result: &Type) -> Operand {
        let (float, integer) = match self.builder.type_of(value) {
            Scalar::F32 => (Scalar::F32, Scalar::I32),
            _ => (Scalar::F64, Scalar::I64),
        };
        let value = self.builder.cast(Cast::FloatResize, value, float);
        let bits = self.builder.cast(Cast::Reinterpret, value, integer);
        let is_negative = self.builder.compare(Predicate::Less, bits, Operand::zero(integer));
        self.builder.cast(Cast::ZeroExtend, is_negative, self.expect_scalar(result))
    }
}

/// The function that a callee names outright, as in `f()` or `(*f)()`.
fn named_function(callee: &Expression) -> Option<ast::FunctionId> {
    match &callee.kind {
        ExpressionKind::Function(id) => Some(*id),
        ExpressionKind::AddressOf(inner) | ExpressionKind::Dereference(inner) => named_function(inner),
        _ => None,
    }
}
