//! Appends instructions to a graph. Operations on integer constants are folded on the way, so that
//! passes can see a constant trip count or size.

use std::sync::Arc;

use ferry_diagnostics::Span;
use index_vec::index_vec;

use super::*;

pub struct Builder<C> {
    pub locals: Locals,
    /// Given to each new instruction.
    pub span: Span,
    graph: Graph<C>,
    current: BlockId,
}

/// A graph that waits for a nested one to be finished.
pub struct Suspended<C>(Graph<C>, BlockId);

fn empty_block<C>(span: Span) -> Block<C> {
    Block { instructions: Vec::new(), terminator: Terminator::Unreachable, span }
}

impl<C> Builder<C> {
    pub fn new(locals: Locals, span: Span) -> Self {
        Self {
            locals,
            span,
            graph: Graph { blocks: index_vec![empty_block(span)] },
            current: Graph::<C>::ENTRY,
        }
    }

    /// Ends the current block with `Return(value)`.
    pub fn finish(mut self, value: Option<Operand>) -> (Locals, Graph<C>) {
        self.graph.blocks[self.current].terminator = Terminator::Return(value);
        self.graph.blocks[self.current].span = self.span;
        (self.locals, self.graph)
    }

    /// For a graph whose blocks are all terminated.
    pub fn finish_graph(self) -> (Locals, Graph<C>) {
        (self.locals, self.graph)
    }

    /// Inlines a nested graph that was built with the same locals.
    pub fn append(&mut self, nested: Graph<C>) {
        let after = self.new_block();
        let first = self.graph.blocks.next_idx();
        self.terminate(Terminator::Jump(first), after);
        for mut block in nested.blocks {
            block.terminator.retarget(|target| first + target.index());
            if let Terminator::Return(_) = block.terminator {
                block.terminator = Terminator::Jump(after);
            }
            self.graph.blocks.push(block);
        }
    }

    /// Starts a nested graph.
    pub fn suspend(&mut self) -> Suspended<C> {
        let nested = Graph { blocks: index_vec![empty_block(self.span)] };
        Suspended(
            std::mem::replace(&mut self.graph, nested),
            std::mem::replace(&mut self.current, Graph::<C>::ENTRY),
        )
    }

    /// Ends the nested graph and returns it.
    pub fn resume(&mut self, Suspended(graph, current): Suspended<C>) -> Graph<C> {
        self.terminate(Terminator::Return(None), current);
        std::mem::replace(&mut self.graph, graph)
    }

    pub fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> Graph<C> {
        let outer = self.suspend();
        fill(self);
        self.resume(outer)
    }

    /// The instructions of code that does not branch.
    pub fn straight(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Instruction<C>> {
        self.nested(fill).blocks.into_iter().flat_map(|block| block.instructions).collect()
    }

    pub fn new_block(&mut self) -> BlockId {
        self.graph.blocks.push(empty_block(self.span))
    }

    pub fn current_block(&self) -> BlockId {
        self.current
    }

    /// Appends to `block` from now on, before its terminator if it has one.
    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    /// Ends the current block, and goes on in `next`.
    pub fn terminate(&mut self, terminator: Terminator, next: BlockId) {
        let block = &mut self.graph.blocks[self.current];
        block.span = self.span;
        block.terminator = match terminator {
            Terminator::Branch { condition: Operand::Constant(known), then, otherwise } => {
                Terminator::Jump(if known.bits == 0 { otherwise } else { then })
            }
            terminator => terminator,
        };
        self.current = next;
    }

    /// Ends the current block, and goes on in a new one that nothing reaches yet.
    pub fn leave(&mut self, terminator: Terminator) {
        let next = self.new_block();
        self.terminate(terminator, next);
    }

    pub fn fall_into(&mut self, block: BlockId) {
        self.terminate(Terminator::Jump(block), block);
    }

    /// Goes on in a new block if `condition` holds, and otherwise jumps.
    pub fn continue_if(&mut self, condition: Operand, otherwise: BlockId) {
        let then = self.new_block();
        self.terminate(Terminator::Branch { condition, then, otherwise }, then);
    }

    pub fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        let after = self.new_block();
        self.continue_if(condition, after);
        then(self);
        self.fall_into(after);
    }

