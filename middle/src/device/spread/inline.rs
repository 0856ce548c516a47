//! Brings a kernel's callees into the kernel itself, where their loops can be spread and their updates changed.

use ferry_diagnostics::Span;
use rustc_hash::FxHashSet;

use super::edit::{Code, CodeBuilder, Copier, rebuild};
use crate::ir::*;

/// In instructions.
const LARGEST_CALLEE: usize = 600;
const BUDGET: usize = 2_000;
pub(super) const DEEPEST: usize = 3;

pub(super) enum Wanted<'a> {
    /// The functions that have loops, or call one that has.
    Loops,
    /// The calls with one of these arguments.
    Given(&'a FxHashSet<Operand>),
}

pub(super) struct Inliner<'a> {
    pub module: &'a Module<Construct>,
    /// Those of the kernel. A function that has others cannot become a part of it.
    pub rules: Rules,
    pub wanted: Wanted<'a>,
    pub spent: usize,
}

impl<'a> Inliner<'a> {
    pub fn graph(&mut self, graph: &mut Code, builder: &mut CodeBuilder, depth: usize) {
        let is_call =
            |it: &Instruction<Construct>| it.as_plain().is_some_and(|it| self.callee(it, depth).is_some());
        if !graph.any(is_call) {
            return;
        }
        rebuild(graph, builder, |builder, mut instruction| {
            match &mut instruction {
                Instruction::Construct(construct) => {
                    construct.body.iter_mut().for_each(|body| self.graph(body, builder, depth))
                }
                Instruction::Plain(plain) => {
                    if let (Some(callee), Operation::Call(call)) =
                        (self.callee(plain, depth), &plain.operation)
                    {
                        return self.call(builder, callee, call, plain.result, depth);
                    }
                }
            }
            builder.push(instruction);
        });
    }

    fn callee(&self, plain: &Plain, depth: usize) -> Option<&'a Function<Construct>> {
        let Operation::Call(call) = &plain.operation else { return None };
        let callee = self.module.functions.get(call.callee_name()?)?;
        let Attributes { never_inline, is_library, rules, .. } = callee.attributes;
        let fits = depth < DEEPEST && self.spent < BUDGET && size(callee) <= LARGEST_CALLEE;
        let is_alike = rules == self.rules
            && callee.signature == call.signature
            && call.signature.named_parameters.is_none();
        let is_wanted = || match self.wanted {
            Wanted::Loops => self.has_loop(callee, depth),
            Wanted::Given(operands) => call.arguments.iter().any(|it| operands.contains(it)),
        };
        (fits && is_alike && !never_inline && !is_library && is_wanted()).then_some(callee)
    }

    fn has_loop(&self, function: &Function<Construct>, depth: usize) -> bool {
        !function.body.cycles().is_empty()
            || function.body.any(|instruction| match instruction {
                Instruction::Construct(construct) => matches!(construct.kind, ConstructKind::Loop(_)),
                Instruction::Plain(plain) => self.callee(plain, depth + 1).is_some(),
            })
    }

    fn call(
        &mut self,
        builder: &mut CodeBuilder,
        callee: &'a Function<Construct>,
        call: &Call,
        result: Option<Temp>,
        depth: usize,
    ) {
        self.spent += size(callee);
        let span = builder.span;
        let arguments: Vec<_> = call.arguments.iter().map(|argument| builder.spill(argument)).collect();
        let returned = result.map(|result| builder.variable(Variable::of(builder.locals.temps[result])));
        let mut body = copy_of(callee, &arguments, builder, span);
        for block in &mut body.blocks {
            if let Terminator::Return(value) = &mut block.terminator
                && let Some((returned, value)) = returned.zip(value.take())
            {
                block.instructions.extend(builder.straight(|builder| builder.store(returned, value)));
            }
        }
        self.graph(&mut body, builder, depth + 1);
        builder.span = span;
        builder.append(body);
        if let Some((result, returned)) = result.zip(returned) {
            let access = Access::plain(builder.locals.temps[result]);
            let operation = Operation::Load { address: returned.into(), access };
            builder.push(Instruction::Plain(Plain { result: Some(result), operation, span }));
        }
    }
}

/// The callee's body with its returns, in the builder's locals. It takes its arguments from variables.
fn copy_of(
    callee: &Function<Construct>,
    arguments: &[VariableId],
    builder: &mut CodeBuilder,
    span: Span,
) -> Code {
    let mut copier = Copier::new(&callee.locals, Builder::new(std::mem::take(&mut builder.locals), span));
    for (parameter, argument) in callee.parameters.iter().zip(arguments) {
        let value = copier.rewriter().builder.read(*argument);
        copier.rewriter().define(Some(*parameter), value);
    }
    copier.body(&callee.body);
    let body;
    (builder.locals, body) = copier.finish().finish_graph();
    body
}

fn size(function: &Function<Construct>) -> usize {
    let mut size = 0;
    function.body.visit(&mut |_| size += 1);
    size
}
