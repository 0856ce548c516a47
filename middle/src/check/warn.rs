//! The mistakes that show without a run. A warning here holds whenever its code is reached.

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::variables::{Usage, Variables, given_to, implicit_copies, shared_by};
use crate::ir::*;

pub fn certain_mistakes(module: &Module<Construct>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for function in module.functions.values().filter(|function| function.body.has_device_construct()) {
        let (usage, origins) = (Usage::of(function), Origins::of(function));
        Inspector { module, function, usage, origins, warnings: &mut warnings }.graph(&function.body);
    }
    warnings
}

struct Inspector<'a> {
    module: &'a Module<Construct>,
    function: &'a Function<Construct>,
    usage: Usage,
    origins: Origins<'a>,
    warnings: &'a mut Vec<Diagnostic>,
}

/// Where a function's values come from.
#[derive(Default)]
struct Origins<'a> {
    definitions: FxHashMap<Temp, &'a Operation>,
    /// What is stored in each variable by its name.
    stored: FxHashMap<VariableId, Vec<&'a Operand>>,
}

impl<'a> Origins<'a> {
    fn of(function: &'a Function<Construct>) -> Self {
        let mut origins = Self::default();
        function.body.visit(&mut |instruction| {
            let Some(Plain { result, operation, .. }) = instruction.as_plain() else { return };
            origins.definitions.extend(result.map(|temp| (temp, operation)));
            if let Operation::Store { address: Operand::Variable(variable), value, .. } = operation {
                origins.stored.entry(*variable).or_default().push(value);
            }
        });
        origins
    }

    fn definition(&self, value: &Operand) -> Option<&'a Operation> {
        let Operand::Temp(temp) = value else { return None };
        self.definitions.get(temp).copied()
    }
}

/// Where an instruction is in its graph.
type Position = (BlockId, usize);

