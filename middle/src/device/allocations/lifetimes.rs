//! Finds the blocks that one graph frees on every path from their allocation, and where their variables can be released.
//!
//! ```c
//! double *a = omp_alloc(n, pool), *b = omp_alloc(m, pool);
//! if (!b) { omp_free(a, pool); return; }
//! omp_free(a, pool);
//! omp_free(b, pool);
//! ```
//!
//! A path on which the pointer is null needs no `omp_free`. Variables of run-time size lie on a stack, so the release of
//! `*a` waits for that of `*b`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{Site, as_call};
use crate::ir::*;

/// A block, and the index of an instruction in it.
pub(super) type Position = (BlockId, usize);
type Edge = (BlockId, BlockId);

/// Sites are known by their indices.
#[derive(Default)]
pub(super) struct Plan {
    /// Of the sites that become variables.
    pub lifetimes: BTreeMap<usize, Lifetime>,
    pub released_after: BTreeMap<Position, Vec<usize>>,
    pub released_between: BTreeMap<Edge, Vec<usize>>,
    /// The blocks that end in a test of a pointer that cannot be null, with the block that then follows.
    pub settled_tests: BTreeMap<BlockId, BlockId>,
}

#[derive(Default)]
pub(super) struct Lifetime {
    pub frees: BTreeSet<Position>,
    /// The edges on which the pointer is null, and after which nothing frees it.
    null_edges: BTreeSet<Edge>,
    /// As in [`Plan`].
    settled_tests: BTreeMap<BlockId, BlockId>,
    /// On some path the block is not freed, or may be freed by another name.
    may_survive: bool,
}

pub(super) fn plan(
    graph: &Graph<Construct>,
    locals: &Locals,
    sites: &[Site],
    program: &FxHashSet<Name>,
) -> Plan {
    let follower = |index: usize| Follower { graph, site: &sites[index], program };
    let mut chosen: BTreeSet<usize> = (0..sites.len()).collect();
    loop {
        // Two blocks may each be freed only because the other is never null, so both are first assumed to be.
        let settled: BTreeMap<_, _> =
            chosen.iter().flat_map(|it| follower(*it).lifetime(&BTreeMap::new()).settled_tests).collect();
        let lifetimes: BTreeMap<_, _> =
            chosen.iter().map(|it| (*it, follower(*it).lifetime(&settled))).collect();
        let followed = |block: &BlockId| lifetimes.values().any(|it| it.settled_tests.contains_key(block));
        let settled_tests = settled.into_iter().filter(|(block, _)| followed(block)).collect();
        let survivor = lifetimes.iter().find(|(_, it)| it.may_survive).map(|(index, _)| *index);
        let mut plan = Plan { lifetimes, settled_tests, ..Plan::default() };
        match survivor.map_or_else(|| plan.order_releases(graph, locals, sites), |it| Err(Some(it))) {
            Ok(()) => return plan,
            Err(Some(unfit)) => chosen.remove(&unfit),
            Err(None) => return Plan::default(),
        };
    }
}

fn successors(
    graph: &Graph<Construct>,
    block: BlockId,
    settled: &BTreeMap<BlockId, BlockId>,
) -> Vec<BlockId> {
    settled.get(&block).map_or_else(|| graph.blocks[block].terminator.successors(), |next| vec![*next])
}

/// Follows the pointer of one site.
struct Follower<'a> {
    graph: &'a Graph<Construct>,
    site: &'a Site,
    program: &'a FxHashSet<Name>,
}

#[derive(PartialEq, Eq)]
enum End {
    Freed,
    Overwritten,
}

