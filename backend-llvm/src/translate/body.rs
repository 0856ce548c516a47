//! One function: its blocks, its operands, and the choice among the operations.

use std::collections::HashMap;

use ferry_diagnostics::Span;
use ferry_middle::ir::{
    self, BlockId, Constant, Instruction, Intrinsic, Lowered, Operand, Operation, Plain, Scalar, Terminator,
    VariableId,
};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::intrinsics;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{FunctionValue, InstructionValue, IntValue, PointerValue};

use super::debug::{FunctionDebug, UnitDebug};
use super::{Unit, Value};
use crate::{Convention, Error, Result, raw};

/// The state of translating one function.
pub struct Body<'a, 'ctx> {
    pub unit: &'a Unit<'a, 'ctx>,
    pub builder: Builder<'ctx>,
    /// The source position of the instruction that is being translated.
    pub span: Span,
    pub(super) source: &'a ir::Function<Lowered>,
    pub(super) function: FunctionValue<'ctx>,
    pub(super) convention: Convention,
    /// Appends to the first block, which holds the `alloca`s and nothing else.
    pub(super) frame: Builder<'ctx>,
    pub(super) temps: Vec<Option<Value<'ctx>>>,
    /// The storage of each variable used so far, or the slot that holds the address of its storage.
    pub(super) variables: HashMap<VariableId, PointerValue<'ctx>>,
    /// For each variable of dynamic size, the slot that holds the stack pointer to go back to.
    pub(super) stack_marks: HashMap<VariableId, PointerValue<'ctx>>,
    blocks: HashMap<BlockId, BasicBlock<'ctx>>,
    debug: Option<FunctionDebug<'a>>,
    /// A debugger stops at a function's first line, so the code that receives the arguments has none.
    is_in_prologue: bool,
}

pub fn define<'a, 'ctx>(
    unit: &'a Unit<'a, 'ctx>,
    source: &'a ir::Function<Lowered>,
    function: FunctionValue<'ctx>,
    debug: Option<&'a UnitDebug<'a>>,
) -> Result<()> {
    let context = unit.context;
    let [(frame, _), (builder, prologue)] = ["frame", "prologue"].map(|name| {
        let (builder, block) = (context.create_builder(), context.append_basic_block(function, name));
        builder.position_at_end(block);
        (builder, block)
    });
    let order = source.body.reverse_postorder();
    let mut body = Body {
        unit,
        builder,
        span: source.span,
        source,
        function,
        convention: unit.convention_of(source),
        frame,
        temps: vec![None; source.locals.temps.len()],
        variables: HashMap::new(),
        stack_marks: HashMap::new(),
        blocks: order.iter().map(|&id| (id, context.append_basic_block(function, ""))).collect(),
        debug: debug.map(|debug| debug.enter(unit, source, function)),
        is_in_prologue: true,
    };
    body.locate(source.span);
    body.receive_parameters()?;
    body.terminator(&Terminator::Jump(ir::Graph::<Lowered>::ENTRY))?;
    for id in order {
        let block = &source.body.blocks[id];
        body.builder.position_at_end(body.blocks[&id]);
        for instruction in &block.instructions {
            match instruction {
                Instruction::Plain(plain) => body.instruction(plain)?,
                Instruction::Construct(lowered) => match **lowered {},
            }
        }
        body.locate(block.span);
        body.terminator(&block.terminator)?;
    }
    if let Some(debug) = &body.debug {
        debug.describe_variables(&body);
    }
    if unit.follows_environment(source) {
        body.constrain_calls();
    }
    body.frame.build_unconditional_branch(prologue)?;
    Ok(())
}

