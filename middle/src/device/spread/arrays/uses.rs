//! Finds out whether a reduction's private array is only ever updated.

use rustc_hash::FxHashSet;

use super::Sharer;
use super::updates::Finder;
use crate::device::spread::definitions::Definitions;
use crate::device::spread::edit::*;
use crate::device::spread::walk::address_taken;
use crate::expand::combine::atomic_form;
use crate::ir::*;

/// All that a graph does with a private array.
pub(super) struct Uses {
    pub storage: VariableId,
    /// Of the section in the storage.
    pub offset: Operand,
    /// The last temp that the original, the count and the offset need. It comes before every use of the storage.
    pub known_after: Option<Temp>,
    /// How its elements, or the parts of complex ones, are combined.
    pub form: (ReductionOperator, Element),
    /// The addresses in it.
    pub addresses: FxHashSet<Operand>,
    /// See [`Update`](super::updates::Update).
    pub loads: FxHashSet<Temp>,
    pub steps: FxHashSet<Temp>,
}

impl Uses {
    /// `None` if the graph does anything with the array but give it its first values, update elements and combine it.
    pub fn find(graph: &Code, item: &Reduction, sharer: &Sharer) -> Option<Self> {
        use ReductionOperator::{Add, BitAnd, BitOr, BitXor, Max, Min};
        let form @ (operator @ (Add | BitAnd | BitOr | BitXor | Min | Max), element) =
            atomic_form(&item.combination).filter(|(_, element)| matches!(element.size(), 4 | 8))?
        else {
            return None;
        };
        let (definitions, locals) = (Definitions::of(graph), &sharer.builder.locals);
        let (storage, offset) = storage_of(&definitions, item)?;
        locals.variables[storage].pin.is_none().then_some(())?;
        let (addresses, pointers) = addresses_in(graph, storage);
        let known_after = last_needed(graph, [&item.original, &item.count, &offset], storage)?;
        let (mut updates, is_math_function) = (Vec::new(), sharer.input.hardware.is_math_function);
        Finder {
            definitions: &definitions,
            locals,
            addresses: &addresses,
            operator,
            element,
            is_math_function,
        }
        .graph(graph, false, &mut updates);
        // An iteration with one update may have a copy to itself, whatever that update does.
        let is_alone = updates.len() == 1;
        updates.retain(|it| !it.takes_nan || is_alone && !it.is_repeated);
        let is_identity = |value: &Operand| match definitions.get(value) {
            Some(Operation::Cast(_, narrow)) => narrow.as_constant().is_some(),
            _ => value.as_constant().is_some(),
        };
        let first_values = graph.plains().filter(|it| {
            matches!(&it.operation, Operation::Store { value, access, .. } if access.is_implied && is_identity(value))
        });
        // `redirect` tells the first values from the updates by this.
        updates.retain(|it| !is_implied(&it.store.operation));
        let loads: FxHashSet<Temp> = updates.iter().flat_map(|it| &it.loads).copied().collect();
        let stores: FxHashSet<*const Plain> =
            updates.iter().map(|it| it.store).chain(first_values).map(std::ptr::from_ref).collect();
        let is_address = |operand: &Operand| addresses.contains(operand);
        let is_foreign = |instruction: &Instruction<Construct>| {
            let plain = match instruction {
                Instruction::Plain(plain) => plain,
                Instruction::Construct(construct) => {
                    let is_own = |it: &Operand| {
                        *it == item.private
                            && matches!(construct.kind, ConstructKind::Reduce(..))
                            && constructs(graph).any(|it| std::ptr::eq(it, &**construct))
                    };
                    return fork_of(construct).is_none()
                        && construct.kind.operands().into_iter().any(|it| is_address(it) && !is_own(it));
                }
            };
            match &plain.operation {
                Operation::Store { address: Operand::Variable(to), value, .. } if pointers.contains(to) => {
                    !is_address(value) || locals.variables[*to].is_alias
                }
                Operation::Load { address, .. } if is_address(address) => {
                    plain.result.is_none_or(|it| !loads.contains(&it))
                }
                Operation::Store { address, .. } if is_address(address) => {
                    !stores.contains(&std::ptr::from_ref(plain))
                }
                Operation::Atomic { address, operation, order: Order::Relaxed } if is_address(address) => {
                    let is_unused = plain.result.is_none_or(|result| definitions.uses(result).is_empty());
                    match (plain.result.and_then(|it| sharer.marks.reordered.get(&it)), operation) {
                        (Some(inner), _) => inner.form != form,
                        (None, AtomicOp::Modify(how, amount)) => {
                            is_address(amount) || !is_unused || !modification(operator).contains(how)
                        }
                        (None, _) => true,
                    }
                }
                Operation::Offset { .. } => false,
                other => other.operands().into_iter().any(is_address),
            }
        };
        (address_taken(graph).is_disjoint(&pointers) && !graph.any(is_foreign)).then_some(())?;
        let steps = updates.iter().flat_map(|it| &it.steps).copied().collect();
        Some(Self { storage, offset, known_after, form, addresses, loads, steps })
    }
}

