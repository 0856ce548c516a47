//! Control-flow graphs, their order and their loops.

use std::collections::BTreeSet;

use ferry_diagnostics::Span;
use index_vec::{IndexVec, index_vec};

use super::{BlockId, Instruction, Plain, Terminator};

/// Execution starts at the first block. Blocks that nothing reaches may remain.
#[derive(Clone, Debug)]
pub struct Graph<C> {
    pub blocks: IndexVec<BlockId, Block<C>>,
}

#[derive(Clone, Debug)]
pub struct Block<C> {
    pub instructions: Vec<Instruction<C>>,
    pub terminator: Terminator,
    /// The terminator's.
    pub span: Span,
}

/// A loop in a graph. If a `goto` gives it several entries, its head is the first of them.
pub struct Cycle {
    /// In reverse postorder, with those of the loops inside it.
    pub blocks: Vec<BlockId>,
    /// The blocks that jump back to the head.
    pub latches: Vec<BlockId>,
    pub is_outermost: bool,
}

impl Cycle {
    pub fn head(&self) -> BlockId {
        self.blocks[0]
    }
}

impl<C> Graph<C> {
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    /// The reachable blocks, each after those that dominate it.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut seen = index_vec![false; self.blocks.len()];
        let mut order = Vec::new();
        let mut path = vec![(Self::ENTRY, self.blocks[Self::ENTRY].terminator.successors())];
        seen[Self::ENTRY] = true;
        while let Some((block, successors)) = path.last_mut() {
            match successors.pop() {
                Some(next) if !std::mem::replace(&mut seen[next], true) => {
                    path.push((next, self.blocks[next].terminator.successors()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// Does not look into nested graphs.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<C>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Does not look into nested graphs.
    pub fn plains(&self) -> impl Iterator<Item = &Plain> {
        self.instructions().filter_map(Instruction::as_plain)
    }

    /// What only an unreachable block mentions is no part of the program. Does not look into nested graphs.
    pub fn empty_dead_blocks(&mut self) {
        let ways_in = self.ways_in();
        for (block, _) in self.blocks.iter_mut().zip(ways_in).filter(|(_, ways)| *ways == 0) {
            (block.instructions, block.terminator) = (Vec::new(), Terminator::Unreachable);
        }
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

    /// How many edges lead to each block from reachable ones. The start of the graph counts as one.
    pub fn ways_in(&self) -> IndexVec<BlockId, u32> {
        let mut ways_in = index_vec![0; self.blocks.len()];
        ways_in[Self::ENTRY] = 1;
        for block in self.reverse_postorder() {
            self.blocks[block].terminator.successors().into_iter().for_each(|to| ways_in[to] += 1);
        }
        ways_in
    }

    /// Whether each block that a branch or a switch leads to has no other way in.
    pub fn has_split_branch_edges(&self) -> bool {
        let (ways_in, reachable) = (self.ways_in(), self.reverse_postorder());
        let branches = reachable
            .iter()
            .map(|block| &self.blocks[*block])
            .filter(|block| !matches!(block.terminator, Terminator::Jump(_)));
        branches.flat_map(|block| block.terminator.successors()).all(|to| ways_in[to] == 1)
    }

    /// The reachable loops, each after those around it.
    pub fn cycles(&self) -> Vec<Cycle> {
        let order = self.reverse_postorder();
        // Below, a block is known by its rank in that order.
        let mut ranks = index_vec![0; self.blocks.len()];
        order.iter().enumerate().for_each(|(rank, block)| ranks[*block] = rank);
        let mut predecessors = vec![Vec::new(); order.len()];
        for (rank, block) in order.iter().enumerate() {
            for successor in self.blocks[*block].terminator.successors() {
                predecessors[ranks[successor]].push(rank);
            }
        }
        let (mut cycles, mut is_in_cycle) = (Vec::new(), vec![false; order.len()]);
        for head in 0..order.len() {
            // What ranks before the head lies outside its loop, and can only jump into it.
            let from_inside = |rank: usize| predecessors[rank].iter().copied().filter(|from| *from >= head);
            let (mut members, mut waiting) = (BTreeSet::from([head]), Vec::from_iter(from_inside(head)));
            let latches: Vec<BlockId> = waiting.iter().map(|rank| order[*rank]).collect();
            while let Some(rank) = waiting.pop() {
                if members.insert(rank) {
                    waiting.extend(from_inside(rank));
                }
            }
            if !latches.is_empty() {
                let blocks = members.iter().map(|rank| order[*rank]).collect();
                cycles.push(Cycle { blocks, latches, is_outermost: !is_in_cycle[head] });
                members.into_iter().for_each(|rank| is_in_cycle[rank] = true);
            }
        }
        cycles
    }

    /// How many loops are around each block.
    pub fn loop_depths(&self) -> IndexVec<BlockId, u32> {
        let mut depths = index_vec![0; self.blocks.len()];
        self.cycles().into_iter().flat_map(|cycle| cycle.blocks).for_each(|block| depths[block] += 1);
        depths
    }
}

#[cfg(test)]
mod tests {
    use ferry_diagnostics::FileId;

    use super::*;
    use crate::ir::{Lowered, Operand};

    fn graph(successors: &[&[usize]]) -> Graph<Lowered> {
        let block = |targets: &&[usize]| Block::<Lowered> {
            instructions: Vec::new(),
            terminator: match **targets {
                [only] => Terminator::Jump(only.into()),
                [then, otherwise] => Terminator::Branch {
                    condition: Operand::bool(true),
                    then: then.into(),
                    otherwise: otherwise.into(),
                },
                _ => Terminator::Return(None),
            },
            span: Span { file: FileId::new(0), start: 0, end: 0, expansion: None },
        };
        Graph { blocks: successors.iter().map(block).collect() }
    }

    /// The blocks of each loop, and whether it is outermost, in the graph with these successors.
    fn cycles(successors: &[&[usize]]) -> Vec<(Vec<usize>, bool)> {
        let cycles = graph(successors).cycles().into_iter();
        cycles.map(|it| (it.blocks.into_iter().map(BlockId::index).collect(), it.is_outermost)).collect()
    }

    #[test]
    fn an_exit_is_no_part_of_its_loop() {
        assert_eq!(cycles(&[&[1], &[3, 2], &[1], &[]]), [(vec![1, 2], true)]);
    }

    #[test]
    fn splitting_gives_each_branch_edge_a_block_of_its_own() {
        let mut graph = graph(&[&[1, 2], &[2], &[]]);
        assert!(!graph.has_split_branch_edges());
        graph.split_branch_edges();
        assert!(graph.has_split_branch_edges());
    }

    #[test]
    fn loops_nest() {
        let found = cycles(&[&[1], &[2, 4], &[2, 3], &[1], &[]]);
        assert_eq!(found, [(vec![1, 2, 3], true), (vec![2], false)]);
    }

    #[test]
    fn a_jump_into_a_loop_is_no_part_of_it() {
        assert_eq!(cycles(&[&[1, 2], &[2], &[1, 3], &[]]), [(vec![2, 1], true)]);
    }
}