impl Inspector<'_> {
    /// Looks at the device constructs in host code.
    fn graph(&mut self, graph: &Graph<Construct>) {
        for block in graph.reverse_postorder() {
            for (index, instruction) in graph.blocks[block].instructions.iter().enumerate() {
                let Some(Construct { kind, body, span }) = instruction.as_construct() else { continue };
                kind.request().into_iter().for_each(|request| self.long_sections(request, *span));
                match (kind, body) {
                    (ConstructKind::Target(target), Some(body)) => {
                        self.lost_writes(target, body, graph, (block, index), *span);
                        self.unassigned_reads(kind, body);
                        self.contended_scalars(body, &Variables::default());
                    }
                    (_, Some(body)) => self.graph(body),
                    (_, None) => {}
                }
            }
        }
    }

    fn name(&self, variable: VariableId) -> Option<&Name> {
        self.function.locals.variables[variable].source.as_ref().map(|source| &source.name)
    }

    /// A section of constant bounds that leaves the block that its pointer always points to.
    fn long_sections(&mut self, request: &Request, directive: Span) {
        for item in &request.items {
            let Some(bytes) = item.bytes.as_constant().map(Constant::signed) else { continue };
            let Some(size) = item.base_pointer.as_variable().and_then(|it| self.only_block(it)) else {
                continue;
            };
            let is_base = |address: &Operand| match self.origins.definition(address) {
                Some(Operation::Load { address, .. }) => *address == item.base_pointer,
                _ => false,
            };
            let start = match self.origins.definition(&item.begin) {
                _ if is_base(&item.begin) => Some(0),
                Some(Operation::Offset { base, index, scale: 1 }) if is_base(base) => {
                    index.as_constant().map(Constant::signed)
                }
                _ => None,
            };
            if let Some(start) = start
                && bytes > 0
                && start + bytes > size.into()
            {
                let message = format!(
                    "`{}` ends {} bytes past its block of {size} bytes",
                    item.name,
                    start + bytes - i128::from(size)
                );
                let help = "a section is `[start:length]`, and its length counts elements";
                self.warnings.push(Diagnostic::warning("out-of-bounds", directive, message).with_help(help));
            }
        }
    }

    /// The size of the block from `malloc` or `calloc` that is all a pointer ever holds.
    fn only_block(&self, pointer: VariableId) -> Option<u64> {
        let stored = self.origins.stored.get(&pointer)?;
        let ([value], false) = (&stored[..], self.usage.exposed.contains(&pointer)) else { return None };
        let Operation::Call(Call { callee: Operand::Function(name), arguments, .. }) =
            self.origins.definition(value)?
        else {
            return None;
        };
        let allocates = matches!(&**name, "malloc" | "calloc") && !self.module.functions.contains_key(name);
        let mut factors = arguments.iter().map(|it| u64::try_from(it.as_constant()?.bits).ok());
        factors.try_fold(1, |bytes: u64, factor| bytes.checked_mul(factor?)).filter(|_| allocates)
    }

    /// The region writes its own copy of a scalar, and the host's next use of the original is a read.
    fn lost_writes(
        &mut self,
        target: &Target,
        body: &Graph<Construct>,
        around: &Graph<Construct>,
        position: Position,
        directive: Span,
    ) {
        for (copy, item) in implicit_copies(target, &self.function.locals) {
            let Some(original) = item.base.as_variable().filter(|it| !self.usage.exposed.contains(it)) else {
                continue;
            };
            let write = first_access(body, copy, |operation| matches!(operation, Operation::Store { .. }));
            if let Some((write, read)) = write.zip(next_use_if_read(around, position, original)) {
                let name = &item.name;
                let message =
                    format!("the host never sees this write to `{name}`, since the region has its own copy");
                let warning = Diagnostic::warning("lost-write", write, message)
                    .with_label(directive, "a scalar that no clause names is firstprivate")
                    .with_label(read, "the host reads the old value");
                self.warnings.push(warning.with_help(format!("add `map(tofrom: {name})`")));
            }
        }
    }

    /// A private copy that is read, and that nothing ever writes before.
    fn unassigned_reads(&mut self, target: &ConstructKind, body: &Graph<Construct>) {
        let given = given_to(target);
        let mut suspects: Vec<_> = self.usage.loaded_in(body).into_iter().collect();
        suspects.retain(|it| {
            let is_private = self.function.locals.variables[*it].sharing == Sharing::Private;
            is_private
                && self.usage.read_early.contains(it)
                && !self.usage.exposed.contains(it)
                && !given.contains(it)
        });
        suspects.sort();
        for variable in suspects {
            let read = first_access(body, variable, |operation| matches!(operation, Operation::Load { .. }));
            let Some((read, name)) = read.zip(self.name(variable)) else { continue };
            let reads = |plain: &Plain| {
                plain.span == read
                    && matches!(&plain.operation, Operation::Load { address, .. } if *address == variable.into())
            };
            // To any element or member.
            let writes = |plain: &Plain| {
                matches!(&plain.operation, Operation::Store { address, .. }
                    if self.usage.local_root(address) == Some(variable))
            };
            let writes_elsewhere =
                body.any(|it| it.as_plain().is_some_and(|it| writes(it) && !it.span.contains(read)));
            // In `sum = k ? sum + v[k] : v[0]`, the read's own assignment may have run before.
            if !writes_elsewhere && !may_come_first(body, &writes, &reads) {
                let message = format!("`{name}` is private here, and nothing has given this copy a value");
                let help =
                    format!("use `firstprivate({name})` to start from the original's, or a `reduction`");
                self.warnings.push(Diagnostic::warning("uninitialized-read", read, message).with_help(help));
            }
        }
    }

    /// Every iteration of a worksharing loop writes a scalar that its threads share.
    fn contended_scalars(&mut self, graph: &Graph<Construct>, shared: &Variables) {
        for construct in graph.instructions().filter_map(Instruction::as_construct) {
            let Some(body) = &construct.body else { continue };
            match &construct.kind {
                // A region inside another has one thread.
                ConstructKind::Parallel(_) if !shared.is_empty() => {}
                ConstructKind::Parallel(fork)
                    if fork.condition.is_some() || fork.count.as_ref().is_some_and(may_be_one) => {}
                kind @ ConstructKind::Parallel(_) => self.contended_scalars(body, &shared_by(kind).collect()),
                ConstructKind::Loop(nest) if runs_side_by_side(nest) => {
                    self.unconditional_writes(body, shared, construct.span);
                }
                ConstructKind::Teams(fork) if fork.thread_limit.as_ref().is_some_and(may_be_one) => {}
                ConstructKind::Teams(_) | ConstructKind::Loop(_) | ConstructKind::Lanes(_) => {
                    self.contended_scalars(body, shared)
                }
                _ => {}
            }
        }
    }

    fn unconditional_writes(&mut self, body: &Graph<Construct>, shared: &Variables, directive: Span) {
        let mut unreported = shared.clone();
        let jump = |block: &BlockId| match body.blocks[*block].terminator {
            Terminator::Jump(next) => Some(next),
            _ => None,
        };
        let straight = std::iter::successors(Some(Graph::<Construct>::ENTRY), jump).take(body.blocks.len());
        for plain in
            straight.flat_map(|block| &body.blocks[block].instructions).filter_map(Instruction::as_plain)
        {
            match &plain.operation {
                // The callee may take a lock.
                Operation::Call(_) | Operation::Atomic { .. } => return,
                Operation::Store { address: Operand::Variable(variable), access, .. }
                    if !access.is_implied && self.function.locals.variables[*variable].scalar.is_some() =>
                {
                    let Some(name) = self.name(*variable).filter(|_| unreported.remove(variable)) else {
                        continue;
                    };
                    let message = format!("every iteration writes `{name}`, which the loop's threads share");
                    let help = format!(
                        "add a `reduction` on `{name}`, or `private({name})`, or make the update `atomic`"
                    );
                    let warning = Diagnostic::warning("data-race", plain.span, message);
                    self.warnings
                        .push(warning.with_label(directive, "this divides the loop").with_help(help));
                }
                _ => {}
            }
        }
    }
}

