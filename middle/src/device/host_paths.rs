//! Drops the code that only the host can reach, before anything in it is refused.
//!
//! ```c
//! int on_host = omp_is_initial_device();
//! if (on_host && x < 0) perror("x");
//! ```
//!
//! The call is 0 on the device, so `on_host` is, and the branch becomes a jump. The tests that `metadirective` and
//! `declare variant` leave go the same way.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

pub(super) const IS_INITIAL_DEVICE: &str = "omp_is_initial_device";

/// `has_own_routine` says that the program defines `omp_is_initial_device` itself.
pub(super) fn drop_host_paths(graph: &mut Graph<Construct>, locals: &Locals, has_own_routine: bool) {
    let answer = |plain: &Plain| match &**plain.operation.callee_name()? {
        _ if plain.result.is_none_or(|it| locals.temps[it] != Scalar::I32) => None,
        ON_DEVICE => Some(Operand::i32(1)),
        IS_INITIAL_DEVICE if !has_own_routine => Some(Operand::i32(0)),
        _ => None,
    };
    let mut known = results(graph, answer);
    while !known.is_empty() {
        graph.substitute(&|operand| {
            if let Operand::Temp(temp) = operand { known.get(temp).cloned() } else { None }
        });
        simplify(graph, &known);
        let variables = constant_variables(graph, locals);
        known = results(graph, |plain| evaluate(plain, locals, &variables));
    }
}

fn results(graph: &Graph<Construct>, value: impl Fn(&Plain) -> Option<Operand>) -> FxHashMap<Temp, Operand> {
    let mut found = FxHashMap::default();
    graph.visit(&mut |it| found.extend(it.as_plain().and_then(|plain| plain.result.zip(value(plain)))));
    found
}

/// Removes the instructions whose results are known, and the paths that constants rule out.
fn simplify(graph: &mut Graph<Construct>, known: &FxHashMap<Temp, Operand>) {
    for block in &mut graph.blocks {
        block
            .instructions
            .retain(|it| it.as_plain().and_then(|it| it.result).is_none_or(|it| !known.contains_key(&it)));
        for instruction in &mut block.instructions {
            if let Instruction::Construct(construct) = instruction {
                construct.body.iter_mut().for_each(|body| simplify(body, known));
            }
        }
        block.terminator = Terminator::Jump(match &block.terminator {
            Terminator::Branch { condition: Operand::Constant(holds), then, otherwise } => {
                *if holds.bits == 0 { otherwise } else { then }
            }
            Terminator::Switch { value: Operand::Constant(value), cases, default } => {
                cases.iter().find(|(bits, _)| *bits == value.bits).map_or(*default, |(_, block)| *block)
            }
            _ => continue,
        });
    }
    graph.empty_dead_blocks();
}

fn evaluate(plain: &Plain, locals: &Locals, variables: &FxHashMap<VariableId, Constant>) -> Option<Operand> {
    let ty = locals.temps[plain.result?];
    if let Operation::Load { address: Operand::Variable(variable), .. } = plain.operation {
        return variables.get(&variable).filter(|it| it.ty == ty).copied().map(Operand::Constant);
    }
    plain.operation.operands().iter().try_for_each(|it| it.as_constant().map(drop))?;
    let mut folder = Builder::<Construct>::new(Locals::default(), plain.span);
    let value = match &plain.operation {
        Operation::Binary(op, left, right) => folder.binary(*op, left, right),
        Operation::Compare(predicate, left, right) => folder.compare(*predicate, left, right),
        Operation::Cast(cast, value) => folder.cast(*cast, value, ty),
        _ => return None,
    };
    value.as_constant().map(Operand::Constant)
}

/// The integer variables that are given one constant and nothing else, and whose addresses go nowhere.
fn constant_variables(graph: &Graph<Construct>, locals: &Locals) -> FxHashMap<VariableId, Constant> {
    let (mut stored, mut unknown) = (FxHashMap::default(), FxHashSet::default());
    graph.visit(&mut |instruction| {
        let mentioned = match instruction {
            Instruction::Construct(it)
                if matches!(it.kind, ConstructKind::Parallel(_) | ConstructKind::Teams(_)) =>
            {
                return;
            }
            Instruction::Construct(construct) => construct.kind.operands(),
            Instruction::Plain(plain) => match &plain.operation {
                Operation::Load { access, .. } if !access.is_volatile => return,
                Operation::Call(call) if call.as_probe().is_some() => return,
                Operation::Store {
                    address: Operand::Variable(variable),
                    value: Operand::Constant(value),
                    ..
                } if stored.entry(*variable).or_insert(*value) == value => return,
                operation => operation.operands(),
            },
        };
        unknown.extend(mentioned.into_iter().filter_map(Operand::as_variable));
    });
    stored.retain(|id, value: &mut Constant| {
        let Variable { is_alias, sharing, scalar, .. } = locals.variables[*id];
        let is_own = !is_alias && sharing == Sharing::Declared;
        is_own && scalar == Some(value.ty) && value.ty.is_integer() && !unknown.contains(id)
    });
    stored
}
