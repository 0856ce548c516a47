//! Both ends of a call, by the target's [`Convention`].

use ferry_middle::ir::{Call, Extension, Operand, Scalar};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, StructType};
use inkwell::values::PointerValue;

use super::{Body, Unit, Value};
use crate::host::assembly;
use crate::{Convention, Part, Result, Route, raw};

/// A [`Convention`] in LLVM's terms.
pub(super) struct Prototype<'ctx> {
    pub ty: FunctionType<'ctx>,
    pub attributes: Vec<(AttributeLoc, Attribute)>,
}

impl<'ctx> Unit<'_, 'ctx> {
    pub(super) fn prototype(&self, convention: &Convention) -> Prototype<'ctx> {
        let pointer = self.ty(Scalar::Pointer);
        let mut types: Vec<BasicTypeEnum<'ctx>> = Vec::new();
        let mut attributes = Vec::new();
        let mut describe = |place, route: &Route, in_memory: &str| {
            attributes.extend(self.route_attributes(route, in_memory).into_iter().map(|each| (place, each)));
        };
        let result = convention.result.as_ref().and_then(|route| match route {
            Route::Scalar(ty, _) => {
                describe(AttributeLoc::Return, route, "");
                Some(self.ty(*ty))
            }
            Route::PointerInto(space) => Some(self.context.ptr_type(*space).into()),
            Route::Registers { parts, .. } => Some(self.tuple(parts).into()),
            Route::Memory { .. } => {
                describe(AttributeLoc::Param(0), route, "sret");
                types.push(pointer);
                None
            }
        });
        let mut named = types.len();
        for (index, route) in convention.parameters.iter().enumerate() {
            describe(AttributeLoc::Param(types.len() as u32), route, "byval");
            match route {
                Route::Scalar(ty, _) => types.push(self.ty(*ty)),
                Route::PointerInto(space) => types.push(self.context.ptr_type(*space).into()),
                Route::Registers { parts, .. } => types.extend(parts.iter().map(|part| self.ty(part.ty))),
                Route::Memory { .. } => types.push(pointer),
            }
            if convention.named_parameters.is_none_or(|count| index < count) {
                named = types.len();
            }
        }
        let types: Vec<BasicMetadataTypeEnum<'ctx>> = types[..named].iter().map(|&ty| ty.into()).collect();
        let is_variadic = convention.named_parameters.is_some();
        let ty = match result {
            Some(result) => result.fn_type(&types, is_variadic),
            None => self.context.void_type().fn_type(&types, is_variadic),
        };
        Prototype { ty, attributes }
    }

    /// `in_memory` names the attribute that marks a pointer as standing for its aggregate.
    fn route_attributes(&self, route: &Route, in_memory: &str) -> Vec<Attribute> {
        match *route {
            Route::Scalar(ty, extension) if ty.is_integer() && ty.size() < 4 => match extension {
                Extension::Sign => vec![self.attribute("signext", 0)],
                Extension::Zero => vec![self.attribute("zeroext", 0)],
                Extension::None => Vec::new(),
            },
            Route::Memory { size, align } => {
                let (kind, ty) =
                    (Attribute::get_named_enum_kind_id(in_memory), raw::byte_array(self.context, size));
                vec![self.context.create_type_attribute(kind, ty.into()), self.attribute("align", align)]
            }
            _ => Vec::new(),
        }
    }

    /// LLVM returns each member of a struct in a register of its own.
    fn tuple(&self, parts: &[Part]) -> StructType<'ctx> {
        self.context.struct_type(&parts.iter().map(|part| self.ty(part.ty)).collect::<Vec<_>>(), false)
    }
}

