//! The System V ABI for x86-64, section 3.2.3: which arguments travel in which registers.
//!
//! LLVM places scalars rightly by itself, but knows nothing of C's aggregates. One that the ABI puts
//! in registers is therefore cut into scalars here. That must be all or nothing, so this file counts
//! the registers as LLVM will hand them out.

use ferry_middle::ir::{Passed, Scalar, Shape, Signature};

use crate::{Convention, Part, Route};

pub const INTEGER_REGISTERS: u64 = 6;
pub const VECTOR_REGISTERS: u64 = 8;
pub const EIGHTBYTE: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    None,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
    Memory,
}

impl Class {
    fn of(ty: Scalar) -> &'static [Class] {
        match ty {
            Scalar::F32 | Scalar::F64 => &[Self::Sse],
            Scalar::F80 => &[Self::X87, Self::X87Up],
            Scalar::F128 => &[Self::Sse, Self::SseUp],
            Scalar::I128 => &[Self::Integer, Self::Integer],
            _ => &[Self::Integer],
        }
    }

    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (a, b) if a == b => a,
            (Self::None, class) | (class, Self::None) => class,
            (Self::Memory, _) | (_, Self::Memory) => Self::Memory,
            (Self::Integer, _) | (_, Self::Integer) => Self::Integer,
            (Self::X87 | Self::X87Up, _) | (_, Self::X87 | Self::X87Up) => Self::Memory,
            _ => Self::Sse,
        }
    }
}

/// One scalar for each register that an object would take, or `None` if its class is MEMORY.
fn classify(size: u64, scalars: &[(u64, Scalar)]) -> Option<Vec<Part>> {
    if size > 2 * EIGHTBYTE {
        return None;
    }
    let mut classes = [Class::None; 2];
    for &(offset, ty) in scalars {
        if offset % ty.size() != 0 {
            return None;
        }
        for (class, &own) in classes.iter_mut().skip((offset / EIGHTBYTE) as usize).zip(Class::of(ty)) {
            *class = class.merge(own);
        }
    }
    match classes {
        [Class::X87, Class::X87Up] => return Some(vec![Part { offset: 0, ty: Scalar::F80 }]),
        [Class::Sse, Class::SseUp] => return Some(vec![Part { offset: 0, ty: Scalar::F128 }]),
        _ => {}
    }
    let mut parts = Vec::new();
    for (offset, class) in [0, EIGHTBYTE].into_iter().zip(classes) {
        match class {
            Class::None => {}
            Class::Integer => parts.push(Part { offset, ty: Scalar::I64 }),
            Class::Sse | Class::SseUp => parts.push(Part { offset, ty: Scalar::F64 }),
            Class::X87 | Class::X87Up | Class::Memory => return None,
        }
    }
    Some(parts)
}

/// The registers that an argument takes if enough are free, or `None` if it always goes on the stack.
pub fn argument_parts(passed: &Passed) -> Option<Vec<Part>> {
    let parts = match passed {
        Passed::Scalar(ty, _) => classify(ty.size(), &[(0, *ty)]),
        Passed::Aggregate(shape) => classify(shape.size, &shape.scalars),
    };
    parts.filter(|parts| parts.iter().all(|part| part.ty != Scalar::F80))
}

/// How many integer and how many vector registers `parts` take.
pub fn registers_for(parts: &[Part]) -> (u64, u64) {
    let vector = parts.iter().filter(|part| part.ty.is_float()).count();
    ((parts.len() - vector) as u64, vector as u64)
}

fn aggregate_route(&Shape { size, align, .. }: &Shape, parts: Option<Vec<Part>>) -> Route {
    match parts {
        Some(parts) => Route::Registers { parts, size, align },
        None => Route::Memory { size, align },
    }
}

fn result_route(passed: &Passed) -> Route {
    match passed {
        Passed::Scalar(ty, extension) => Route::Scalar(*ty, *extension),
        // The class COMPLEX_X87 comes back on the x87 stack.
        Passed::Aggregate(shape) if shape.is_complex && shape.scalars.first() == Some(&(0, Scalar::F80)) => {
            let parts = [0, Scalar::F80.size()].map(|offset| Part { offset, ty: Scalar::F80 });
            aggregate_route(shape, Some(parts.into()))
        }
        Passed::Aggregate(shape) => aggregate_route(shape, classify(shape.size, &shape.scalars)),
    }
}

pub fn convention(signature: &Signature) -> Convention {
    let result = signature.result.as_ref().map(result_route);
    let mut free_integer = INTEGER_REGISTERS - u64::from(matches!(result, Some(Route::Memory { .. })));
    let mut free_vector = VECTOR_REGISTERS;
    let mut take_registers = |parts: &Vec<Part>| {
        let (integer, vector) = registers_for(parts);
        let fits = integer <= free_integer && vector <= free_vector;
        if fits {
            free_integer -= integer;
            free_vector -= vector;
        }
        fits
    };
    let parameters = signature.parameters.iter().map(|passed| {
        let parts = argument_parts(passed).filter(&mut take_registers);
        match passed {
            Passed::Scalar(ty, extension) => Route::Scalar(*ty, *extension),
            Passed::Aggregate(shape) => aggregate_route(shape, parts),
        }
    });
    Convention { result, parameters: parameters.collect(), named_parameters: signature.named_parameters }
}
