//! Turns a module's syntax into a [`Program`], once, and places its variables.
//!
//! Every choice that an instruction's modifiers make is made here, by picking a handler. Whatever is not
//! understood is refused here too, so that nothing is found unsupported half way through a launch.

mod allocate;
mod compare;
mod control;
mod convert;
mod float;
mod frame;
mod function;
mod fusion;
mod hook;
mod integer;
mod logic;
mod modifiers;
mod movement;
mod operands;
mod order;
mod rounding;
mod unit;
mod vector;

use crate::address::{self, LARGEST_SHARED, SHARED_SLOTS};
use crate::device::Config;
use crate::execute::library;
use crate::fault::{ParseError, Space};
use crate::memory::Memory;
use crate::module::{Global, Kernel, Module, Param};
use crate::program::{BlockId, LANES, Operand, Program, Row, SharedVariable, Slot, SourcePosition};
use crate::syntax::{self, Position, Variable};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// The bytes of parameters that every driver allows a kernel (PTX 11.2.1).
const LARGEST_PARAMS: u64 = 4096;

/// The error is a message, to which the caller adds the line.
type Decoded<T = ()> = Result<T, String>;

fn at_line<T>(line: u32, result: Decoded<T>) -> Result<T, ParseError> {
    result.map_err(|message| ParseError { line, message })
}

/// What a name stands for.
#[derive(Clone, Copy)]
enum Symbol {
    Register(Operand, syntax::Type),
    /// A vector register, whose elements are the first `count` of these.
    Vector {
        elements: [Operand; 4],
        count: u8,
        ty: syntax::Type,
    },
    /// In the running function's frame.
    Frame(Slot),
    /// At a generic address that all threads know.
    Fixed(u64),
    Shared {
        slot: usize,
    },
    Function(usize),
    Label(BlockId),
    BranchTargets(usize),
    /// Declared `.extern`, and nothing provides it.
    Undefined,
}

/// The functions and shared variables that a function refers to.
#[derive(Default)]
struct Uses {
    callees: Vec<usize>,
    calls_indirectly: bool,
    shared: BTreeSet<usize>,
}

/// What the functions of a module have in common.
struct Loader<'a, 'm> {
    memory: &'m Memory,
    hook: Option<&'static str>,
    checks_non_coherent: bool,
    counts_costs: bool,
    /// Another module's variables, which this one uses in place of its own of the same names.
    borrowed: &'m HashMap<String, Global>,
    program: Program,
    symbols: FxHashMap<&'a str, Symbol>,
    /// To be freed if the module is refused.
    allocations: Vec<u64>,
    /// The size and alignment in each shared slot.
    shared: Vec<(u64, u64)>,
    address_taken: Vec<usize>,
    constants: FxHashMap<(u64, bool), Operand>,
    /// The latest place at each position, which is the one that a later `inlined_at` means.
    places: FxHashMap<Position, u32>,
}

pub fn decode(
    module: &syntax::Module,
    borrowed: &HashMap<String, Global>,
    config: &Config,
    memory: &Memory,
) -> Result<Module, ParseError> {
    let mut loader = Loader {
        memory,
        borrowed,
        hook: config.hook,
        checks_non_coherent: config.schedule_seed.is_some(),
        counts_costs: config.meter.is_some(),
        program: Program {
            files: module.files.clone(),
            constants: vec![Row::default(); 2],
            ..Program::default()
        },
        symbols: FxHashMap::default(),
        allocations: Vec::new(),
        shared: Vec::new(),
        address_taken: Vec::new(),
        constants: FxHashMap::default(),
        places: FxHashMap::default(),
    };
    loader
        .load(module)
        .inspect_err(|_| loader.allocations.iter().for_each(|&address| _ = loader.memory.free(address)))
}

