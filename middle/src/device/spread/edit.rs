//! Edits of a kernel's graph while it still has its constructs.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

pub(super) type Code = Graph<Construct>;
pub(super) type CodeBuilder = Builder<Construct>;

/// Copies code from one function's locals into another's, without the blocks that nothing reaches.
pub(super) struct Copier<'a> {
    rewriter: Rewriter<'a, Construct>,
}

impl<'a> Copier<'a> {
    /// Appends to what `builder` is building.
    pub fn new(source: &'a Locals, builder: CodeBuilder) -> Self {
        let mut rewriter = Rewriter::new(source, builder.span);
        rewriter.builder = builder;
        Self { rewriter }
    }

    pub fn finish(self) -> CodeBuilder {
        self.rewriter.builder
    }
}

impl<'a> Rewrite<'a, Construct, Construct> for Copier<'a> {
    fn rewriter(&mut self) -> &mut Rewriter<'a, Construct> {
        &mut self.rewriter
    }

    fn construct(&mut self, Construct { kind, body, span }: &'a Construct) {
        let mut kind = kind.clone();
        kind.operands_mut().into_iter().for_each(|operand| *operand = self.rewriter.operand(operand));
        match &mut kind {
            ConstructKind::Loop(Loop { dimensions, scan, .. }) => {
                let own = dimensions
                    .iter_mut()
                    .map(|it| &mut it.index)
                    .chain(scan.as_mut().map(|it| &mut it.is_input));
                own.for_each(|variable| *variable = self.rewriter.variable(*variable));
            }
            ConstructKind::Task(task) => {
                task.copies.iter_mut().for_each(|(copy, _)| *copy = self.rewriter.variable(*copy))
            }
            _ => {}
        }
        let body = body.as_ref().map(|body| {
            let outer = self.rewriter.builder.suspend();
            self.splice(body);
            self.rewriter.builder.resume(outer)
        });
        self.rewriter.builder.construct(Construct { kind, body, span: *span });
    }
}

/// Builds a graph anew. `with` appends what stands for each instruction, and is not given those of nested graphs.
pub(super) fn rebuild(
    graph: &mut Code,
    builder: &mut CodeBuilder,
    mut with: impl FnMut(&mut CodeBuilder, Instruction<Construct>),
) {
    let (blocks, outer_span) = (std::mem::take(&mut graph.blocks), builder.span);
    *graph = builder.nested(|builder| {
        // The old blocks keep their numbers. One more is left open, for `nested` to end.
        let spare = blocks.indices().map(|_| builder.new_block()).last().expect("a graph has a block");
        for (id, block) in blocks.into_iter_enumerated() {
            builder.switch_to(id);
            for instruction in block.instructions {
                builder.span = match &instruction {
                    Instruction::Plain(plain) => plain.span,
                    Instruction::Construct(construct) => construct.span,
                };
                with(builder, instruction);
            }
            builder.span = block.span;
            builder.terminate(block.terminator, spare);
        }
    });
    builder.span = outer_span;
}

/// The same for the constructs alone.
pub(super) fn rebuild_constructs(
    graph: &mut Code,
    builder: &mut CodeBuilder,
    mut with: impl FnMut(&mut CodeBuilder, Construct),
) {
    rebuild(graph, builder, |builder, instruction| match instruction {
        Instruction::Construct(construct) => with(builder, *construct),
        plain => builder.push(plain),
    });
}

/// Those of the graph itself.
pub(super) fn constructs(graph: &Code) -> impl Iterator<Item = &Construct> {
    graph.instructions().filter_map(Instruction::as_construct)
}

pub(super) fn constructs_mut(graph: &mut Code) -> impl Iterator<Item = &mut Construct> {
    graph.blocks.iter_mut().flat_map(|block| &mut block.instructions).filter_map(|instruction| {
        match instruction {
            Instruction::Construct(construct) => Some(&mut **construct),
            Instruction::Plain(_) => None,
        }
    })
}

/// Visits each construct before those inside it.
pub(super) fn each_construct_mut(graph: &mut Code, visitor: &mut impl FnMut(&mut Construct)) {
    for construct in constructs_mut(graph) {
        visitor(construct);
        construct.body.iter_mut().for_each(|body| each_construct_mut(body, visitor));
    }
}

