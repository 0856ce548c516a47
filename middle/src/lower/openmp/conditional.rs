//! `lastprivate(conditional:)`: the original gets the value of the last iteration that assigned it
//! (OpenMP 5.2, 5.4.5).

use ferry_diagnostics::Diagnostic;
use ferry_frontend::ast::Leaf;

use super::DirectiveLowerer;
use super::copies::Copies;
use crate::ir::*;

pub(super) struct Conditional {
    original: Symbol,
    copy: VariableId,
    /// One more than the number of the last iteration in which this thread assigned its copy.
    assigned_in: VariableId,
    /// Points to the highest `assigned_in` that has been copied out so far. One thread holds that number for the team.
    winner: VariableId,
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn conditionals(&mut self, has_threads: bool, copies: &mut Copies) -> Vec<Conditional> {
        let mut conditionals = Vec::new();
        for &(variable, clause) in &self.directive.clauses.conditional_last_values {
            let leaves = &self.directive.syntax.leaves;
            if leaves.contains(&Leaf::Distribute) || leaves.contains(&Leaf::Taskloop) {
                let refusal = Diagnostic::unsupported(
                    clause,
                    "`lastprivate(conditional:)` on `distribute` and `taskloop`",
                );
                let help = "find the last such iteration with `reduction(max: ...)`, and compute its value afterwards";
                self.c.diagnostics.push(refusal.with_help(help));
            }
            let original = self.c.symbol(variable);
            let known = copies.replacements.get(&original).copied();
            let copy = known.unwrap_or_else(|| self.private_copy(&original, Sharing::Lastprivate, copies));
            let [assigned_in, own_winner] = [(); 2].map(|()| self.c.builder.spill(Operand::i64(0)));
            let winner = self.c.builder.spill(own_winner);
            if has_threads {
                self.agree_on(winner);
            }
            conditionals.push(Conditional { original, copy, assigned_in, winner });
        }
        conditionals
    }

    /// Gives every thread of the team one thread's value of `pointer`.
    fn agree_on(&mut self, pointer: VariableId) {
        let is_chosen = self.c.builder.spill(Operand::bool(false));
        let choice = self.graph(|this| this.c.builder.store(is_chosen, Operand::bool(true)));
        self.emit(ConstructKind::Single, Some(choice));
        let variables = vec![Extent { address: pointer.into(), bytes: Operand::size(8), align: 8 }];
        let is_source = self.c.builder.read(is_chosen);
        self.emit(ConstructKind::Broadcast { is_source, variables }, None);
    }

    /// After each assignment to a copy, notes the value of `iteration`.
    pub(super) fn track_assignments(
        &mut self,
        graph: &mut Graph<Construct>,
        conditionals: &[Conditional],
        iteration: VariableId,
    ) {
        for block in &mut graph.blocks {
            for mut instruction in std::mem::take(&mut block.instructions) {
                let assigned = match &mut instruction {
                    Instruction::Plain(Plain { operation: Operation::Store { address, .. }, .. }) => {
                        address.as_variable()
                    }
                    Instruction::Construct(inner) if !inner.kind.is_outlined() => {
                        inner
                            .body
                            .iter_mut()
                            .for_each(|body| self.track_assignments(body, conditionals, iteration));
                        None
                    }
                    _ => None,
                };
                block.instructions.push(instruction);
                if let Some(conditional) = conditionals.iter().find(|it| Some(it.copy) == assigned) {
                    let note = self.c.builder.straight(|builder| {
                        builder.assign(&Variable::of(Scalar::I64), conditional.assigned_in, iteration)
                    });
                    block.instructions.extend(note);
                }
            }
        }
    }

    pub(super) fn copy_out_conditionally(&mut self, conditionals: &[Conditional], has_threads: bool) {
        for Conditional { original, copy, assigned_in, winner } in conditionals {
            let template = self.template(original);
            let contest = self.c.builder.nested(|builder| {
                let (own, winner) = (builder.read(*assigned_in), builder.read(*winner));
                let best = builder.load(Scalar::I64, &winner);
                let wins = builder.compare(Predicate::UnsignedLess, best, &own);
                builder.when(wins, |builder| {
                    builder.store(winner, own);
                    builder.assign(&template, original.clone(), *copy);
                });
            });
            self.emit(ConstructKind::Critical(Exclusion::Named(".lastprivate".into())), Some(contest));
        }
        // The thread that lent its storage must not leave before the others are done with it.
        if has_threads && !conditionals.is_empty() {
            self.emit(ConstructKind::Barrier, None);
        }
    }
}
