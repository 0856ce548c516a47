//! The accesses that each plain instruction makes, with those of the functions that it calls.

use super::{Frame, Walker};
use crate::device::SystemFunction;
use crate::device::spread::behaviour::*;
use crate::device::spread::value::Value;
use crate::ir::*;

const DEEPEST_CALL: usize = 12;
/// What a mathematical function counts as.
const MATH_SIZE: usize = 40;

impl<'a> Walker<'a> {
    pub(super) fn plain(&mut self, frame: &mut Frame<'a>, plain: &'a Plain) {
        if self.calls.is_empty() {
            self.span = plain.span;
        }
        self.found.scopes[self.scope].size += 1;
        let (ty, now) = (plain.result.map(|result| frame.locals.temps[result]), self.found.events.len());
        let length = |bytes: &Operand| bytes.as_constant().map(|known| known.bits as u64);
        let value = match &plain.operation {
            Operation::Load { access, .. } | Operation::Store { access, .. } if access.is_volatile => {
                self.opaque(frame, plain, Hindrance::Synchronisation)
            }
            Operation::Load { address, access } => {
                let address = self.address(frame, address);
                self.read(frame, &address, ty.map(Scalar::size), ty.map(|ty| (*access, ty)))
            }
            Operation::Store { address, value, access } => {
                let ty = value.ty(frame.locals);
                let (address, value) = (self.address(frame, address), self.operand(frame, value));
                self.write(frame, &address, Some(ty.size()), Some((*access, ty)), Some(value));
                None
            }
            Operation::Copy { to, from, bytes, .. } => {
                let [to, from] = [to, from].map(|address| self.address(frame, address));
                self.read(frame, &from, length(bytes), None);
                self.write(frame, &to, length(bytes), None, None);
                None
            }
            Operation::Fill { to, bytes, .. } => {
                let to = self.address(frame, to);
                self.write(frame, &to, length(bytes), None, None);
                None
            }
            Operation::Atomic { .. } => self.atomic(frame, plain),
            Operation::Call(call) => self.call(frame, plain, call),
            Operation::Release(variable) => {
                let address = self.address_of(frame, *variable);
                self.event(Action::Release, &address, None, None);
                None
            }
            Operation::Intrinsic(Intrinsic::Trap, _) => None,
            Operation::Fence(_) => self.opaque(frame, plain, Hindrance::Synchronisation),
            Operation::Allocate(_) | Operation::Bind(..) | Operation::Intrinsic(..) => {
                self.opaque(frame, plain, Hindrance::DynamicArray)
            }
            operation => {
                let operands: Vec<Value> =
                    operation.operands().into_iter().map(|it| self.operand(frame, it)).collect();
                ty.and_then(|ty| self.arithmetic(frame, plain, ty, operands))
            }
        };
        if matches!(
            plain.operation,
            Operation::Copy { .. } | Operation::Fill { .. } | Operation::Atomic { .. }
        ) {
            self.mark_as_programs(now);
        }
        if let Operation::Load { address: Operand::Temp(address), .. }
        | Operation::Store { address: Operand::Temp(address), .. } = plain.operation
            && frame.number == 0
        {
            self.found.events[now..].iter_mut().for_each(|event| event.address = Some(address));
        }
        if let Some((result, ty)) = plain.result.zip(ty) {
            let value = value.unwrap_or_else(|| self.unknown(ty));
            frame.temps.insert(result, value);
        }
    }

    /// An event that is no load or store otherwise counts as one that a directive implies.
    fn mark_as_programs(&mut self, since: Time) {
        self.found.events[since..].iter_mut().for_each(|event| event.is_implied = false);
    }

    fn opaque(&mut self, frame: &mut Frame, plain: &Plain, what: Hindrance) -> Option<Value> {
        for operand in plain.operation.operands() {
            let value = self.operand(frame, operand);
            self.found.escaped.extend(self.pointee(&value));
            self.forget(frame, operand.as_variable().as_slice());
        }
        self.other(what);
        None
    }