fn runs_side_by_side(nest: &Loop) -> bool {
    let is_long = |dimension: &Dimension| dimension.trips.as_constant().is_none_or(|trips| trips.bits > 1);
    let is_dealt = nest.among_threads.as_ref().is_some_and(|schedule| schedule.chunk.is_none());
    is_dealt && !nest.is_ordered && nest.dimensions.iter().any(is_long)
}

fn may_be_one(count: &Operand) -> bool {
    count.as_constant().is_none_or(|count| count.bits <= 1)
}

/// The first of the program's own accesses to `variable` by name, of the kind that `is_wanted`.
fn first_access(
    graph: &Graph<Construct>,
    variable: VariableId,
    is_wanted: fn(&Operation) -> bool,
) -> Option<Span> {
    let mut first = None;
    graph.visit(&mut |instruction| {
        if let Some(Plain { operation, span, .. }) = instruction.as_plain()
            && let Operation::Load { address, access } | Operation::Store { address, access, .. } = operation
            && *address == variable.into()
            && !access.is_implied
            && is_wanted(operation)
        {
            first.get_or_insert(*span);
        }
    });
    first
}

/// Whether some path gets to an instruction of one kind without passing one of the other.
fn may_come_first(
    graph: &Graph<Construct>,
    one: &impl Fn(&Plain) -> bool,
    other: &impl Fn(&Plain) -> bool,
) -> bool {
    let mut seen = index_vec::index_vec![false; graph.blocks.len()];
    let mut waiting = vec![Graph::<Construct>::ENTRY];
    'paths: while let Some(id) = waiting.pop() {
        for instruction in &graph.blocks[id].instructions {
            match instruction {
                Instruction::Plain(plain) if other(plain) => continue 'paths,
                Instruction::Plain(plain) if one(plain) => return true,
                Instruction::Construct(it) if it.body.iter().any(|it| may_come_first(it, one, other)) => {
                    return true;
                }
                _ => {}
            }
        }
        let next = graph.blocks[id].terminator.successors().into_iter();
        waiting.extend(next.filter(|next| !std::mem::replace(&mut seen[*next], true)));
    }
    false
}

/// A read of `variable` after `position`, if no path gets to anything else that mentions it first.
fn next_use_if_read(
    graph: &Graph<Construct>,
    (block, index): Position,
    variable: VariableId,
) -> Option<Span> {
    let mut seen = index_vec::index_vec![false; graph.blocks.len()];
    let (mut waiting, mut read) = (vec![(block, index + 1)], None);
    'paths: while let Some((id, start)) = waiting.pop() {
        for instruction in &graph.blocks[id].instructions[start..] {
            match instruction {
                Instruction::Plain(plain) if plain.operation.operands().contains(&&variable.into()) => {
                    let Operation::Load { .. } = plain.operation else { return None };
                    read = read.into_iter().chain([plain.span]).min();
                    continue 'paths;
                }
                Instruction::Construct(construct) => {
                    let is_store = |operation: &Operation| matches!(operation, Operation::Store { .. });
                    let mut is_mentioned = shared_by(&construct.kind).any(|shared| shared == variable);
                    is_mentioned |=
                        construct.body.iter().any(|body| first_access(body, variable, is_store).is_some());
                    if is_mentioned {
                        return None;
                    }
                }
                Instruction::Plain(_) => {}
            }
        }
        let next = graph.blocks[id].terminator.successors().into_iter();
        waiting.extend(next.filter(|next| !std::mem::replace(&mut seen[*next], true)).map(|next| (next, 0)));
    }
    read
}
