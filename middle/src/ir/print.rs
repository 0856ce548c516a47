//! The IR as text.
//!
//! `%3` is a temp, `$sum.2` the address of a variable, `@name` that of a global or function, and `b1` a
//! block. Blocks are listed in reverse postorder, without those that nothing reaches. What is usual, such
//! as external linkage or natural alignment, goes unsaid.

use std::fmt::{self, Display, Formatter};

use ferry_diagnostics::Span;

use super::*;

/// Spells the operands of one function.
pub struct Names<'a> {
    locals: &'a Locals,
}

impl<'a> Names<'a> {
    pub fn new(locals: &'a Locals) -> Self {
        Self { locals }
    }

    pub fn variable(&self, variable: VariableId) -> String {
        match &self.locals.variables[variable].source {
            Some(source) => format!("${}.{}", source.name, variable.index()),
            None => format!("${}", variable.index()),
        }
    }

    pub fn operand(&self, operand: &Operand) -> String {
        match operand {
            Operand::Temp(temp) => format!("%{}", temp.index()),
            Operand::Constant(constant) => constant.to_string(),
            Operand::Variable(variable) => self.variable(*variable),
            Operand::Global(name) | Operand::Function(name) => format!("@{name}"),
        }
    }

    fn typed(&self, operand: &Operand) -> String {
        format!("{} {}", operand.ty(self.locals), self.operand(operand))
    }

