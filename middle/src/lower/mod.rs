//! From the typed syntax tree to the IR.
//!
//! The lowering is literal: each C variable becomes an IR variable, made at the moment its declaration
//! is lowered, and each read or write of it becomes a load or a store. Addresses are derived only by
//! `Offset`, so that the passes can tell which object a pointer designates.
//!
//! An lvalue lowers to a [`place::Place`], and any other expression to a [`expression::Value`].

mod arithmetic;
mod atomic;
mod bit_field;
mod call;
mod debug;
mod expression;
mod flow;
mod openmp;
pub(crate) mod overflow;
mod place;
mod relax;
mod statement;
#[cfg(test)]
mod tests;
mod types;
mod unit;
mod variable;

use ferry_diagnostics::{Diagnostic, Span};
use ferry_frontend::ast;
use rustc_hash::FxHashMap;

pub use debug::debug_info;
pub(crate) use unit::link_symbol;

use crate::ir::{Builder, Construct, Locals, Module, Rules, Symbol, VariableId};

/// Lowers the definitions that other units or the device can see, and all that those reach.
pub fn lower(unit: &ast::TranslationUnit) -> Result<Module<Construct>, Vec<Diagnostic>> {
    lower_unit(unit, false)
}

/// For [`crate::check::instrument`] alone. A variable of fixed size is released where its declaration leaves it
/// without a value, and nowhere else.
pub fn lower_for_checking(unit: &ast::TranslationUnit) -> Result<Module<Construct>, Vec<Diagnostic>> {
    lower_unit(unit, true)
}

fn lower_unit(unit: &ast::TranslationUnit, is_checked: bool) -> Result<Module<Construct>, Vec<Diagnostic>> {
    let function_spans = unit.functions.iter().map(|function| function.span);
    let Some(span) = function_spans.chain(unit.variables.iter().map(|variable| variable.span)).next() else {
        return Ok(Module::default());
    };
    let mut lowerer = Lowerer {
        unit,
        is_checked,
        rules: unit.rules,
        builder: Builder::new(Locals::default(), span),
        diagnostics: Vec::new(),
        module: Module { shares_memory: unit.rules.shares_memory, ..Module::default() },
        reached: unit::Reached::default(),
        bindings: FxHashMap::default(),
        flow: flow::Flow::default(),
        origins: FxHashMap::default(),
        surroundings: openmp::Surroundings::default(),
        result: call::Returned::Nothing,
    };
    lowerer.translation_unit();
    if lowerer.diagnostics.is_empty() { Ok(lowerer.module) } else { Err(lowerer.diagnostics) }
}

struct Lowerer<'a> {
    unit: &'a ast::TranslationUnit,
    is_checked: bool,
    /// The rules of the current function.
    rules: Rules,
    builder: Builder<Construct>,
    diagnostics: Vec<Diagnostic>,
    module: Module<Construct>,
    reached: unit::Reached,
    /// The IR variable that each of the tree's stands for now. A binding hides a global.
    bindings: FxHashMap<ast::VariableId, VariableId>,
    /// The tree's variable for each symbol that the current function has used so far.
    origins: FxHashMap<Symbol, ast::VariableId>,
    flow: flow::Flow,
    surroundings: openmp::Surroundings,
    /// How the current function returns.
    result: call::Returned,
}

/// Gives `span` to the instructions that `lower` emits. `current` finds the span of the lowerer's builder.
fn at<L, T>(
    lowerer: &mut L,
    current: fn(&mut L) -> &mut Span,
    span: Span,
    lower: impl FnOnce(&mut L) -> T,
) -> T {
    let outer = std::mem::replace(current(lowerer), span);
    let result = lower(lowerer);
    *current(lowerer) = outer;
    result
}

impl Lowerer<'_> {
    fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        at(self, |this| &mut this.builder.span, span, lower)
    }

    /// Lowering goes on afterwards, to find the other refusals, but its result is dropped.
    fn refuse(&mut self, feature: impl std::fmt::Display) {
        let refusal = Diagnostic::unsupported(self.builder.span, feature);
        if self.diagnostics.last() != Some(&refusal) {
            self.diagnostics.push(refusal);
        }
    }
}
