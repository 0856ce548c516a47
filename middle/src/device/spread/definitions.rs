//! Where each temp of a graph and its nested graphs comes from, and where it goes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::Code;
use crate::ir::*;

pub(super) struct Definitions<'a> {
    definitions: FxHashMap<Temp, &'a Operation>,
    /// `None` stands for a terminator or a construct.
    uses: FxHashMap<Temp, Vec<Option<&'a Plain>>>,
}

impl<'a> Definitions<'a> {
    pub fn of(graph: &'a Code) -> Self {
        let (mut definitions, mut uses) = (FxHashMap::default(), FxHashMap::<Temp, Vec<_>>::default());
        graph.visit(&mut |instruction| {
            definitions
                .extend(instruction.as_plain().and_then(|plain| Some((plain.result?, &plain.operation))));
        });
        graph.visit_operands(&mut |operand, plain| {
            if let Operand::Temp(temp) = operand {
                uses.entry(*temp).or_default().push(plain);
            }
        });
        Self { definitions, uses }
    }

    /// For some plain instructions alone, and without their uses.
    pub fn among(instructions: impl Iterator<Item = &'a Instruction<Construct>>) -> Self {
        let plains = instructions.filter_map(Instruction::as_plain);
        let definitions = plains.filter_map(|plain| Some((plain.result?, &plain.operation))).collect();
        Self { definitions, uses: FxHashMap::default() }
    }

    pub fn get(&self, operand: &Operand) -> Option<&'a Operation> {
        let Operand::Temp(temp) = operand else { return None };
        self.definitions.get(temp).copied()
    }

    pub fn uses(&self, temp: Temp) -> &[Option<&'a Plain>] {
        self.uses.get(&temp).map_or(&[], Vec::as_slice)
    }

    /// The operation that gives a value which has only one use.
    pub fn sole(&self, operand: &Operand) -> Option<&'a Operation> {
        self.get(operand).filter(|_| matches!(operand, Operand::Temp(temp) if self.uses(*temp).len() == 1))
    }

    /// The results of the loads from an address.
    pub fn loads_of(&self, address: &Operand) -> impl Iterator<Item = Temp> {
        let is_load = move |operation: &Operation| matches!(operation, Operation::Load { address: own, .. } if own == address);
        self.definitions.iter().filter(move |(_, operation)| is_load(operation)).map(|(temp, _)| *temp)
    }

    /// The variable that a value is loaded from.
    pub fn loaded_variable(&self, operand: &Operand) -> Option<VariableId> {
        match self.get(operand)? {
            Operation::Load { address, access } if !access.is_volatile => address.as_variable(),
            _ => None,
        }
    }

    /// Whether two operands are computed alike, and with loads and calls that are all `recent`.
    pub fn are_equal(&self, locals: &Locals, recent: &FxHashSet<Temp>, a: &Operand, b: &Operand) -> bool {
        let Some((first, second)) = self.get(a).zip(self.get(b)).filter(|_| a != b) else { return a == b };
        let are_recent = [a, b].iter().all(|it| matches!(it, Operand::Temp(temp) if recent.contains(temp)));
        let is_alike = match (first, second) {
            (Operation::Load { access, .. }, Operation::Load { access: other, .. }) => {
                are_recent && access == other && !access.is_volatile
            }
            (Operation::Call(call), Operation::Call(other)) => {
                are_recent && call.callee == other.callee && call.arguments.len() == other.arguments.len()
            }
            (Operation::Unary(op, _), Operation::Unary(other, _)) => op == other,
            (Operation::Binary(op, ..), Operation::Binary(other, ..)) => op == other,
            (Operation::Cast(cast, _), Operation::Cast(other, _)) => cast == other,
            (Operation::Offset { scale, .. }, Operation::Offset { scale: other, .. }) => scale == other,
            _ => false,
        };
        let mut operands = first.operands().into_iter().zip(second.operands());
        is_alike
            && a.ty(locals) == b.ty(locals)
            && operands.all(|(a, b)| self.are_equal(locals, recent, a, b))
    }
}