    fn list<'o>(&self, operands: impl IntoIterator<Item = &'o Operand>) -> String {
        commas(operands.into_iter().map(|operand| self.operand(operand)))
    }

    /// One line of a listing.
    pub fn instruction(&self, instruction: &Plain) -> String {
        let result = instruction.result.map(|temp| (temp.index(), self.locals.temps[temp]));
        let operation = self.operation(&instruction.operation, result.map(|(_, ty)| ty));
        match result {
            Some((temp, ty)) => format!("%{temp}: {ty} = {operation}"),
            None => operation,
        }
    }

    fn operation(&self, operation: &Operation, result: Option<Scalar>) -> String {
        let operands = self.list(operation.operands());
        match operation {
            Operation::Unary(op, _) => format!("{} {operands}", snake_case(op)),
            Operation::Binary(op, ..) => format!("{} {operands}", snake_case(op)),
            Operation::Compare(predicate, left, _) => {
                format!("{} {} {operands}", snake_case(predicate), left.ty(self.locals))
            }
            Operation::Cast(cast, value) => format!("{} {}", snake_case(cast), self.typed(value)),
            Operation::Select { .. } => format!("select {operands}"),
            Operation::Offset { base, index, scale } => {
                let scale = if *scale == 1 { String::new() } else { format!(" * {scale}") };
                format!("offset {} + {}{scale}", self.operand(base), self.operand(index))
            }
            Operation::Load { access, .. } => format!("load {operands}{}", access_notes(*access, result)),
            Operation::Store { address, value, access } => {
                let notes = access_notes(*access, Some(value.ty(self.locals)));
                format!("store {}, {}{notes}", self.operand(address), self.typed(value))
            }
            Operation::Copy { align, .. } => format!("copy {operands} [align {align}]"),
            Operation::Fill { align, .. } => format!("fill {operands} [align {align}]"),
            Operation::Atomic { address, operation: atomic, order } => {
                let name = match atomic {
                    AtomicOp::Load => "load".into(),
                    AtomicOp::Store(_) => "store".into(),
                    AtomicOp::Modify(modify, _) => snake_case(modify),
                    AtomicOp::CompareExchange { .. } => "compare_exchange".into(),
                };
                let values = operation.operands().into_iter().skip(1).map(|value| self.typed(value));
                let operands = commas(std::iter::once(self.operand(address)).chain(values));
                format!("atomic {name} {operands} [{}]", snake_case(order))
            }
            Operation::Fence(order) => format!("fence [{}]", snake_case(order)),
            Operation::Call(call) if let Some((probe, operands)) = call.as_probe() => {
                format!("probe {} {}", snake_case(&probe), self.list(operands))
            }
            Operation::Call(call) => {
                let arguments = call.arguments.iter().map(|argument| self.operand(argument));
                format!("call {}{}", self.operand(&call.callee), argument_list(&call.signature, arguments))
            }
            Operation::Intrinsic(Intrinsic::VaArg(passed), _) => format!("va_arg({operands}) as {passed}"),
            Operation::Intrinsic(Intrinsic::Barrier { aligned }, _) => {
                format!("barrier(){}", notes([aligned.then(|| "aligned".into())]))
            }
            Operation::Intrinsic(intrinsic, _) => format!("{}({operands})", snake_case(intrinsic)),
            Operation::Allocate(variable) => format!("allocate {}", self.variable(*variable)),
            Operation::Release(variable) => format!("release {}", self.variable(*variable)),
            Operation::Bind(variable, _) => format!("bind {}, {operands}", self.variable(*variable)),
        }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        let label = |block: &BlockId| format!("b{}", block.index());
        match terminator {
            Terminator::Jump(target) => format!("jump {}", label(target)),
            Terminator::Branch { condition, then, otherwise } => {
                format!("branch {}, {}, {}", self.operand(condition), label(then), label(otherwise))
            }
            Terminator::Switch { value, cases, default } => {
                let constant = |bits| Constant::new(value.ty(self.locals), bits);
                let cases =
                    cases.iter().map(|(bits, block)| format!("{}: {}", constant(*bits), label(block)));
                let cases = commas(cases.chain([format!("default: {}", label(default))]));
                format!("switch {} {{ {cases} }}", self.typed(value))
            }
            Terminator::Return(Some(value)) => format!("return {}", self.operand(value)),
            Terminator::Return(None) => "return".into(),
            Terminator::Unreachable => "unreachable".into(),
        }
    }

    fn declaration(&self, id: VariableId) -> String {
        let variable = &self.locals.variables[id];
        let contents = match (variable.scalar, variable.size) {
            (Some(scalar), _) => scalar.to_string(),
            (None, Size::Fixed(bytes)) => format!("{bytes} bytes"),
            (None, Size::Dynamic(bytes)) => format!("{} bytes", self.variable(bytes)),
        };
        let notes = notes([
            (variable.scalar.map(Scalar::size) != Some(variable.align))
                .then(|| format!("align {}", variable.align)),
            variable.source.as_ref().is_some_and(|source| source.is_restrict).then(|| "restrict".into()),
            (variable.sharing != Sharing::Declared).then(|| snake_case(&variable.sharing)),
            variable.pin.map(|pin| format!("pinned {}", snake_case(&pin.memory))),
        ]);
        let keyword = if variable.is_alias { "alias" } else { "variable" };
        format!("{keyword} {}: {contents}{notes}", self.variable(id))
    }

    fn list_graph<C: Nested>(&self, graph: &Graph<C>, indent: &str, lines: &mut Vec<Line>) {
        let ways_in = graph.ways_in();
        for id in graph.reverse_postorder() {
            let block = &graph.blocks[id];
            let subject = |index, result| Subject::Instruction {
                position: indent.is_empty().then_some((id, index)),
                result,
            };
            let label =
                Subject::Label { block: id, is_nested: !indent.is_empty(), has_one_way_in: ways_in[id] == 1 };
            lines.push(Line { text: format!("{indent}b{}:", id.index()), span: None, subject: label });
            for (index, instruction) in block.instructions.iter().enumerate() {
                match instruction {
                    Instruction::Plain(plain) => lines.push(Line {
                        text: format!("{indent}  {}", self.instruction(plain)),
                        span: Some(plain.span),
                        subject: subject(index, plain.result),
                    }),
                    Instruction::Construct(construct) => {
                        let text = format!("{indent}  {}", construct.describe(self));
                        let mut line = Line { text, span: None, subject: subject(index, None) };
                        for nested in construct.graphs() {
                            line.text += " {";
                            lines.push(line);
                            self.list_graph(nested, &format!("{indent}    "), lines);
                            line = Line::bare(format!("{indent}  }}"));
                        }
                        lines.push(line);
                    }
                }
            }
            lines.push(Line {
                text: format!("{indent}  {}", self.terminator(&block.terminator)),
                span: Some(block.span),
                subject: subject(block.instructions.len(), None),
            });
        }
    }
}

