//! Adds the checks of `-fsanitize=undefined` to host code. GCC's library for that sanitizer reports what they find.
//!
//! ```c
//! n + 1   // becomes: if (it overflows) __ubsan_handle_add_overflow(&site, n, 1); then the sum, wrapped
//! ```

use ferry_diagnostics::Sources;
use indexmap::IndexMap;

use crate::ir::*;
use crate::lower::overflow::wrapping;

/// `None` if no function asks for the checks.
pub fn watch_undefined(module: &Module<Lowered>, sources: &Sources) -> Option<Module<Lowered>> {
    let mut watched = None;
    for (name, function) in module.functions.iter().filter(|(_, it)| it.attributes.rules.sanitizes_undefined)
    {
        let Module { globals, functions, .. } = watched.get_or_insert_with(|| module.clone());
        let rewriter = Rewriter::new(&function.locals, function.span);
        let stops = function.attributes.rules.stops_at_undefined;
        let mut watcher = Watcher { rewriter, globals, stops, sources };
        let parameters = watcher.rewriter.parameters(&function.parameters);
        watcher.body(&function.body);
        functions[name] = watcher.rewriter.finish(function, parameters);
    }
    watched
}

struct Watcher<'a> {
    rewriter: Rewriter<'a, Lowered>,
    globals: &'a mut IndexMap<Name, Global>,
    /// Whether a report ends the program.
    stops: bool,
    sources: &'a Sources,
}

impl<'a> Rewrite<'a, Lowered, Lowered> for Watcher<'a> {
    fn rewriter(&mut self) -> &mut Rewriter<'a, Lowered> {
        &mut self.rewriter
    }

    fn construct(&mut self, construct: &'a Lowered) {
        match *construct {}
    }

    fn plain(&mut self, plain: &'a Plain) {
        let operation = self.rewriter.operation(&plain.operation);
        match &operation {
            Operation::Binary(op, left, right) => {
                let result = self.binary(*op, left, right);
                return self.rewriter.define(plain.result, result);
            }
            Operation::Load { address, access } => {
                let ty = self.rewriter.source.temps[plain.result.expect("a load has a result")];
                self.access(address, access.align, ty, false);
            }
            Operation::Store { address, value, access } => {
                self.access(address, access.align, self.rewriter.builder.type_of(value), true);
            }
            _ => {}
        }
        self.rewriter.emit(plain.result, operation);
    }
}