impl<'ctx> Body<'_, 'ctx> {
    pub fn call(&mut self, call: &Call) -> Result<Option<Value<'ctx>>> {
        if let Some(statement) = assembly::statement(call) {
            return assembly::emit(self, call, statement).map(|()| None);
        }
        let convention = self.unit.target.convention(&call.signature, false);
        let callee = match &call.callee {
            Operand::Function(name) => {
                self.unit.function(name, &call.signature).as_global_value().as_pointer_value()
            }
            address => self.pointer(address)?,
        };
        let given = self.values(&call.arguments)?;
        let (destination, given) = given.split_at(result_addresses(&convention).min(given.len()));
        if given.len() != convention.parameters.len() {
            return Err(self.malformed("a call whose arguments do not fit its signature"));
        }
        let mut arguments = Vec::new();
        if let Some(Route::Memory { .. }) = convention.result {
            arguments.extend(destination);
        }
        for (route, &value) in convention.parameters.iter().zip(given) {
            match route {
                Route::Registers { parts, size, align } => {
                    arguments.extend(self.split(value.into_pointer_value(), parts, *size, *align)?);
                }
                _ => arguments.push(value),
            }
        }
        let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
        // The call carries its own function type, since the caller's declaration may differ from the definition.
        let prototype = self.unit.prototype(&convention);
        let site = self.builder.build_indirect_call(prototype.ty, callee, &arguments, "")?;
        for (place, attribute) in prototype.attributes {
            site.add_attribute(place, attribute);
        }
        let result = site.try_as_basic_value().basic();
        let (Some(Route::Registers { parts, size, align }), Some(Value::StructValue(tuple)), [destination]) =
            (&convention.result, result, destination)
        else {
            return Ok(result);
        };
        let values = (0..parts.len() as u32).map(|index| self.builder.build_extract_value(tuple, index, ""));
        let joined = self.join(parts, values.collect::<Result<Vec<_>, _>>()?, *size, *align)?;
        self.copy(destination.into_pointer_value(), joined, *size, *align)?;
        Ok(None)
    }

    pub(super) fn receive_parameters(&mut self) -> Result<()> {
        let mut incoming = self.function.get_param_iter();
        let mut received = Vec::new();
        match &self.convention.result {
            Some(Route::Registers { size, align, .. }) => {
                received.push(self.stack_slot(*size, *align, "")?.into())
            }
            Some(Route::Memory { .. }) => received.extend(incoming.next()),
            _ => {}
        }
        for route in &self.convention.parameters {
            match route {
                Route::Registers { parts, size, align } => {
                    received.push(self.join(parts, incoming.by_ref(), *size, *align)?.into());
                }
                Route::PointerInto(_) => {
                    let generic = self.unit.ty(Scalar::Pointer).into_pointer_type();
                    if let Some(Value::PointerValue(pointer)) = incoming.next() {
                        received.push(self.builder.build_address_space_cast(pointer, generic, "")?.into());
                    }
                }
                Route::Scalar(..) | Route::Memory { .. } => received.extend(incoming.next()),
            }
        }
        if received.len() != self.source.parameters.len() {
            return Err(self.malformed("parameters that do not fit its signature"));
        }
        for (temp, value) in self.source.parameters.iter().zip(received) {
            self.temps[temp.index()] = Some(value);
        }
        Ok(())
    }

    pub(super) fn return_from_function(&mut self, value: Option<&Operand>) -> Result<()> {
        match (self.convention.result.clone(), value) {
            (Some(Route::Registers { parts, size, align }), _) => {
                let result = self.pointer(&self.source.parameters[0].into())?;
                let mut tuple = self.unit.tuple(&parts).get_undef();
                for (index, value) in (0..).zip(self.split(result, &parts, size, align)?) {
                    tuple = self.builder.build_insert_value(tuple, value, index, "")?.into_struct_value();
                }
                self.builder.build_return(Some(&tuple))?
            }
            (Some(Route::Memory { .. }) | None, _) => self.builder.build_return(None)?,
            (Some(_), Some(value)) => {
                let value = self.value(value)?;
                self.builder.build_return(Some(&value))?
            }
            // A function may end without `return` if the caller ignores its value (C11 6.9.1p12).
            (Some(_), None) => {
                let zero = self.function.get_type().get_return_type().map(BasicTypeEnum::const_zero);
                self.builder.build_return(zero.as_ref().map(|zero| zero as _))?
            }
        };
        Ok(())
    }

    /// Copies between ranges that do not overlap.
    pub fn copy(
        &self,
        to: PointerValue<'ctx>,
        from: PointerValue<'ctx>,
        size: u64,
        align: u64,
    ) -> Result<()> {
        self.builder.build_memcpy(to, align as u32, from, align as u32, self.i64(size))?;
        Ok(())
    }

    /// Room for an aggregate, and for the parts that reach beyond its end.
    fn staging_slot(&self, parts: &[Part], size: u64, align: u64) -> Result<PointerValue<'ctx>> {
        let align = parts.iter().map(|part| part.ty.size()).fold(align, u64::max);
        self.stack_slot(size.next_multiple_of(align), align, "")
    }

    fn split(
        &self,
        aggregate: PointerValue<'ctx>,
        parts: &[Part],
        size: u64,
        align: u64,
    ) -> Result<Vec<Value<'ctx>>> {
        let slot = self.staging_slot(parts, size, align)?;
        self.copy(slot, aggregate, size, align)?;
        parts.iter().map(|part| self.load(part.ty, self.field(slot, part.offset))).collect()
    }

    /// Takes one value for each part, and yields the address of the aggregate that they make.
    pub fn join(
        &self,
        parts: &[Part],
        values: impl IntoIterator<Item = Value<'ctx>>,
        size: u64,
        align: u64,
    ) -> Result<PointerValue<'ctx>> {
        let slot = self.staging_slot(parts, size, align)?;
        for (part, value) in parts.iter().zip(values) {
            self.store(part.ty, self.field(slot, part.offset), value)?;
        }
        Ok(slot)
    }
}

/// How many arguments in the IR only say where the result goes.
fn result_addresses(convention: &Convention) -> usize {
    convention.result.as_ref().is_some_and(Route::is_aggregate).into()
}
