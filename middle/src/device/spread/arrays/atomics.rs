//! Atomic updates of a shared array's elements. A floating-point minimum or maximum needs no compare-and-swap loop, in
//! which the lanes that hit one element would take turns.

use crate::device::spread::edit::CodeBuilder;
use crate::expand::combine::update_atomically;
use crate::ir::*;

/// `*address = *address op value`
pub(super) fn update(
    builder: &mut CodeBuilder,
    operator: ReductionOperator,
    element: Element,
    address: Operand,
    value: Operand,
) {
    // As integers, the bits of positive numbers have their order, and those of negative ones the opposite.
    let (ty, by_sign) = match (operator, element) {
        (ReductionOperator::Max, Element::Real(ty)) => (ty, [Modify::SignedMax, Modify::UnsignedMin]),
        (ReductionOperator::Min, Element::Real(ty)) => (ty, [Modify::SignedMin, Modify::UnsignedMax]),
        _ => return update_atomically(builder, operator, element, address, value),
    };
    let word = Scalar::integer_of_size(ty.size()).expect("a float's size");
    let atomic = |builder: &mut CodeBuilder, operation| {
        builder.value(word, Operation::Atomic { address: address.clone(), operation, order: Order::Relaxed })
    };
    let old = atomic(builder, AtomicOp::Load);
    let old = builder.cast(Cast::Reinterpret, old, ty);
    // This also keeps a NaN on either side away from the integer instructions.
    let wins = match operator {
        ReductionOperator::Max => builder.compare(Predicate::Less, old, &value),
        _ => builder.compare(Predicate::Less, &value, old),
    };
    builder.when(wins, |builder| {
        let (bits, zero) = (builder.cast(Cast::Reinterpret, value, word), Operand::zero(word));
        let signs = [
            builder.compare(Predicate::LessOrEqual, &zero, &bits),
            builder.compare(Predicate::Less, &bits, zero),
        ];
        for (has_sign, how) in signs.into_iter().zip(by_sign) {
            builder.when(has_sign, |builder| _ = atomic(builder, AtomicOp::Modify(how, bits.clone())));
        }
    });
}