impl Follower<'_> {
    fn lifetime(&self, settled: &BTreeMap<BlockId, BlockId>) -> Lifetime {
        let (leads_to_free, mut lifetime) = (self.blocks_before_frees(), Lifetime::default());
        let (mut waiting, mut seen) = (vec![(self.site.at.0, self.site.stored_at + 1)], BTreeSet::new());
        while let Some((block, start)) = waiting.pop() {
            if let Some((index, end)) = self.end_in(block, start) {
                lifetime.frees.extend((end == End::Freed).then_some((block, index)));
                lifetime.may_survive |= end == End::Overwritten;
                continue;
            }
            let Block { instructions, terminator, .. } = &self.graph.blocks[block];
            let mut next = successors(self.graph, block, settled);
            let is_given_up = !next.iter().any(|it| leads_to_free.contains(it));
            lifetime.may_survive |= matches!(terminator, Terminator::Return(_))
                || is_given_up && instructions[start..].iter().any(|it| self.may_free(it));
            match self.null_test(block, start) {
                Some([_, present]) if self.site.request.is_never_null() => {
                    lifetime.settled_tests.insert(block, present);
                    next = vec![present];
                }
                Some([null, present]) if !leads_to_free.contains(&null) => {
                    lifetime.null_edges.insert((block, null));
                    next = vec![present];
                }
                _ => {}
            }
            waiting.extend(next.into_iter().filter(|it| seen.insert(*it)).map(|it| (it, 0)));
        }
        lifetime
    }

    /// Whether an instruction on the way to an `abort` or the like may free the block by another name.
    fn may_free(&self, instruction: &Instruction<Construct>) -> bool {
        let is_suspect = |name: &Name| {
            self.program.contains(name) || self.site.request.is_ended_by(name) || &**name == "omp_realloc"
        };
        instruction
            .as_plain()
            .is_none_or(|it| as_call(it).is_some_and(|it| it.callee_name().is_none_or(is_suspect)))
    }

    /// Those from whose start a path leads to a call that frees what the holder has then.
    fn blocks_before_frees(&self) -> BTreeSet<BlockId> {
        let (mut found, mut open) = (BTreeSet::new(), Vec::new());
        for block in self.graph.reverse_postorder().into_iter().rev() {
            match self.end_in(block, 0) {
                Some((_, end)) => found.extend((end == End::Freed).then_some(block)),
                None => open.push(block),
            }
        }
        loop {
            let before = open.len();
            open.retain(|block| {
                let next = self.graph.blocks[*block].terminator.successors();
                !(next.iter().any(|it| found.contains(it)) && found.insert(*block))
            });
            if open.len() == before {
                return found;
            }
        }
    }

    /// The first instruction from `start` on that frees the holder's block, or gives the holder another.
    fn end_in(&self, block: BlockId, start: usize) -> Option<(usize, End)> {
        let mut instructions = self.graph.blocks[block].instructions.iter().enumerate().skip(start);
        instructions.find_map(|(index, instruction)| match &instruction.as_plain()?.operation {
            Operation::Store { address, .. } if address.as_variable() == Some(self.site.holder) => {
                Some((index, End::Overwritten))
            }
            Operation::Call(call)
                if call.callee_name().is_some_and(|it| self.site.request.is_ended_by(it))
                    && self.is_pointer(block, start, call.arguments.first()?) =>
            {
                Some((index, End::Freed))
            }
            _ => None,
        })
    }

    /// The operation that gives an operand, if it stands in the block from `start` on.
    fn definition(&self, block: BlockId, start: usize, operand: &Operand) -> Option<&Operation> {
        let mut plains =
            self.graph.blocks[block].instructions[start..].iter().filter_map(Instruction::as_plain);
        plains.find(|it| it.result.map(Operand::Temp).as_ref() == Some(operand)).map(|it| &it.operation)
    }

    fn is_pointer(&self, block: BlockId, start: usize, operand: &Operand) -> bool {
        let reads_holder = |it: &Operation| matches!(it, Operation::Load { address, .. } if address.as_variable() == Some(self.site.holder));
        *operand == Operand::Temp(self.site.result)
            || self.definition(block, start, operand).is_some_and(reads_holder)
    }

    /// If a block ends in a test of the pointer: where it goes with a null pointer, and with another.
    fn null_test(&self, block: BlockId, start: usize) -> Option<[BlockId; 2]> {
        let Terminator::Branch { condition, then, otherwise } = &self.graph.blocks[block].terminator else {
            return None;
        };
        let Operation::Compare(predicate, left, right) = self.definition(block, start, condition)? else {
            return None;
        };
        let is_test = |pointer, null: &Operand| {
            self.is_pointer(block, start, pointer) && null.as_constant().is_some_and(|it| it.bits == 0)
        };
        match predicate {
            _ if then == otherwise || !is_test(left, right) && !is_test(right, left) => None,
            Predicate::Equal => Some([*then, *otherwise]),
            Predicate::NotEqual => Some([*otherwise, *then]),
            _ => None,
        }
    }
}

/// Something that has storage at a point of the graph.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    Array(VariableId),
    Block(usize),
    /// A block that is freed, but lies under something that is not.
    Buried(usize),
}