    fn atomic(&mut self, frame: &mut Frame, plain: &Plain) -> Option<Value> {
        let Operation::Atomic { address, operation, order: Order::Relaxed } = &plain.operation else {
            return self.opaque(frame, plain, Hindrance::Synchronisation);
        };
        let reduction =
            plain.result.and_then(|it| self.marks.reordered.get(&it)).filter(|_| frame.number == 0);
        let is_used = plain.result.is_some_and(|result| !frame.definitions.uses(result).is_empty());
        let stored = plain.operation.operands().split_off(1);
        let ty =
            stored.first().map(|it| it.ty(frame.locals)).or(plain.result.map(|it| frame.locals.temps[it]));
        let action = match *operation {
            AtomicOp::Modify(Modify::Exchange, _) => Action::Atomic,
            // It only tells whether an update is needed.
            AtomicOp::Load if reduction.is_some() => return None,
            AtomicOp::Modify(how, _)
                if !is_used && (reduction.is_some() || ty.is_some_and(Scalar::is_integer)) =>
            {
                Action::Update(if how == Modify::Subtract { Modify::Add } else { how })
            }
            _ => Action::Atomic,
        };
        for operand in stored {
            let value = self.operand(frame, operand);
            self.found.escaped.extend(self.pointee(&value));
        }
        let address = self.address(frame, address);
        // It reads too, so a variable keeps what it had before.
        self.found.escaped.extend(self.pointee(&address));
        let now = self.found.events.len();
        self.event(action, &address, ty.map(Scalar::size), None);
        let is_region =
            |it: &ScopeId| matches!(self.found.scopes[*it].kind, Some(ConstructKind::Parallel(_)));
        let region = self.found.outwards(self.scope).find(is_region);
        if let Some((event, reduction)) = self.found.events.get_mut(now).zip(reduction) {
            event.reduced_in = region.filter(|_| reduction.fills_region);
        }
        None
    }

    fn call(&mut self, frame: &mut Frame<'a>, plain: &'a Plain, call: &'a Call) -> Option<Value> {
        let Some(name) = call.callee_name() else { return self.opaque(frame, plain, Hindrance::Call) };
        let Some(callee) = self.input.module.functions.get(name) else {
            return self.supplied(frame, plain, call, name);
        };
        if *callee.source_name == *INITIALIZER {
            let private = self.address(frame, &call.arguments[0]);
            let bytes = self.pointee(&private).and_then(|it| self.locals.variables[it].size.fixed());
            self.write(frame, &private, bytes, None, None);
            return None;
        }
        if self.calls.contains(&name)
            || self.calls.len() == DEEPEST_CALL
            || callee.parameters.len() != call.arguments.len()
        {
            return self.opaque(frame, plain, Hindrance::Call);
        }
        self.frames += 1;
        let mut inner = Frame::new(self.frames, &callee.locals, &callee.body);
        for (parameter, argument) in callee.parameters.iter().zip(&call.arguments) {
            inner.temps.insert(*parameter, self.operand(frame, argument));
        }
        self.calls.push(name);
        self.graph(&mut inner, &callee.body);
        self.calls.pop();
        self.state.retain(|(number, _), _| *number < inner.number);
        inner.results.dedup();
        if inner.results.len() > 1 {
            let pointees: Vec<_> = inner.results.iter().filter_map(|result| self.pointee(result)).collect();
            self.found.escaped.extend(pointees);
        }
        inner.results.pop().filter(|_| inner.results.is_empty())
    }

    /// A call of a function that the program does not define.
    fn supplied(&mut self, frame: &mut Frame, plain: &Plain, call: &Call, name: &str) -> Option<Value> {
        // A failed assertion ends the kernel.
        if matches!(SystemFunction::named(name), Some(SystemFunction::AssertFail)) {
            return None;
        }
        if !(self.input.hardware.is_math_function)(name) {
            let is_routine = name.starts_with("omp_") || name.starts_with("__ferry_");
            return self.opaque(frame, plain, if is_routine { Hindrance::Routine } else { Hindrance::Call });
        }
        self.found.scopes[self.scope].size += MATH_SIZE;
        let now = self.found.events.len();
        for pointer in call.arguments.iter().filter(|argument| argument.ty(frame.locals) == Scalar::Pointer) {
            let bytes =
                pointer.as_variable().and_then(|it| frame.locals.variables[it].scalar).map(Scalar::size);
            let address = self.address(frame, pointer);
            self.write(frame, &address, bytes, None, None);
        }
        self.mark_as_programs(now);
        None
    }
}
