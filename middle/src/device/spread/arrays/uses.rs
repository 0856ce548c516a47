//! Finds out whether a reduction's private array is only ever added to.

use rustc_hash::FxHashSet;

use crate::device::spread::accumulation::as_reduction;
use crate::device::spread::definitions::Definitions;
use crate::device::spread::edit::*;
use crate::device::spread::walk::address_taken;
use crate::ir::*;

/// All that a graph does with a private array.
pub(super) struct Uses {
    pub storage: VariableId,
    /// Of the section in the storage.
    pub offset: Operand,
    /// The last temp that the original, the count and the offset need. It comes before every use of the storage.
    pub known_after: Option<Temp>,
    /// The addresses in it.
    pub addresses: FxHashSet<Operand>,
    /// The values of the stores that update an element, each with what it does.
    pub updates: Vec<(Operand, Modify, Operand)>,
    /// The loads and the operations that those stores make needless.
    pub replaced: FxHashSet<Temp>,
}

impl Uses {
    /// `None` if the graph does anything with the array but give it its first values, update elements and combine it.
    pub fn find(graph: &Code, item: &Reduction, locals: &Locals) -> Option<Self> {
        use ReductionOperator::{Add, BitAnd, BitOr, BitXor};
        let Combination::Predefined(operator @ (Add | BitAnd | BitOr | BitXor), element) = item.combination
        else {
            return None;
        };
        let definitions = Definitions::of(graph);
        let (storage, offset) = match definitions.get(&item.private) {
            Some(Operation::Offset { base, index, scale: 1 }) => (base.as_variable()?, index.clone()),
            _ => (item.private.as_variable()?, Operand::i64(0)),
        };
        let is_word = matches!(element, Element::Signed(_) | Element::Unsigned(_) | Element::Real(_))
            && matches!(element.size(), 4 | 8);
        let (addresses, pointers) = is_word
            .then(|| addresses_in(graph, storage))
            .filter(|_| locals.variables[storage].pin.is_none())?;
        let known_after = last_needed(graph, [&item.original, &item.count, &offset], storage)?;
        let mut uses = Self {
            storage,
            offset,
            known_after,
            addresses,
            updates: Vec::new(),
            replaced: FxHashSet::default(),
        };
        let first_values: FxHashSet<*const Plain> = graph.plains().map(std::ptr::from_ref).collect();
        let (mut is_understood, mut loads) = (address_taken(graph).is_disjoint(&pointers), 0);
        each_block(graph, &mut |block| {
            for (position, instruction) in block.iter().enumerate() {
                let is_address = |operand: &Operand| uses.addresses.contains(operand);
                let plain = match instruction {
                    Instruction::Plain(plain) => plain,
                    Instruction::Construct(construct) => {
                        let is_own = |it: &&Operand| {
                            **it == item.private
                                && matches!(construct.kind, ConstructKind::Reduce(..))
                                && constructs(graph).any(|it| std::ptr::eq(it, &**construct))
                        };
                        is_understood &= fork_of(construct).is_some()
                            || construct
                                .kind
                                .operands()
                                .into_iter()
                                .filter(|it| is_address(it))
                                .all(|it| is_own(&it));
                        continue;
                    }
                };
                is_understood &= match &plain.operation {
                    Operation::Store { address: Operand::Variable(to), value, .. }
                        if pointers.contains(to) =>
                    {
                        is_address(value) && !locals.variables[*to].is_alias
                    }
                    Operation::Load { address, .. } if is_address(address) => {
                        loads += 1;
                        true
                    }
                    Operation::Store { address, value, access }
                        if is_address(address) && !access.is_volatile =>
                    {
                        let update =
                            update_of(&definitions, locals, &block[..position], address, value, operator);
                        let update = update.filter(|_| value.ty(locals) == element.scalar());
                        if let Some((how, amount, replaced)) = update.clone() {
                            uses.updates.push((value.clone(), how, amount));
                            uses.replaced.extend(replaced);
                        }
                        update.is_some()
                            || access.is_implied
                                && first_values.contains(&std::ptr::from_ref(plain))
                                && value.as_constant().is_some()
                    }
                    Operation::Atomic {
                        operation: AtomicOp::Modify(how, amount),
                        order: Order::Relaxed,
                        ..
                    } if !is_address(amount) => {
                        let is_unused = plain.result.is_none_or(|result| definitions.uses(result).is_empty());
                        !plain.operation.operands().into_iter().any(is_address)
                            || is_unused && modification(operator).contains(how)
                    }
                    Operation::Offset { .. } => true,
                    other => !other.operands().into_iter().any(is_address),
                };
            }
        });
        (is_understood && loads == uses.updates.len()).then_some(uses)
    }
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

/// What can stand for a reduction's operator.
fn modification(operator: ReductionOperator) -> &'static [Modify] {
    match operator {
        ReductionOperator::BitAnd => &[Modify::And],
        ReductionOperator::BitOr => &[Modify::Or],
        ReductionOperator::BitXor => &[Modify::Xor],
        _ => &[Modify::Add, Modify::Subtract],
    }
}

/// If `*address = value` is `*address op= amount`: the operation, the amount, and the temps of the load and the result.
fn update_of(
    definitions: &Definitions,
    locals: &Locals,
    before: &[Instruction<Construct>],
    address: &Operand,
    value: &Operand,
    operator: ReductionOperator,
) -> Option<(Modify, Operand, [Temp; 2])> {
    let (Operand::Temp(new), Operation::Binary(op, left, right)) = (value, definitions.sole(value)?) else {
        return None;
    };
    let (_, is_commutative) = as_reduction(*op).filter(|(own, _)| *own == operator)?;
    // Nothing in between may change what an address is computed from.
    let is_pure = |it: &&Instruction<Construct>| {
        use Operation::*;
        matches!(
            it.as_plain().map(|it| &it.operation),
            Some(Load { .. } | Unary(..) | Binary(..) | Cast(..) | Offset { .. })
        )
    };
    let recent: FxHashSet<Temp> =
        before.iter().rev().take_while(is_pure).filter_map(|it| it.as_plain()?.result).collect();
    let sides = [(left, right), (right, left)].into_iter().take(1 + usize::from(is_commutative));
    sides.into_iter().find_map(|(old, amount)| {
        let (Operand::Temp(temp), Operation::Load { address: source, .. }) = (old, definitions.sole(old)?)
        else {
            return None;
        };
        let how = modification(operator)[usize::from(!is_commutative)];
        definitions.are_equal(locals, &recent, source, address).then(|| (how, amount.clone(), [*temp, *new]))
    })
}

/// The operands that point into a variable, and the pointer variables that hold one.
fn addresses_in(graph: &Code, storage: VariableId) -> (FxHashSet<Operand>, FxHashSet<VariableId>) {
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

fn each_block<'a>(graph: &'a Code, visitor: &mut impl FnMut(&'a [Instruction<Construct>])) {
    graph.blocks.iter().for_each(|block| visitor(&block.instructions));
    constructs(graph).flat_map(|it| &it.body).for_each(|body| each_block(body, visitor));
}
