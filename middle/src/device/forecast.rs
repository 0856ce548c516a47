//! Works out the integers that a kernel computes, as formulas in its arguments.
//!
//! ```c
//! #pragma omp target teams distribute parallel for    // n is firstprivate
//! for (int i = 0; i < 1000; i++) { double row[n + i % 4]; ... }
//! ```
//!
//! `row` has `(n + [-3, 3]) * 8` bytes, so the runtime can size a stack for it before the launch. The analysis
//! follows scalars whose address is never taken, parameters and results. A variable may hold any of the values
//! that are stored in it, unless a store in the same block says which. The runtime can also read a mapped or static
//! integer that lies at a fixed place, if the kernel does not write it. All else is unknown.

use std::ops::Range;

use ferry_abi::formula::{Bounds, Formula, Input, Operator};
use ferry_abi::manifest::Passing;
use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ids::{ArgumentId, ENTRY, FunctionId};
use super::points_to::{Object, PointsTo};
use super::specialise::Specialised;
use crate::ir::*;

/// A formula is given up after this many steps, which also ends a cycle through a loop.
const MOST_STEPS: u32 = 200;
/// Parsers of JSON limit its nesting.
const DEEPEST_FORMULA: usize = 32;

pub(super) struct Forecast<'a> {
    code: &'a Specialised,
    points_to: &'a PointsTo<'a>,
    functions: IndexVec<FunctionId, ValueSources<'a>>,
    /// The bytes of each object that the kernel may write.
    written: FxHashMap<Object, Vec<Range<i64>>>,
}

