//! Turns a block from an allocator into a variable, if the code that allocates it also frees it.
//!
//! ```c
//! float *tile = omp_alloc(1024, omp_pteam_mem_alloc);
//! ...
//! omp_free(tile, omp_pteam_mem_alloc);
//! ```
//!
//! `*tile` becomes an array of 1024 bytes that is pinned to shared memory, and the later passes place it as they do any
//! other. A size or an alignment that only the run knows makes it an array of run-time size. The record of an allocator
//! goes the same way, from `omp_init_allocator` to `omp_destroy_allocator`. What [`lifetimes`] cannot follow stays a call,
//! and the library takes it from the heap.

mod lifetimes;
mod request;

use std::collections::BTreeMap;

use ferry_diagnostics::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use self::lifetimes::{Lifetime, Plan, Position};
use self::request::{Request, Storage};
use crate::ir::*;

/// `program` has the names of the functions that the program defines.
pub(super) fn make_variables(graph: &mut Graph<Construct>, locals: &mut Locals, program: &FxHashSet<Name>) {
    let calls =
        |test: &dyn Fn(&Call) -> bool| graph.any(|it| it.as_plain().and_then(as_call).is_some_and(test));
    // The checker knows more of a block on the heap, such as a use after its release.
    if calls(&|call| Request::of(call, locals, program).is_some())
        && !calls(&|call| call.as_probe().is_some())
    {
        let (exposed, mentions) = (Uses::of_constructs(graph).address_taken, count_mentions(graph));
        Surroundings { program, exposed, mentions }.convert(graph, locals);
    }
}

fn as_call(plain: &Plain) -> Option<&Call> {
    if let Operation::Call(call) = &plain.operation { Some(call) } else { None }
}

fn count_mentions(graph: &Graph<Construct>) -> FxHashMap<VariableId, usize> {
    let mut counts = FxHashMap::default();
    graph.visit_operands(&mut |operand, _| {
        operand.as_variable().into_iter().for_each(|it| *counts.entry(it).or_default() += 1);
    });
    counts
}

/// What is known of the whole function.
struct Surroundings<'a> {
    program: &'a FxHashSet<Name>,
    exposed: FxHashSet<VariableId>,
    mentions: FxHashMap<VariableId, usize>,
}

/// A call that allocates, and whose result goes into a variable that only its own graph can change.
struct Site {
    at: Position,
    span: Span,
    request: Request,
    result: Temp,
    holder: VariableId,
    /// The index of the store into `holder`, which is in the same block.
    stored_at: usize,
    /// The variable of an `allocate` directive or clause that lives in the block.
    alias: Option<VariableId>,
}

