//! Scopes and jumps. Their one difficulty is that every way out of the scope of a variable-length
//! array or a variable with an allocator must release it, and out of that of a variable with `cleanup` must call its function.

use ferry_diagnostics::Span;
use ferry_frontend::ast::{self, LabelId};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::ir::*;

/// What a jump needs to know. No jump enters or leaves a construct, so each has its own.
#[derive(Default)]
pub(super) struct Flow {
    pub on_break: Option<JumpTarget>,
    pub on_continue: Option<JumpTarget>,
    scopes: Vec<Scope>,
    /// Those of the variable-length arrays and cleanups in scope, oldest first.
    allocated: Vec<Ending>,
    labels: FxHashMap<LabelId, Label>,
}

#[derive(Clone, Copy)]
pub(super) struct JumpTarget {
    pub block: BlockId,
    /// How many variable-length arrays and cleanups are in scope there. Since no jump enters the scope of one
    /// (C11 6.8.6.1), they are the oldest of those in scope at the jump.
    allocated: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    Block,
    /// It need not be a block of the source, so a compound literal in it must outlive it.
    Expression,
}

/// What leaving a scope does for one of its variables.
#[derive(Clone, Copy)]
enum Ending {
    Release(VariableId),
    Cleanup(ast::VariableId),
    /// With the variable that holds the address of a block from an allocator.
    Free(VariableId),
}

struct Scope {
    kind: ScopeKind,
    variables: Vec<Ending>,
}

enum Label {
    Ahead { block: BlockId, detours: Vec<Detour> },
    Placed(JumpTarget),
}

/// A forward `goto` passes through a block that releases what turns out to be out of scope at the label.
struct Detour {
    block: BlockId,
    allocated: Vec<Ending>,
    span: Span,
}

impl Flow {
    pub fn is_outermost(&self) -> bool {
        self.scopes.is_empty()
    }

    /// `block`, as a place in the current scope.
    pub fn target(&self, block: BlockId) -> JumpTarget {
        JumpTarget { block, allocated: self.allocated.len() }
    }

    fn end_with_scope(&mut self, ending: Ending, also_on_jumps: bool) {
        self.scopes.last_mut().expect("every statement is in a scope").variables.push(ending);
        self.allocated.extend(also_on_jumps.then_some(ending));
    }

    pub fn keep_until_end_of_block(&mut self, variable: VariableId) {
        if let Some(block) = self.scopes.iter_mut().rfind(|scope| scope.kind == ScopeKind::Block) {
            block.variables.push(Ending::Release(variable));
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn scoped<T>(&mut self, kind: ScopeKind, lower: impl FnOnce(&mut Self) -> T) -> T {
        let allocated = self.flow.allocated.len();
        self.flow.scopes.push(Scope { kind, variables: Vec::new() });
        let result = lower(self);
        let scope = self.flow.scopes.pop().expect("the scope pushed above");
        self.release(&scope.variables);
        self.flow.allocated.truncate(allocated);
        if self.flow.is_outermost() {
            self.flow.labels.clear();
        }
        result
    }

    pub(super) fn release_with_scope(&mut self, variable: VariableId) {
        let is_dynamic = matches!(self.builder.locals.variables[variable].size, Size::Dynamic(_));
        self.flow.end_with_scope(Ending::Release(variable), is_dynamic);
    }

    pub(super) fn free_with_scope(&mut self, block: VariableId) {
        self.flow.end_with_scope(Ending::Free(block), true);
    }

    pub(super) fn clean_up_with_scope(&mut self, variable: ast::VariableId) {
        if self.unit.cleanups.contains_key(&variable) {
            self.flow.end_with_scope(Ending::Cleanup(variable), true);
        }
    }

    fn release(&mut self, oldest_first: &[Ending]) {
        let unit = self.unit;
        for &ending in oldest_first.iter().rev() {
            match ending {
                Ending::Release(variable) => self.builder.effect(Operation::Release(variable)),
                Ending::Free(block) => self.free_block(block),
                // The call may declare a variable for its result, so it needs a scope.
                Ending::Cleanup(variable) => {
                    self.flow.scopes.push(Scope { kind: ScopeKind::Block, variables: Vec::new() });
                    self.discard(&unit.cleanups[&variable]);
                    self.flow.scopes.pop();
                }
            }
        }
    }

    /// Ends the block with a jump to where only `kept` variable-length arrays and cleanups are in scope.
    fn leave(&mut self, kept: usize, terminator: Terminator) {
        let left: Vec<_> = self.flow.allocated.iter().skip(kept).copied().collect();
        self.release(&left);
        self.builder.leave(terminator);
    }

    pub(super) fn jump(&mut self, target: JumpTarget) {
        self.leave(target.allocated, Terminator::Jump(target.block));
    }

    pub(super) fn leave_function(&mut self, value: Option<Operand>) {
        self.leave(0, Terminator::Return(value));
    }

    pub(super) fn label_block(&mut self, label: LabelId) -> BlockId {
        let ahead = || Label::Ahead { block: self.builder.new_block(), detours: Vec::new() };
        match self.flow.labels.entry(label).or_insert_with(ahead) {
            Label::Ahead { block, .. } | Label::Placed(JumpTarget { block, .. }) => *block,
        }
    }

    pub(super) fn goto(&mut self, label: LabelId) {
        let mut next = self.label_block(label);
        match self.flow.labels.get_mut(&label) {
            Some(&mut Label::Placed(target)) => return self.jump(target),
            Some(Label::Ahead { detours, .. }) if !self.flow.allocated.is_empty() => {
                next = self.builder.new_block();
                detours.push(Detour {
                    block: next,
                    allocated: self.flow.allocated.clone(),
                    span: self.builder.span,
                });
            }
            _ => {}
        }
        self.builder.leave(Terminator::Jump(next));
    }

    pub(super) fn place_label(&mut self, label: LabelId) {
        let block = self.label_block(label);
        self.builder.fall_into(block);
        let target = self.flow.target(block);
        let Some(Label::Ahead { detours, .. }) = self.flow.labels.insert(label, Label::Placed(target)) else {
            return;
        };
        for detour in detours {
            self.builder.switch_to(detour.block);
            self.at(detour.span, |this| {
                this.release(detour.allocated.get(target.allocated..).unwrap_or_default());
                this.builder.fall_into(block);
            });
        }
    }
}
