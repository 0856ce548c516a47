//! The intermediate representation.
//!
//! A function is a control-flow graph over named [`Variable`]s, which are memory: an instruction
//! reaches one only through its address. [`Temp`]s hold scalars. Each is assigned once, before all its
//! uses, and is seen only in the graph that assigns it.
//!
//! An OpenMP construct is an instruction that owns nested graphs. The parameter `C` says which
//! constructs may still occur, and is [`Lowered`] once none can.

mod builder;
mod construct;
pub mod debug;
mod describe;
mod graph;
mod instruction;
mod nesting;
mod operand;
mod print;
mod reduction;
mod rewrite;
mod shape;
mod symbols;
mod uses;
mod variable;
mod visit;

pub use builder::Builder;
pub use construct::*;
pub use ferry_rules::{self as rules, Rules, Visibility};
pub use graph::*;
pub use instruction::*;
pub use operand::*;
pub use print::Names;
pub(crate) use print::{Subject, list_function};
pub use reduction::*;
pub(crate) use rewrite::{Rewrite, Rewriter};
pub use shape::*;
pub use symbols::*;
pub(crate) use uses::Uses;
pub use variable::*;

use std::sync::Arc;

use ferry_diagnostics::Span;
use index_vec::{IndexVec, define_index_type};
use indexmap::IndexMap;

define_index_type! { pub struct VariableId = u32; }
define_index_type! { pub struct Temp = u32; }
define_index_type! { pub struct BlockId = u32; }

/// Functions and globals are known by their linker symbols.
pub type Name = Arc<str>;

/// No construct is left.
#[derive(Clone, Copy, Debug)]
pub enum Lowered {}

/// What the printer and the verifier need to know about a construct.
pub trait Nested: Sized {
    /// The operands that are evaluated in the enclosing graph.
    fn operands(&self) -> Vec<&Operand>;
    fn graphs(&self) -> Vec<&Graph<Self>>;
    /// The line that heads its graphs in a listing.
    fn describe(&self, names: &Names) -> String;

    /// Says what is wrong with it, or with its standing directly inside `parent`.
    fn check_nesting(&self, _parent: Option<&Self>, _locals: &Locals) -> Result<(), String> {
        Ok(())
    }

    /// The variables from outside that its graphs may use. `None` if they may use all.
    fn imports(&self) -> Option<Vec<VariableId>> {
        None
    }
}

impl Nested for Lowered {
    fn operands(&self) -> Vec<&Operand> {
        match *self {}
    }

    fn graphs(&self) -> Vec<&Graph<Self>> {
        match *self {}
    }

    fn describe(&self, _: &Names) -> String {
        match *self {}
    }
}

#[derive(Clone, Debug)]
pub struct Module<C> {
    pub globals: IndexMap<Name, Global>,
    pub functions: IndexMap<Name, Function<C>>,
    /// Functions defined elsewhere. One that is only ever called need not be listed: a call carries
    /// its signature.
    pub declarations: IndexMap<Name, Declaration>,
    pub symbols: Symbols,
    /// Present only in a unit that is compiled for a debugger.
    pub debug: Option<Arc<debug::DebugInfo>>,
    /// Whether its unit requires `unified_shared_memory`.
    pub shares_memory: bool,
}

