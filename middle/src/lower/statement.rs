//! Statements. They are lowered in the order of the text, dead or not, since a label may lie anywhere.

use ferry_frontend::ast::{self, Expression, Statement, StatementKind};

use super::Lowerer;
use super::flow::ScopeKind;
use crate::ir::*;

/// A `case` range with more values than this is tested by a comparison.
const WIDEST_LISTED_RANGE: u128 = 64;

impl Lowerer<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) {
        self.at(statement.span, |this| {
            if this.flow.is_outermost() {
                this.scoped(ScopeKind::Block, |this| this.statement_kind(&statement.kind));
            } else {
                this.statement_kind(&statement.kind);
            }
        });
    }

    fn statement_kind(&mut self, kind: &StatementKind) {
        match kind {
            StatementKind::Expression(expression) => self.discard(expression),
            StatementKind::Declare(variable, initializer) => {
                self.define(*variable, initializer.as_ref());
                self.clean_up_with_scope(*variable);
            }
            StatementKind::Block(statements) => self.scoped(ScopeKind::Block, |this| {
                statements.iter().for_each(|statement| this.statement(statement));
            }),
            StatementKind::If { condition, then, otherwise: None } => {
                let after = self.builder.new_block();
                self.require(condition, after);
                self.statement(then);
                self.builder.fall_into(after);
            }
            StatementKind::If { condition, then, otherwise: Some(otherwise) } => {
                self.either(condition, [then, otherwise], |this, arm| this.statement(arm));
            }
            StatementKind::While { condition, step, body } => self.repeat(|this, after| {
                if let Some(condition) = condition {
                    this.require(condition, after);
                }
                this.breakable(after, |this| this.iteration(body));
                if let Some(step) = step {
                    this.discard(step);
                }
            }),
            StatementKind::DoWhile { body, condition } => self.repeat(|this, after| {
                this.breakable(after, |this| this.iteration(body));
                this.require(condition, after);
            }),
            StatementKind::Switch { value, cases, default, body } => {
                self.switch(value, cases, *default, body)
            }
            StatementKind::Label(label) => self.place_label(*label),
            StatementKind::Goto(label) => self.goto(*label),
            StatementKind::Break => self.jump(self.flow.on_break.expect("a loop or switch to leave")),
            StatementKind::Continue => self.jump(self.flow.on_continue.expect("a loop to continue")),
            StatementKind::Return(value) => self.return_statement(value.as_ref()),
            StatementKind::OpenMp(construct) => {
                let outer = std::mem::take(&mut self.flow);
                super::openmp::lower_directive(self, construct);
                self.flow = outer;
            }
        }
    }

    /// Lowers the first arm for when `condition` holds, and the second for when it does not.
    pub(super) fn either<T>(&mut self, condition: &Expression, arms: [T; 2], lower: impl Fn(&mut Self, T)) {
        let [then, otherwise] = arms;
        let (second, after) = (self.builder.new_block(), self.builder.new_block());
        self.require(condition, second);
        lower(self, then);
        self.builder.terminate(Terminator::Jump(after), second);
        lower(self, otherwise);
        self.builder.fall_into(after);
    }

    /// Runs `round` until it jumps to the block that it is given.
    fn repeat(&mut self, round: impl FnOnce(&mut Self, BlockId)) {
        let (head, after) = (self.builder.new_block(), self.builder.new_block());
        self.builder.fall_into(head);
        round(self, after);
        self.builder.terminate(Terminator::Jump(head), after);
    }

    /// A loop body, in which `continue` jumps to the end.
    pub(super) fn iteration(&mut self, body: &Statement) {
        self.continuable(|this| this.statement(body));
    }

    pub(super) fn continuable(&mut self, body: impl FnOnce(&mut Self)) {
        let end = self.builder.new_block();
        let outer = self.flow.on_continue.replace(self.flow.target(end));
        body(self);
        self.flow.on_continue = outer;
        self.builder.fall_into(end);
    }

    fn breakable(&mut self, after: BlockId, body: impl FnOnce(&mut Self)) {
        let outer = self.flow.on_break.replace(self.flow.target(after));
        body(self);
        self.flow.on_break = outer;
    }

    fn switch(
        &mut self,
        value: &Expression,
        cases: &[ast::Case],
        default: Option<ast::LabelId>,
        body: &Statement,
    ) {
        let value = self.scalar(value);
        let ty = self.builder.type_of(&value);
        let constant = |bits| Constant::new(ty, bits);
        let mut listed = Vec::new();
        for case in cases {
            let block = self.label_block(case.label);
            let last = constant(case.high.wrapping_sub(case.low));
            if last.bits < WIDEST_LISTED_RANGE {
                listed
                    .extend((0..=last.bits).map(|step| (constant(case.low.wrapping_add(step)).bits, block)));
            } else {
                let step =
                    self.builder.binary(BinaryOp::Subtract, &value, Operand::Constant(constant(case.low)));
                let is_outside = self.builder.compare(Predicate::UnsignedLess, Operand::Constant(last), step);
                self.builder.continue_if(is_outside, block);
            }
        }
        let after = self.builder.new_block();
        let default = default.map_or(after, |label| self.label_block(label));
        self.builder.leave(Terminator::Switch { value, cases: listed, default });
        self.breakable(after, |this| this.statement(body));
        self.builder.fall_into(after);
    }
}
