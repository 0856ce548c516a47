//! Dominance, by the simple form of Lengauer and Tarjan's algorithm. Inside it, a block is known by its
//! number in a depth-first preorder, and the entry is 0.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use crate::ir::{BlockId, Graph};

/// Each reachable block's subtree, as a range in a preorder of the dominator tree.
pub(super) struct Dominance(IndexVec<BlockId, Option<Range<usize>>>);

impl Dominance {
    pub fn of<C>(graph: &Graph<C>) -> Self {
        let search = Search::of(graph);
        let dominators = immediate_dominators(&search);
        let count = dominators.len();
        let mut sizes = vec![1; count];
        for block in (1..count).rev() {
            sizes[dominators[block]] += sizes[block];
        }
        let (mut starts, mut next_child) = (vec![0; count], vec![1; count]);
        for block in 1..count {
            starts[block] = next_child[dominators[block]];
            next_child[dominators[block]] += sizes[block];
            next_child[block] = starts[block] + 1;
        }
        let subtree = |block: usize| starts[block]..starts[block] + sizes[block];
        Self(search.numbers.iter().map(|number| number.map(subtree)).collect())
    }

    /// Whether every path to `block` passes `dominator`, which is so if there is none.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let Some(block) = &self.0[block] else { return true };
        self.0[dominator].as_ref().is_some_and(|subtree| subtree.contains(&block.start))
    }
}

struct Search {
    numbers: IndexVec<BlockId, Option<usize>>,
    /// A block's first predecessor is its parent in the search tree. The entry's is itself.
    predecessors: Vec<Vec<usize>>,
}

impl Search {
    fn of<C>(graph: &Graph<C>) -> Self {
        let mut numbers = index_vec![None; graph.blocks.len()];
        let mut predecessors: Vec<Vec<usize>> = Vec::new();
        let mut edges = vec![(0, Graph::<C>::ENTRY)];
        while let Some((from, block)) = edges.pop() {
            let number = *numbers[block].get_or_insert_with(|| {
                let number = predecessors.len();
                predecessors.push(Vec::new());
                edges.extend(graph.blocks[block].terminator.successors().into_iter().map(|to| (number, to)));
                number
            });
            predecessors[number].push(from);
        }
        Self { numbers, predecessors }
    }
}

/// The part of the search tree that has been processed, with compressed paths.
struct Forest {
    ancestors: Vec<Option<usize>>,
    /// The block of least semidominator between each block and its ancestor.
    least: Vec<usize>,
    semidominators: Vec<usize>,
}

impl Forest {
    fn least_on_path(&mut self, block: usize) -> usize {
        let path: Vec<usize> = std::iter::successors(Some(block), |&below| self.ancestors[below]).collect();
        for pair in path[..path.len() - 1].windows(2).rev() {
            let (below, above) = (pair[0], pair[1]);
            if self.semidominators[self.least[above]] < self.semidominators[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.least[block]
    }
}

fn immediate_dominators(Search { predecessors, .. }: &Search) -> Vec<usize> {
    let count = predecessors.len();
    let mut forest = Forest {
        ancestors: vec![None; count],
        least: (0..count).collect(),
        semidominators: (0..count).collect(),
    };
    let mut semidominated = vec![Vec::new(); count];
    let mut dominators = vec![0; count];
    for block in (1..count).rev() {
        for &predecessor in &predecessors[block] {
            let least = forest.least_on_path(predecessor);
            forest.semidominators[block] = forest.semidominators[block].min(forest.semidominators[least]);
        }
        semidominated[forest.semidominators[block]].push(block);
        let parent = predecessors[block][0];
        forest.ancestors[block] = Some(parent);
        for below in std::mem::take(&mut semidominated[parent]) {
            let least = forest.least_on_path(below);
            let is_bypassed = forest.semidominators[least] < forest.semidominators[below];
            dominators[below] = if is_bypassed { least } else { parent };
        }
    }
    for block in 1..count {
        if dominators[block] != forest.semidominators[block] {
            dominators[block] = dominators[dominators[block]];
        }
    }
    dominators
}
