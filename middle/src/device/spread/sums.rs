//! Makes a reduction of each integer that a plain loop only adds to.
//!
//! ```c
//! int near = 0;
//! for (int j = 0; j < n; j++)
//!   if (distance[i * n + j] < radius) near++;
//! ```
//!
//! Unlike floating-point numbers, integers that wrap give the same sum in any order. So do products, `&`, `|` and `^`.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::accumulation::{as_reduction, only_accumulates, wrapping};
use super::definitions::Definitions;
use super::edit::*;
use crate::expand::combine::initialise;
use crate::ir::*;

pub(super) fn reduce_sums(
    kernel: &mut Code,
    builder: &mut CodeBuilder,
    address_taken: &FxHashSet<VariableId>,
) {
    let mut barred = address_taken.clone();
    kernel.visit(&mut |instruction| {
        let items = match instruction.as_construct().map(|it| &it.kind) {
            Some(
                ConstructKind::Reduce(_, items)
                | ConstructKind::Loop(Loop { scan: Some(Scan { items, .. }), .. }),
            ) => items,
            _ => return,
        };
        barred.extend(items.iter().filter_map(|item| item.private.as_variable()));
    });
    Finder { builder, barred }.graph(kernel, None);
}

struct Finder<'a> {
    builder: &'a mut CodeBuilder,
    /// The variables that a pointer may reach, and the private copies of the program's own reductions.
    barred: FxHashSet<VariableId>,
}

impl Finder<'_> {
    /// `shared` is what the innermost fork shares. A loop that seldom adds to one of those must not always write it.
    fn graph(&mut self, graph: &mut Code, shared: Option<&[Operand]>) {
        for Construct { kind, body, span } in constructs_mut(graph) {
            match (&*kind, body, shared) {
                (ConstructKind::Teams(fork) | ConstructKind::Parallel(fork), Some(body), _) => {
                    self.graph(body, Some(&fork.shared))
                }
                (ConstructKind::Lanes(Promise::None), Some(wrapper), Some(shared)) => {
                    self.builder.span = *span;
                    self.plain_loop(wrapper, shared);
                    self.graph(wrapper, Some(shared));
                }
                (ConstructKind::Lanes(_) | ConstructKind::Loop(_), Some(body), _) => self.graph(body, shared),
                _ => {}
            }
        }
    }

    fn plain_loop(&mut self, wrapper: &mut Code, shared: &[Operand]) {
        let Some(body) = constructs_mut(wrapper).find_map(|it| it.body.as_mut()) else { return };
        let mut items = self.sums(body);
        items.retain(|item| !shared.contains(&item.original));
        if items.is_empty() {
            return;
        }
        for item in &mut items {
            let like = item.original.as_variable().map(|it| self.builder.locals.variables[it].clone());
            item.private = self.builder.variable(like.expect("a sum is a variable")).into();
            let_wrap(body, &item.original);
            body.substitute(&|operand| (*operand == item.original).then(|| item.private.clone()));
        }
        let rest = std::mem::replace(wrapper, Graph { blocks: Default::default() });
        *wrapper = self.builder.nested(|builder| {
            for item in &items {
                initialise(builder, &item.combination, item.private.clone(), item.original.clone());
            }
            builder.append(rest);
            reduce(builder, ReductionScope::Simd, items);
        });
    }

    /// Each one's private copy is still its original.
    fn sums(&self, body: &Code) -> Vec<Reduction> {
        let (definitions, mut operators, mut named) = (Definitions::of(body), IndexMap::new(), Vec::new());
        body.visit(&mut |instruction| match instruction {
            Instruction::Plain(Plain {
                operation: Operation::Store { address: Operand::Variable(to), value, .. },
                ..
            }) => {
                if let Some(Operation::Binary(op, ..)) = definitions.get(value) {
                    operators.extend(as_reduction(*op).map(|(operator, _)| (*to, operator)));
                }
            }
            Instruction::Construct(construct) => named.extend(construct.kind.operands()),
            Instruction::Plain(_) => {}
        });
        let sum = |(variable, operator): (VariableId, ReductionOperator)| {
            let (about, original) = (&self.builder.locals.variables[variable], Operand::from(variable));
            let ty = about.scalar.filter(|ty| matches!(ty, Scalar::I32 | Scalar::I64))?;
            let is_plain = about.source.is_some() && !about.is_alias && about.pin.is_none();
            (is_plain && !self.barred.contains(&variable) && !named.contains(&&original)).then_some(())?;
            let combination = Combination::Predefined(operator, Element::Unsigned(ty));
            Some(Reduction { combination, private: original.clone(), original, count: Operand::i64(1) })
        };
        operators
            .into_iter()
            .filter_map(sum)
            .filter(|item| only_accumulates(body, &self.builder.locals, item))
            .collect()
    }
}

fn let_wrap(body: &mut Code, sum: &Operand) {
    let definitions = Definitions::of(body);
    let next = |temp: &Temp| definitions.uses(*temp).first().copied()??.result;
    let steps: FxHashSet<Temp> =
        definitions.loads_of(sum).flat_map(|old| std::iter::successors(Some(old), next)).collect();
    each_plain_mut(body, &mut |plain| {
        if let (Some(result), Operation::Binary(op, ..)) = (plain.result, &mut plain.operation)
            && steps.contains(&result)
        {
            *op = wrapping(*op);
        }
    });
}