impl Watcher<'_> {
    fn binary(&mut self, op: BinaryOp, left: &Operand, right: &Operand) -> Operand {
        use BinaryOp::*;
        let builder = &mut self.rewriter.builder;
        let ty = builder.type_of(left);
        let bits = 8 * ty.size() as i64;
        if let Some((result, overflows)) = wrapping(builder, op, left, right) {
            let handler = match op {
                SignedAdd => "add_overflow",
                SignedSubtract => "sub_overflow",
                _ => "mul_overflow",
            };
            self.report(overflows, handler, &[ty], &[], &[left, right]);
            return result;
        }
        match op {
            SignedDivide | SignedRemainder | UnsignedDivide | UnsignedRemainder => {
                let mut is_wrong = builder.is_zero(right);
                if matches!(op, SignedDivide | SignedRemainder) {
                    let least = Operand::Constant(Constant::new(ty, 1 << (bits - 1)));
                    let is_least = builder.compare(Predicate::Equal, left, least);
                    let negates = builder.compare(Predicate::Equal, right, Operand::integer(ty, -1));
                    let overflows = builder.select(negates, is_least, Operand::bool(false));
                    is_wrong = builder.binary(Or, is_wrong, overflows);
                }
                self.report(is_wrong, "divrem_overflow", &[ty], &[], &[left, right]);
            }
            ShiftLeft | SignedShiftRight | UnsignedShiftRight => {
                let most = Operand::integer(ty, bits - 1);
                let is_wrong = builder.compare(Predicate::UnsignedLess, &most, right);
                // The program goes on with what the processor would make of it.
                let count = builder.binary(And, right, most);
                self.report(is_wrong, "shift_out_of_bounds", &[ty, ty], &[], &[left, right]);
                return self.rewriter.builder.binary(op, left, count);
            }
            _ => {}
        }
        self.rewriter.builder.binary(op, left, right)
    }

    fn access(&mut self, address: &Operand, align: u64, ty: Scalar, is_store: bool) {
        if matches!(address, Operand::Variable(_) | Operand::Global(_)) {
            return;
        }
        let builder = &mut self.rewriter.builder;
        let number = builder.cast(Cast::Reinterpret, address, Scalar::I64);
        let excess = builder.binary(BinaryOp::And, &number, Operand::size(align - 1));
        let (is_null, is_misaligned) = (builder.is_zero(&number), builder.is_nonzero(excess));
        let is_wrong = builder.binary(BinaryOp::Or, is_null, is_misaligned);
        let details = [align.trailing_zeros() as u8, is_store.into()];
        self.report(is_wrong, "type_mismatch_v1", &[ty], &details, &[&number]);
    }

    /// Calls the handler if `is_wrong` holds. It gets a record of the place, `types` and `details`, and then `values`.
    fn report(
        &mut self,
        is_wrong: Operand,
        handler: &str,
        types: &[Scalar],
        details: &[u8],
        values: &[&Operand],
    ) {
        if is_wrong == Operand::bool(false) {
            return;
        }
        let site = Operand::Global(self.site(types, details));
        let ending = if self.stops { "_abort" } else { "" };
        self.rewriter.builder.when(is_wrong, |builder| {
            // A value travels in a word, or by its address if it is wider.
            let values = values.iter().map(|&value| match builder.type_of(value) {
                Scalar::I128 => builder.spill(value).into(),
                _ => builder.resize(value, Scalar::I64, false),
            });
            let arguments = [site].into_iter().chain(values).collect();
            builder.call(&format!("__ubsan_handle_{handler}{ending}"), arguments);
        });
    }

    fn site(&mut self, types: &[Scalar], details: &[u8]) -> Name {
        let span = self.rewriter.builder.span;
        let (path, position) = (self.sources.path(span), self.sources.position(span));
        let file = self.add(format!("ferry.file.{}", span.file.index()), Global::c_string(&path));
        let address = |symbol| PieceValue::Address { symbol, addend: 0 };
        let place = PieceValue::Bytes([position.line, position.column].map(u32::to_le_bytes).concat());
        let mut fields = vec![address(file), place];
        fields
            .extend(types.iter().map(|ty| address(self.add(format!("ferry.type.{ty:?}"), descriptor(*ty)))));
        fields.extend((!details.is_empty()).then(|| PieceValue::Bytes(details.into())));
        let pieces =
            Vec::from_iter((0..).step_by(8).zip(fields).map(|(offset, value)| Piece { offset, value }));
        // The library marks the record, so as to report each place once.
        let record = Global { is_constant: false, ..Global::constant(8 * pieces.len() as u64, 8, pieces) };
        self.add(format!("ferry.site.{}", self.globals.len()), record)
    }

    fn add(&mut self, name: String, global: Global) -> Name {
        let name = Name::from(name);
        self.globals.insert(name.clone(), global);
        name
    }
}

/// A type as the library wants it: a kind, an integer's width and sign, and a name. The IR has no sign, so each
/// integer is shown as the signed one.
fn descriptor(ty: Scalar) -> Global {
    const INTEGER: u16 = 0;
    const OTHER: u16 = 0xffff;
    let name = match ty {
        Scalar::Bool | Scalar::I8 => "char",
        Scalar::I16 => "short",
        Scalar::I32 => "int",
        Scalar::I64 => "long",
        Scalar::I128 => "__int128",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::F80 => "long double",
        Scalar::F128 => "_Float128",
        Scalar::Pointer => "void *",
    };
    let width_and_sign = ((8 * ty.size()).trailing_zeros() as u16) << 1 | 1;
    let head = [if ty.is_integer() { INTEGER } else { OTHER }, width_and_sign].map(u16::to_le_bytes).concat();
    let bytes = [head, format!("'{name}'\0").into_bytes()].concat();
    Global::constant(bytes.len() as u64, 2, vec![Piece { offset: 0, value: PieceValue::Bytes(bytes) }])
}
