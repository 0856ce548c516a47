//! Probes for what the C library and OpenMP's routines do with their arguments.
//!
//! On the host, the checker notices a library's other writes by the values that they leave.

use ferry_abi::check::{Declared, LockScope, Probe};

use super::{Instrumenter, null};
use crate::ir::*;

/// How many bytes a function uses at a pointer.
#[derive(Clone, Copy)]
enum Length {
    Fixed(u64),
    Argument(usize),
    Product(usize, usize),
    /// The length of the string at this argument, with its terminator.
    String(usize),
    /// The length of the string at the first of these arguments, but no more than the second says.
    Prefix(usize, usize),
}

use Length::{Argument, Fixed, Prefix, Product};

/// The pointer arguments that a function reads and writes, by their positions. It copies what may be
/// whole objects, since those have padding.
fn accesses(function: &str) -> &'static [(Probe, usize, Length)] {
    use Probe::{Copy, Read, Write};
    match function {
        "strlen" | "strchr" | "strrchr" | "strdup" | "puts" | "fputs" | "atoi" | "atol" | "atoll"
        | "atof" => &[(Read, 0, Length::String(0))],
        "strnlen" | "strndup" => &[(Read, 0, Prefix(0, 1))],
        "strncmp" | "strncasecmp" => &[(Read, 0, Prefix(0, 2)), (Read, 1, Prefix(1, 2))],
        "strcmp" | "strcasecmp" | "strstr" => &[(Read, 0, Length::String(0)), (Read, 1, Length::String(1))],
        "strcpy" => &[(Read, 1, Length::String(1)), (Write, 0, Length::String(1))],
        "strcat" => &[(Read, 0, Length::String(0)), (Read, 1, Length::String(1))],
        "strncpy" => &[(Read, 1, Prefix(1, 2)), (Write, 0, Argument(2))],
        "memcmp" => &[(Copy, 0, Argument(2)), (Copy, 1, Argument(2))],
        "fwrite" => &[(Copy, 0, Product(1, 2))],
        "write" => &[(Copy, 1, Argument(2))],
        "qsort" => &[(Copy, 0, Product(1, 2)), (Write, 0, Product(1, 2))],
        "frexp" | "frexpf" | "modff" | "lgamma_r" | "lgammaf_r" => &[(Write, 1, Fixed(4))],
        "modf" => &[(Write, 1, Fixed(8))],
        "remquo" | "remquof" => &[(Write, 2, Fixed(4))],
        "sincos" => &[(Write, 1, Fixed(8)), (Write, 2, Fixed(8))],
        "sincosf" => &[(Write, 1, Fixed(4)), (Write, 2, Fixed(4))],
        "omp_get_schedule" => &[(Write, 0, Fixed(4)), (Write, 1, Fixed(4))],
        "omp_init_lock" | "omp_init_lock_with_hint" => &[(Write, 0, Fixed(4))],
        "omp_init_nest_lock" | "omp_init_nest_lock_with_hint" => &[(Write, 0, Fixed(16))],
        // A lock that is not mapped, or was never initialised, shows here.
        "omp_set_lock" | "omp_test_lock" | "omp_set_nest_lock" | "omp_test_nest_lock" => {
            &[(Probe::AtomicRead, 0, Fixed(4))]
        }
        _ if parses_number(function) => &[(Write, 1, Fixed(8))],
        _ => &[],
    }
}

/// `strtol` and its like, also under the names that glibc's headers give them.
fn parses_number(function: &str) -> bool {
    let suffix = function.trim_start_matches("__isoc23_").strip_prefix("strto");
    matches!(suffix, Some("l" | "ll" | "ul" | "ull" | "f" | "d"))
}

/// Whether it may do more with its pointer arguments than the checker hears of otherwise.
fn may_use_pointers(function: &str) -> bool {
    let is_known = matches!(function, "free" | "realloc" | "memchr" | "printf" | "fprintf" | "GOMP_free")
        || function.starts_with("omp_");
    !is_known && !function.starts_with("__ferry_") && accesses(function).is_empty()
}

/// The size of the block that a function returns, and whether that has a value.
fn allocation(function: &str) -> Option<(Length, bool)> {
    Some(match function {
        "malloc" | "valloc" | "omp_alloc" => (Argument(0), false),
        "aligned_alloc" | "memalign" | "omp_aligned_alloc" => (Argument(1), false),
        "calloc" | "omp_calloc" => (Product(0, 1), true),
        "realloc" | "omp_realloc" | "GOMP_alloc" => (Argument(1), true),
        "omp_aligned_calloc" => (Product(1, 2), true),
        _ => return None,
    })
}