impl<'ctx> Body<'_, 'ctx> {
    fn locate(&mut self, span: Span) {
        self.span = span;
        let Some(debug) = &self.debug else { return };
        self.is_in_prologue &= debug.is_in_head(self.source.span, span);
        if !self.is_in_prologue {
            debug.locate(&self.builder, span);
        }
    }

    pub fn rules(&self) -> ir::Rules {
        self.source.attributes.rules
    }

    /// The error for IR that breaks its own rules.
    pub fn malformed(&self, fault: impl std::fmt::Display) -> Error {
        Error::Bug(format!("the IR of `{}` has {fault}", self.source.source_name))
    }

    fn instruction(&mut self, plain: &Plain) -> Result<()> {
        // LLVM cannot inline a call that has no line.
        self.is_in_prologue &= !matches!(plain.operation, Operation::Call(_));
        self.locate(plain.span);
        let ty = plain.result.map(|temp| self.source.locals.temps[temp]);
        let constrained = match ty.filter(|_| self.unit.follows_environment(self.source)) {
            Some(ty) => self.constrained(&plain.operation, ty)?,
            None => None,
        };
        let value = if constrained.is_some() { constrained } else { self.operation(&plain.operation, ty)? };
        if let (Operation::Binary(..) | Operation::Call(_), Some(value)) = (&plain.operation, value) {
            self.apply_float_rules(value)?;
        }
        if let Some(temp) = plain.result {
            self.temps[temp.index()] = value;
        }
        Ok(())
    }

    fn operation(&mut self, operation: &Operation, ty: Option<Scalar>) -> Result<Option<Value<'ctx>>> {
        let target = self.unit.target;
        let typed = |body: &Self| ty.ok_or_else(|| body.malformed("a load or a cast without a result"));
        let nothing = |()| None;
        match operation {
            Operation::Unary(op, operand) => self.unary(*op, operand).map(Some),
            Operation::Binary(op, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(*op, left, right).map(Some)
            }
            Operation::Compare(predicate, left, right) => self.compare(*predicate, left, right).map(Some),
            Operation::Cast(cast, operand) => self.cast(*cast, operand, typed(self)?).map(Some),
            Operation::Select { condition, then, otherwise } => {
                let (condition, then, otherwise) =
                    (self.integer(condition)?, self.value(then)?, self.value(otherwise)?);
                Ok(Some(self.builder.build_select(condition, then, otherwise, "")?))
            }
            Operation::Offset { base, index, scale } => {
                let (base, index) = (self.pointer(base)?, self.integer(index)?);
                Ok(Some(self.offset(base, index, *scale).into()))
            }
            Operation::Load { address, access } => {
                let address = self.pointer(address)?;
                self.load_with(typed(self)?, address, *access).map(Some)
            }
            Operation::Store { address, value, access } => {
                let (ty, address, value) = (self.type_of(value), self.pointer(address)?, self.value(value)?);
                self.store_with(ty, address, value, *access).map(nothing)
            }
            Operation::Copy { to, from, bytes, align } => {
                let (to, from, bytes) = (self.pointer(to)?, self.pointer(from)?, self.integer(bytes)?);
                self.builder.build_memmove(to, *align as u32, from, *align as u32, bytes)?;
                Ok(None)
            }
            Operation::Fill { to, byte, bytes, align } => {
                let (to, byte, bytes) = (self.pointer(to)?, self.integer(byte)?, self.integer(bytes)?);
                let byte = self.builder.build_int_cast(byte, self.unit.context.i8_type(), "")?;
                self.builder.build_memset(to, *align as u32, byte, bytes)?;
                Ok(None)
            }
            Operation::Atomic { address, operation: atomic, order } => {
                let given = operation.operands().get(1).map(|operand| self.type_of(operand));
                // An atomic load whose value is unused only orders other accesses, so a fence replaces it.
                let Some(ty) = given.or(ty) else { return self.fence(*order).map(nothing) };
                let address = self.pointer(address)?;
                target.atomic(self, address, ty, atomic, *order)
            }
            Operation::Fence(order) => target.fence(self, *order).map(nothing),
            Operation::Call(call) => target.call(self, call),
            Operation::Intrinsic(Intrinsic::Trap, _) => self.intrinsic("llvm.trap", &[], &[]),
            Operation::Intrinsic(Intrinsic::Alloca, bytes) => self.alloca(&bytes[0]).map(Some),
            Operation::Intrinsic(intrinsic, operands) => target.intrinsic(self, intrinsic, operands),
            Operation::Allocate(variable) => self.allocate(*variable).map(nothing),
            Operation::Release(variable) => self.release(*variable).map(nothing),
            Operation::Bind(variable, address) => self.bind(*variable, address).map(nothing),
        }
    }

    fn terminator(&mut self, terminator: &Terminator) -> Result<()> {
        if self.is_in_prologue && self.debug.as_ref().is_some_and(FunctionDebug::has_variables) {
            // Unoptimised, a block that only jumps keeps its jump, and LLVM looks no further for the first line.
            self.intrinsic("llvm.donothing", &[], &[])?;
        }
        match terminator {
            Terminator::Jump(target) => self.builder.build_unconditional_branch(self.blocks[target])?,
            Terminator::Branch { condition, then, otherwise } => {
                let condition = self.integer(condition)?;
                self.builder.build_conditional_branch(condition, self.blocks[then], self.blocks[otherwise])?
            }
            Terminator::Switch { value, cases, default } => {
                let (ty, value) = (self.type_of(value), self.integer(value)?);
                let cases = cases.iter().map(|(bits, block)| {
                    Ok((self.constant(Constant::new(ty, *bits))?.into_int_value(), self.blocks[block]))
                });
                self.builder.build_switch(value, self.blocks[default], &cases.collect::<Result<Vec<_>>>()?)?
            }
            Terminator::Return(value) => return self.return_from_function(value.as_ref()),
            Terminator::Unreachable => self.builder.build_unreachable()?,
        };
        Ok(())
    }

    pub fn type_of(&self, operand: &Operand) -> Scalar {
        operand.ty(&self.source.locals)
    }

    pub fn value(&mut self, operand: &Operand) -> Result<Value<'ctx>> {
        match operand {
            Operand::Temp(temp) => self.temps[temp.index()].ok_or_else(|| {
                self.malformed(format_args!("a use of temp {} without a value", temp.index()))
            }),
            Operand::Constant(constant) => self.constant(*constant),
            Operand::Variable(variable) => self.address_of_variable(*variable).map(Value::from),
            Operand::Global(name) => {
                let address = self.unit.address_of(name);
                match self.unit.program.globals.get(name).map(|global| global.instances) {
                    Some(ir::Instances::PerHostThread) => {
                        self.overloaded("llvm.threadlocal.address", &[address.into()])
                    }
                    Some(_) => Ok(address.into()),
                    None => Err(self.malformed(format_args!("a use of the unknown global `{name}`"))),
                }
            }
            Operand::Function(name) => Ok(self.unit.address_of(name).into()),
        }
    }

    pub fn values(&mut self, operands: &[Operand]) -> Result<Vec<Value<'ctx>>> {
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    pub fn integer(&mut self, operand: &Operand) -> Result<IntValue<'ctx>> {
        self.value(operand)?.try_into().map_err(|()| self.malformed("an operand that should be an integer"))
    }

    pub fn pointer(&mut self, operand: &Operand) -> Result<PointerValue<'ctx>> {
        self.value(operand)?.try_into().map_err(|()| self.malformed("an operand that should be a pointer"))
    }

    pub fn constant(&self, Constant { ty, bits }: Constant) -> Result<Value<'ctx>> {
        let carrier = match ty {
            Scalar::Bool => Scalar::Bool,
            _ => Scalar::integer_of_size(ty.size()).expect("every scalar is as large as some integer"),
        };
        let words = [bits as u64, (bits >> 64) as u64];
        let bits = self.unit.ty(carrier).into_int_type().const_int_arbitrary_precision(&words);
        self.reinterpret(bits.into(), ty)
    }

    pub fn i32(&self, value: u64) -> IntValue<'ctx> {
        self.unit.context.i32_type().const_int(value, false)
    }

    pub fn i64(&self, value: u64) -> IntValue<'ctx> {
        self.unit.context.i64_type().const_int(value, false)
    }

    /// Calls one of LLVM's intrinsics. `overloads` are the types that complete its name.
    pub fn intrinsic(
        &self,
        name: &str,
        overloads: &[BasicTypeEnum<'ctx>],
        arguments: &[Value<'ctx>],
    ) -> Result<Option<Value<'ctx>>> {
        let function = intrinsics::Intrinsic::find(name)
            .and_then(|intrinsic| intrinsic.get_declaration(self.unit.module, overloads))
            .ok_or_else(|| Error::Bug(format!("LLVM has no intrinsic `{name}`")))?;
        self.call_directly(function, arguments)
    }

    /// Calls an intrinsic that yields a value, and is overloaded on the type of its first argument.
    pub fn overloaded(&self, name: &str, arguments: &[Value<'ctx>]) -> Result<Value<'ctx>> {
        self.intrinsic(name, &[arguments[0].get_type()], arguments)?
            .ok_or_else(|| Error::Bug(format!("`{name}` yields nothing")))
    }

    /// Calls a function with its LLVM parameters.
    pub fn call_directly(
        &self,
        function: FunctionValue<'ctx>,
        arguments: &[Value<'ctx>],
    ) -> Result<Option<Value<'ctx>>> {
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.into()).collect();
        Ok(self.builder.build_call(function, &arguments, "")?.try_as_basic_value().basic())
    }

    /// A new block, after the current one.
    pub(super) fn new_block(&self) -> BasicBlock<'ctx> {
        self.unit.context.insert_basic_block_after(raw::insertion_block(&self.builder), "")
    }

    /// The instruction that was built last.
    pub(super) fn latest(&self) -> InstructionValue<'ctx> {
        raw::insertion_block(&self.builder).get_last_instruction().expect("an instruction was just built")
    }

    /// Builds an `if` with an `else`, and joins the values of the two arms if both have one.
    pub fn choose(
        &mut self,
        condition: IntValue<'ctx>,
        then: impl FnOnce(&mut Self) -> Result<Option<Value<'ctx>>>,
        otherwise: impl FnOnce(&mut Self) -> Result<Option<Value<'ctx>>>,
    ) -> Result<Option<Value<'ctx>>> {
        let (after, second, first) = (self.new_block(), self.new_block(), self.new_block());
        self.builder.build_conditional_branch(condition, first, second)?;
        self.builder.position_at_end(first);
        let (first_value, first_end) = (then(self)?, raw::insertion_block(&self.builder));
        self.builder.build_unconditional_branch(after)?;
        self.builder.position_at_end(second);
        let (second_value, second_end) = (otherwise(self)?, raw::insertion_block(&self.builder));
        self.builder.build_unconditional_branch(after)?;
        self.builder.position_at_end(after);
        let Some((first_value, second_value)) = first_value.zip(second_value) else { return Ok(None) };
        let joined = self.builder.build_phi(first_value.get_type(), "")?;
        joined.add_incoming(&[(&first_value, first_end), (&second_value, second_end)]);
        Ok(Some(joined.as_basic_value()))
    }
}
