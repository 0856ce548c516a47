//! The IR as text.

use super::{Locals, Operand, VariableId};

/// Spells the operands of one function.
pub struct Names<'a> {
    locals: &'a Locals,
}

impl<'a> Names<'a> {
    pub fn new(locals: &'a Locals) -> Self {
        Self { locals }
    }

    pub fn variable(&self, variable: VariableId) -> String {
        let source = self.locals.variables[variable].source.as_ref();
        format!("${}.{}", source.map_or("", |source| &source.name), variable.index())
    }

    pub fn operand(&self, operand: &Operand) -> String {
        match operand {
            Operand::Temp(temp) => format!("%{}", temp.index()),
            Operand::Constant(constant) => constant.signed().to_string(),
            Operand::Variable(variable) => self.variable(*variable),
            Operand::Global(name) | Operand::Function(name) => format!("@{name}"),
        }
    }
}
