//! The statements of `atomic` (4.3.1.3). Each is checked as ordinary C, and then taken apart.
//!
//! `v = x += f()` under `atomic capture` becomes the target `x`, the operand `f()`, which is evaluated once before the access,
//! the new value `old + operand`, and the capture `v = new value`.

use ferry_diagnostics::{Diagnostic, Span};

use super::unbraced;
use crate::ast::*;
use crate::sema::conversion::{bits_of, convert};
use crate::sema::{Checked, Reported, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::ClauseName;

/// Whether two expressions are written alike. They then have the same value unless something changes in between.
pub fn is_same(a: &Expression, b: &Expression) -> bool {
    use ExpressionKind::*;
    let is_same_node = match (&a.kind, &b.kind) {
        (Variable(a), Variable(b)) => a == b,
        (Function(a), Function(b)) => a == b,
        (String(a), String(b)) => a == b,
        (Integer(a), Integer(b)) | (Float(a), Float(b)) => a == b,
        (Member { offset: a, bits: a_bits, .. }, Member { offset: b, bits: b_bits, .. }) => {
            (a, a_bits) == (b, b_bits)
        }
        (Offset { subtract: a, .. }, Offset { subtract: b, .. }) => a == b,
        (Unary(a, _), Unary(b, _)) => a == b,
        (Binary(a, ..), Binary(b, ..)) => a == b,
        (Compare(a, ..), Compare(b, ..)) => a == b,
        (Builtin(a, _), Builtin(b, _)) => a == b,
        (SizeOf(a), SizeOf(b)) => a == b,
        (Update(_) | Assign { .. } | Block { .. } | CompoundLiteral(..), _) => false,
        (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
    };
    let (left, right) = (a.operands(), b.operands());
    is_same_node
        && a.ty == b.ty
        && left.len() == right.len()
        && left.iter().zip(right).all(|(a, b)| is_same(a, b))
}

/// The object whose value this is.
pub fn loaded(value: &Expression) -> Option<&Expression> {
    match &value.without_conversions().kind {
        ExpressionKind::Load(object) => Some(object),
        _ => None,
    }
}

pub fn innermost(value: &mut Expression) -> &mut Expression {
    match value.kind {
        ExpressionKind::Convert(ref mut inner) => innermost(inner),
        _ => value,
    }
}

fn assigned(statement: &Expression) -> Option<&Expression> {
    match &statement.kind {
        ExpressionKind::Assign { value, .. } => Some(value),
        _ => None,
    }
}

/// `x op= e` as `x = x op e`.
fn spelt_out(update: &Update, span: Span) -> Expression {
    let Update { target, operator, operand, computation, .. } = update.clone();
    let ty = target.ty.unqualified();
    let old = Expression { ty: ty.clone(), kind: ExpressionKind::Load(Box::new(target)), span };
    let (old, operand) = (Box::new(convert(old, &computation)), Box::new(operand));
    let kind = if computation.is_pointer() {
        ExpressionKind::Offset {
            pointer: old,
            count: operand,
            subtract: operator == BinaryOperator::Subtract,
        }
    } else {
        ExpressionKind::Binary(operator, old, operand)
    };
    convert(Expression { kind, ty: computation, span }, &ty)
}

impl Sema<'_> {
    pub(super) fn atomic(&mut self, directive: &Directive, body: &syntax::Statement) -> Checked<Atomic> {
        let kinds = [ClauseName::Compare, ClauseName::Read, ClauseName::Write, ClauseName::Capture];
        let kind =
            kinds.into_iter().find(|name| directive.clause(*name).is_some()).unwrap_or(ClauseName::Update);
        let reported = self.diagnostics.len();
        let atomic = if kind == ClauseName::Compare {
            let statement = self.substatement(body);
            self.atomic_compare(&statement, directive.clause(ClauseName::Capture).is_some())
        } else {
            self.simple_atomic(kind, body)?
        };
        let Some(atomic) = atomic else {
            // A clause or statement was dropped after an error, and with it the form might have been valid. So say nothing more.
            let is_damaged =
                directive.head.lost_clause || self.diagnostics[reported..].iter().any(Diagnostic::is_fatal);
            return if is_damaged { Err(Reported) } else { self.report(wrong_form(kind, body.span)) };
        };
        let forbidden = match kind {
            ClauseName::Read => Some(ClauseName::Release),
            ClauseName::Write => Some(ClauseName::Acquire),
            _ => None,
        };
        if let Some(order) = forbidden.and_then(|name| directive.clause(name)) {
            return self.error(
                "conflicting-clauses",
                order.span,
                format!("an atomic {kind} cannot be `{}`", order.name),
            );
        }
        if !atomic.target.ty.is_scalar() {
            return self.wrong_type(&atomic.target, "the object of `atomic`", "a number or a pointer");
        }
        if bits_of(&atomic.target).is_some() {
            let help = "use `critical`, or make it an ordinary member";
            return self.refuse_with_help(atomic.target.span, "`atomic` on a bit-field", help);
        }
        Ok(atomic)
    }

    fn simple_atomic(&mut self, kind: ClauseName, body: &syntax::Statement) -> Checked<Option<Atomic>> {
        let items = match &unbraced(body).kind {
            syntax::StatementKind::Block(items) => &items[..],
            _ => std::slice::from_ref(unbraced(body)),
        };
        let statements = self.each(items, |sema, item| match &item.kind {
            syntax::StatementKind::Expression(expression) => sema.value(expression).map(Some),
            _ => Ok(None),
        })?;
        Ok(match (kind, &statements[..]) {
            (ClauseName::Read, [Some(only)]) => self.atomic_read(only),
            (ClauseName::Write, [Some(only)]) => atomic_write(only),
            (ClauseName::Update, [Some(only)]) => self.atomic_update(only),
            (ClauseName::Capture, [Some(only)]) => self.capture_in_one(only),
            (ClauseName::Capture, [Some(first), Some(second)]) => self.capture_in_two(first, second),
            _ => None,
        })
    }

    fn atomic_read(&mut self, statement: &Expression) -> Option<Atomic> {
        let target = loaded(assigned(statement)?)?.clone();
        self.captured(Atomic { target, operation: AtomicOperation::Read, capture: None }, statement, false)
    }

    fn atomic_update(&mut self, statement: &Expression) -> Option<Atomic> {
        let (target, mut new_value) = match &statement.kind {
            ExpressionKind::Update(update) => (update.target.clone(), spelt_out(update, statement.span)),
            ExpressionKind::Assign { target, value } => (Expression::clone(target), Expression::clone(value)),
            _ => return None,
        };
        let (ExpressionKind::Binary(_, left, right)
        | ExpressionKind::Offset { pointer: left, count: right, .. }) = &mut innermost(&mut new_value).kind
        else {
            return None;
        };
        let reads_target = |value: &Expression| loaded(value).is_some_and(|object| is_same(object, &target));
        let (old_value, operand_value) = match &statement.kind {
            ExpressionKind::Update(_) => (left, right),
            _ if reads_target(left) => (left, right),
            _ if reads_target(right) => (right, left),
            _ => return None,
        };
        let old = self.hidden_variable("old", target.ty.unqualified(), target.span);
        let operand_variable = self.hidden_variable("operand", operand_value.ty.clone(), operand_value.span);
        *innermost(old_value) = self.load(old, target.span);
        let operand = std::mem::replace(&mut **operand_value, self.load(operand_variable, statement.span));
        Some(Atomic {
            target,
            operation: AtomicOperation::Update { operand, operand_variable, old, new_value },
            capture: None,
        })
    }

    /// `v = x++`, `v = x op= e` or `v = x = x op e`.
    fn capture_in_one(&mut self, statement: &Expression) -> Option<Atomic> {
        let update = assigned(statement)?.without_conversions();
        let takes_old_value =
            matches!(&update.kind, ExpressionKind::Update(update) if update.yields_old_value);
        let atomic = self.atomic_update(update)?;
        self.captured(atomic, statement, !takes_old_value)
    }

    /// `v = x` before or after an update, or before a write.
    fn capture_in_two(&mut self, first: &Expression, second: &Expression) -> Option<Atomic> {
        let reads = |statement: &Expression, atomic: &Atomic| {
            assigned(statement).and_then(loaded).is_some_and(|object| is_same(object, &atomic.target))
        };
        if let Some(atomic) =
            self.atomic_update(second).or_else(|| atomic_write(second)).filter(|atomic| reads(first, atomic))
        {
            return self.captured(atomic, first, false);
        }
        let atomic = self.atomic_update(first).filter(|atomic| reads(second, atomic))?;
        self.captured(atomic, second, true)
    }

    /// Makes `assignment` take the value that the atomic access yields.
    fn captured(&mut self, atomic: Atomic, assignment: &Expression, takes_new_value: bool) -> Option<Atomic> {
        let mut assignment = assignment.clone();
        let ExpressionKind::Assign { value, .. } = &mut assignment.kind else { return None };
        let variable = self.hidden_variable("captured", atomic.target.ty.unqualified(), value.span);
        *innermost(value) = self.load(variable, atomic.target.span);
        Some(Atomic { capture: Some(AtomicCapture { takes_new_value, variable, assignment }), ..atomic })
    }
}

fn atomic_write(statement: &Expression) -> Option<Atomic> {
    let ExpressionKind::Assign { target, value } = statement.kind.clone() else { return None };
    Some(Atomic { target: *target, operation: AtomicOperation::Write(*value), capture: None })
}

fn wrong_form(kind: ClauseName, span: Span) -> Diagnostic {
    let forms = match kind {
        ClauseName::Read => "the form is `v = x;`",
        ClauseName::Compare => {
            "the forms are `x = x < e ? e : x;` and `if (x == e) { x = d; }`, with `<`, `>` or `==`; `v = x` needs `capture`"
        }
        ClauseName::Write => "the form is `x = expression;`",
        ClauseName::Update => {
            "the forms are `x++;`, `x += expression;` and `x = x + (expression);`, with any of `+ - * / & | ^ << >>`"
        }
        _ => "the forms are `v = x++;`, `v = x += expression;`, and a block of `v = x;` and an update of `x`",
    };
    Diagnostic::error("invalid-atomic", span, format!("this statement is not an atomic {kind}"))
        .with_help(forms)
}
