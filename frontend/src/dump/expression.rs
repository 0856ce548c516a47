use super::{Printer, joined};
use crate::ast::*;
use crate::real::Real;

pub fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.strip_suffix(&[0]).unwrap_or(bytes).escape_ascii())
}

fn place(offset: u64, bits: Option<BitField>) -> String {
    match bits {
        Some(BitField { shift, width }) => format!("@{offset}.{shift}:{width}"),
        None => format!("@{offset}"),
    }
}

impl Printer<'_> {
    /// Reading an object is left unmarked, and a member is shown as its offset.
    pub(super) fn expression(&self, expression: &Expression) -> String {
        use ExpressionKind::*;
        let ty = || self.spell(&expression.ty);
        let infix = |left: &Expression, symbol: &str, right: &Expression| {
            format!("{} {symbol} {}", self.operand(left), self.operand(right))
        };
        let all = |arguments: &[Expression]| joined(arguments.iter().map(|it| self.expression(it)));
        match &expression.kind {
            Variable(id) => self.names[*id].clone(),
            Function(id) => self.unit.functions[*id].name.to_string(),
            String(bytes) => quoted(bytes),
            Dereference(pointer) => format!("*{}", self.operand(pointer)),
            Member { object, offset, bits } => format!("{}{}", self.operand(object), place(*offset, *bits)),
            CompoundLiteral(_, initializer) => format!("({}){}", ty(), self.stores(initializer)),
            Integer(_) | Float(_) => self.number(expression),
            Load(object) => self.expression(object),
            AddressOf(object) => format!("&{}", self.operand(object)),
            Convert(value) => format!("({}){}", ty(), self.operand(value)),
            SizeOf(of) => format!("sizeof({})", self.spell(of)),
            Complex(real, imaginary) => {
                format!("complex({}, {})", self.expression(real), self.expression(imaginary))
            }
            Unary(UnaryOperator::Negate, operand) => format!("-{}", self.operand(operand)),
            Unary(UnaryOperator::Complement, operand) => format!("~{}", self.operand(operand)),
            Unary(UnaryOperator::Not, operand) => format!("!{}", self.operand(operand)),
            Binary(operator, left, right) => infix(left, operator.symbol(), right),
            Compare(comparison, left, right) => infix(left, comparison.symbol(), right),
            Offset { pointer, count, subtract } => infix(pointer, if *subtract { "-" } else { "+" }, count),
            Distance(left, right) => infix(left, "-", right),
            And(left, right) => infix(left, "&&", right),
            Or(left, right) => infix(left, "||", right),
            Conditional { condition, then, otherwise } => {
                format!("{} ? {}", self.operand(condition), infix(then, ":", otherwise))
            }
            Comma(first, last) => format!("({}, {})", self.expression(first), self.expression(last)),
            Assign { target, value } => format!("{} = {}", self.expression(target), self.expression(value)),
            Update(update) => self.update(update),
            Call { callee, arguments } => match &callee.kind {
                AddressOf(function) => format!("{}({})", self.operand(function), all(arguments)),
                _ => format!("{}({})", self.operand(callee), all(arguments)),
            },
            Builtin(builtin, arguments) => format!("{builtin:?}<{}>({})", ty(), all(arguments)),
            Block { statements, value } => {
                let mut inner = Printer { text: "({\n".to_owned(), depth: self.depth + 2, ..*self };
                statements.iter().for_each(|statement| inner.statement(statement));
                value.iter().for_each(|value| inner.line(inner.expression(value)));
                format!("{}{}}})", inner.text, "  ".repeat(self.depth + 1))
            }
        }
    }

    fn operand(&self, expression: &Expression) -> String {
        use ExpressionKind::*;
        match &expression.kind {
            Load(object) => self.operand(object),
            Dereference(_)
            | Binary(..)
            | Compare(..)
            | Offset { .. }
            | Distance(..)
            | And(..)
            | Or(..)
            | Conditional { .. }
            | Assign { .. }
            | Update(_) => {
                format!("({})", self.expression(expression))
            }
            _ => self.expression(expression),
        }
    }

    fn update(&self, Update { target, operator, operand, computation, yields_old_value }: &Update) -> String {
        let widened = if computation.kind == target.ty.kind {
            String::new()
        } else {
            format!(" in {}", self.spell(computation))
        };
        let order = if *yields_old_value { " afterwards" } else { "" };
        format!(
            "{} {}= {}{widened}{order}",
            self.expression(target),
            operator.symbol(),
            self.operand(operand)
        )
    }

    fn number(&self, number: &Expression) -> String {
        let digits = match (&number.kind, &number.ty.kind) {
            (ExpressionKind::Float(bits), TypeKind::Float(format)) => {
                Real { format: format.evaluated(), bits: *bits }.to_string()
            }
            (ExpressionKind::Integer(bits), TypeKind::Integer(ty)) if !ty.is_signed() => bits.to_string(),
            _ => number.as_integer().unwrap_or(0).to_string(),
        };
        match number.ty.kind {
            TypeKind::Integer(Integer::Int) | TypeKind::Float(Float::Double) => digits,
            TypeKind::Integer(Integer::UnsignedInt) => digits + "u",
            TypeKind::Integer(Integer::Long) => digits + "L",
            TypeKind::Integer(Integer::UnsignedLong) => digits + "uL",
            TypeKind::Float(Float::Float) => digits + "f",
            _ => format!("({}){digits}", self.spell(&number.ty)),
        }
    }

    pub(super) fn initializer(&self, initializer: &Initializer) -> String {
        match &initializer.stores[..] {
            [whole] if !initializer.zero_fill => self.expression(&whole.value),
            _ => self.stores(initializer),
        }
    }

    fn stores(&self, initializer: &Initializer) -> String {
        let stores = initializer
            .stores
            .iter()
            .map(|it| format!("{} = {}", place(it.offset, it.bits), self.expression(&it.value)));
        format!("{{{}}}", joined(initializer.zero_fill.then(|| "zero".to_owned()).into_iter().chain(stores)))
    }
}
