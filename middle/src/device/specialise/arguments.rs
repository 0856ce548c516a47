//! How a kernel receives the variables that its `target` construct captures.

use ferry_abi::manifest::Passing;
use ferry_abi::nest::Supply;

use super::Specialiser;
use crate::expand::emit::Emit;
use crate::ir::*;

#[derive(Clone, Debug)]
pub(in crate::device) struct Argument {
    pub passing: Passing,
    /// The entry's variable.
    pub variable: VariableId,
    /// Whether it reaches memory that no other such argument reaches, unless both only read it:
    /// it is a whole variable, or a `restrict` pointer (C11 6.7.3.1), or the runtime has checked.
    pub is_distinct: bool,
    /// Whether the runtime has checked that it suits the widest access.
    pub is_aligned: bool,
}

impl Specialiser<'_, '_> {
    pub(super) fn receive_arguments(&mut self) -> Vec<Temp> {
        let kernel = self.job.kernel;
        let uses = Uses::of_constructs(&kernel.body);
        let mut parameters =
            Vec::from_iter(kernel.captures.iter().map(|capture| self.receive(*capture, &uses)));
        parameters
            .extend(kernel.supplied().map(|(variable, supply)| self.receive_supplied(variable, supply)));
        parameters
    }

    fn receive_supplied(&mut self, old: VariableId, supply: Supply) -> Temp {
        // To the later passes, a board is like the copy of a variable that is made for one launch.
        let (passing, ty) = match supply {
            Supply::Width | Supply::Pitch | Supply::PitchReciprocal | Supply::Reciprocal(_) => {
                (Passing::Value, Scalar::I64)
            }
            Supply::Board { .. } => (Passing::Copy, Scalar::Pointer),
        };
        let (variable, builder) = (self.rewriter.variable(old), self.builder());
        let parameter = builder.locals.temps.push(ty);
        let value =
            builder.cast(Cast::Truncate, parameter, builder.locals.variables[variable].scalar.unwrap_or(ty));
        builder.store(variable, value);
        self.job.code.arguments.push(Argument {
            passing,
            variable,
            is_distinct: passing == Passing::Copy,
            is_aligned: false,
        });
        parameter
    }

    fn receive(&mut self, Capture { variable: old, kind, .. }: Capture, uses: &Uses) -> Temp {
        let template = &self.rewriter.source.variables[old];
        // A variable that teams may write is one for the whole launch. Otherwise each has its own.
        let has_one_owner = !self.job.code.shape.has_teams || uses.only_loads(old);
        let passing = match kind {
            CaptureKind::Mapped | CaptureKind::Pointer => Passing::Address,
            CaptureKind::Firstprivate if has_one_owner && matches!(template.size, Size::Fixed(..=8)) => {
                Passing::Value
            }
            CaptureKind::Firstprivate => Passing::Copy,
        };
        let is_alias = kind == CaptureKind::Mapped || passing == Passing::Copy && template.pin.is_none();
        let is_pointer = passing != Passing::Value || template.scalar == Some(Scalar::Pointer);
        let parameter =
            self.builder().locals.temps.push(if is_pointer { Scalar::Pointer } else { Scalar::I64 });
        let variable = if is_alias { self.rewriter.alias(old) } else { self.rewriter.variable(old) };
        let builder = self.builder();
        match template.scalar {
            _ if is_alias => builder.effect(Operation::Bind(variable, parameter.into())),
            _ if passing == Passing::Copy => {
                let own = builder.locals.variables[variable].clone();
                if own.size.fixed().is_none() {
                    builder.effect(Operation::Allocate(variable));
                }
                builder.assign(&own, variable, parameter);
            }
            Some(Scalar::Pointer) => builder.store(variable, parameter),
            Some(ty) => {
                let bits = builder.resize(parameter, Scalar::integer_of_size(ty.size()).unwrap_or(ty), false);
                let value = builder.cast(Cast::Reinterpret, bits, ty);
                builder.store(variable, value);
            }
            None => {
                let bytes = builder.spill(parameter);
                builder.assign(template, variable, bytes);
            }
        }
        let (index, assumed) = (self.job.code.arguments.len(), self.job.kernel.assumes.as_ref());
        let is_aligned = assumed.is_some_and(|it| it.aligned.contains(&index));
        let is_distinct = is_alias
            || assumed.is_some_and(|it| it.written.contains(&index) || it.only_read.contains(&index))
            || passing == Passing::Copy
            || template.source.as_ref().is_some_and(|source| source.is_restrict);
        self.job.code.arguments.push(Argument { passing, variable, is_distinct, is_aligned });
        parameter
    }
}
