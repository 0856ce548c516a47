//! GCC's `__atomic_` and `__sync_` builtins on scalars, of which `<stdatomic.h>` is made.

use ferry_diagnostics::Span;

use super::call::count_of_arguments;
use super::conversion::{Destination, address_of, after, convert, has_side_effects};
use super::operator::{comma, compare, logical};
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, Infix};

/// What a builtin does with its arguments. Those that take values "by address" are GCC's generic forms.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Load {
        by_address: bool,
    },
    Store {
        by_address: bool,
    },
    Exchange {
        by_address: bool,
    },
    CompareExchange {
        by_address: bool,
    },
    /// GCC moves a pointer by bytes, and C11 by elements.
    Update {
        update: AtomicUpdate,
        yields_old_value: bool,
        counts_elements: bool,
    },
    CompareAndSwap {
        yields_old_value: bool,
    },
    StoreZero,
    SetFlag,
    ClearFlag,
    Fence,
    IsLockFree,
}

/// A builtin's form, its count of arguments before any orders, and its own order if it takes none.
fn classify(name: &str) -> Option<(Form, usize, Option<MemoryOrder>)> {
    use Form::*;
    let update = |operation, yields_old_value, counts_elements| {
        let update = match operation {
            "add" => AtomicUpdate::Add,
            "sub" => AtomicUpdate::Subtract,
            "and" => AtomicUpdate::And,
            "or" => AtomicUpdate::Or,
            "xor" => AtomicUpdate::Xor,
            "nand" => AtomicUpdate::Nand,
            _ => return None,
        };
        Some(Update { update, yields_old_value, counts_elements })
    };
    let fetching = |rest, prefix, suffix| match str::strip_prefix(rest, prefix) {
        Some(operation) => update(operation, true, false),
        None => update(rest.strip_suffix(suffix)?, false, false),
    };
    if let Some(operation) = name.strip_prefix("__c11_atomic_fetch_") {
        return Some((update(operation, true, true)?, 2, None));
    }
    if let Some(rest) = name.strip_prefix("__sync_") {
        let full = Some(MemoryOrder::SequentiallyConsistent);
        return Some(match rest {
            "bool_compare_and_swap" => (CompareAndSwap { yields_old_value: false }, 3, full),
            "val_compare_and_swap" => (CompareAndSwap { yields_old_value: true }, 3, full),
            "lock_test_and_set" => (Exchange { by_address: false }, 2, Some(MemoryOrder::Acquire)),
            "lock_release" => (StoreZero, 1, Some(MemoryOrder::Release)),
            "synchronize" => (Fence, 0, full),
            _ => (fetching(rest, "fetch_and_", "_and_fetch")?, 2, full),
        });
    }
    Some(match name.strip_prefix("__atomic_")? {
        "load_n" => (Load { by_address: false }, 1, None),
        "load" => (Load { by_address: true }, 2, None),
        "store_n" => (Store { by_address: false }, 2, None),
        "store" => (Store { by_address: true }, 2, None),
        "exchange_n" => (Exchange { by_address: false }, 2, None),
        "exchange" => (Exchange { by_address: true }, 3, None),
        "compare_exchange_n" => (CompareExchange { by_address: false }, 4, None),
        "compare_exchange" => (CompareExchange { by_address: true }, 4, None),
        "test_and_set" => (SetFlag, 1, None),
        "clear" => (ClearFlag, 1, None),
        "thread_fence" | "signal_fence" => (Fence, 0, None),
        "is_lock_free" | "always_lock_free" => (IsLockFree, 2, Some(MemoryOrder::Relaxed)),
        rest => (fetching(rest, "fetch_", "_fetch")?, 2, None),
    })
}

/// An order that is at least each of `orders`. One that is not a constant counts as the strongest.
fn strongest(orders: &[Expression]) -> MemoryOrder {
    let (mut acquires, mut releases) = (false, false);
    for order in orders {
        // The values of `__ATOMIC_RELAXED` and its kin.
        match order.as_integer() {
            Some(0) => {}
            Some(1 | 2) => acquires = true,
            Some(3) => releases = true,
            Some(4) => (acquires, releases) = (true, true),
            _ => return MemoryOrder::SequentiallyConsistent,
        }
    }
    match (acquires, releases) {
        (false, false) => MemoryOrder::Relaxed,
        (true, false) => MemoryOrder::Acquire,
        (false, true) => MemoryOrder::Release,
        (true, true) => MemoryOrder::AcquireRelease,
    }
}

/// A call whose arguments have been counted.
struct Call<'c> {
    operands: &'c [Expression],
    order: MemoryOrder,
    span: Span,
}

