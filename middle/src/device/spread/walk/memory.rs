//! Addresses, and what reading and writing them does to the walk's state.

use std::rc::Rc;

use super::{Frame, Held, Key, Walker};
use crate::device::spread::behaviour::*;
use crate::device::spread::value::{Atom, AtomId, Polynomial, Value};
use crate::ir::*;

impl Walker<'_> {
    pub(super) fn address_of(&mut self, frame: &Frame, variable: VariableId) -> Value {
        match (frame.number, self.aliases.get(&variable)) {
            (0, Some(index)) => self.atom(Atom::Argument(*index), true, KERNEL),
            (0, None) => self.atom(Atom::Variable(variable), true, KERNEL),
            (number, _) => self.atom(Atom::CalleeVariable(number, variable), true, self.scope),
        }
    }

    /// An operand that is only accessed.
    pub(super) fn address(&mut self, frame: &mut Frame, operand: &Operand) -> Value {
        match operand {
            Operand::Variable(variable) => self.address_of(frame, *variable),
            other => self.operand(frame, other),
        }
    }

    pub(super) fn operand(&mut self, frame: &mut Frame, operand: &Operand) -> Value {
        match operand {
            Operand::Temp(temp) => {
                frame.temps.get(temp).cloned().unwrap_or_else(|| self.unknown(frame.locals.temps[*temp]))
            }
            Operand::Constant(known) if known.ty.is_integer() && known.ty.size() <= 8 => {
                Value::exactly(Polynomial::constant(known.signed() as i64))
            }
            Operand::Constant(known) => self.unknown(known.ty),
            Operand::Variable(variable) => {
                let address = self.address_of(frame, *variable);
                self.event(Action::Mention, &address, None, None);
                address
            }
            Operand::Global(name) if !self.input.links.contains_key(name) => {
                self.atom(Atom::Global(name.clone()), true, KERNEL)
            }
            Operand::Global(name) | Operand::Function(name) => {
                self.atom(Atom::Operation(name.to_string(), Scalar::Pointer, Vec::new()), true, KERNEL)
            }
        }
    }

    pub(super) fn event(
        &mut self,
        action: Action,
        address: &Value,
        bytes: Option<u64>,
        access: Option<(Access, Scalar)>,
    ) {
        let (base, offset) = self.found.split(address).unwrap_or_else(|| {
            (self.unknown(Scalar::Pointer).sum.as_atom().expect("an unknown is an atom"), Value::default())
        });
        match &self.found.atoms[base].atom {
            Atom::CalleeVariable(..) => return,
            Atom::Global(name) if self.input.module.globals.get(name).is_some_and(|it| it.is_constant) => {
                return;
            }
            Atom::Global(name)
                if self
                    .input
                    .module
                    .globals
                    .get(name)
                    .is_some_and(|it| it.instances == Instances::PerTeam) =>
            {
                return self.other(Hindrance::Allocator);
            }
            Atom::Variable(variable) if self.locals.variables[*variable].pin.is_some() => {
                return self.other(Hindrance::Allocator);
            }
            Atom::Variable(variable) => {
                self.found.variables.entry(*variable).or_default().push(self.found.events.len())
            }
            _ => {}
        }
        let ty = access.filter(|(access, _)| access.is_typed).map(|(_, ty)| ty);
        let is_implied = access.is_none_or(|(access, _)| access.is_implied);
        let is_aligned = access.is_some_and(|(access, ty)| access.align >= ty.size());
        self.found.events.push(Event {
            action,
            base,
            offset,
            bytes,
            ty,
            is_implied,
            is_aligned,
            address: None,
            reduced_in: None,
            block: self.blocks,
            is_certain: self.is_certain,
            scope: self.scope,
            span: self.span,
        });
    }

    pub(super) fn other(&mut self, what: Hindrance) {
        self.event(Action::Other(what), &Value::default(), None, None);
    }

    /// The variable that an address lies in, and whether it is that variable's start.
    fn key(&self, address: &Value) -> Option<(Key, bool)> {
        let (base, offset) = self.found.split(address)?;
        let key = match self.found.atoms[base].atom {
            Atom::Variable(variable) => (0, variable),
            Atom::CalleeVariable(number, variable) => (number, variable),
            _ => return None,
        };
        Some((key, offset.sum.as_constant() == Some(0)))
    }

    pub(super) fn read(
        &mut self,
        frame: &Frame,
        address: &Value,
        bytes: Option<u64>,
        access: Option<(Access, Scalar)>,
    ) -> Option<Value> {
        let key = self.key(address).map(|(key, _)| key);
        let held = key.and_then(|key| self.state.get(&key)).cloned();
        self.event(Action::Read(held.as_ref().map_or(0, |held| held.written)), address, bytes, access);
        let (Access { is_typed, .. }, ty) = access?;
        let Some(key) = key else {
            // It may lead to a callee's variable, whose writes are no events.
            let is_unknown = |atom: AtomId| matches!(self.found.atoms[atom].atom, Atom::Unknown(_));
            if frame.number != 0 && self.found.split(address).is_none_or(|(base, _)| is_unknown(base)) {
                return None;
            }
            return (!ty.is_float()).then(|| {
                self.derived(Atom::Load(address.clone(), ty, is_typed), ty, std::slice::from_ref(address))
            });
        };
        let value = held.and_then(|held| held.value).filter(|_| frame.is_whole(key, bytes));
        if value
            .as_ref()
            .is_none_or(|value| value.sum.as_atom().is_some_and(|atom| self.blurred.contains_key(&atom)))
        {
            self.read_blurred.insert(key);
        }
        value.map(Rc::unwrap_or_clone)
    }

    pub(super) fn write(
        &mut self,
        frame: &Frame,
        address: &Value,
        bytes: Option<u64>,
        access: Option<(Access, Scalar)>,
        value: Option<Value>,
    ) {
        let (written, key) = (self.found.events.len(), self.key(address));
        self.event(Action::Write, address, bytes, access);
        let pointee = value.as_ref().and_then(|value| self.pointee(value));
        match key {
            Some((key, true)) if frame.is_whole(key, bytes) => {
                self.held_addresses.entry(key).or_default().extend(pointee);
                self.state.insert(key, Held { value: value.map(Rc::new), written });
            }
            _ => {
                self.found.escaped.extend(pointee);
                if let Some(((_, variable), _)) = key.filter(|it| it.0.0 == frame.number) {
                    self.forget(frame, &[variable]);
                }
                if let Some((key @ (0, variable), true)) = key
                    && bytes.is_some()
                    && bytes == self.locals.variables[variable].size.fixed()
                {
                    self.state.insert(key, Held { value: None, written });
                }
            }
        }
    }

    /// The kernel's variable that a value is an address in.
    pub(super) fn pointee(&self, value: &Value) -> Option<VariableId> {
        self.key(value).and_then(|((number, variable), _)| (number == 0).then_some(variable))
    }
}