impl Instrumenter<'_> {
    /// The callee's name, unless the program defines it.
    fn library_function<'c>(&self, call: &'c Call) -> Option<&'c str> {
        call.callee_name().filter(|name| !self.program.functions.contains_key(*name)).map(|name| &**name)
    }

    pub(super) fn before_library_call(&mut self, call: &Call) {
        let Some(function) = self.library_function(call) else { return };
        for (probe, argument, length) in accesses(function) {
            self.argument_access(*probe, call, *argument, *length);
        }
        for argument in self.printed_strings(function, call) {
            self.argument_access(Probe::Read, call, argument, Length::String(argument));
        }
        if may_use_pointers(function) {
            for address in
                (0..call.arguments.len()).filter_map(|it| self.pointer(call, it)).collect::<Vec<_>>()
            {
                self.access(Probe::Write, &address, Operand::size(0));
            }
        }
        match (function, self.pointer(call, 0)) {
            ("free" | "realloc" | "omp_free" | "omp_realloc" | "GOMP_free", Some(block)) => {
                self.probe(Probe::Free, block, Operand::i64(0), null());
            }
            // The runtime tells what these allocate, copy or free, and this tells where the call is.
            (
                "omp_target_memcpy"
                | "omp_target_memcpy_rect"
                | "omp_target_memcpy_async"
                | "omp_target_memcpy_rect_async"
                | "omp_target_alloc"
                | "omp_target_free",
                _,
            ) => self.mark(Probe::Write),
            ("omp_unset_lock" | "omp_unset_nest_lock", Some(lock)) => {
                self.lock(Probe::Unlock, lock, LockScope::Memory)
            }
            _ => {}
        }
    }

    pub(super) fn after_library_call(&mut self, call: &Call, result: Option<&Operand>) {
        let Some(function) = self.library_function(call) else { return };
        let block = result.filter(|result| self.builder.type_of(result) == Scalar::Pointer);
        if let (Some(block), Some((length, is_written))) = (block, allocation(function))
            && let Some(bytes) = self.length(call, length)
        {
            let written = if is_written { Declared::WRITTEN } else { Declared::empty() };
            self.declare_block(block, bytes, Declared::HEAP | written);
        }
        match (function, self.pointer(call, 0), result) {
            ("strcat", ..) => self.argument_access(Probe::Write, call, 0, Length::String(0)),
            ("memchr", Some(start), Some(_)) => {
                let Some(found) = block else { return };
                self.unless_zero(found, |this| this.read_through(&start, found));
                let is_absent = self.builder.is_zero(found);
                self.unless_zero(&is_absent, |this| this.argument_access(Probe::Read, call, 0, Argument(2)));
            }
            (_, Some(start), Some(value)) if parses_number(function) && self.pointer(call, 1).is_some() => {
                // The program may not have asked where the number ends, so a second call does.
                let (end, mut again) = (self.builder.spill(null()), call.clone());
                again.arguments[1] = end.into();
                self.builder.value(self.builder.type_of(value), Operation::Call(again));
                let end = self.builder.read(end);
                self.unless_zero(&end, |this| this.read_through(&start, &end));
            }
            ("omp_set_lock" | "omp_set_nest_lock", Some(lock), _) => {
                self.lock(Probe::Lock, lock, LockScope::Memory)
            }
            ("omp_test_lock" | "omp_test_nest_lock", Some(lock), Some(is_taken)) => {
                self.unless_zero(is_taken, |this| this.lock(Probe::Lock, lock, LockScope::Memory));
            }
            ("posix_memalign", Some(cell), Some(error)) => {
                let (succeeded, bytes) = (self.builder.is_zero(error), self.length(call, Argument(2)));
                let Some(bytes) = bytes else { return };
                self.unless_zero(&succeeded, |this| {
                    let block = this.builder.load(Scalar::Pointer, cell);
                    this.declare_block(&block, bytes, Declared::HEAP);
                });
            }
            _ => {}
        }
    }

    fn argument_access(&mut self, probe: Probe, call: &Call, argument: usize, length: Length) {
        let Some(address) = self.pointer(call, argument) else { return };
        self.unless_zero(&address, |this| {
            // Measuring the string would follow a bad pointer before any probe has seen it.
            let most = match (probe, length) {
                (Probe::Read, Length::String(_)) => Some(Operand::size(1)),
                (Probe::Read, Prefix(_, most)) => this.length(call, Argument(most)),
                _ => None,
            };
            if let Some(most) = most {
                this.unless_zero(&most, |this| this.access(probe, &address, Operand::size(1)));
            }
            let Some(bytes) = this.length(call, length) else { return };
            // To the checker, a write of zero bytes means the rest of the object.
            this.unless_zero(&bytes.clone(), |this| match probe {
                Probe::Copy => this.probe(probe, null(), bytes, address.clone()),
                _ => this.access(probe, &address, bytes),
            });
        });
    }

    fn read_through(&mut self, first: &Operand, last: &Operand) {
        let [from, to] = [first, last].map(|it| self.builder.cast(Cast::Reinterpret, it, Scalar::I64));
        let distance = self.builder.binary(BinaryOp::Subtract, to, from);
        let bytes = self.builder.binary(BinaryOp::Add, distance, Operand::size(1));
        self.access(Probe::Read, first, bytes);
    }

    /// A program may declare a library's function with other types, so none is taken for granted.
    fn pointer(&self, call: &Call, argument: usize) -> Option<Operand> {
        call.arguments.get(argument).filter(|it| self.builder.type_of(it) == Scalar::Pointer).cloned()
    }

    fn length(&mut self, call: &Call, length: Length) -> Option<Operand> {
        Some(match length {
            Fixed(bytes) => Operand::size(bytes),
            Argument(index) => {
                let count = call.arguments.get(index).filter(|it| self.builder.type_of(it).is_integer())?;
                self.builder.resize(count, Scalar::I64, false)
            }
            Product(size, count) => {
                let (size, count) = (self.length(call, Argument(size))?, self.length(call, Argument(count))?);
                self.builder.binary(BinaryOp::Multiply, size, count)
            }
            Prefix(..) if self.program.functions.contains_key("strnlen") => return None,
            Prefix(index, most) => {
                let (string, most) = (self.pointer(call, index)?, self.length(call, Argument(most))?);
                let characters = self.builder.call_for(Scalar::I64, "strnlen", vec![string, most.clone()]);
                let spare = self.builder.binary(BinaryOp::Subtract, most, &characters);
                let is_terminated = self.builder.is_nonzero(spare);
                let terminator = self.builder.resize(is_terminated, Scalar::I64, false);
                self.builder.binary(BinaryOp::Add, characters, terminator)
            }
            Length::String(_) if self.program.functions.contains_key("strlen") => return None,
            Length::String(index) => {
                let characters =
                    self.builder.call_for(Scalar::I64, "strlen", vec![self.pointer(call, index)?]);
                self.builder.binary(BinaryOp::Add, characters, Operand::size(1))
            }
        })
    }

    /// The arguments that a constant format prints whole with `%s`.
    fn printed_strings(&self, function: &str, call: &Call) -> Vec<usize> {
        let position = match function {
            "printf" => 0,
            "fprintf" | "sprintf" => 1,
            "snprintf" => 2,
            _ => return Vec::new(),
        };
        let format = match call.arguments.get(position) {
            Some(Operand::Global(name)) => self.globals.get(name).filter(|global| global.is_constant),
            _ => None,
        };
        match format.and_then(|global| global.contents.as_deref()) {
            Some([Piece { value: PieceValue::Bytes(text), .. }]) => string_conversions(text, position + 1),
            _ => Vec::new(),
        }
    }
}

