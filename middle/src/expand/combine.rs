//! The arithmetic of reductions (OpenMP 5.2, 5.5.3), and atomic updates.

use super::emit::Emit;
use super::{complex, half};
use crate::ir::*;

/// The value that leaves every other unchanged. For a complex number, its real part.
pub fn identity<C>(builder: &mut Builder<C>, operator: ReductionOperator, element: Element) -> Operand {
    use ReductionOperator::*;
    if element == Element::Half {
        let real = identity(builder, operator, Element::Real(Scalar::F32));
        return half::narrow(builder, real);
    }
    let ty = element.scalar();
    let ones = Constant::new(ty, u128::MAX).bits;
    let bits = |bits| Operand::Constant(Constant::new(ty, bits));
    let mut real = |value: f32| {
        let narrow = Operand::Constant(Constant::new(Scalar::F32, value.to_bits().into()));
        builder.cast(Cast::FloatResize, narrow, ty)
    };
    match (operator, element) {
        (Add | BitOr | BitXor | Or, _) | (Max, Element::Bool | Element::Unsigned(_)) => Operand::zero(ty),
        (Multiply | And, Element::Real(_) | Element::Complex(_)) => real(1.0),
        (Multiply | And, _) | (BitAnd | Min, Element::Bool) => bits(1),
        (BitAnd, _) | (Min, Element::Unsigned(_)) => bits(ones),
        (Min, Element::Signed(_)) => bits(ones >> 1),
        (Max, Element::Signed(_)) => bits(!(ones >> 1)),
        (Min, _) => real(f32::INFINITY),
        (Max, _) => real(f32::NEG_INFINITY),
    }
}

/// Combines two values of any type but a complex one.
fn combine<C>(
    builder: &mut Builder<C>,
    operator: ReductionOperator,
    element: Element,
    left: Operand,
    right: Operand,
) -> Operand {
    use ReductionOperator::*;
    let less =
        if matches!(element, Element::Unsigned(_)) { Predicate::UnsignedLess } else { Predicate::Less };
    match (operator, element) {
        (_, Element::Half) => {
            let [left, right] = [left, right].map(|bits| half::widen(builder, bits));
            let real = combine(builder, operator, Element::Real(Scalar::F32), left, right);
            half::narrow(builder, real)
        }
        (Add, Element::Bool) | (BitOr, _) => builder.binary(BinaryOp::Or, left, right),
        (Add, _) => builder.binary(BinaryOp::Add, left, right),
        (Multiply, _) => builder.binary(BinaryOp::Multiply, left, right),
        (BitAnd, _) => builder.binary(BinaryOp::And, left, right),
        (BitXor, _) => builder.binary(BinaryOp::Xor, left, right),
        (And | Or, _) => {
            let (left, right) = (builder.is_nonzero(left), builder.is_nonzero(right));
            logical(builder, operator, element.scalar(), left, right)
        }
        (Min, _) => {
            let right_wins = builder.compare(less, &right, &left);
            builder.select(right_wins, right, left)
        }
        (Max, _) => {
            let right_wins = builder.compare(less, &left, &right);
            builder.select(right_wins, right, left)
        }
    }
}

fn logical<C>(
    builder: &mut Builder<C>,
    operator: ReductionOperator,
    ty: Scalar,
    left: Operand,
    right: Operand,
) -> Operand {
    let op = if operator == ReductionOperator::And { BinaryOp::And } else { BinaryOp::Or };
    let holds = builder.binary(op, left, right);
    builder.cast(if ty.is_float() { Cast::UnsignedToFloat } else { Cast::ZeroExtend }, holds, ty)
}

/// Gives one element of a private copy its first value.
pub fn initialise(code: &mut impl Emit, combination: &Combination, private: Operand, original: Operand) {
    match *combination {
        Combination::Declared { ref initializer, .. } => call(code, initializer, [private, original]),
        Combination::Predefined(operator, element) => {
            let builder = code.builder();
            let value = identity(builder, operator, element);
            builder.store(&private, value);
            if let Element::Complex(part) = element {
                let imaginary = builder.field(private, part.size());
                builder.store(imaginary, Operand::zero(part));
            }
        }
    }
}