/// A line of a listing.
pub(crate) struct Line {
    pub text: String,
    /// The source of the plain instruction or terminator on it.
    pub span: Option<Span>,
    pub subject: Subject,
}

/// What a line stands for, so that a dump can write an analysis's findings beside it.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Nothing,
    Function,
    Variable(VariableId),
    Label {
        block: BlockId,
        is_nested: bool,
        has_one_way_in: bool,
    },
    Instruction {
        /// Its block and its index there, unless it is in a nested graph. The terminator has the last index.
        position: Option<(BlockId, usize)>,
        result: Option<Temp>,
    },
}

impl Line {
    fn bare(text: String) -> Self {
        Self { text, span: None, subject: Subject::Nothing }
    }
}

impl<C: Nested> Module<C> {
    /// Each line, with the source of the plain instruction or terminator on it.
    pub fn listing(&self) -> Vec<(String, Option<Span>)> {
        let globals = self.globals.iter().map(|(name, global)| format!("global @{name}: {global}"));
        let declarations = self.declarations.iter().map(|(name, Declaration { signature, attributes })| {
            format!("declare @{name}{signature}{}", notes(attribute_notes(attributes)))
        });
        let aliases = self.symbols.aliases.iter().map(|(name, alias)| {
            format!("alias @{name} = @{}{}", alias.target, notes([linkage_note(alias.linkage)]))
        });
        let mut lines: Vec<_> = globals.chain(declarations).chain(aliases).map(|text| (text, None)).collect();
        for (name, function) in &self.functions {
            lines.extend((!lines.is_empty()).then(Default::default));
            lines.extend(list_function(name, function).into_iter().map(|line| (line.text, line.span)));
        }
        lines
    }
}

impl<C: Nested> Display for Module<C> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.listing().iter().try_for_each(|(text, _)| writeln!(f, "{text}"))
    }
}

/// Under its source name, since only the module knows its symbol.
impl<C: Nested> Display for Function<C> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        list_function(&self.source_name, self).iter().try_for_each(|line| writeln!(f, "{}", line.text))
    }
}

pub(crate) fn list_function<C: Nested>(name: &str, function: &Function<C>) -> Vec<Line> {
    let names = Names::new(&function.locals);
    let parameters = function.parameters.iter().map(|&temp| names.operand(&temp.into()));
    let (parameters, result) = (argument_list(&function.signature, parameters), result(&function.signature));
    let notes =
        notes([linkage_note(function.linkage)].into_iter().chain(attribute_notes(&function.attributes)));
    let text = format!("function @{name}{parameters}{result}{notes} {{");
    let mut lines = vec![Line { text, span: None, subject: Subject::Function }];
    lines.extend(function.locals.variables.indices().map(|variable| Line {
        text: format!("  {}", names.declaration(variable)),
        span: None,
        subject: Subject::Variable(variable),
    }));
    names.list_graph(&function.body, "", &mut lines);
    lines.push(Line::bare("}".into()));
    lines
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let notes = notes([
            Some(format!("align {}", self.align)),
            linkage_note(self.linkage),
            visibility_note(self.visibility),
            self.is_constant.then(|| "constant".into()),
            (self.instances != Instances::One).then(|| snake_case(&self.instances)),
            self.declare_target.then(|| "declare_target".into()),
        ]);
        write!(f, "{} bytes{notes}", self.size)?;
        match self.contents.as_deref() {
            None => Ok(()),
            Some([]) => write!(f, " = zero"),
            Some(pieces) => write!(f, " = {{ {} }}", commas(pieces.iter().map(Piece::to_string))),
        }
    }
}

impl Display for Piece {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}: ", self.offset)?;
        match &self.value {
            PieceValue::Bytes(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            PieceValue::Address { symbol, addend: 0 } => write!(f, "@{symbol}"),
            PieceValue::Address { symbol, addend } => write!(f, "@{symbol}{addend:+}"),
        }
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if *self == Self::Pointer { f.write_str("ptr") } else { f.write_str(&snake_case(self)) }
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(f, "{}", self.bits != 0),
            Scalar::Pointer if self.bits == 0 => f.write_str("null"),
            Scalar::F32 => write!(f, "{:?}", f32::from_bits(self.bits as u32)),
            Scalar::F64 => write!(f, "{:?}", f64::from_bits(self.bits as u64)),
            Scalar::Pointer | Scalar::F80 | Scalar::F128 => write!(f, "{:#x}", self.bits),
            _ => write!(f, "{}", self.signed()),
        }
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let parameters = self.parameters.iter().map(Passed::to_string).collect();
        write!(f, "({}){}", with_ellipsis(self, parameters), result(self))
    }
}