pub(super) fn is_implied(store: &Operation) -> bool {
    matches!(store, Operation::Store { access, .. } if access.is_implied)
}

/// The variable that holds a private copy, and the copy's offset in it.
pub(super) fn storage_of(definitions: &Definitions, item: &Reduction) -> Option<(VariableId, Operand)> {
    Some(match definitions.get(&item.private) {
        Some(Operation::Offset { base, index, scale: 1 }) => (base.as_variable()?, index.clone()),
        _ => (item.private.as_variable()?, Operand::i64(0)),
    })
}

/// The last of `needed` that is a temp, if any is. `None` if `storage` is used before that.
fn last_needed(graph: &Code, needed: [&Operand; 3], storage: VariableId) -> Option<Option<Temp>> {
    let (mut last, mut is_used) = (None, false);
    // Temps come before their uses in this order.
    let blocks = graph.reverse_postorder().into_iter().map(|block| &graph.blocks[block]);
    for plain in blocks.flat_map(|block| &block.instructions).filter_map(Instruction::as_plain) {
        if plain.result.is_some_and(|result| needed.contains(&&result.into())) {
            if is_used {
                return None;
            }
            last = plain.result;
        }
        is_used |= !matches!(plain.operation, Operation::Allocate(_))
            && plain.operation.operands().contains(&&storage.into());
    }
    Some(last)
}

/// The program's own atomics that can stand for a reduction's operator.
fn modification(operator: ReductionOperator) -> &'static [Modify] {
    match operator {
        ReductionOperator::BitAnd => &[Modify::And],
        ReductionOperator::BitOr => &[Modify::Or],
        ReductionOperator::BitXor => &[Modify::Xor],
        ReductionOperator::Add => &[Modify::Add, Modify::Subtract],
        _ => &[],
    }
}

/// The operands that point into a variable, and the pointer variables that hold one.
pub(super) fn addresses_in(graph: &Code, storage: VariableId) -> (FxHashSet<Operand>, FxHashSet<VariableId>) {
    let (mut addresses, mut pointers) = (FxHashSet::from_iter([storage.into()]), FxHashSet::default());
    loop {
        let known = addresses.len() + pointers.len();
        graph.visit(&mut |instruction| match instruction
            .as_plain()
            .map(|plain| (&plain.operation, plain.result))
        {
            Some((Operation::Offset { base, .. }, Some(result))) if addresses.contains(base) => {
                _ = addresses.insert(result.into())
            }
            Some((Operation::Load { address: Operand::Variable(from), .. }, Some(result)))
                if pointers.contains(from) =>
            {
                addresses.insert(result.into());
            }
            Some((Operation::Store { address: Operand::Variable(to), value, .. }, _))
                if addresses.contains(value) =>
            {
                _ = pointers.insert(*to)
            }
            _ => {}
        });
        if addresses.len() + pointers.len() == known {
            return (addresses, pointers);
        }
    }
}
