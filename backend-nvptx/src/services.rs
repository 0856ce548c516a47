//! The C functions that the CUDA driver serves, through the system calls of the PTX Writer's Guide to
//! Interoperability, and the GPU's clock.

use ferry_backend_llvm::{Body, Part, Result, Value};
use ferry_middle::ir::{Call, Global, Operand, PieceValue, Scalar, Signature};
use inkwell::module::Linkage;

use crate::refuse::unsupported;

/// `vprintf` prints the conversions after these as they are written.
const MAX_PRINTF_ARGUMENTS: usize = 32;

/// `%globaltimer` counts nanoseconds.
const SECONDS_PER_TICK: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub enum Service {
    Printf,
    Malloc,
    Free,
    /// What glibc's `assert` calls.
    AssertFail,
    WallTime,
    WallTick,
}

impl Service {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "printf" => Some(Self::Printf),
            "malloc" => Some(Self::Malloc),
            "free" => Some(Self::Free),
            "__assert_fail" => Some(Self::AssertFail),
            "omp_get_wtime" => Some(Self::WallTime),
            "omp_get_wtick" => Some(Self::WallTick),
            _ => None,
        }
    }

    pub fn accepts(self, parameters: &[Scalar], result: Option<Scalar>) -> bool {
        use Scalar::{I32, I64, Pointer};
        matches!(
            (self, parameters, result),
            (Self::Printf, [Pointer, ..], Some(I32) | None)
                | (Self::Malloc, [I64], Some(Pointer))
                | (Self::Free, [Pointer], None)
                | (Self::AssertFail, [Pointer, Pointer, I32, Pointer], None)
                | (Self::WallTime | Self::WallTick, [], Some(Scalar::F64))
        )
    }

    pub fn call<'ctx>(self, body: &mut Body<'_, 'ctx>, call: &Call) -> Result<Option<Value<'ctx>>> {
        use Scalar::{I32, I64, Pointer};
        let mut arguments = body.values(&call.arguments)?;
        let tick = body.unit.context.f64_type().const_float(SECONDS_PER_TICK);
        let (symbol, signature) = match self {
            Self::WallTick => return Ok(Some(tick.into())),
            Self::WallTime => {
                let ticks = body.intrinsic("llvm.nvvm.read.ptx.sreg.globaltimer", &[], &[])?;
                let ticks = ticks.expect("the clock has a value").into_int_value();
                let ticks = body.builder.build_unsigned_int_to_float(ticks, tick.get_type(), "")?;
                return Ok(Some(body.builder.build_float_mul(ticks, tick, "")?.into()));
            }
            Self::Printf => {
                let format = portable_format(body, &call.arguments[0]).unwrap_or(arguments[0]);
                arguments = vec![format, pack(body, &call.arguments[1..])?];
                ("vprintf", Signature::of_scalars(Some(I32), [Pointer, Pointer]))
            }
            Self::Malloc => ("malloc", Signature::of_scalars(Some(Pointer), [I64])),
            Self::Free => ("free", Signature::of_scalars(None, [Pointer])),
            Self::AssertFail => {
                let character_size = body.i64(1);
                arguments.push(character_size.into());
                ("__assertfail", Signature::of_scalars(None, [Pointer, Pointer, I32, Pointer, I64]))
            }
        };
        body.call_directly(body.unit.external_function(symbol, &signature), &arguments)
    }
}

/// Lays the arguments out like the members of a struct, and yields its address.
fn pack<'ctx>(body: &mut Body<'_, 'ctx>, arguments: &[Operand]) -> Result<Value<'ctx>> {
    if arguments.len() > MAX_PRINTF_ARGUMENTS {
        let feature = format!("`printf` with more than {MAX_PRINTF_ARGUMENTS} arguments after its format");
        return Err(unsupported(body.span, feature));
    }
    if arguments.is_empty() {
        return Ok(body.unit.ty(Scalar::Pointer).const_zero());
    }
    let mut size = 0u64;
    let place = |argument| {
        let ty = body.type_of(argument);
        let offset = size.next_multiple_of(ty.size());
        size = offset + ty.size();
        Part { offset, ty }
    };
    let parts: Vec<_> = arguments.iter().map(place).collect();
    let values = body.values(arguments)?;
    Ok(body.join(&parts, values, size, Scalar::F64.size())?.into())
}

/// A copy of a constant format that `vprintf` would get wrong, put right.
fn portable_format<'ctx>(body: &Body<'_, 'ctx>, format: &Operand) -> Option<Value<'ctx>> {
    let Operand::Global(name) = format else { return None };
    let original = constant_text(body.unit.program.globals.get(name)?)?;
    let rewritten = with_long_modifiers(original);
    if rewritten == original {
        return None;
    }
    let text = body.unit.context.const_string(&rewritten, true);
    let copy = body.unit.module.add_global(text.get_type(), None, "$format");
    copy.set_linkage(Linkage::Private);
    copy.set_constant(true);
    copy.set_initializer(&text);
    Some(copy.as_pointer_value().into())
}

fn constant_text(global: &Global) -> Option<&[u8]> {
    match global.contents.as_deref()? {
        [piece] if global.is_constant && piece.offset == 0 => match &piece.value {
            PieceValue::Bytes(text) => Some(text),
            PieceValue::Address { .. } => None,
        },
        _ => None,
    }
}

/// `vprintf` does not know the length modifiers `z`, `t` and `j`, which all mean `long` here.
fn with_long_modifiers(format: &[u8]) -> Vec<u8> {
    let mut is_in_conversion = false;
    let rewrite = |&byte: &u8| {
        let is_modifier = is_in_conversion && b"ztj".contains(&byte);
        is_in_conversion =
            if is_in_conversion { b"-+ #'0123456789.*$".contains(&byte) } else { byte == b'%' };
        if is_modifier { b'l' } else { byte }
    };
    format.iter().map(rewrite).collect()
}

#[cfg(test)]
mod tests {
    use super::with_long_modifiers;

    #[test]
    fn only_length_modifiers_are_rewritten() {
        let format = b"z %zu %-8.3td %*jx %%z %%%zd %dz %";
        assert_eq!(with_long_modifiers(format), b"z %lu %-8.3ld %*lx %%z %%%ld %dz %");
    }
}