/// The blocks with instructions that run exactly once, whenever the graph runs to its end.
pub(super) fn blocks_run_once(graph: &Code) -> FxHashSet<BlockId> {
    let repeated: FxHashSet<BlockId> = graph.cycles().into_iter().flat_map(|cycle| cycle.blocks).collect();
    let can_be_avoided = |avoided: BlockId| {
        let (mut waiting, mut seen) = (vec![Code::ENTRY], FxHashSet::from_iter([avoided]));
        while let Some(block) = waiting.pop() {
            if seen.insert(block) {
                match &graph.blocks[block].terminator {
                    Terminator::Return(_) => return true,
                    terminator => waiting.extend(terminator.successors()),
                }
            }
        }
        false
    };
    let blocks =
        graph.reverse_postorder().into_iter().filter(|it| !graph.blocks[*it].instructions.is_empty());

    blocks.filter(|block| !repeated.contains(block) && !can_be_avoided(*block)).collect()
}

/// Moves a block's code to the end of the head, which then ends as that did.
pub(super) fn absorb(graph: &mut Code, head: BlockId, block: BlockId) {
    let instructions = std::mem::take(&mut graph.blocks[block].instructions);
    graph.blocks[head].instructions.extend(instructions);
    graph.blocks[head].terminator =
        std::mem::replace(&mut graph.blocks[block].terminator, Terminator::Unreachable);
}

/// Gives a graph a new variable in place of each of these.
pub(super) fn privatise(graph: &mut Code, builder: &mut CodeBuilder, variables: &[VariableId]) {
    let copies: FxHashMap<VariableId, VariableId> = variables
        .iter()
        .map(|old| (*old, builder.variable(builder.locals.variables[*old].clone())))
        .collect();
    graph.substitute(&|operand| copies.get(&operand.as_variable()?).map(|copy| (*copy).into()));
    each_plain_mut(graph, &mut |plain| {
        if let Operation::Release(variable) = &mut plain.operation {
            *variable = copies.get(variable).copied().unwrap_or(*variable);
        }
    });
}

pub(super) fn each_plain_mut(graph: &mut Code, visitor: &mut impl FnMut(&mut Plain)) {
    for instruction in graph.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        match instruction {
            Instruction::Plain(plain) => visitor(plain),
            Instruction::Construct(construct) => {
                construct.body.iter_mut().for_each(|it| each_plain_mut(it, visitor))
            }
        }
    }
}

/// Each mention of a variable, but for those in the lists of what forks share.
pub(super) fn mentions(graph: &Code) -> Vec<VariableId> {
    let mut found = Vec::new();
    graph.visit(&mut |instruction| match instruction {
        Instruction::Plain(plain) => found.extend(plain.operation.variables()),
        Instruction::Construct(construct) if fork_of(construct).is_some() => {}
        Instruction::Construct(construct) => {
            found.extend(construct.kind.operands().into_iter().filter_map(Operand::as_variable))
        }
    });
    found
}

pub(super) fn fork_of(construct: &Construct) -> Option<&Fork> {
    match &construct.kind {
        ConstructKind::Teams(fork) | ConstructKind::Parallel(fork) => Some(fork),
        _ => None,
    }
}

/// Makes each fork list what its body now shares with the code around it. `outside` has the kernel's arguments.
pub(super) fn renew_shared_lists(kernel: &mut Code, outside: impl Iterator<Item = VariableId>) {
    let mut totals = FxHashMap::<VariableId, usize>::default();
    mentions(kernel)
        .into_iter()
        .chain(outside)
        .for_each(|variable| *totals.entry(variable).or_default() += 1);
    each_construct_mut(kernel, &mut |construct| {
        let (ConstructKind::Teams(fork) | ConstructKind::Parallel(fork), Some(body)) =
            (&mut construct.kind, &construct.body)
        else {
            return;
        };
        let inside = mentions(body);
        let mut counts = FxHashMap::<VariableId, usize>::default();
        inside.iter().for_each(|variable| *counts.entry(*variable).or_default() += 1);
        let mut shared: IndexSet<Operand> = fork.shared.drain(..).collect();
        shared.retain(|operand| operand.as_variable().is_none_or(|variable| counts.contains_key(&variable)));
        shared.extend(inside.into_iter().filter(|it| counts[it] < totals[it]).map(Operand::from));
        fork.shared = shared.into_iter().collect();
    });
}

/// Appends a parallel region. [`renew_shared_lists`] says later what it shares.
pub(super) fn region(builder: &mut CodeBuilder, body: Code) {
    let span = builder.span;
    builder.construct(Construct { kind: ConstructKind::Parallel(Fork::default()), body: Some(body), span });
}

pub(super) fn reduce(builder: &mut CodeBuilder, scope: ReductionScope, items: Vec<Reduction>) {
    if !items.is_empty() {
        builder.construct(Construct {
            kind: ConstructKind::Reduce(scope, items),
            body: None,
            span: builder.span,
        });
    }
}

pub(super) const ANY_SCHEDULE: Schedule = Schedule { kind: ScheduleKind::Auto, chunk: None };