/// C11 7.21.6.1. A precision lets the array lack its terminator, and `$` reorders the arguments.
fn string_conversions(format: &[u8], mut argument: usize) -> Vec<usize> {
    let (mut found, mut rest) = (Vec::new(), format);
    while let Some(start) = rest.iter().position(|byte| *byte == b'%') {
        rest = &rest[start + 1..];
        let Some(end) = rest.iter().position(|byte| !b"-+ #0123456789.*'hlLjzt".contains(byte)) else {
            break;
        };
        let (modifiers, conversion) = (&rest[..end], rest[end]);
        argument += modifiers.iter().filter(|byte| **byte == b'*').count();
        match conversion {
            b'$' => return Vec::new(),
            b's' if !modifiers.contains(&b'.') && !modifiers.contains(&b'l') => found.push(argument),
            _ => {}
        }
        argument += usize::from(!b"%m".contains(&conversion));
        rest = &rest[end + 1..];
    }
    found
}

#[cfg(test)]
mod tests {
    use super::string_conversions;

    #[test]
    fn only_whole_strings_count() {
        assert_eq!(string_conversions(b"%d%% %-8s %.3s %*d %s %ls%", 1), [2, 6]);
        assert!(string_conversions(b"%s %1$s", 1).is_empty());
    }
}