fn call(code: &mut impl Emit, function: &Operand, addresses: [Operand; 2]) {
    let Operand::Function(name) = function else { unreachable!("a declared reduction names its functions") };
    code.call_function(name, addresses.into());
}

/// `*into = *into op *from`, for any type.
pub fn combine_in_place(
    code: &mut impl Emit,
    combination: &Combination,
    into: impl Into<Operand>,
    from: impl Into<Operand>,
) {
    let (into, from) = (into.into(), from.into());
    match *combination {
        Combination::Declared { ref combiner, .. } => call(code, combiner, [into, from]),
        Combination::Predefined(operator, Element::Complex(part)) => {
            combine_complex(code.builder(), operator, part, into, from)
        }
        Combination::Predefined(operator, element) => {
            let builder = code.builder();
            let [left, right] = [&into, &from].map(|address| builder.load(element.scalar(), address));
            let combined = combine(builder, operator, element, left, right);
            builder.store(into, combined);
        }
    }
}

fn combine_complex<C>(
    builder: &mut Builder<C>,
    operator: ReductionOperator,
    ty: Scalar,
    into: Operand,
    from: Operand,
) {
    let mut parts = |address: &Operand| {
        let imaginary = builder.field(address, ty.size());
        (builder.load(ty, address), builder.load(ty, imaginary))
    };
    let ((a, b), (c, d)) = (parts(&into), parts(&from));
    let (real, imaginary) = match operator {
        ReductionOperator::Multiply => {
            let [real, imaginary] = complex::multiply(builder, complex::Range::Full, &[a, b], &[c, d]);
            (real, imaginary)
        }
        ReductionOperator::And | ReductionOperator::Or => {
            let [a, b, c, d] = [a, b, c, d].map(|part| builder.is_nonzero(part));
            let (left, right) = (builder.binary(BinaryOp::Or, a, b), builder.binary(BinaryOp::Or, c, d));
            (logical(builder, operator, ty, left, right), Operand::zero(ty))
        }
        _ => (builder.binary(BinaryOp::Add, a, c), builder.binary(BinaryOp::Add, b, d)),
    };
    builder.store(&into, real);
    let imaginary_address = builder.field(into, ty.size());
    builder.store(imaginary_address, imaginary);
}

/// Runs `body` with the addresses of each original element and its private one.
pub fn each_element<E: Emit>(code: &mut E, item: &Reduction, body: impl FnOnce(&mut E, Operand, Operand)) {
    code.count_up(item.count.clone(), |code, index| {
        let [original, private] = [&item.original, &item.private]
            .map(|start| code.builder().offset(start, &index, item.combination.size()));
        body(code, original, private);
    });
}

/// Combines a private copy into an original that no other thread touches meanwhile.
pub fn combine_exclusively(code: &mut impl Emit, item: &Reduction) {
    each_element(code, item, |code, original, private| {
        combine_in_place(code, &item.combination, original, private)
    });
}

/// Gives a private copy the value of its original.
pub fn copy_elements<C>(builder: &mut Builder<C>, item: &Reduction) {
    let like = item.combination.variable();
    each_element(builder, item, |builder, original, private| builder.assign(&like, private, original));
}

/// The operator and the type with which atomic instructions can combine an element, if they can. A complex sum is two
/// real ones.
pub fn atomic_form(combination: &Combination) -> Option<(ReductionOperator, Element)> {
    let form = match *combination {
        Combination::Predefined(operator @ ReductionOperator::Add, Element::Complex(part)) => {
            (operator, Element::Real(part))
        }
        Combination::Predefined(_, Element::Complex(_)) | Combination::Declared { .. } => return None,
        Combination::Predefined(operator, element) => (operator, element),
    };
    (form.1.size() <= 8).then_some(form)
}

