//! Copies graphs into a new function, giving a pass the chance to replace each instruction.
//!
//! Variables and temps are renumbered as they are met, so the new function holds only those it uses.

use ferry_diagnostics::Span;
use index_vec::index_vec;
use rustc_hash::FxHashMap;

use super::*;

pub struct Rewriter<'a, D> {
    pub source: &'a Locals,
    pub builder: Builder<D>,
    variables: FxHashMap<VariableId, VariableId>,
    temps: FxHashMap<Temp, Operand>,
}

impl<'a, D> Rewriter<'a, D> {
    pub fn new(source: &'a Locals, span: Span) -> Self {
        let builder = Builder::new(Locals::default(), span);
        Self { source, builder, variables: FxHashMap::default(), temps: FxHashMap::default() }
    }

    /// The new function's variable for one of the source's.
    pub fn variable(&mut self, old: VariableId) -> VariableId {
        if let Some(new) = self.variables.get(&old) {
            return *new;
        }
        let mut variable = self.source.variables[old].clone();
        if let Size::Dynamic(bytes) = variable.size {
            variable.size = Size::Dynamic(self.variable(bytes));
        }
        let new = self.builder.variable(variable);
        self.variables.insert(old, new);
        new
    }

    /// Makes a variable, not met so far, an alias for `address`.
    pub fn bind(&mut self, old: VariableId, address: Operand) {
        let new = self.alias(old);
        self.builder.effect(Operation::Bind(new, address));
    }

    /// Makes a variable, not met so far, an alias that is still to be bound.
    pub fn alias(&mut self, old: VariableId) -> VariableId {
        let new = self.builder.variable(self.source.variables[old].alias());
        self.variables.insert(old, new);
        new
    }

    pub fn operand(&mut self, old: &Operand) -> Operand {
        match old {
            Operand::Temp(temp) => self.temps[temp].clone(),
            Operand::Variable(variable) => self.variable(*variable).into(),
            other => other.clone(),
        }
    }

    pub fn divided_loop(&mut self, old: &Loop) -> Loop {
        let mut schedule = |old: &Option<Schedule>| {
            let Schedule { kind, chunk } = old.as_ref()?;
            Some(Schedule { kind: *kind, chunk: chunk.as_ref().map(|chunk| self.operand(chunk)) })
        };
        let (among_teams, among_threads) = (schedule(&old.among_teams), schedule(&old.among_threads));
        let dimension =
            |old: &Dimension| Dimension { trips: self.operand(&old.trips), index: self.variable(old.index) };
        let dimensions = old.dimensions.iter().map(dimension).collect();
        let [among_tasks, among_workers] = [&old.among_tasks, &old.among_workers]
            .map(|pair| pair.as_ref().map(|pair| pair.each_ref().map(|it| self.operand(it))));
        let scan = old.scan.as_ref().map(|scan| Scan {
            items: scan.items.iter().map(|item| self.reduction(item)).collect(),
            is_input: self.variable(scan.is_input),
            ..*scan
        });
        let grain = old.grain.as_ref().map(|grain| self.operand(grain));
        Loop { dimensions, among_tasks, grain, among_teams, among_threads, among_workers, scan, ..*old }
    }

    pub fn reduction(&mut self, old: &Reduction) -> Reduction {
        let [original, private, count] = [&old.original, &old.private, &old.count].map(|it| self.operand(it));
        Reduction { combination: old.combination.clone(), original, private, count }
    }

    pub fn extent(&mut self, old: &Extent) -> Extent {
        Extent { address: self.operand(&old.address), bytes: self.operand(&old.bytes), align: old.align }
    }

    /// Says what stands for an old instruction's result.
    pub fn define(&mut self, old: Option<Temp>, new: Operand) {
        self.temps.extend(old.map(|old| (old, new)));
    }

    pub fn parameters(&mut self, old: &[Temp]) -> Vec<Temp> {
        let mut parameter = |old: &Temp| {
            let new = self.builder.locals.temps.push(self.source.temps[*old]);
            self.temps.insert(*old, new.into());
            new
        };
        old.iter().map(&mut parameter).collect()
    }

