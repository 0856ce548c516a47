//! Which escaping variables are alive at the same time, and how busy each is.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexVec, index_vec};

use super::points_to::{Object, PointsTo};
use super::sharing::Sharing;
use super::specialise::{ENTRY, FunctionId, Specialised};
use crate::ir::*;

/// The guess for how many times a loop runs.
const LOOP_WEIGHT: f64 = 8.0;
/// The guess for how many more accesses thread code makes than team code does.
const REGION_WEIGHT: f64 = 16.0;

/// The blocks of each loop, by its head. A loop is taken to be all that lies between the ends of a back edge.
pub(super) fn loops<C>(graph: &Graph<C>) -> BTreeMap<BlockId, Vec<BlockId>> {
    let order = graph.reverse_postorder();
    let mut rank = index_vec![0; graph.blocks.len()];
    order.iter().enumerate().for_each(|(position, block)| rank[*block] = position);
    let mut ranges = BTreeMap::new();
    for block in &order {
        let heads = graph.blocks[*block]
            .terminator
            .successors()
            .into_iter()
            .filter(|head| rank[*head] <= rank[*block]);
        ranges.extend(heads.map(|head| (head, rank[head]..=rank[*block])));
    }
    ranges.into_iter().map(|(head, range)| (head, order[range].to_vec())).collect()
}

fn loop_depths<C>(graph: &Graph<C>) -> IndexVec<BlockId, i32> {
    let mut depths = index_vec![0; graph.blocks.len()];
    loops(graph).into_values().flatten().for_each(|block| depths[block] += 1);
    depths
}

/// An estimate of how often each escaping variable is accessed.
pub(super) fn traffic(code: &Specialised, points_to: &PointsTo, sharing: &Sharing) -> BTreeMap<Object, f64> {
    let mut traffic = BTreeMap::new();
    let mut calls = vec![0.0; code.instances.len()];
    calls[ENTRY] = 1.0;
    for function in code.callees_first.iter().rev() {
        let mut graphs = vec![(&code.module.functions[*function].body, calls[*function])];
        while let Some((graph, runs)) = graphs.pop() {
            for (block, depth) in graph.blocks.iter().zip(loop_depths(graph)) {
                let runs = runs * LOOP_WEIGHT.powi(depth);
                for instruction in &block.instructions {
                    let operation = match instruction {
                        Instruction::Plain(plain) => &plain.operation,
                        Instruction::Construct(region) => {
                            graphs.push((&region.body, runs * REGION_WEIGHT));
                            continue;
                        }
                    };
                    code.callee(operation).into_iter().for_each(|callee| calls[callee] += runs);
                    for (object, _) in points_to.effects(code, *function, operation).accesses() {
                        if sharing.escaping.contains_key(object) {
                            *traffic.entry(*object).or_default() += runs;
                        }
                    }
                }
            }
        }
    }
    traffic
}

/// The pairs of a team's escaping variables that may be alive together.
///
/// A variable is alive from its first mention until its release, or until its function returns.
pub(super) struct Interference(BTreeSet<(Object, Object)>);

impl Interference {
    pub fn of(code: &Specialised, sharing: &Sharing) -> Self {
        let mut inside: Vec<BTreeSet<Object>> = vec![BTreeSet::new(); code.instances.len()];
        for object in sharing.escaping.keys() {
            if let Object::Local(function, _) = object {
                inside[*function].insert(*object);
            }
        }
        code.propagate_to_callers(&mut inside, |caller, callee| caller.extend(callee));
        let mut pairs = Self(BTreeSet::new());
        for (function, _) in code.functions().filter(|(id, _)| !inside[*id].is_empty()) {
            pairs.add_function(code, sharing, function, &inside);
        }
        pairs
    }

    pub fn between(&self, a: Object, b: Object) -> bool {
        self.0.contains(&(a.min(b), a.max(b)))
    }

    fn add_function(
        &mut self,
        code: &Specialised,
        sharing: &Sharing,
        function: FunctionId,
        inside: &[BTreeSet<Object>],
    ) {
        let graph = &code.module.functions[function].body;
        let mut alive_on_entry = index_vec![None; graph.blocks.len()];
        alive_on_entry[Graph::<Region>::ENTRY] = Some(BTreeSet::new());
        let mut waiting = BTreeSet::from([Graph::<Region>::ENTRY]);
        while let Some(block) = waiting.pop_first() {
            let mut alive: BTreeSet<Object> = alive_on_entry[block].clone().unwrap_or_default();
            for instruction in &graph.blocks[block].instructions {
                let (mentioned, callee) = match instruction {
                    Instruction::Construct(region) => (region.shared.clone(), None),
                    Instruction::Plain(Plain { operation, .. }) => {
                        if let Operation::Release(variable) = operation {
                            alive.remove(&Object::Local(function, *variable));
                        }
                        (
                            operation.operands().into_iter().filter_map(Operand::as_variable).collect(),
                            code.callee(operation),
                        )
                    }
                };
                let mentioned = mentioned.into_iter().map(|variable| Object::Local(function, variable));
                let mut used: Vec<Object> =
                    mentioned.filter(|object| sharing.escaping.contains_key(object)).collect();
                alive.extend(&used);
                used.extend(callee.into_iter().flat_map(|callee| &inside[callee]));
                self.0.extend(used.iter().flat_map(|a| alive.iter().map(|b| (*a.min(b), *a.max(b)))));
            }
            for successor in graph.blocks[block].terminator.successors() {
                if alive_on_entry[successor].as_ref().is_none_or(|known| !known.is_superset(&alive)) {
                    alive_on_entry[successor].get_or_insert_default().extend(&alive);
                    waiting.insert(successor);
                }
            }
        }
    }
}

impl Specialised {
    /// Merges each function's fact into those of its callers, direct or not.
    pub fn propagate_to_callers<T: Clone + PartialEq>(&self, facts: &mut [T], merge: impl Fn(&mut T, &T)) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for caller in &self.callees_first {
                let mut merged = facts[*caller].clone();
                self.instances[*caller].callees.iter().for_each(|callee| merge(&mut merged, &facts[*callee]));
                changed |= merged != facts[*caller];
                facts[*caller] = merged;
            }
        }
    }
}