impl Held {
    fn site(self) -> Option<usize> {
        match self {
            Self::Array(_) => None,
            Self::Block(index) | Self::Buried(index) => Some(index),
        }
    }
}

/// What has storage, oldest first.
#[derive(Clone, Default)]
struct Holdings {
    stack: Vec<Held>,
    /// The sites of the blocks of fixed size.
    fixed: BTreeSet<usize>,
}

impl Holdings {
    fn sites(&self) -> impl Iterator<Item = usize> {
        self.stack.iter().filter_map(|it| it.site()).chain(self.fixed.iter().copied())
    }

    /// Gives the sites whose variables can now be released.
    fn free(&mut self, site: usize) -> Vec<usize> {
        if self.fixed.remove(&site) {
            return vec![site];
        }
        self.stack.iter_mut().filter(|it| **it == Held::Block(site)).for_each(|it| *it = Held::Buried(site));
        self.unearth()
    }

    fn unearth(&mut self) -> Vec<usize> {
        std::iter::from_fn(|| self.stack.pop_if(|it| matches!(it, Held::Buried(_)))?.site()).collect()
    }

    /// Fails with a site in which the two differ.
    fn agree(&self, other: &Self) -> Result<(), Option<usize>> {
        if self.stack == other.stack && self.fixed == other.fixed {
            return Ok(());
        }
        let common = self.stack.iter().zip(&other.stack).take_while(|(one, other)| one == other).count();
        let mut beyond = self.stack[common..].iter().chain(&other.stack[common..]);
        Err(self.fixed.symmetric_difference(&other.fixed).next().copied().or(beyond.find_map(|it| it.site())))
    }
}

impl Plan {
    /// Every path to a block must bring the same holdings. Fails with a site that does not fit in.
    fn order_releases(
        &mut self,
        graph: &Graph<Construct>,
        locals: &Locals,
        sites: &[Site],
    ) -> Result<(), Option<usize>> {
        let mut on_entry = BTreeMap::from([(Graph::<Construct>::ENTRY, Holdings::default())]);
        let mut waiting = vec![Graph::<Construct>::ENTRY];
        while let Some(block) = waiting.pop() {
            let mut holdings = on_entry[&block].clone();
            for (index, instruction) in graph.blocks[block].instructions.iter().enumerate() {
                let Some(plain) = instruction.as_plain() else { continue };
                let released = self.step(&mut holdings, (block, index), &plain.operation, locals, sites)?;
                self.released_after.extend((!released.is_empty()).then_some(((block, index), released)));
            }
            if let (Terminator::Return(_), Some(site)) =
                (&graph.blocks[block].terminator, holdings.sites().next())
            {
                return Err(Some(site));
            }
            for next in successors(graph, block, &self.settled_tests) {
                let mut holdings = holdings.clone();
                let ended = self.lifetimes.iter().filter(|(_, it)| it.null_edges.contains(&(block, next)));
                let released: Vec<usize> = ended.flat_map(|(site, _)| holdings.free(*site)).collect();
                self.released_between.extend((!released.is_empty()).then_some(((block, next), released)));
                match on_entry.get(&next) {
                    Some(known) => known.agree(&holdings)?,
                    None => {
                        on_entry.insert(next, holdings);
                        waiting.push(next);
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives the sites whose variables are released after an instruction.
    fn step(
        &self,
        holdings: &mut Holdings,
        at: Position,
        operation: &Operation,
        locals: &Locals,
        sites: &[Site],
    ) -> Result<Vec<usize>, Option<usize>> {
        match operation {
            Operation::Allocate(array) => holdings.stack.push(Held::Array(*array)),
            Operation::Release(array) if locals.variables[*array].size.fixed().is_none() => {
                return match holdings.stack.pop() {
                    Some(top) if top == Held::Array(*array) => Ok(holdings.unearth()),
                    top => Err(top.and_then(Held::site)),
                };
            }
            Operation::Call(_) => {
                for (&site, lifetime) in &self.lifetimes {
                    let is_held = holdings.sites().any(|it| it == site);
                    if lifetime.frees.contains(&at) && is_held {
                        return Ok(holdings.free(site));
                    } else if sites[site].at == at && is_held {
                        return Err(Some(site));
                    } else if sites[site].at == at && sites[site].request.is_stacked() {
                        holdings.stack.push(Held::Block(site));
                    } else if sites[site].at == at {
                        holdings.fixed.insert(site);
                    }
                }
            }
            _ => {}
        }
        Ok(Vec::new())
    }
}