/// `*into = *into op *from`, where other threads do the same. The combination must have an [`atomic_form`].
pub fn combine_atomically<C>(
    builder: &mut Builder<C>,
    combination: &Combination,
    into: Operand,
    from: Operand,
) {
    combine_parts(builder, combination, into, from, update_atomically)
}

/// The same, with a given way to update each part of the element.
pub fn combine_parts<C>(
    builder: &mut Builder<C>,
    combination: &Combination,
    into: Operand,
    from: Operand,
    update: fn(&mut Builder<C>, ReductionOperator, Element, Operand, Operand),
) {
    let (operator, element) = atomic_form(combination).expect("the caller has asked");
    for offset in (0..combination.size()).step_by(element.size() as usize) {
        let [into, from] = [&into, &from].map(|start| builder.field(start, offset));
        let value = builder.load(element.scalar(), from);
        update(builder, operator, element, into, value);
    }
}

pub fn update_atomically<C>(
    builder: &mut Builder<C>,
    operator: ReductionOperator,
    element: Element,
    address: Operand,
    value: Operand,
) {
    use ReductionOperator::*;
    let modify = match (operator, element) {
        (_, Element::Half) => None,
        (Add, Element::Bool) | (BitOr, _) => Some(Modify::Or),
        (Add, _) => Some(Modify::Add),
        (BitAnd, _) => Some(Modify::And),
        (BitXor, _) => Some(Modify::Xor),
        (Min, Element::Signed(_)) => Some(Modify::SignedMin),
        (Max, Element::Signed(_)) => Some(Modify::SignedMax),
        (Min, Element::Unsigned(_)) => Some(Modify::UnsignedMin),
        (Max, Element::Unsigned(_)) => Some(Modify::UnsignedMax),
        _ => None,
    };
    let ty = element.scalar();
    if let Some(modify) = modify {
        let operation = AtomicOp::Modify(modify, value);
        builder.value(ty, Operation::Atomic { address, operation, order: Order::Relaxed });
    } else {
        let (attempt, old) = Attempt::begin(builder, address, ty, Order::Relaxed);
        let new = combine(builder, operator, element, old, value);
        attempt.commit(builder, new);
    }
}

/// A compare-and-swap loop whose new value is being computed.
pub struct Attempt {
    address: Operand,
    order: Order,
    expected: Operand,
    latest: VariableId,
    retry: BlockId,
}

impl Attempt {
    /// Also gives the old value.
    pub fn begin<C>(builder: &mut Builder<C>, address: Operand, ty: Scalar, order: Order) -> (Self, Operand) {
        let bits =
            if ty.is_float() { Scalar::integer_of_size(ty.size()).expect("a float's size") } else { ty };
        let load =
            Operation::Atomic { address: address.clone(), operation: AtomicOp::Load, order: Order::Relaxed };
        let first = builder.value(bits, load);
        let latest = builder.spill(first);
        let retry = builder.new_block();
        builder.fall_into(retry);
        let expected = builder.read(latest);
        let old = builder.cast(Cast::Reinterpret, &expected, ty);
        (Self { address, order, expected, latest, retry }, old)
    }

    pub fn commit<C>(self, builder: &mut Builder<C>, new: Operand) {
        let Self { address, order, expected, latest, retry } = self;
        let (bits, done) = (builder.type_of(&expected), builder.new_block());
        let new = builder.cast(Cast::Reinterpret, new, bits);
        // Most attempts at a minimum or maximum change nothing, and need not contend.
        if order == Order::Relaxed {
            let changes = builder.compare(Predicate::NotEqual, &new, &expected);
            builder.continue_if(changes, done);
        }
        let operation = AtomicOp::CompareExchange { expected: expected.clone(), new };
        let found = builder.value(bits, Operation::Atomic { address, operation, order });
        builder.store(latest, &found);
        let condition = builder.compare(Predicate::Equal, found, expected);
        builder.terminate(Terminator::Branch { condition, then: done, otherwise: retry }, done);
    }
}