impl<'a> Loader<'a, '_> {
    fn load(&mut self, module: &syntax::Module<'a>) -> Result<Module, ParseError> {
        let functions = self.declare_functions(module)?;
        let mut globals = HashMap::new();
        let defined = || module.variables.iter().filter(|variable| !variable.external);
        for variable in defined() {
            let symbol = at_line(variable.line, self.place(variable))?;
            at_line(variable.line, self.define(variable.name, symbol))?;
            if let Symbol::Fixed(address) = symbol {
                globals.insert(variable.name.to_owned(), Global { address, size: variable.size() });
            }
        }
        let names = module.variables.iter().map(|variable| variable.name);
        for name in names.chain(module.functions.iter().map(|function| function.name)) {
            self.symbols.entry(name).or_insert(Symbol::Undefined);
        }
        let borrowed = self.borrowed;
        for variable in defined().filter(|variable| !borrowed.contains_key(variable.name)) {
            at_line(variable.line, self.initialise(variable, self.symbols[variable.name]))?;
        }

        let mut uses = Vec::new();
        for function in &functions {
            let (decoded, used) = function::decode(self, function)?;
            self.program.functions.push(decoded);
            uses.push(used);
        }
        let calls = self.call_graph(&uses);
        for cycle in
            order::components(&calls).into_iter().filter(|component| order::is_cycle(&calls, component))
        {
            for index in cycle.into_iter().filter(|&index| index < functions.len()) {
                let function = &mut self.program.functions[index];
                function.recursive_frame = Some(frame::estimate_frame(function));
            }
        }
        // A narrow operand is always followed by another row, so no reading of it leaves the table.
        self.program.constants.push(Row::default());

        let program = Arc::new(std::mem::take(&mut self.program));
        let mut kernels = HashMap::new();
        for (index, function) in functions.iter().enumerate().filter(|(_, function)| function.is_kernel) {
            let reached = reachable(&calls, index);
            let mut callees = reached.iter().filter_map(|&index| program.functions.get(index));
            let uses_heap = callees.any(|it| it.is_library && ["malloc", "free"].contains(&&*it.name));
            let slots = reached.into_iter().filter_map(|index| uses.get(index));
            let slots = slots.flat_map(|used| used.shared.iter().copied()).collect();
            let kernel = self.kernel(function, index, &slots, uses_heap, &program);
            kernels.insert(function.name.to_owned(), at_line(function.line, kernel)?);
        }
        Ok(Module { kernels, globals })
    }

    /// Numbers the functions that have a body, here or in the library.
    fn declare_functions<'s>(
        &mut self,
        module: &'s syntax::Module<'a>,
    ) -> Result<Vec<&'s syntax::Function<'a>>, ParseError> {
        let (bodies, declarations): (Vec<_>, Vec<_>) =
            module.functions.iter().partition(|function| function.body.is_some());
        let mut functions = Vec::new();
        for function in bodies.into_iter().chain(declarations) {
            let is_provided = library::NAMES.contains(&function.name);
            if function.body.is_some() || is_provided && !self.symbols.contains_key(function.name) {
                at_line(function.line, self.define(function.name, Symbol::Function(functions.len())))?;
                functions.push(function);
            }
        }
        Ok(functions)
    }

    fn define(&mut self, name: &'a str, symbol: Symbol) -> Decoded {
        self.symbols.insert(name, symbol).map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
    }

    /// Finds room for a `.global`, `.const` or `.shared` variable.
    fn place(&mut self, variable: &Variable) -> Decoded<Symbol> {
        if let Some(global) = self.borrowed.get(variable.name) {
            return Ok(Symbol::Fixed(global.address));
        }
        match variable.space {
            Some(space @ (Space::Global | Space::Const)) => {
                let address =
                    self.memory.allocate(variable.size(), 0, space).map_err(|error| error.to_string())?;
                self.allocations.push(address);
                // PTX 5.4.4: these start as zeroes.
                self.memory.fill(address, 0, variable.size()).map_err(|error| error.to_string())?;
                Ok(Symbol::Fixed(address))
            }
            _ if variable.size() > LARGEST_SHARED => {
                Err(format!("`{}` is larger than shared memory", variable.name))
            }
            _ if self.shared.len() == SHARED_SLOTS => {
                Err(format!("a module can have {SHARED_SLOTS} shared variables"))
            }
            _ => {
                self.shared.push((variable.size(), variable.align));
                Ok(Symbol::Shared { slot: self.shared.len() - 1 })
            }
        }
    }

    /// PTX 5.4.4.
    fn initialise(&mut self, variable: &Variable, symbol: Symbol) -> Decoded {
        let mut bytes = Vec::new();
        for initial in &variable.initial {
            let number = initial.number.bits(variable.ty).ok_or("an initial value does not suit its type")?;
            let base = match initial.symbol.map(|name| (name, self.symbols.get(name))) {
                None => 0,
                Some((_, Some(&Symbol::Fixed(address)))) => address,
                Some((_, Some(&Symbol::Function(index)))) => self.function_address(index),
                Some((name, _)) => return Err(format!("`{name}` has no address to initialise with")),
            };
            let value = (base.wrapping_add(number) & initial.mask) >> initial.mask.trailing_zeros();
            bytes.extend(&value.to_le_bytes()[..variable.ty.bytes() as usize]);
        }
        match symbol {
            Symbol::Fixed(address) => self.memory.write(address, &bytes).map_err(|error| error.to_string()),
            _ if bytes.is_empty() => Ok(()),
            _ => Err("only `.global` and `.const` variables can be initialised".into()),
        }
    }

    fn function_address(&mut self, index: usize) -> u64 {
        self.address_taken.push(index);
        address::of_function(index)
    }

    /// Each function's callees. One more node, the last, stands for a call through a pointer.
    fn call_graph(&mut self, uses: &[Uses]) -> Vec<Vec<usize>> {
        let callees = |used: &Uses| {
            used.callees.iter().copied().chain(used.calls_indirectly.then_some(uses.len())).collect()
        };
        uses.iter().map(callees).chain([std::mem::take(&mut self.address_taken)]).collect()
    }

    fn kernel(
        &self,
        function: &syntax::Function,
        index: usize,
        slots: &BTreeSet<usize>,
        uses_heap: bool,
        program: &Arc<Program>,
    ) -> Decoded<Kernel> {
        let (mut shared, mut shared_bytes, mut shared_words) = (Vec::new(), 0u64, 0);
        for &slot in slots {
            let (size, align) = self.shared[slot];
            shared.push(SharedVariable { slot, offset: shared_words * size_of::<u128>(), size });
            shared_bytes = shared_bytes.next_multiple_of(align) + size;
            shared_words += (size as usize).div_ceil(size_of::<u128>());
        }
        if shared_bytes > LARGEST_SHARED {
            return Err(format!(
                "`{}` uses {shared_bytes} bytes of shared memory, of {LARGEST_SHARED}",
                function.name
            ));
        }
        Ok(Kernel {
            name: function.name.to_owned(),
            params: kernel_params(function)?,
            max_threads: function.max_threads,
            required_threads: function.required_threads,
            shared_bytes: shared_bytes as u32,
            uses_heap,
            shared,
            shared_words,
            program: Arc::clone(program),
            function: index,
        })
    }

    fn constant(&mut self, value: u64, wide: bool) -> Operand {
        let (low, high) = (value as u32, if wide { (value >> 32) as u32 } else { value as u32 });
        let rows = &mut self.program.constants;
        *self.constants.entry((u64::from(high) << 32 | u64::from(low), wide)).or_insert_with(|| {
            let operand = Operand::constant(rows.len(), wide);
            let row = Row(std::array::from_fn::<_, LANES, _>(|index| [low, high][index % 2]));
            rows.extend(std::iter::repeat_n(row, 1 + usize::from(wide)));
            operand
        })
    }

    /// Records a `.loc` (PTX 11.5.4).
    fn place_in_source(&mut self, position: Position, inlined_at: Option<Position>) -> u32 {
        let inlined_at =
            inlined_at.filter(|outer| outer.line != 0).map(|outer| match self.places.get(&outer) {
                Some(&known) => known,
                None => self.place_in_source(outer, None),
            });
        let index = self.program.places.len() as u32;
        self.program.places.push(SourcePosition { position, inlined_at });
        self.places.insert(position, index);
        index
    }
}

/// PTX 5.1.6.1.
fn kernel_params(function: &syntax::Function) -> Decoded<Vec<Param>> {
    let mut end = 0u64;
    let place = |param: &Variable| {
        let offset = end.next_multiple_of(param.align);
        end = offset.saturating_add(param.size());
        if end > LARGEST_PARAMS {
            return Err(format!("`{}` has more than {LARGEST_PARAMS} bytes of parameters", function.name));
        }
        Ok(Param { offset: offset as usize, size: param.size() as usize })
    };
    function.params.iter().map(place).collect()
}

fn reachable(graph: &[Vec<usize>], start: usize) -> FxHashSet<usize> {
    let (mut seen, mut work) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(node) = work.pop() {
        work.extend(graph[node].iter().filter(|&&next| seen.insert(next)));
    }
    seen
}
