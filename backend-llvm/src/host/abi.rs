//! The System V ABI for x86-64, section 3.2.3: which arguments travel in which registers.
//!
//! LLVM places scalars rightly by itself, but knows nothing of C's aggregates. One that the ABI puts
//! in registers is therefore cut into scalars here. That must be all or nothing, so this file counts
//! the registers as LLVM will hand them out.

use ferry_middle::ir::{Contents, Passed, Scalar, Shape, Signature};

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

/// The class of each eightbyte that something at `offset` touches, or `None` for MEMORY. Where the ABI's text
/// leaves room, as it does for arrays of length 0, this does what GCC does.
fn classes(contents: &Contents, offset: u64) -> Option<Vec<Class>> {
    let start = offset % EIGHTBYTE;
    let touched = |size: u64| Some((start + size).div_ceil(EIGHTBYTE) as usize).filter(|count| *count <= 2);
    let mut all = match *contents {
        Contents::Large => return None,
        Contents::Scalar(ty) => return offset.is_multiple_of(ty.size()).then(|| Class::of(ty).into()),
        Contents::Half => return offset.is_multiple_of(2).then(|| vec![Class::Sse]),
        Contents::Bits(size) => return Some(vec![Class::Integer; touched(size)?]),
        Contents::Array { size: 0, .. } | Contents::Record { size: 0, .. } if start == 0 => {
            return Some(vec![Class::None]);
        }
        // GCC classifies the first element and repeats its classes over the array, even if the length is 0.
        Contents::Array { ref element, size } => {
            classes(element, offset)?.into_iter().cycle().take(touched(size)?).collect()
        }
        Contents::Record { ref members, size } => {
            let mut all = vec![Class::None; touched(size)?];
            for (inner, member) in members {
                let from_member = all.iter_mut().skip(((start + inner) / EIGHTBYTE) as usize);
                from_member
                    .zip(classes(member, offset + inner)?)
                    .for_each(|(class, own)| *class = class.merge(own));
            }
            all
        }
    };
    for index in 0..all.len() {
        match (all[..index].last(), all[index]) {
            (Some(Class::Sse), Class::SseUp) | (Some(Class::X87), Class::X87Up) => {}
            (_, Class::Memory | Class::X87Up) => return None,
            (_, Class::SseUp) => all[index] = Class::Sse,
            _ => {}
        }
    }
    Some(all)
}

/// One scalar for each register that an object would take, or `None` if its class is MEMORY.
fn classify(contents: &Contents) -> Option<Vec<Part>> {
    let classes = classes(contents, 0)?;
    match classes[..] {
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
        Passed::Scalar(ty, _) => classify(&Contents::Scalar(*ty)),
        Passed::Aggregate(shape) => classify(&shape.contents),
    };
    parts.filter(|parts| parts.iter().all(|part| part.ty != Scalar::F80))
}

/// How many integer and how many vector registers `parts` take.
pub fn registers_for(parts: &[Part]) -> (u64, u64) {
    let vector = parts.iter().filter(|part| part.ty.is_float()).count();
    ((parts.len() - vector) as u64, vector as u64)
}

fn is_array_of(contents: &Contents, ty: Scalar) -> bool {
    matches!(contents, Contents::Array { element, .. } if **element == Contents::Scalar(ty))
}

fn aggregate_route(&Shape { size, align, is_empty, .. }: &Shape, parts: Option<Vec<Part>>) -> Route {
    // A structure that holds only padding takes registers in GCC if they are free, and otherwise no stack space.
    match parts.or(is_empty.then(Vec::new)) {
        Some(parts) => Route::Registers { parts, size, align },
        None => Route::Memory { size, align },
    }
}

fn result_route(passed: &Passed) -> Route {
    match passed {
        Passed::Scalar(ty, extension) => Route::Scalar(*ty, *extension),
        // The class COMPLEX_X87 comes back on the x87 stack.
        Passed::Aggregate(shape) if shape.is_complex && is_array_of(&shape.contents, Scalar::F80) => {
            let parts = [0, Scalar::F80.size()].map(|offset| Part { offset, ty: Scalar::F80 });
            aggregate_route(shape, Some(parts.into()))
        }
        Passed::Aggregate(shape) => aggregate_route(shape, classify(&shape.contents)),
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