impl<C> Default for Module<C> {
    fn default() -> Self {
        Self {
            globals: IndexMap::new(),
            functions: IndexMap::new(),
            declarations: IndexMap::new(),
            symbols: Symbols::default(),
            debug: None,
            shares_memory: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    External,
    Weak,
    /// A body to inline or to compile for the device. Another unit holds the host's symbol.
    InlineOnly,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// The C variable that it is. `None` for string literals and the compiler's tables.
    pub source: Option<SourceVariable>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub size: u64,
    pub align: u64,
    /// `None` if it is defined elsewhere. Pieces are in order and disjoint, and the gaps are zero.
    pub contents: Option<Vec<Piece>>,
    pub is_constant: bool,
    pub instances: Instances,
    pub declare_target: bool,
}

impl Global {
    /// One of the compiler's own, filled with zeros.
    pub fn internal(size: u64, align: u64, instances: Instances) -> Self {
        let (source, linkage, contents) = (None, Linkage::Internal, Some(Vec::new()));
        Self {
            source,
            linkage,
            visibility: Visibility::Default,
            size,
            align,
            contents,
            is_constant: false,
            instances,
            declare_target: false,
        }
    }

    /// A table of the compiler's.
    pub fn constant(size: u64, align: u64, contents: Vec<Piece>) -> Self {
        Self { contents: Some(contents), is_constant: true, ..Self::internal(size, align, Instances::One) }
    }

    /// For the other objects of one executable or shared library, and none beyond it.
    pub fn hidden(self, linkage: Linkage) -> Self {
        Self { linkage, visibility: Visibility::Hidden, ..self }
    }

    pub fn c_string(text: &str) -> Self {
        let bytes = Piece { offset: 0, value: PieceValue::Bytes(text.as_bytes().to_vec()) };
        Self::constant(text.len() as u64 + 1, 1, vec![bytes])
    }

    /// The globals and functions whose addresses it holds from the start.
    pub fn addresses(&self) -> impl Iterator<Item = &Name> {
        self.contents.iter().flatten().filter_map(|piece| match &piece.value {
            PieceValue::Address { symbol, .. } => Some(symbol),
            PieceValue::Bytes(_) => None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instances {
    One,
    PerHostThread,
    /// In the device's shared memory, uninitialised.
    PerTeam,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub offset: u64,
    pub value: PieceValue,
}

impl Piece {
    /// The offset of the first byte after it.
    pub fn end(&self) -> u64 {
        match &self.value {
            PieceValue::Bytes(bytes) => self.offset + bytes.len() as u64,
            PieceValue::Address { .. } => self.offset + Scalar::Pointer.size(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PieceValue {
    Bytes(Vec<u8>),
    /// Of a global or a function.
    Address {
        symbol: Name,
        addend: i64,
    },
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub signature: Arc<Signature>,
    pub attributes: Attributes,
}

#[derive(Clone, Debug)]
pub struct Function<C> {
    /// As users know it: the C function that it is, or was outlined from.
    pub source_name: Name,
    pub span: Span,
    pub linkage: Linkage,
    pub attributes: Attributes,
    pub signature: Arc<Signature>,
    /// One for each argument of a call; see [`Signature`].
    pub parameters: Vec<Temp>,
    pub locals: Locals,
    pub body: Graph<C>,
}

impl<C> Function<C> {
    /// A part of `origin`, under the same rules.
    pub fn outlined<D>(origin: &Function<D>, span: Span, parameters: Vec<Temp>, builder: Builder<C>) -> Self {
        let attributes = Attributes { rules: origin.attributes.rules, ..Attributes::default() };
        Self { attributes, ..Self::internal(origin.source_name.clone(), span, parameters, builder) }
    }

    /// One of the compiler's own, with scalar parameters and no result.
    pub fn internal(source_name: Name, span: Span, parameters: Vec<Temp>, builder: Builder<C>) -> Self {
        let (locals, body) = builder.finish(None);
        let signature =
            Signature::of_scalars(None, parameters.iter().map(|parameter| locals.temps[*parameter]));
        let (linkage, attributes) = (Linkage::Internal, Attributes::default());
        Self { source_name, span, linkage, attributes, signature: signature.into(), parameters, locals, body }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub always_inline: bool,
    pub never_inline: bool,
    pub never_returns: bool,
    pub returns_twice: bool,
    /// This and the next hold the priority.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    /// `device_type(host)`.
    pub is_host_only: bool,
    /// `indirect`: the device may call it through the host's pointer to it.
    pub is_indirect: bool,
    pub visibility: Visibility,
    pub align: Option<u64>,
    pub rules: Rules,
    /// It is ferry's own code, so faults and debuggers show its caller's line.
    pub is_library: bool,
    pub kernel: Option<KernelEntry>,
}

/// An `I32` function of no arguments, whose calls become 0 on the host and 1 on the device.
pub const ON_DEVICE: &str = "__ferry_on_device";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelEntry {
    pub threads: ferry_abi::manifest::Threads,
    /// The pointer parameters, by index, whose memory no other pointer of the kernel reaches, or
    /// which no thread writes.
    pub unaliased: Vec<usize>,
    /// The pointer parameters, by index, that the kernel never writes through.
    pub read_only: Vec<usize>,
    /// The pointer parameters, by index, that are multiples of [`ferry_abi::manifest::Variant::ALIGNMENT`].
    pub aligned: Vec<usize>,
}

/// The variables and temps of a function, nested graphs included.
#[derive(Clone, Debug, Default)]
pub struct Locals {
    pub variables: IndexVec<VariableId, Variable>,
    pub temps: IndexVec<Temp, Scalar>,
}
