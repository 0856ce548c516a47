//! What a call asks of an allocator (OpenMP 5.2, 18.13), and the code that meets it from a variable.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// The numbers of `<omp.h>`.
const LAST_PREDEFINED: u128 = 8;
const IN_GLOBAL_MEMORY: std::ops::RangeInclusive<u128> = 2..=4;
const IN_SHARED_MEMORY: std::ops::RangeInclusive<u128> = 5..=7;

/// The size of `struct allocator` in `library.c`.
const RECORD_BYTES: u64 = 80;
/// That of `max_align_t`.
const LEAST_ALIGNMENT: u64 = 16;
/// A greater one is treated as if only the run knew it.
const MOST_FIXED_ALIGNMENT: u128 = 256;
/// The library refuses any alignment that this does not cover.
const MOST_PADDING: u64 = (1 << 30) - 1;
/// A program that asks for more must expect a null pointer, which only the heap can give.
const MOST_BYTES: u128 = 1 << 30;

pub(super) enum Request {
    Block(BlockRequest),
    /// `omp_init_allocator`, with the number of traits and their address.
    Allocator([Operand; 2]),
}

pub(super) struct BlockRequest {
    align: Operand,
    /// Only the routines that fill the block with zeros have one.
    count: Option<Operand>,
    size: Operand,
    allocator: Operand,
    /// A variable is to live in it, so a null pointer will not do.
    is_required: bool,
}

pub(super) struct Storage {
    pub variable: VariableId,
    /// The variables that hold the allocator whose pool the block counts against, and its size.
    loan: Option<[VariableId; 2]>,
}

fn constant(operand: &Operand) -> Option<u128> {
    operand.as_constant().map(|it| it.bits)
}

impl Request {
    pub fn of(call: &Call, locals: &Locals, program: &FxHashSet<Name>) -> Option<Self> {
        let name = call.callee_name()?;
        let any = Operand::i64(1);
        let (align, count, size, allocator) = match (&**name, &call.arguments[..]) {
            ("omp_alloc", [size, allocator]) => (&any, None, size, allocator),
            ("omp_aligned_alloc" | "GOMP_alloc", [align, size, allocator]) => (align, None, size, allocator),
            ("omp_calloc", [count, size, allocator]) => (&any, Some(count), size, allocator),
            ("omp_aligned_calloc", [align, count, size, allocator]) => (align, Some(count), size, allocator),
            ("omp_init_allocator", [_, count, traits]) if !program.contains(name) => {
                return Some(Self::Allocator([count.clone(), traits.clone()]));
            }
            _ => return None,
        };
        let request = BlockRequest {
            align: align.clone(),
            count: count.cloned(),
            size: size.clone(),
            allocator: allocator.clone(),
            is_required: &**name == "GOMP_alloc",
        };
        let is_standard = !program.contains(name)
            && call.arguments.iter().all(|it| it.ty(locals) == Scalar::I64)
            && call.signature.scalar_result() == Some(Scalar::Pointer);
        let is_modest = request.is_required || request.fixed_bytes().is_none_or(|bytes| bytes <= MOST_BYTES);
        (is_standard && is_modest).then_some(Self::Block(request))
    }

    pub fn is_ended_by(&self, function: &str) -> bool {
        match self {
            Self::Block(_) => matches!(function, "omp_free" | "GOMP_free"),
            Self::Allocator(_) => function == "omp_destroy_allocator",
        }
    }

    /// Whether its variable has a size that only the run knows.
    pub fn is_stacked(&self) -> bool {
        matches!(self, Self::Block(it) if it.fixed_bytes().is_none() || it.fixed_alignment().is_none())
    }

    pub fn is_never_null(&self) -> bool {
        matches!(self, Self::Block(it) if !self.is_stacked() && it.fixed_bytes() != Some(0))
    }

    /// Emits what stands for the call that gave `result`.
    pub fn emit(&self, builder: &mut Builder<Construct>, template: Variable, result: Temp) -> Storage {
        let (storage, operation) = match self {
            Self::Block(request) => {
                let (storage, base) = request.emit(builder, template);
                (storage, Operation::Offset { base, index: Operand::i64(0), scale: 1 })
            }
            Self::Allocator([count, traits]) => {
                let variable = builder.variable(Variable::bytes(Size::Fixed(RECORD_BYTES), 8));
                let arguments = vec![variable.into(), count.clone(), traits.clone()];
                let handle = builder.call_for(Scalar::I64, "__ferry_init_allocator", arguments);
                (Storage { variable, loan: None }, Operation::Binary(BinaryOp::Or, handle, Operand::i64(0)))
            }
        };
        builder.push(Instruction::Plain(Plain { result: Some(result), operation, span: builder.span }));
        storage
    }
}

impl BlockRequest {
    fn fixed_bytes(&self) -> Option<u128> {
        Some(constant(&self.size)? * self.count.as_ref().map_or(Some(1), constant)?)
    }

    /// `None` if the allocator may have traits.
    fn fixed_alignment(&self) -> Option<u64> {
        constant(&self.allocator).filter(|it| *it <= LAST_PREDEFINED)?;
        let align = constant(&self.align).filter(|it| it.is_power_of_two() && *it <= MOST_FIXED_ALIGNMENT)?;
        Some(LEAST_ALIGNMENT.max(align as u64))
    }