impl Surroundings<'_> {
    fn convert(&self, graph: &mut Graph<Construct>, locals: &mut Locals) {
        let sites = self.sites(graph, locals);
        if !sites.is_empty() {
            let plan = lifetimes::plan(graph, locals, &sites, self.program);
            rewrite(graph, locals, &sites, plan);
        }
        for instruction in graph.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            if let Instruction::Construct(construct) = instruction {
                construct.body.iter_mut().for_each(|body| self.convert(body, locals));
            }
        }
    }

    fn sites(&self, graph: &Graph<Construct>, locals: &Locals) -> Vec<Site> {
        let positions = graph
            .reverse_postorder()
            .into_iter()
            .flat_map(|block| (0..graph.blocks[block].instructions.len()).map(move |index| (block, index)));
        let mut sites: Vec<Site> = positions.filter_map(|at| self.site(graph, locals, at)).collect();
        if sites.is_empty() {
            return sites;
        }
        let bodies = graph.instructions().filter_map(|it| it.as_construct()?.body.as_ref());
        let stored_inside: FxHashSet<_> = bodies.flat_map(|body| Uses::of_constructs(body).stored).collect();
        let mentions = count_mentions(graph);
        sites.retain(|Site { holder, .. }| {
            let variable = &locals.variables[*holder];
            matches!(variable.sharing, Sharing::Declared | Sharing::Private)
                && !variable.is_alias
                && !self.exposed.contains(holder)
                && !stored_inside.contains(holder)
                && mentions.get(holder) == self.mentions.get(holder)
        });
        sites
    }

    fn site(&self, graph: &Graph<Construct>, locals: &Locals, at: Position) -> Option<Site> {
        let instructions = &graph.blocks[at.0].instructions;
        let plain = instructions[at.1].as_plain()?;
        let (request, result) = (Request::of(as_call(plain)?, locals, self.program)?, plain.result?);
        let mut later = (at.1 + 1..).map_while(|index| Some((index, instructions.get(index)?.as_plain()?)));
        let (stored_at, holder) = later.find_map(|(index, plain)| match plain.operation {
            Operation::Store { address: Operand::Variable(to), value: Operand::Temp(value), .. } => {
                (value == result).then_some((index, to))
            }
            _ => None,
        })?;
        let alias = later.next().and_then(|(_, plain)| match plain.operation {
            Operation::Bind(alias, Operand::Temp(address)) if address == result => Some(alias),
            _ => None,
        });
        Some(Site { at, span: plain.span, request, result, holder, stored_at, alias })
    }
}

impl Site {
    /// What `explain` is to say of the block. Its size and its place are still to be set.
    fn template(&self, locals: &Locals) -> Variable {
        let blank = Variable::bytes(Size::Fixed(0), 1);
        if let Some(Variable { source, sharing, .. }) = self.alias.map(|it| &locals.variables[it]) {
            return Variable { source: source.clone(), sharing: *sharing, ..blank };
        }
        let source = locals.variables[self.holder].source.as_ref().map(|pointer| SourceVariable {
            name: format!("*{}", pointer.name).into(),
            span: self.span,
            is_arithmetic: false,
            is_restrict: false,
            is_local: true,
        });
        Variable { source, ..blank }
    }
}

fn rewrite(graph: &mut Graph<Construct>, locals: &mut Locals, sites: &[Site], plan: Plan) {
    let mut builder = Builder::new(std::mem::take(locals), sites[0].span);
    let mut replacements: BTreeMap<Position, Vec<Instruction<Construct>>> = BTreeMap::new();
    let mut storage: BTreeMap<usize, Storage> = BTreeMap::new();
    for (index, Lifetime { frees, .. }) in &plan.lifetimes {
        let site = &sites[*index];
        builder.span = site.span;
        let template = site.template(&builder.locals);
        let allocation = builder.straight(|builder| {
            storage.insert(*index, site.request.emit(builder, template, site.result));
        });
        replacements.insert(site.at, allocation);
        for free in frees {
            replacements.insert(*free, builder.straight(|builder| storage[index].give_back(builder)));
        }
    }
    let mut release = |released: &[usize]| {
        builder.straight(|builder| {
            for index in released {
                builder.span = sites[*index].span;
                builder.effect(Operation::Release(storage[index].variable));
            }
        })
    };
    for ((block, index), released) in &plan.released_after {
        let original = || vec![graph.blocks[*block].instructions[*index].clone()];
        replacements.entry((*block, *index)).or_insert_with(original).extend(release(released));
    }
    for ((block, index), instructions) in replacements.into_iter().rev() {
        graph.blocks[block].instructions.splice(index..=index, instructions);
    }
    for ((from, to), released) in &plan.released_between {
        let (terminator, span) = (Terminator::Jump(*to), graph.blocks[*from].span);
        let between = graph.blocks.push(Block { instructions: release(released), terminator, span });
        graph.blocks[*from].terminator.retarget(|target| if target == *to { between } else { target });
    }
    for (block, next) in plan.settled_tests {
        graph.blocks[block].terminator = Terminator::Jump(next);
    }
    graph.empty_dead_blocks();
    *locals = builder.locals;
}
