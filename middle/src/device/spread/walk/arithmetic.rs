//! The results of arithmetic: a polynomial where there is one, and otherwise an atom.

use super::{Frame, Walker};
use crate::device::spread::behaviour::*;
use crate::device::spread::value::{Atom, Polynomial, Value};
use crate::ir::*;

impl Walker<'_> {
    pub(super) fn atom(&mut self, atom: Atom, is_pointer: bool, scope: ScopeId) -> Value {
        let atoms = &mut self.found.atoms;
        Value::of(
            *self
                .known_atoms
                .entry(atom.clone())
                .or_insert_with(|| atoms.push(AtomFacts { atom, is_pointer, scope })),
        )
    }

    pub(super) fn unknown(&mut self, ty: Scalar) -> Value {
        self.atom(Atom::Unknown(self.found.atoms.len()), ty == Scalar::Pointer, self.scope)
    }

    /// An atom that changes only when one of its `parts` does.
    pub(super) fn derived(&mut self, atom: Atom, ty: Scalar, parts: &[Value]) -> Value {
        let scopes = parts.iter().flat_map(|part| part.sum.atoms()).map(|atom| self.found.atoms[atom].scope);
        // They all lie around the current scope, so the last is the innermost.
        self.atom(atom, ty == Scalar::Pointer, scopes.max().unwrap_or(KERNEL))
    }

    pub(super) fn arithmetic(
        &mut self,
        frame: &Frame,
        plain: &Plain,
        ty: Scalar,
        operands: Vec<Value>,
    ) -> Option<Value> {
        use BinaryOp::*;
        let wraps = operands.iter().any(|operand| operand.wraps);
        let is_word = matches!(ty, Scalar::I32 | Scalar::I64);
        if let (
            Operation::Binary(op @ (SignedDivide | UnsignedDivide | SignedRemainder | UnsignedRemainder), ..),
            Some(result),
        ) = (&plain.operation, plain.result.filter(|_| is_word && frame.number == 0))
        {
            let operands = [0, 1].map(|at| operands[at].clone());
            self.found.divisions.push(Division { result, op: *op, operands, scope: self.scope });
        }
        let sums: Vec<&Polynomial> = operands.iter().map(|operand| &operand.sum).collect();
        let sum = match (&plain.operation, &sums[..]) {
            (Operation::Offset { scale, .. }, [base, index]) => base.plus(i64::try_from(*scale).ok()?, index),
            (Operation::Binary(Add | SignedAdd | UnsignedAdd, ..), [a, b]) if is_word => a.plus(1, b),
            (Operation::Binary(Subtract | SignedSubtract, ..), [a, b]) if is_word => {
                self.distance(b, a).or_else(|| a.plus(-1, b))
            }
            (Operation::Binary(Multiply | SignedMultiply, ..), [a, b]) if is_word => a.times(b),
            (Operation::Binary(ShiftLeft, ..), [a, b])
                if is_word && let Some(bits @ 0..31) = b.as_constant() =>
            {
                Polynomial::default().plus(1 << bits, a)
            }
            (Operation::Binary(UnsignedDivide, ..), [a, b]) if b.as_constant() == Some(1) => {
                Some((*a).clone())
            }
            (Operation::Binary(UnsignedDivide, ..), [a, b])
                if !wraps && let Some((a @ 0.., b @ 1..)) = a.as_constant().zip(b.as_constant()) =>
            {
                Some(Polynomial::constant(a / b))
            }
            (Operation::Cast(Cast::SignExtend | Cast::ZeroExtend | Cast::Truncate, from), [a])
                if is_word && matches!(from.ty(frame.locals), Scalar::I32 | Scalar::I64) =>
            {
                Some((*a).clone())
            }
            _ => None,
        };
        let Some(sum) = sum else { return self.atom_for(frame, plain, ty, operands) };
        let kept: Vec<_> = sum.atoms().collect();
        self.found.cancelled.extend(sums.iter().flat_map(|it| it.atoms()).filter(|it| !kept.contains(it)));
        let may_wrap = match plain.operation {
            Operation::Binary(Add | Subtract | Multiply | ShiftLeft, ..) => ty == Scalar::I32,
            Operation::Cast(cast, _) => cast != Cast::SignExtend,
            _ => false,
        };
        Some(Value { sum, wraps: wraps || may_wrap && !self.is_exact(frame, plain) })
    }

    fn is_exact(&self, frame: &Frame, plain: &Plain) -> bool {
        frame.number == 0 && plain.result.is_some_and(|result| self.marks.exact.contains(&result))
    }

    /// Between two addresses in one array that were made integers.
    fn distance(&self, from: &Polynomial, to: &Polynomial) -> Option<Polynomial> {
        let address = |integer: &Polynomial| match &self.found.atoms[integer.as_atom()?].atom {
            Atom::Operation(name, _, parts) if name == "Reinterpret" => self.found.split(&parts[0]),
            _ => None,
        };
        let ((base, from), (same, to)) = address(from).zip(address(to))?;
        to.sum.plus(-1, &from.sum).filter(|_| base == same)
    }

    /// The result of an operation that is no polynomial in its operands.
    fn atom_for(&mut self, frame: &Frame, plain: &Plain, ty: Scalar, operands: Vec<Value>) -> Option<Value> {
        if !matches!(plain.operation, Operation::Compare(..)) && !self.is_exact(frame, plain) {
            let pointees: Vec<_> = operands.iter().filter_map(|operand| self.pointee(operand)).collect();
            self.found.escaped.extend(pointees);
        }
        let named = |name: String| Atom::Operation(name, ty, operands.clone());
        let choice = || Atom::Choice(ty, [0, 1, 2].map(|at| operands[at].clone()));
        let atom = match &plain.operation {
            _ if ty.is_float() || ty == Scalar::Pointer => return None,
            Operation::Select { otherwise: Operand::Constant(zero), .. } if zero.bits == 0 => {
                return Some(self.derived(choice(), ty, &operands));
            }
            Operation::Select { .. } => choice(),
            Operation::Compare(predicate, left, _) => {
                Atom::Comparison(*predicate, left.ty(frame.locals), [0, 1].map(|at| operands[at].clone()))
            }
            Operation::Binary(op, ..) => named(format!("{op:?}")),
            Operation::Cast(cast, _) => named(format!("{cast:?}")),
            _ => return None,
        };
        // Polynomials that wrap may be equal where their values are not.
        let width = if let Atom::Comparison(_, compared, _) = atom { compared } else { ty };
        if operands.iter().any(|operand| operand.wraps) && width != Scalar::I32 {
            return Some(self.derived(Atom::Unknown(self.found.atoms.len()), ty, &operands));
        }
        Some(self.derived(atom, ty, &operands))
    }
}