    fn memory(&self) -> Option<Memory> {
        let number = constant(&self.allocator)?;
        let is_shared = IN_SHARED_MEMORY.contains(&number);
        IN_GLOBAL_MEMORY.contains(&number).then_some(Memory::Global).or(is_shared.then_some(Memory::Shared))
    }

    /// The bytes, and whether a `size_t` can hold their number.
    fn bytes(&self, builder: &mut Builder<Construct>) -> (Operand, Operand) {
        let Some(count) = &self.count else { return (self.size.clone(), Operand::bool(true)) };
        let is_empty = builder.is_zero(&self.size);
        let divisor = builder.select(is_empty, Operand::i64(1), &self.size);
        let most = builder.binary(BinaryOp::UnsignedDivide, Operand::size(u64::MAX), divisor);
        let fits = builder.compare(Predicate::UnsignedLessOrEqual, count, most);
        (builder.binary(BinaryOp::Multiply, count, &self.size), fits)
    }

    /// Also gives the block's address, which may be null.
    fn emit(&self, builder: &mut Builder<Construct>, template: Variable) -> (Storage, Operand) {
        let pin = self.memory().map(|memory| Pin { memory, span: builder.span });
        let (bytes, fits) = self.bytes(builder);
        let has_bytes = if self.is_required { Operand::bool(true) } else { builder.is_nonzero(&bytes) };
        let is_valid = builder.binary(BinaryOp::And, has_bytes, fits.clone());
        let (storage, address, is_granted) = match self.fixed_alignment() {
            Some(align) => {
                let size = builder.select(fits, &bytes, Operand::i64(0));
                let variable = declare(builder, Variable { pin, align, ..template }, size);
                (Storage { variable, loan: None }, variable.into(), is_valid)
            }
            None => self.borrow(builder, Variable { pin, ..template }, &bytes, is_valid),
        };
        if self.count.is_some() {
            let bytes = builder.select(is_granted.clone(), bytes, Operand::i64(0));
            let (to, byte) = (address.clone(), Operand::zero(Scalar::I8));
            builder.effect(Operation::Fill { to, byte, bytes, align: 1 });
        }
        (storage, builder.select(is_granted, address, Operand::zero(Scalar::Pointer)))
    }

    /// Asks the allocator's traits for leave and for the alignment. Gives the address, and whether leave was granted.
    fn borrow(
        &self,
        builder: &mut Builder<Construct>,
        template: Variable,
        bytes: &Operand,
        is_valid: Operand,
    ) -> (Storage, Operand, Operand) {
        let asked = builder.select(is_valid.clone(), bytes, Operand::i64(0));
        let loan @ [pool, _] = [builder.variable(Variable::of(Scalar::Pointer)), builder.spill(&asked)];
        let arguments = vec![self.align.clone(), asked, self.allocator.clone(), pool.into()];
        let align = builder.call_for(Scalar::I64, "__ferry_reserve", arguments);
        let is_granted = if self.is_required {
            builder.call("__ferry_require_memory", vec![align.clone()]);
            is_valid
        } else {
            let has_room = builder.is_nonzero(&align);
            builder.binary(BinaryOp::And, is_valid, has_room)
        };
        // The mask tells the forecast that the padding is not negative.
        let below = builder.binary(BinaryOp::Subtract, align, Operand::i64(1));
        let padding = builder.binary(BinaryOp::And, below, Operand::size(MOST_PADDING));
        let padded = builder.binary(BinaryOp::Add, bytes, &padding);
        let wraps = builder.compare(Predicate::UnsignedLess, &padded, bytes);
        let is_sound = builder.binary(BinaryOp::Xor, wraps, Operand::bool(true));
        let is_granted = builder.binary(BinaryOp::And, is_granted, is_sound);
        let size = builder.select(is_granted.clone(), padded, Operand::i64(0));
        let template = Variable { align: LEAST_ALIGNMENT, has_allocator: true, ..template };
        let variable = declare(builder, template, size);

        let start = builder.cast(Cast::Reinterpret, variable, Scalar::I64);
        let negated = builder.binary(BinaryOp::Subtract, Operand::i64(0), start);
        let gap = builder.binary(BinaryOp::And, negated, padding);
        (Storage { variable, loan: Some(loan) }, builder.offset(variable, gap, 1), is_granted)
    }
}

fn declare(builder: &mut Builder<Construct>, template: Variable, bytes: Operand) -> VariableId {
    if let Some(bytes) = constant(&bytes) {
        return builder.variable(Variable { size: Size::Fixed(bytes as u64), ..template });
    }
    let size = Size::Dynamic(builder.spill(bytes));
    let variable = builder.variable(Variable { size, ..template });
    builder.effect(Operation::Allocate(variable));
    variable
}

impl Storage {
    /// Emits what stands for the call that frees it.
    pub fn give_back(&self, builder: &mut Builder<Construct>) {
        if let Some(loan) = self.loan {
            let arguments = loan.map(|it| builder.read(it)).to_vec();
            builder.call("__ferry_give_back", arguments);
        }
    }
}
