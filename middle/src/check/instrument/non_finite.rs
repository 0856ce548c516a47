//! For `ferry check --nan`: stops a kernel at an operation that makes a NaN or an infinity from finite values.

use ferry_abi::check::Probe;

use super::{Instrumenter, null, number};
use crate::ir::*;

impl Instrumenter<'_> {
    /// This follows the operation.
    pub(super) fn look_for_non_finite(&mut self, plain: &Plain) {
        let may_make_one = match &plain.operation {
            Operation::Binary(..) | Operation::Cast(Cast::FloatResize, _) => true,
            Operation::Call(call) => {
                call.callee_name().is_some_and(|it| !self.program.functions.contains_key(it))
            }
            _ => false,
        };
        let is_number = |it: &Operand| matches!(self.builder.type_of(it), Scalar::F32 | Scalar::F64);
        let Some(result) = plain.result.map(Operand::from).filter(|it| may_make_one && is_number(it)) else {
            return;
        };
        let operands =
            Vec::from_iter(plain.operation.operands().into_iter().filter(|it| is_number(it)).cloned());
        // `0.0 / 0.0` is how a program asks for a NaN.
        if operands.iter().all(|it| it.as_constant().is_some()) || !(self.stops_at_nan)(plain.span) {
            return;
        }
        let after = self.builder.new_block();
        let is_finite = self.is_finite(&result);
        let is_not = self.builder.is_zero(is_finite);
        self.builder.continue_if(is_not, after);
        for operand in &operands {
            let is_finite = self.is_finite(operand);
            self.builder.continue_if(is_finite, after);
        }
        let on_device = self.builder.call_for(Scalar::I32, ON_DEVICE, Vec::new());
        self.unless_zero(&on_device, |this| {
            operands.iter().for_each(|operand| this.tell_value(Probe::Operand, operand));
            this.tell_value(Probe::NonFinite, &result);
            this.builder.effect(Operation::Intrinsic(Intrinsic::Trap, Vec::new()));
        });
        self.builder.fall_into(after);
    }

    fn bits_of(&mut self, value: &Operand) -> Operand {
        let integer = if self.builder.type_of(value) == Scalar::F32 { Scalar::I32 } else { Scalar::I64 };
        let bits = self.builder.cast(Cast::Reinterpret, value, integer);
        self.builder.resize(bits, Scalar::I64, false)
    }

    fn is_finite(&mut self, value: &Operand) -> Operand {
        let is_single = self.builder.type_of(value) == Scalar::F32;
        let full =
            Operand::size(if is_single { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() });
        let bits = self.bits_of(value);
        let exponent = self.builder.binary(BinaryOp::And, bits, &full);
        self.builder.compare(Predicate::NotEqual, exponent, full)
    }

    fn tell_value(&mut self, probe: Probe, value: &Operand) {
        let (bits, size) = (self.bits_of(value), self.builder.type_of(value).size());
        self.probe(probe, null(), bits, number(size));
    }
}
