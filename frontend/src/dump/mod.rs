//! The typed tree as text: C with every conversion written out.
//!
//! Variables that share a name are told apart by a suffix, as in `i'2`, and hidden ones start with `$`.

mod expression;
mod openmp;

use std::fmt::Display;

use ferry_diagnostics::{Sources, Span};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::ast::*;

/// Leaves out what the system's headers declare.
pub fn dump(unit: &TranslationUnit, sources: &Sources) -> String {
    let is_own = |span: Span| !sources.file(span.file).is_system;
    let names = variable_names(unit, is_own);
    let mut printer = Printer { unit, names: &names, text: String::new(), depth: 0 };
    if unit.puns_types {
        printer.line("any access may alias any object");
    }
    for (id, variable) in unit.variables.iter_enumerated().filter(|(_, it)| is_own(it.span)) {
        if let Storage::Static(storage) = &variable.storage {
            printer.static_variable(id, storage);
        }
    }
    unit.functions.iter().filter(|it| is_own(it.span)).for_each(|function| printer.function(function));
    printer.text
}

fn variable_names(unit: &TranslationUnit, is_own: impl Fn(Span) -> bool) -> IndexVec<VariableId, String> {
    let mut counts = FxHashMap::default();
    let name = |variable: &Variable| {
        let name = format!("{}{}", if variable.is_hidden { "$" } else { "" }, variable.name);
        let count = counts.entry(name.clone()).or_insert(0);
        *count += usize::from(is_own(variable.span));
        if *count > 1 { format!("{name}'{count}") } else { name }
    };
    unit.variables.iter().map(name).collect()
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn properties<const N: usize>(all: [(bool, &str); N]) -> String {
    let present =
        joined(all.into_iter().filter(|(is_present, _)| *is_present).map(|(_, name)| name.to_owned()));
    if present.is_empty() { present } else { format!(" [{present}]") }
}

fn linkage_word(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Internal => "static ",
        Linkage::External => "",
        Linkage::Weak => "weak ",
        Linkage::InlineOnly => "inline ",
    }
}

struct Printer<'u> {
    unit: &'u TranslationUnit,
    names: &'u IndexVec<VariableId, String>,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: impl Display) {
        self.text += &format!("{:indent$}{line}\n", "", indent = 2 * self.depth);
    }

    fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        self.depth += 1;
        print(self);
        self.depth -= 1;
    }

    fn spell(&self, ty: &Type) -> String {
        self.unit.types.spell_with(ty, &|length| self.names[length].clone())
    }

    fn declared(&self, id: VariableId) -> String {
        let Variable { ty, align, .. } = &self.unit.variables[id];
        let extra =
            if *align > self.unit.types.align_of(ty) { format!(" aligned {align}") } else { String::new() };
        format!("{}: {}{extra}", self.names[id], self.spell(ty))
    }

    fn static_variable(&mut self, id: VariableId, storage: &StaticStorage) {
        let properties = properties([
            (storage.definition.is_none(), "extern"),
            (storage.is_thread_local, "thread-local"),
            (storage.declare_target == Some(DeclareTarget::Enter), "declare target"),
            (storage.declare_target == Some(DeclareTarget::Link), "declare target link"),
        ]);
        self.line(format!("{}variable {}{properties}", linkage_word(storage.linkage), self.declared(id)));
        for StaticPiece { offset, value } in storage.definition.iter().flatten() {
            let value = match value {
                StaticValue::Bytes(bytes) => {
                    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
                }
                StaticValue::Address { of: StaticAddress::Variable(id), addend } => {
                    format!("&{}{addend:+}", self.names[*id])
                }
                StaticValue::Address { of: StaticAddress::Function(id), addend } => {
                    format!("&{}{addend:+}", self.unit.functions[*id].name)
                }
                StaticValue::Address { of: StaticAddress::String(bytes), addend } => {
                    format!("&{}{addend:+}", expression::quoted(bytes))
                }
            };
            self.line(format!("  @{offset} = {value}"));
        }
    }

    fn function(&mut self, function: &Function) {
        let FunctionAttributes {
            always_inline,
            never_inline,
            never_returns,
            returns_twice,
            constructor,
            destructor,
            ..
        } = function.attributes;
        let properties = properties([
            (function.symbol != function.name, &format!("symbol {}", function.symbol)),
            (function.declare_target.is_some(), "declare target"),
            (always_inline, "always_inline"),
            (never_inline, "noinline"),
            (never_returns, "noreturn"),
            (returns_twice, "returns_twice"),
            (constructor.is_some(), "constructor"),
            (destructor.is_some(), "destructor"),
        ]);
        self.line(format!(
            "{}function {}: {}{properties}",
            linkage_word(function.linkage),
            function.name,
            self.spell(&function.ty)
        ));
        if let Some(FunctionDefinition { parameters, body, .. }) = &function.definition {
            parameters.iter().for_each(|id| self.line(format!("  parameter {}", self.declared(*id))));
            self.body(body);
        }
    }

    /// A statement under its heading, where a block needs no heading of its own.
    fn body(&mut self, statement: &Statement) {
        self.indented(|printer| match &statement.kind {
            StatementKind::Block(statements) => statements.iter().for_each(|it| printer.statement(it)),
            _ => printer.statement(statement),
        });
    }

    fn headed(&mut self, heading: impl Display, body: &Statement) {
        self.line(heading);
        self.body(body);
    }

    fn statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Expression(expression) => self.line(self.expression(expression)),
            StatementKind::Declare(id, None) => self.line(format!("declare {}", self.declared(*id))),
            StatementKind::Declare(id, Some(initializer)) => {
                self.line(format!("declare {} = {}", self.declared(*id), self.initializer(initializer)));
            }
            StatementKind::Block(_) => self.headed("block", statement),
            StatementKind::If { condition, then, otherwise } => {
                self.headed(format!("if {}", self.expression(condition)), then);
                otherwise.iter().for_each(|otherwise| self.headed("else", otherwise));
            }
            StatementKind::While { condition, step, body } => {
                let condition = condition.as_ref().map_or("true".to_owned(), |it| self.expression(it));
                let step =
                    step.as_ref().map_or(String::new(), |it| format!("; step {}", self.expression(it)));
                self.headed(format!("while {condition}{step}"), body);
            }
            StatementKind::DoWhile { body, condition } => {
                self.headed(format!("do, then while {}", self.expression(condition)), body)
            }
            StatementKind::Switch { value, cases, default, body } => {
                let number = |bits| value.ty.as_integer().map_or(0, |ty| ty.value_of(bits));
                let cases = cases.iter().map(|Case { low, high, label }| {
                    let range = if low == high { String::new() } else { format!("..{}", number(*high)) };
                    format!("{}{range}: L{}", number(*low), label.index())
                });
                let default = default.map(|label| format!("default: L{}", label.index()));
                self.headed(
                    format!("switch {} [{}]", self.expression(value), joined(cases.chain(default))),
                    body,
                );
            }
            StatementKind::Label(label) => self.line(format!("L{}:", label.index())),
            StatementKind::Goto(label) => self.line(format!("goto L{}", label.index())),
            StatementKind::Break => self.line("break"),
            StatementKind::Continue => self.line("continue"),
            StatementKind::Return(None) => self.line("return"),
            StatementKind::Return(Some(value)) => self.line(format!("return {}", self.expression(value))),
            StatementKind::OpenMp(construct) => self.construct(construct),
        }
    }
}