    /// Runs `body` until it jumps to the block that it is given.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, BlockId)) {
        let (head, after) = (self.new_block(), self.new_block());
        self.fall_into(head);
        body(self, after);
        self.terminate(Terminator::Jump(head), after);
    }

    pub fn push(&mut self, instruction: Instruction<C>) {
        self.graph.blocks[self.current].instructions.push(instruction);
    }

    pub fn construct(&mut self, construct: C) {
        self.push(Instruction::Construct(Box::new(construct)));
    }

    pub fn effect(&mut self, operation: Operation) {
        self.push(Instruction::Plain(Plain { result: None, operation, span: self.span }));
    }

    pub fn value(&mut self, ty: Scalar, operation: Operation) -> Operand {
        let result = self.locals.temps.push(ty);
        self.push(Instruction::Plain(Plain { result: Some(result), operation, span: self.span }));
        result.into()
    }

    pub fn type_of(&self, operand: &Operand) -> Scalar {
        operand.ty(&self.locals)
    }

    pub fn variable(&mut self, variable: Variable) -> VariableId {
        self.locals.variables.push(variable)
    }

    /// A new variable that holds `value`.
    pub fn spill(&mut self, value: impl Into<Operand>) -> VariableId {
        let value = value.into();
        let variable = self.variable(Variable::of(self.type_of(&value)));
        self.store(variable, value);
        variable
    }

    pub fn load(&mut self, ty: Scalar, address: impl Into<Operand>) -> Operand {
        self.value(ty, Operation::Load { address: address.into(), access: Access::plain(ty) })
    }

    /// The value of a scalar variable.
    pub fn read(&mut self, variable: VariableId) -> Operand {
        self.load(self.locals.variables[variable].scalar.expect("a scalar variable"), variable)
    }

    pub fn store(&mut self, address: impl Into<Operand>, value: impl Into<Operand>) {
        let value = value.into();
        let access = Access::plain(self.type_of(&value));
        self.effect(Operation::Store { address: address.into(), value, access });
    }

    pub fn copy(&mut self, to: impl Into<Operand>, from: impl Into<Operand>, bytes: Operand, align: u64) {
        self.effect(Operation::Copy { to: to.into(), from: from.into(), bytes, align });
    }

    /// Copies one variable's worth of bytes.
    pub fn assign(&mut self, like: &Variable, to: impl Into<Operand>, from: impl Into<Operand>) {
        if let Some(ty) = like.scalar {
            let value = self.load(ty, from);
            self.store(to, value);
        } else {
            let bytes = self.size_value(like.size);
            self.copy(to, from, bytes, like.align);
        }
    }

    /// One of the device's thread or team numbers.
    pub fn query(&mut self, number: Intrinsic) -> Operand {
        self.value(Scalar::I32, Operation::Intrinsic(number, Vec::new()))
    }

    /// Whether this is the first thread of its team on the device.
    pub fn is_leader(&mut self) -> Operand {
        let thread = self.query(Intrinsic::ThreadIndex);
        self.is_zero(thread)
    }

    pub fn barrier(&mut self, aligned: bool) {
        self.effect(Operation::Intrinsic(Intrinsic::Barrier { aligned }, Vec::new()));
    }

    pub fn size_value(&mut self, size: Size) -> Operand {
        match size {
            Size::Fixed(bytes) => Operand::size(bytes),
            Size::Dynamic(bytes) => self.load(Scalar::I64, bytes),
        }
    }

    pub fn offset(&mut self, base: impl Into<Operand>, index: impl Into<Operand>, scale: u64) -> Operand {
        let (base, index) = (base.into(), index.into());
        if index == Operand::i64(0) {
            return base;
        }
        self.value(Scalar::Pointer, Operation::Offset { base, index, scale })
    }

    pub fn field(&mut self, base: impl Into<Operand>, offset: u64) -> Operand {
        self.offset(base, Operand::size(offset), 1)
    }

    pub fn binary(&mut self, op: BinaryOp, left: impl Into<Operand>, right: impl Into<Operand>) -> Operand {
        let (left, right) = (left.into(), right.into());
        let ty = self.type_of(&left);
        match integers(&left, &right).and_then(|(left, right)| fold_binary(op, left, right)) {
            Some(bits) => Operand::Constant(Constant::new(ty, bits)),
            None => self.value(ty, Operation::Binary(op, left, right)),
        }
    }

    pub fn compare(
        &mut self,
        predicate: Predicate,
        left: impl Into<Operand>,
        right: impl Into<Operand>,
    ) -> Operand {
        let (left, right) = (left.into(), right.into());
        match integers(&left, &right) {
            Some((left, right)) => Operand::bool(match predicate {
                Predicate::Equal => left == right,
                Predicate::NotEqual => left != right,
                Predicate::Less => left.signed() < right.signed(),
                Predicate::LessOrEqual => left.signed() <= right.signed(),
                Predicate::UnsignedLess => left.bits < right.bits,
                Predicate::UnsignedLessOrEqual => left.bits <= right.bits,
            }),
            None => self.value(Scalar::Bool, Operation::Compare(predicate, left, right)),
        }
    }

    pub fn is_zero(&mut self, value: impl Into<Operand>) -> Operand {
        let value = value.into();
        let zero = Operand::zero(self.type_of(&value));
        self.compare(Predicate::Equal, value, zero)
    }

    pub fn is_nonzero(&mut self, value: impl Into<Operand>) -> Operand {
        let value = value.into();
        let zero = Operand::zero(self.type_of(&value));
        self.compare(Predicate::NotEqual, value, zero)
    }

    pub fn select(
        &mut self,
        condition: Operand,
        then: impl Into<Operand>,
        otherwise: impl Into<Operand>,
    ) -> Operand {
        let (then, otherwise) = (then.into(), otherwise.into());
        match condition.as_constant() {
            Some(known) if known.bits == 0 => otherwise,
            Some(_) => then,
            None => self.value(self.type_of(&then), Operation::Select { condition, then, otherwise }),
        }
    }

    /// Does nothing to a value that has the type already.
    pub fn cast(&mut self, cast: Cast, value: impl Into<Operand>, to: Scalar) -> Operand {
        match (cast, value.into()) {
            (_, value) if self.type_of(&value) == to => value,
            (Cast::SignExtend, Operand::Constant(known)) => {
                Operand::Constant(Constant::new(to, known.signed() as u128))
            }
            (Cast::Truncate | Cast::ZeroExtend | Cast::Reinterpret, Operand::Constant(known)) => {
                Operand::Constant(Constant::new(to, known.bits))
            }
            (_, value) => self.value(to, Operation::Cast(cast, value)),
        }
    }

    /// Converts an integer to another width.
    pub fn resize(&mut self, value: impl Into<Operand>, to: Scalar, is_signed: bool) -> Operand {
        let value = value.into();
        let from = self.type_of(&value);
        let cast = match (to.size() < from.size() || to == Scalar::Bool, is_signed) {
            (true, _) => Cast::Truncate,
            (false, true) => Cast::SignExtend,
            (false, false) => Cast::ZeroExtend,
        };
        self.cast(cast, value, to)
    }

    /// Calls a function of the runtime or the device library, which takes scalars.
    pub fn call(&mut self, function: &str, arguments: Vec<Operand>) {
        let call = self.scalar_call(function, None, arguments);
        self.effect(call);
    }

    pub fn call_for(&mut self, result: Scalar, function: &str, arguments: Vec<Operand>) -> Operand {
        let call = self.scalar_call(function, Some(result), arguments);
        self.value(result, call)
    }

    fn scalar_call(&self, function: &str, result: Option<Scalar>, arguments: Vec<Operand>) -> Operation {
        let signature =
            Signature::of_scalars(result, arguments.iter().map(|argument| self.type_of(argument)));
        Operation::Call(Call {
            callee: Operand::Function(function.into()),
            signature: Arc::new(signature),
            arguments,
        })
    }
}

fn integers(left: &Operand, right: &Operand) -> Option<(Constant, Constant)> {
    left.as_constant().zip(right.as_constant()).filter(|(left, _)| left.ty.is_integer())
}

fn fold_binary(op: BinaryOp, left: Constant, right: Constant) -> Option<u128> {
    let (a, b) = (left.bits, right.bits);
    match op {
        BinaryOp::Add | BinaryOp::SignedAdd => Some(a.wrapping_add(b)),
        BinaryOp::Subtract | BinaryOp::SignedSubtract => Some(a.wrapping_sub(b)),
        BinaryOp::Multiply | BinaryOp::SignedMultiply => Some(a.wrapping_mul(b)),
        BinaryOp::UnsignedDivide => a.checked_div(b),
        BinaryOp::UnsignedRemainder => a.checked_rem(b),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        _ => None,
    }
}
