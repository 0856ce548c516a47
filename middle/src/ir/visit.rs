//! Walks over a graph and the graphs nested in it.

use ferry_diagnostics::Span;
use rustc_hash::FxHashSet;

use super::*;

impl<C: Nested> Graph<C> {
    /// Visits each reachable instruction, and a construct before those inside it.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Instruction<C>)) {
        for block in self.reverse_postorder() {
            for instruction in &self.blocks[block].instructions {
                visitor(instruction);
                if let Instruction::Construct(construct) = instruction {
                    construct.graphs().into_iter().for_each(|graph| graph.visit(visitor));
                }
            }
        }
    }

    /// Visits each operand that reachable code mentions, and the plain instruction that has it, if one does.
    pub fn visit_operands<'a>(&'a self, visitor: &mut impl FnMut(&'a Operand, Option<&'a Plain>)) {
        for block in self.reverse_postorder() {
            let block = &self.blocks[block];
            for instruction in &block.instructions {
                match instruction {
                    Instruction::Plain(plain) => {
                        plain.operation.operands().into_iter().for_each(|it| visitor(it, Some(plain)));
                    }
                    Instruction::Construct(construct) => {
                        construct.graphs().into_iter().for_each(|graph| graph.visit_operands(visitor));
                        construct.operands().into_iter().for_each(|it| visitor(it, None));
                    }
                }
            }
            block.terminator.operand().into_iter().for_each(|it| visitor(it, None));
        }
    }
}

impl<C> Instruction<C> {
    pub fn as_plain(&self) -> Option<&Plain> {
        match self {
            Self::Plain(plain) => Some(plain),
            Self::Construct(_) => None,
        }
    }

    pub fn as_construct(&self) -> Option<&C> {
        match self {
            Self::Plain(_) => None,
            Self::Construct(construct) => Some(construct),
        }
    }
}

impl<C> Graph<C> {
    /// Those of this graph alone, without the nested ones.
    pub fn plains(&self) -> impl Iterator<Item = &Plain> {
        self.instructions().filter_map(Instruction::as_plain)
    }

    /// Gives one position to everything in a graph that has no constructs.
    pub fn move_to(&mut self, span: Span) {
        for block in &mut self.blocks {
            block.span = span;
            for instruction in &mut block.instructions {
                if let Instruction::Plain(plain) = instruction {
                    plain.span = span;
                }
            }
        }
    }

    /// Puts an empty block on each edge that leaves a branch or a switch.
    pub fn split_branch_edges(&mut self) {
        for id in self.blocks.indices() {
            let Block { terminator, span, .. } = &self.blocks[id];
            let (mut terminator, span) = (terminator.clone(), *span);
            if !matches!(terminator, Terminator::Jump(_)) {
                terminator.retarget(|to| {
                    self.blocks.push(Block {
                        instructions: Vec::new(),
                        terminator: Terminator::Jump(to),
                        span,
                    })
                });
                self.blocks[id].terminator = terminator;
            }
        }
    }
}

/// How a graph uses variables. Those in neither set are only ever loaded, by name.
#[derive(Default)]
pub struct Uses {
    pub stored: FxHashSet<VariableId>,
    pub address_taken: FxHashSet<VariableId>,
}

impl Uses {
    pub fn of_constructs(graph: &Graph<Construct>) -> Self {
        let mut uses = Self::default();
        uses.add(graph, |construct| match &construct.kind {
            ConstructKind::Teams(_) | ConstructKind::Parallel(_) => Vec::new(),
            kind => kind.operands(),
        });
        uses
    }

    pub fn of_regions(graph: &Graph<Region>) -> Self {
        let mut uses = Self::default();
        uses.add(graph, |_| Vec::new());
        uses
    }

    fn add<C: Nested>(&mut self, graph: &Graph<C>, addresses: impl Fn(&C) -> Vec<&Operand>) {
        let mut taken: Vec<&Operand> =
            graph.blocks.iter().filter_map(|block| block.terminator.operand()).collect();
        graph.visit(&mut |instruction| match instruction {
            Instruction::Construct(construct) => taken.extend(addresses(construct)),
            Instruction::Plain(plain) => match &plain.operation {
                Operation::Load { access, .. } if !access.is_volatile => {}
                Operation::Store { address: Operand::Variable(variable), value, .. } => {
                    self.stored.insert(*variable);
                    taken.push(value);
                }
                operation => taken.extend(operation.operands()),
            },
        });
        self.address_taken.extend(taken.into_iter().filter_map(Operand::as_variable));
    }

    pub fn only_loads(&self, variable: VariableId) -> bool {
        !self.stored.contains(&variable) && !self.address_taken.contains(&variable)
    }
}

impl Operand {
    pub fn as_variable(&self) -> Option<VariableId> {
        match self {
            Self::Variable(variable) => Some(*variable),
            _ => None,
        }
    }
}

impl Graph<Construct> {
    /// Replaces operands everywhere, in nested graphs too.
    pub fn substitute(&mut self, replace: &impl Fn(&Operand) -> Option<Operand>) {
        let substitute = |operand: &mut Operand| {
            if let Some(replacement) = replace(operand) {
                *operand = replacement;
            }
        };
        for block in &mut self.blocks {
            for instruction in &mut block.instructions {
                match instruction {
                    Instruction::Plain(plain) => {
                        plain.operation.operands_mut().into_iter().for_each(substitute)
                    }
                    Instruction::Construct(construct) => {
                        construct.kind.operands_mut().into_iter().for_each(substitute);
                        construct.body.iter_mut().for_each(|body| body.substitute(replace));
                    }
                }
            }
            block.terminator.operand_mut().into_iter().for_each(substitute);
        }
    }
}