impl Call<'_> {
    fn node(&self, operation: AtomicBuiltin, arguments: Vec<Expression>, ty: &Type) -> Expression {
        let kind = ExpressionKind::Builtin(Builtin::Atomic(operation, self.order), arguments);
        Expression { kind, ty: ty.clone(), span: self.span }
    }

    fn constant(&self, value: i128, ty: &Type) -> Expression {
        convert(Expression::integer(value, Integer::Int, self.span), ty)
    }
}

impl Sema<'_> {
    /// `None` if `name` is not one of these builtins.
    pub(super) fn expand_atomic(
        &mut self,
        name: &str,
        arguments: &[syntax::Expression],
        span: Span,
    ) -> Option<Checked<Expression>> {
        let (form, count, own_order) = classify(name)?;
        let orders =
            if matches!(form, Form::CompareExchange { .. }) { 2 } else { own_order.is_none().into() };
        if arguments.len() != count + orders {
            let message =
                format!("`{name}` takes {}, not {}", count_of_arguments(count + orders), arguments.len());
            return Some(self.error("argument-count", span, message));
        }
        let (operands, orders) = arguments.split_at(count);
        let operands = self.each(operands, Self::value);
        let orders = self.each(orders, |sema, order| sema.integer_value(order, "a memory order"));
        Some(operands.and_then(|operands| {
            let orders = orders?;
            let order = own_order.unwrap_or_else(|| strongest(&orders));
            let result = self.atomic_builtin(form, &Call { operands: &operands, order, span })?;
            Ok(orders
                .into_iter()
                .filter(has_side_effects)
                .fold(result, |rest, order| comma(order, rest, span)))
        }))
    }

    fn atomic_builtin(&mut self, form: Form, call: &Call) -> Checked<Expression> {
        let (span, bool) = (call.span, Type::from(Integer::Bool));
        let (object, ty) = match form {
            Form::Fence => return Ok(call.node(AtomicBuiltin::Fence, Vec::new(), &Type::VOID)),
            Form::IsLockFree => return self.is_lock_free(call),
            Form::SetFlag | Form::ClearFlag => {
                let any = Type::VOID.qualified(Qualifiers { is_volatile: true, ..Qualifiers::NONE });
                (self.operand(call, 0, &any.pointer_to())?, Type::CHAR)
            }
            _ => (call.operands[0].clone(), self.atomic_object(&call.operands[0], form)?),
        };
        Ok(match form {
            Form::Load { by_address } => {
                let old = call.node(AtomicBuiltin::Load, vec![object], &ty);
                if by_address { self.assign_through(call, 1, old)? } else { old }
            }
            Form::Store { by_address } => {
                let new = self.new_value(call, 1, &ty, by_address)?;
                call.node(AtomicBuiltin::Store, vec![object, new], &Type::VOID)
            }
            Form::Exchange { by_address } => {
                let new = self.new_value(call, 1, &ty, by_address)?;
                let old = call.node(AtomicBuiltin::Exchange, vec![object, new], &ty);
                if by_address { self.assign_through(call, 2, old)? } else { old }
            }
            Form::CompareExchange { by_address } => {
                let expected = self.address_of_like(call, 1, &ty, true)?;
                let new = self.new_value(call, 2, &ty, by_address)?;
                // A weak exchange may fail without cause, but need not.
                let is_weak = self.operand(call, 3, &bool)?;
                comma(
                    is_weak,
                    call.node(AtomicBuiltin::CompareExchange, vec![object, expected, new], &bool),
                    span,
                )
            }
            Form::CompareAndSwap { yields_old_value } => {
                let (expected, new) = (self.operand(call, 1, &ty)?, self.operand(call, 2, &ty)?);
                let (found, declaration) = self.temporary("expected", expected);
                let arguments = vec![object, address_of(self.variable(found, span), ty), new];
                let swap = call.node(AtomicBuiltin::CompareExchange, arguments, &bool);
                after(
                    vec![declaration],
                    if yields_old_value { comma(swap, self.load(found, span), span) } else { swap },
                )
            }
            Form::Update { update, yields_old_value, counts_elements } => {
                let amount = self.amount(call, &ty, update, counts_elements)?;
                call.node(AtomicBuiltin::Update { update, yields_old_value }, vec![object, amount], &ty)
            }
            Form::SetFlag => {
                convert(call.node(AtomicBuiltin::Exchange, vec![object, call.constant(1, &ty)], &ty), &bool)
            }
            Form::StoreZero | Form::ClearFlag => {
                call.node(AtomicBuiltin::Store, vec![object, call.constant(0, &ty)], &Type::VOID)
            }
            Form::Fence | Form::IsLockFree => unreachable!("these have no object"),
        })
    }

    /// The unqualified type of what `pointer` points to.
    fn atomic_object(&mut self, pointer: &Expression, form: Form) -> Checked<Type> {
        let subject = "the first argument of an atomic operation";
        let Some((ty, size)) = pointer.ty.pointee().and_then(|ty| Some((ty, self.unit.types.size_of(ty)?)))
        else {
            return self.wrong_type(pointer, subject, "a pointer to an object of a known type");
        };
        if size > 8 || ty.is_half() || !(ty.is_real() || ty.is_pointer()) {
            return self
                .refuse(pointer.span, format!("atomic operations on {}", self.quote(&ty.unqualified())));
        }
        if ty.qualifiers.is_const && !matches!(form, Form::Load { .. }) {
            return self.wrong_type(pointer, subject, "a pointer to an object that can be changed");
        }
        Ok(ty.unqualified())
    }

    fn operand(&mut self, call: &Call, index: usize, ty: &Type) -> Checked<Expression> {
        self.assignable(call.operands[index].clone(), ty, Destination::Argument(index))
    }

    /// An operand that points to the bits of a `ty`, whichever type of that size it gives them.
    fn address_of_like(
        &mut self,
        call: &Call,
        index: usize,
        ty: &Type,
        is_written: bool,
    ) -> Checked<Expression> {
        let (pointer, types) = (&call.operands[index], &self.unit.types);
        let fits =
            |it: &Type| types.size_of(it) == types.size_of(ty) && !(is_written && it.qualifiers.is_const);
        let wanted = ty.clone().pointer_to();
        if pointer.ty.pointee().is_some_and(|it| it.is_void() || fits(it)) {
            Ok(convert(pointer.clone(), &wanted))
        } else {
            self.wrong_type(pointer, "this argument of an atomic operation", &self.quote(&wanted))
        }
    }

    fn new_value(&mut self, call: &Call, index: usize, ty: &Type, by_address: bool) -> Checked<Expression> {
        if !by_address {
            return self.operand(call, index, ty);
        }
        let pointer = self.address_of_like(call, index, ty, false)?;
        let object = self.dereference(pointer, call.span)?;
        self.read(object)
    }

    fn assign_through(&mut self, call: &Call, index: usize, value: Expression) -> Checked<Expression> {
        let (ty, span) = (value.ty.clone(), call.span);
        let pointer = self.address_of_like(call, index, &ty, true)?;
        let kind = ExpressionKind::Assign {
            target: Box::new(self.dereference(pointer, span)?),
            value: Box::new(value),
        };
        Ok(convert(Expression { kind, ty, span }, &Type::VOID))
    }

    /// The second operand of an update of a `ty`.
    fn amount(
        &mut self,
        call: &Call,
        ty: &Type,
        update: AtomicUpdate,
        counts_elements: bool,
    ) -> Checked<Expression> {
        let (object, span) = (&call.operands[0], call.span);
        let adds = matches!(update, AtomicUpdate::Add | AtomicUpdate::Subtract);
        match &ty.kind {
            TypeKind::Pointer(element) if adds => {
                let count = self.operand(call, 1, &Type::LONG)?;
                if !counts_elements || element.is_void() {
                    return Ok(count);
                }
                self.require_complete(element, object.span, "what this pointer points to")?;
                let size = match self.unit.types.size_of(element) {
                    Some(size) => Expression::integer(size.into(), Integer::Long, span),
                    None => Expression {
                        kind: ExpressionKind::SizeOf(Type::clone(element)),
                        ty: Type::SIZE,
                        span,
                    },
                };
                self.arithmetic(BinaryOperator::Multiply, count, convert(size, &Type::LONG), span)
            }
            TypeKind::Pointer(_) => self.refuse(span, "atomic bitwise operations on pointers"),
            TypeKind::Float(_) if adds => self.operand(call, 1, ty),
            TypeKind::Integer(integer) if *integer != Integer::Bool => self.operand(call, 1, ty),
            _ => self.error(
                "type-mismatch",
                object.span,
                format!("this atomic operation cannot update {}", self.quote(ty)),
            ),
        }
    }

    /// Every object that ferry can access atomically is lock-free, wherever the second argument says it is.
    fn is_lock_free(&mut self, call: &Call) -> Checked<Expression> {
        let (size, mut statements) = (self.operand(call, 0, &Type::SIZE)?, Vec::new());
        let size = self.reusable(size, &mut statements);
        let is =
            |bytes| compare(Comparison::Equal, size.clone(), call.constant(bytes, &Type::SIZE), call.span);
        let answer =
            [2, 4, 8].into_iter().fold(is(1), |any, bytes| logical(Infix::Or, any, is(bytes), call.span));
        let answer = after(statements, convert(answer, &Integer::Bool.into()));
        let address = self.effects_of(call.operands[1].clone())?;
        Ok(address.into_iter().fold(answer, |answer, address| comma(address, answer, call.span)))
    }
}
