//! What each round of a plain loop adds to a variable.

use super::as_integer;
use crate::device::spread::definitions::Definitions;
use crate::device::spread::edit::CodeBuilder;
use crate::ir::*;

#[derive(Clone, Copy)]
pub(super) struct Step {
    /// For a pointer, in bytes.
    pub factor: i64,
    /// The variable that `factor` is multiplied by, as in `j += stride`.
    pub times: Option<VariableId>,
    /// Whether an overflow would be undefined.
    pub is_signed: bool,
}

impl Step {
    /// If storing `value` in `variable` takes one.
    pub fn of(
        definitions: &Definitions,
        locals: &Locals,
        variable: VariableId,
        value: &Operand,
    ) -> Option<Self> {
        let loaded_whole = |value: &Operand| {
            definitions
                .loaded_variable(value)
                .filter(|it| locals.variables[*it].scalar == Some(value.ty(locals)))
        };
        let (old, amount, unit, is_signed) = match definitions.get(value)? {
            Operation::Binary(BinaryOp::SignedAdd, old, amount) => (old, amount, 1, true),
            Operation::Binary(BinaryOp::SignedSubtract, old, amount) => (old, amount, -1, true),
            Operation::Binary(BinaryOp::Add, old, amount) => (old, amount, 1, false),
            Operation::Binary(BinaryOp::Subtract, old, amount) => (old, amount, -1, false),
            Operation::Offset { base, index, scale } => (base, index, i128::from(*scale), true),
            _ => return None,
        };
        let (factor, times) = match (amount.as_constant(), definitions.get(amount)) {
            (Some(known), _) => (known.signed().checked_mul(unit)?, None),
            (_, Some(Operation::Cast(Cast::SignExtend, narrow))) => (unit, Some(loaded_whole(narrow)?)),
            _ => (unit, Some(loaded_whole(amount)?)),
        };
        let factor = i32::try_from(factor).ok().filter(|it| *it != 0)?.into();
        (loaded_whole(old) == Some(variable)).then_some(Self { factor, times, is_signed })
    }

    pub fn as_constant(self) -> Option<i64> {
        self.times.is_none().then_some(self.factor)
    }

    pub fn amount(self, builder: &mut CodeBuilder, ty: Scalar) -> Operand {
        let factor = Operand::integer(ty, self.factor);
        let Some(times) = self.times else { return factor };
        let times = builder.read(times);
        let times = builder.resize(times, ty, true);
        builder.binary(BinaryOp::Multiply, times, factor)
    }

    /// The value that so many `steps` lead to.
    pub fn repeat(
        self,
        builder: &mut CodeBuilder,
        start: Operand,
        steps: Operand,
        never_wraps: bool,
    ) -> Operand {
        let [multiply, add] = match never_wraps {
            true => [BinaryOp::SignedMultiply, BinaryOp::SignedAdd],
            false => [BinaryOp::Multiply, BinaryOp::Add],
        };
        let ty = builder.type_of(&start);
        let amount = self.amount(builder, as_integer(ty));
        let distance = builder.binary(multiply, steps, amount);
        match ty {
            Scalar::Pointer => builder.offset(start, distance, 1),
            _ => builder.binary(add, start, distance),
        }
    }
}