    /// An old operation, in terms of the new function.
    pub fn operation(&mut self, old: &Operation) -> Operation {
        let mut operation = old.clone();
        for operand in operation.operands_mut() {
            *operand = self.operand(operand);
        }
        if let Operation::Allocate(variable) | Operation::Release(variable) | Operation::Bind(variable, _) =
            &mut operation
        {
            *variable = self.variable(*variable);
        }
        operation
    }

    /// Appends an operation that is in terms of the new function, in place of the one that gave `result`.
    pub fn emit(&mut self, result: Option<Temp>, operation: Operation) {
        match result {
            Some(old) => {
                let new = self.builder.value(self.source.temps[old], operation);
                self.temps.insert(old, new);
            }
            None => self.builder.effect(operation),
        }
    }

    pub fn copy(&mut self, plain: &Plain) {
        let operation = self.operation(&plain.operation);
        self.emit(plain.result, operation);
    }

    /// The new function, described as `old` is.
    pub fn finish<C>(self, old: &Function<C>, parameters: Vec<Temp>) -> Function<D> {
        let (locals, body) = self.builder.finish_graph();
        Function {
            source_name: old.source_name.clone(),
            span: old.span,
            linkage: old.linkage,
            attributes: old.attributes.clone(),
            signature: old.signature.clone(),
            parameters,
            locals,
            body,
        }
    }
}

/// A pass from graphs with constructs `C` to graphs with constructs `D`.
pub trait Rewrite<'a, C: 'a, D> {
    fn rewriter(&mut self) -> &mut Rewriter<'a, D>;

    fn construct(&mut self, construct: &'a C);

    fn plain(&mut self, plain: &'a Plain) {
        self.rewriter().copy(plain);
    }

    /// Appends a nested graph, and goes on where that returns.
    fn splice(&mut self, graph: &'a Graph<C>) {
        let span = self.rewriter().builder.span;
        let after = self.rewriter().builder.new_block();
        self.blocks(graph, Some(after));
        self.rewriter().builder.switch_to(after);
        self.rewriter().builder.span = span;
    }

    fn splice_if(&mut self, condition: Operand, graph: &'a Graph<C>) {
        let after = self.rewriter().builder.new_block();
        self.rewriter().builder.continue_if(condition, after);
        self.splice(graph);
        self.rewriter().builder.fall_into(after);
    }

    /// Appends a function's body, with its returns.
    fn body(&mut self, graph: &'a Graph<C>) {
        self.blocks(graph, None);
    }

    fn blocks(&mut self, graph: &'a Graph<C>, on_return: Option<BlockId>) {
        let order = graph.reverse_postorder();
        let mut new_blocks = index_vec![Graph::<C>::ENTRY; graph.blocks.len()];
        for block in &order {
            new_blocks[*block] = self.rewriter().builder.new_block();
        }
        self.rewriter().builder.fall_into(new_blocks[Graph::<C>::ENTRY]);
        for id in order {
            let block = &graph.blocks[id];
            self.rewriter().builder.switch_to(new_blocks[id]);
            for instruction in &block.instructions {
                match instruction {
                    Instruction::Plain(plain) => {
                        self.rewriter().builder.span = plain.span;
                        self.plain(plain);
                    }
                    Instruction::Construct(construct) => self.construct(construct),
                }
            }
            let mut terminator = block.terminator.clone();
            terminator.retarget(|target| new_blocks[target]);
            if let Some(operand) = terminator.operand_mut() {
                *operand = self.operand(operand);
            }
            if let (Terminator::Return(_), Some(after)) = (&terminator, on_return) {
                terminator = Terminator::Jump(after);
            }
            let builder = &mut self.rewriter().builder;
            builder.span = block.span;
            builder.terminate(terminator, builder.current_block());
        }
    }

    fn operand(&mut self, old: &Operand) -> Operand {
        self.rewriter().operand(old)
    }
}