/// Where one function's values come from.
#[derive(Default)]
struct ValueSources<'a> {
    definitions: FxHashMap<Temp, &'a Operation>,
    /// What is stored in each variable that only stores by name can change.
    stores: FxHashMap<VariableId, Vec<&'a Operand>>,
    /// The loads that follow a store of their variable in their own block, and what that stored.
    forwarded: FxHashMap<Temp, &'a Operand>,
    /// Each allocation of a variable of run-time size, with its size if the same block stores that.
    allocations: Vec<(VariableId, Option<&'a Operand>)>,
    callers: Vec<(FunctionId, &'a Call)>,
}

impl<'a> ValueSources<'a> {
    fn of(code: &'a Specialised, id: FunctionId) -> Self {
        let (function, mut index) = (&code.module.functions[id], Self::default());
        let exposed: FxHashSet<VariableId> = Uses::of_regions(&function.body).address_taken;
        let is_followed = |it: &VariableId| !exposed.contains(it) && !function.locals.variables[*it].is_alias;
        let graphs = code.regions(id).map(|region| &region.body).chain([&function.body]);
        for block in graphs.flat_map(|graph| &graph.blocks) {
            let mut latest = FxHashMap::default();
            for instruction in &block.instructions {
                let Some(Plain { result, operation, .. }) = instruction.as_plain() else {
                    latest.clear();
                    continue;
                };
                index.definitions.extend(result.map(|temp| (temp, operation)));
                match operation {
                    Operation::Store { address: Operand::Variable(to), value, .. } if is_followed(to) => {
                        index.stores.entry(*to).or_default().push(value);
                        latest.insert(*to, value);
                    }
                    Operation::Load { address: Operand::Variable(from), .. } => {
                        index.forwarded.extend(result.zip(latest.get(from).copied()))
                    }
                    Operation::Allocate(variable) => {
                        if let Size::Dynamic(size) = function.locals.variables[*variable].size {
                            index.allocations.push((*variable, latest.get(&size).copied()));
                        }
                    }
                    _ => {}
                }
            }
        }
        index
    }
}

impl<'a> Forecast<'a> {
    pub fn of(code: &'a Specialised, points_to: &'a PointsTo) -> Self {
        let mut functions: IndexVec<FunctionId, _> =
            code.functions().map(|(id, _)| ValueSources::of(code, id)).collect();
        for (caller, _, plain) in code.instructions() {
            if let (Operation::Call(call), Some(callee)) = (&plain.operation, code.callee(&plain.operation)) {
                functions[callee].callers.push((caller, call));
            }
        }
        Self { code, points_to, functions, written: written_bytes(code, points_to) }
    }

    pub fn value(&self, function: FunctionId, operand: &Operand) -> Formula {
        self.bounded(|evaluation| evaluation.operand(function, operand))
    }

    /// The bytes of a variable.
    pub fn size(&self, function: FunctionId, variable: VariableId) -> Formula {
        match self.code.module.functions[function].locals.variables[variable].size {
            Size::Fixed(bytes) => Formula::exactly(bytes as i64),
            Size::Dynamic(size) => self.bounded(|evaluation| {
                let sites = self.functions[function].allocations.iter().filter(|(it, _)| *it == variable);
                either(sites.map(|(_, bytes)| match bytes {
                    Some(bytes) => evaluation.operand(function, self.unless_refused(function, bytes)),
                    None => evaluation.variable(function, size),
                }))
            }),
        }
    }

    /// A block that its allocator refuses has no bytes. It needs its room all the same, for when it is granted.
    fn unless_refused(&self, function: FunctionId, bytes: &'a Operand) -> &'a Operand {
        match self.definition(function, bytes) {
            Some(Operation::Select { then, otherwise, .. }) if *otherwise == Operand::i64(0) => then,
            _ => bytes,
        }
    }

    /// What a parameter is in the outermost call of its function.
    pub fn first_value(&self, function: FunctionId, position: usize) -> Formula {
        let outside = self.callers(function).iter().filter(|(caller, _)| *caller != function);
        self.bounded(|evaluation| {
            either(outside.map(|(caller, call)| evaluation.operand(*caller, &call.arguments[position])))
        })
    }

    pub fn callers(&self, function: FunctionId) -> &[(FunctionId, &'a Call)] {
        &self.functions[function].callers
    }

    pub fn definition(&self, function: FunctionId, operand: &Operand) -> Option<&'a Operation> {
        let Operand::Temp(temp) = operand else { return None };
        self.functions[function].definitions.get(temp).copied()
    }

    /// The position of the parameter whose value an operand is, through casts and variables that are set once.
    pub fn as_parameter(&self, function: FunctionId, operand: &Operand) -> Option<usize> {
        let mut operand = operand;
        for _ in 0..MOST_STEPS {
            operand = match self.definition(function, operand) {
                Some(Operation::Cast(Cast::SignExtend | Cast::ZeroExtend, value)) => value,
                Some(Operation::Load { address: Operand::Variable(from), .. }) => {
                    let [only] = self.functions[function].stores.get(from)?[..] else { return None };
                    only
                }
                _ => break,
            };
        }
        self.code.module.functions[function].parameters.iter().position(|it| Operand::Temp(*it) == *operand)
    }

    /// The integer of so many bytes at an address, if the runtime can read it before the launch.
    fn input_at(&self, function: FunctionId, address: &Operand, bytes: u64) -> Option<Formula> {
        let mut pointees = self.points_to.of(function, address);
        let (object, pointee) = pointees.pop_first().filter(|_| pointees.is_empty() && bytes <= 8)?;
        let offset = pointee.offset?;
        let overlaps = |it: &Range<i64>| it.start < offset.saturating_add(bytes as i64) && offset < it.end;
        let input = match object {
            _ if self.written.get(&object).is_some_and(|ranges| ranges.iter().any(overlaps)) => return None,
            Object::Argument(argument) => Input::Pointee { argument: argument.index(), offset },
            Object::Global(index) => match &self.code.module.globals[index] {
                global if global.is_constant => return constant_at(global, offset, bytes),
                _ => Input::Variable { symbol: self.code.global_symbol(index).to_string(), offset },
            },
            _ => return None,
        };
        // A store through another pointer seldom changes it, but if one may, the value is only a lower bound.
        let may_change =
            |other: &Object| *other != object && self.code.outside_objects_may_alias(object, *other);
        let value = Formula::Input(input, bytes);
        Some(match self.written.keys().any(may_change) {
            true => value.apply(Operator::Maximum, Formula::UNKNOWN),
            false => value,
        })
    }

    fn bounded(&self, work_out: impl FnOnce(&mut Evaluation<'_, 'a>) -> Formula) -> Formula {
        let formula = work_out(&mut Evaluation { forecast: self, steps: 0, open: Vec::new() });
        if formula.depth() > DEEPEST_FORMULA { Formula::UNKNOWN } else { formula }
    }
}

fn constant_at(global: &Global, offset: i64, bytes: u64) -> Option<Formula> {
    let start = u64::try_from(offset).ok()?;
    let piece =
        global.contents.iter().flatten().find(|piece| (piece.offset..piece.end()).contains(&start))?;
    let PieceValue::Bytes(contents) = &piece.value else { return None };
    let own = contents[(start - piece.offset) as usize..].get(..bytes as usize)?;
    let bits = own.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    Some(Formula::Known(Bounds::of_bits(bits, bytes)))
}

fn written_bytes(code: &Specialised, points_to: &PointsTo) -> FxHashMap<Object, Vec<Range<i64>>> {
    let mut written: FxHashMap<Object, Vec<_>> = FxHashMap::default();
    for (function, _, Plain { operation, .. }) in code.instructions() {
        let length = match operation {
            Operation::Store { value, .. } => value.ty(&code.module.functions[function].locals).size() as i64,
            _ => i64::MAX,
        };
        for (object, pointee) in points_to.effects(function, operation).writes {
            let bytes =
                pointee.offset.map_or(i64::MIN..i64::MAX, |start| start..start.saturating_add(length));
            written.entry(object).or_default().push(bytes);
        }
    }
    written
}

fn either(values: impl Iterator<Item = Formula>) -> Formula {
    values.reduce(|one, other| one.apply(Operator::Either, other)).unwrap_or(Formula::UNKNOWN)
}

struct Evaluation<'f, 'a> {
    forecast: &'f Forecast<'a>,
    steps: u32,
    /// The temps that are being worked out. One that depends on itself is unknown.
    open: Vec<(FunctionId, Temp)>,
}

impl Evaluation<'_, '_> {
    fn operand(&mut self, function: FunctionId, operand: &Operand) -> Formula {
        let locals = &self.forecast.code.module.functions[function].locals;
        self.steps += 1;
        match *operand {
            _ if !operand.ty(locals).is_integer() || self.steps > MOST_STEPS => Formula::UNKNOWN,
            _ if operand.ty(locals) == Scalar::Bool => Formula::between(0, 1),
            Operand::Constant(known) => known.signed().try_into().map_or(Formula::UNKNOWN, Formula::exactly),
            Operand::Temp(temp) if !self.open.contains(&(function, temp)) => {
                self.open.push((function, temp));
                let value = self.temp(function, temp);
                self.open.pop();
                value
            }
            _ => Formula::UNKNOWN,
        }
    }

    fn temp(&mut self, function: FunctionId, temp: Temp) -> Formula {
        let Forecast { code, functions, .. } = self.forecast;
        let index = &functions[function];
        if let Some(stored) = index.forwarded.get(&temp) {
            return self.operand(function, stored);
        }
        match index.definitions.get(&temp) {
            None => self.parameter(function, temp),
            Some(Operation::Load { address: Operand::Variable(from), .. })
                if index.stores.contains_key(from) =>
            {
                self.variable(function, *from)
            }
            Some(Operation::Load { address, .. }) => {
                let bytes = code.module.functions[function].locals.temps[temp].size();
                self.forecast.input_at(function, address, bytes).unwrap_or(Formula::UNKNOWN)
            }
            Some(Operation::Cast(Cast::ZeroExtend, value)) => {
                let bits = 8 * value.ty(&code.module.functions[function].locals).size();
                let value = self.operand(function, value);
                if bits < 32 { value.apply(Operator::And, Formula::exactly((1 << bits) - 1)) } else { value }
            }
            Some(Operation::Cast(_, value)) => self.operand(function, value),
            Some(Operation::Select { then, otherwise, .. }) => {
                either([then, otherwise].into_iter().map(|it| self.operand(function, it)))
            }
            Some(Operation::Binary(op, left, right)) => {
                binary(*op, self.operand(function, left), self.operand(function, right))
            }
            Some(Operation::Intrinsic(Intrinsic::ThreadIndex | Intrinsic::ThreadCount, _)) => {
                Formula::between(0, code.shape.most_threads().into())
            }
            Some(operation) => code.callee(operation).map_or(Formula::UNKNOWN, |callee| {
                let blocks = code.module.functions[callee].body.blocks.iter();
                either(blocks.filter_map(|block| match &block.terminator {
                    Terminator::Return(Some(value)) => Some(self.operand(callee, value)),
                    _ => None,
                }))
            }),
        }
    }

    fn variable(&mut self, function: FunctionId, variable: VariableId) -> Formula {
        let stores = self.forecast.functions[function].stores.get(&variable);
        either(stores.into_iter().flatten().map(|value| self.operand(function, value)))
    }

    fn parameter(&mut self, function: FunctionId, temp: Temp) -> Formula {
        let (forecast, code) = (self.forecast, self.forecast.code);
        let about = &code.module.functions[function];
        let Some(position) = about.parameters.iter().position(|it| *it == temp) else {
            return Formula::UNKNOWN;
        };
        if function == ENTRY {
            let argument = &code.arguments[ArgumentId::new(position)];
            return match (argument.passing, about.locals.variables[argument.variable].scalar) {
                (Passing::Value, Some(ty)) => Formula::Input(Input::Argument(position), ty.size()),
                _ => Formula::UNKNOWN,
            };
        }
        // A recursive call that passes the parameter on adds no value.
        let changes = forecast.callers(function).iter().filter(|(caller, call)| {
            *caller != function
                || forecast.as_parameter(function, &call.arguments[position]) != Some(position)
        });
        either(changes.map(|(caller, call)| self.operand(*caller, &call.arguments[position])))
    }
}

/// Sizes do not wrap round, so the signed and unsigned operations count as the same.
fn binary(op: BinaryOp, left: Formula, right: Formula) -> Formula {
    use BinaryOp::*;
    let operator = match op {
        Add | SignedAdd | UnsignedAdd => Operator::Add,
        Subtract | SignedSubtract => Operator::Subtract,
        Multiply | SignedMultiply => Operator::Multiply,
        SignedDivide | UnsignedDivide => Operator::Divide,
        SignedRemainder | UnsignedRemainder => Operator::Remainder,
        And => Operator::And,
        ShiftLeft => Operator::ShiftLeft,
        SignedShiftRight | UnsignedShiftRight => {
            return left.apply(Operator::Divide, Formula::exactly(1).apply(Operator::ShiftLeft, right));
        }
        FloatDivide | Or | Xor => return Formula::UNKNOWN,
    };
    left.apply(operator, right)
}