impl Display for Passed {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Scalar(ty, Extension::None) => write!(f, "{ty}"),
            Self::Scalar(ty, Extension::Sign) => write!(f, "signed {ty}"),
            Self::Scalar(ty, Extension::Zero) => write!(f, "unsigned {ty}"),
            Self::Aggregate(Shape { size, is_complex: true, .. }) => write!(f, "complex<{size}>"),
            Self::Aggregate(Shape { size, .. }) => write!(f, "record<{size}>"),
        }
    }
}

/// Such as `(result %0, i32 %1, ..., f64 2.5)`.
fn argument_list(signature: &Signature, mut arguments: impl Iterator<Item = String>) -> String {
    let returns_aggregate = matches!(signature.result, Some(Passed::Aggregate(_)));
    let result = returns_aggregate.then(|| format!("result {}", arguments.next().unwrap_or_default()));
    let typed = signature.parameters.iter().zip(arguments).map(|(passed, name)| format!("{passed} {name}"));
    let rest = Some(with_ellipsis(signature, typed.collect())).filter(|rest| !rest.is_empty());
    format!("({})", commas(result.into_iter().chain(rest)))
}

fn with_ellipsis(signature: &Signature, mut parameters: Vec<String>) -> String {
    if let Some(named) = signature.named_parameters {
        parameters.insert(named.min(parameters.len()), "...".into());
    }
    commas(parameters)
}

fn result(signature: &Signature) -> String {
    signature.result.as_ref().map_or_else(String::new, |result| format!(" -> {result}"))
}

fn access_notes(access: Access, ty: Option<Scalar>) -> String {
    notes([
        (ty.map(Scalar::size) != Some(access.align)).then(|| format!("align {}", access.align)),
        access.is_volatile.then(|| "volatile".into()),
        access.is_typed.then(|| "typed".into()),
    ])
}

fn linkage_note(linkage: Linkage) -> Option<String> {
    (linkage != Linkage::External).then(|| snake_case(&linkage))
}

fn visibility_note(visibility: Visibility) -> Option<String> {
    (visibility != Visibility::Default).then(|| snake_case(&visibility))
}

fn attribute_notes(attributes: &Attributes) -> Vec<Option<String>> {
    let flags = [
        (attributes.kernel.is_some(), "kernel"),
        (attributes.always_inline, "always_inline"),
        (attributes.never_inline, "never_inline"),
        (attributes.never_returns, "never_returns"),
        (attributes.returns_twice, "returns_twice"),
        (attributes.constructor.is_some(), "constructor"),
        (attributes.destructor.is_some(), "destructor"),
        (attributes.is_library, "library"),
        (attributes.rules.forbids_contraction, "no_contraction"),
        (attributes.rules.uses_environment(), "uses_environment"),
    ];
    let mut notes = flags.map(|(is_set, name)| is_set.then(|| name.into())).to_vec();
    notes.push(visibility_note(attributes.visibility));
    if let Some(kernel) = &attributes.kernel {
        for (name, indices) in [("unaliased", &kernel.unaliased), ("read_only", &kernel.read_only)] {
            notes.push(
                (!indices.is_empty())
                    .then(|| format!("{name}({})", commas(indices.iter().map(usize::to_string)))),
            );
        }
    }
    notes
}

/// Such as ` [align 4, volatile]`, or nothing if no note is present.
fn notes(notes: impl IntoIterator<Item = Option<String>>) -> String {
    let list = commas(notes.into_iter().flatten());
    if list.is_empty() { list } else { format!(" [{list}]") }
}

fn commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// The name of an enum's variant, without its fields: `SignedAdd` is spelt `signed_add`.
fn snake_case(variant: &impl fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
