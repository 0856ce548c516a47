//! IR to LLVM IR, instruction by instruction. Variables become `alloca`s, and LLVM's optimiser does
//! the rest.

mod arithmetic;
mod atomic;
mod body;
mod call;
mod debug;
mod environment;
mod globals;
mod memory;

pub use body::Body;

use std::collections::HashMap;

use ferry_diagnostics::Sources;
use ferry_middle::ir::{self, Attributes, Linkage, Lowered, Name, Scalar, Signature, Visibility};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::{self, Module};
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValueEnum, FunctionValue, GlobalValue, PointerValue};
use inkwell::{AddressSpace, GlobalVisibility};

use crate::{Convention, Dialect, Machine, Result, Target};
use debug::UnitDebug;

pub type Value<'ctx> = BasicValueEnum<'ctx>;

/// The state of translating one module.
pub struct Unit<'a, 'ctx> {
    pub context: &'ctx Context,
    pub module: &'a Module<'ctx>,
    pub program: &'a ir::Module<Lowered>,
    target: &'a dyn Target,
    dialect: Dialect,
    /// The generic address of each global.
    globals: HashMap<&'a str, PointerValue<'ctx>>,
    /// The functions that the module defines.
    functions: HashMap<&'a str, FunctionValue<'ctx>>,
}

pub fn translate<'ctx>(
    context: &'ctx Context,
    machine: &Machine,
    target: &dyn Target,
    program: &ir::Module<Lowered>,
    sources: &Sources,
) -> Result<Module<'ctx>> {
    let module = machine.new_module(context);
    // The last function is the likeliest to come from the main file rather than a header.
    if let Some(function) = program.functions.values().rfind(|function| !function.attributes.is_library) {
        module.set_source_file_name(&sources.path(function.span));
    }
    let mut unit = Unit {
        context,
        module: &module,
        program,
        target,
        dialect: target.dialect(),
        globals: HashMap::new(),
        functions: HashMap::new(),
    };
    unit.declare_functions();
    unit.define_globals();
    let debug = unit.dialect.lines.map(|lines| UnitDebug::new(&unit, sources, lines));
    for (_, (name, function)) in
        program.functions.iter().enumerate().filter(|(index, _)| target.defines(*index))
    {
        let debug = debug.as_ref().filter(|_| !function.attributes.is_library);
        body::define(&unit, function, unit.functions[&**name], debug)?;
    }
    unit.list_functions("llvm.global_ctors", |attributes| attributes.constructor);
    unit.list_functions("llvm.global_dtors", |attributes| attributes.destructor);
    drop(debug);
    module.verify()?;
    Ok(module)
}

impl<'ctx> Unit<'_, 'ctx> {
    pub fn ty(&self, scalar: Scalar) -> BasicTypeEnum<'ctx> {
        let context = self.context;
        match scalar {
            Scalar::Bool => context.bool_type().into(),
            Scalar::I8 => context.i8_type().into(),
            Scalar::I16 => context.i16_type().into(),
            Scalar::I32 => context.i32_type().into(),
            Scalar::I64 => context.i64_type().into(),
            Scalar::I128 => context.i128_type().into(),
            Scalar::F32 => context.f32_type().into(),
            Scalar::F64 => context.f64_type().into(),
            Scalar::F80 => context.x86_f80_type().into(),
            Scalar::F128 => context.f128_type().into(),
            Scalar::Pointer => context.ptr_type(AddressSpace::default()).into(),
        }
    }

    /// One of LLVM's own attributes. `value` is zero for those that have none.
    pub fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    fn declare_functions(&mut self) {
        let program = self.program;
        for (index, (name, function)) in program.functions.iter().enumerate() {
            let (symbol, linkage) = self.target.function_symbol(name, function);
            let declared = self.add_function(&symbol, &self.convention_of(function), &function.attributes);
            set_linkage(declared.as_global_value(), linkage, self.target.defines(index));
            if self.follows_environment(function) {
                declared.add_attribute(AttributeLoc::Function, self.attribute("strictfp", 0));
            }
            if function.attributes.rules.null_is_valid {
                declared.add_attribute(AttributeLoc::Function, self.attribute("null_pointer_is_valid", 0));
            }
            self.target.describe(self, name, declared);
            self.functions.insert(name, declared);
        }
    }

    fn follows_environment(&self, function: &ir::Function<Lowered>) -> bool {
        self.target.has_float_environment() && function.attributes.rules.uses_environment()
    }

    fn convention_of(&self, function: &ir::Function<Lowered>) -> Convention {
        self.target.convention(&function.signature, function.attributes.kernel.is_some())
    }

    /// The function called `name`. One that the module does not list is declared with `signature`.
    fn function(&self, name: &Name, signature: &Signature) -> FunctionValue<'ctx> {
        match self.functions.get(&**name) {
            Some(defined) => *defined,
            None => self.external_function(name, signature),
        }
    }

    /// The function that is defined elsewhere as `symbol`.
    pub fn external_function(&self, symbol: &str, signature: &Signature) -> FunctionValue<'ctx> {
        self.module.get_function(symbol).unwrap_or_else(|| {
            let (signature, attributes) = match self.program.declarations.get(symbol) {
                Some(declaration) => (&*declaration.signature, declaration.attributes.clone()),
                None => (signature, Attributes::default()),
            };
            let function = self.add_function(symbol, &self.target.convention(signature, false), &attributes);
            if self.program.symbols.weak_references.contains(symbol) {
                set_linkage(function.as_global_value(), Linkage::Weak, false);
            }
            function
        })
    }

    fn add_function(
        &self,
        symbol: &str,
        convention: &Convention,
        attributes: &Attributes,
    ) -> FunctionValue<'ctx> {
        let prototype = self.prototype(convention);
        let function = self.module.add_function(symbol, prototype.ty, None);
        set_visibility(function.as_global_value(), attributes.visibility);
        if let Some(align) = attributes.align {
            function.as_global_value().set_alignment(align as u32);
        }
        for (place, attribute) in prototype.attributes {
            // The attributes of variadic arguments go on the call, not on the function's declaration.
            if !matches!(place, AttributeLoc::Param(index) if index >= function.count_params()) {
                function.add_attribute(place, attribute);
            }
        }
        let flags = [
            ("nounwind", true),
            ("alwaysinline", attributes.always_inline),
            ("noinline", attributes.never_inline && !attributes.always_inline),
            ("noreturn", attributes.never_returns),
            ("returns_twice", attributes.returns_twice),
        ];
        for (flag, _) in flags.into_iter().filter(|(_, holds)| *holds) {
            function.add_attribute(AttributeLoc::Function, self.attribute(flag, 0));
        }
        function
    }

    /// Defines one of LLVM's lists of functions to run at start or exit.
    fn list_functions(&self, list: &str, priority_of: impl Fn(&Attributes) -> Option<u16>) {
        let no_data = self.ty(Scalar::Pointer).const_zero();
        let entries: Vec<_> = (self.program.functions.iter())
            .filter_map(|(name, function)| {
                let priority =
                    self.context.i32_type().const_int(priority_of(&function.attributes)?.into(), false);
                let address = self.functions[&**name].as_global_value().as_pointer_value();
                Some(self.context.const_struct(&[priority.into(), address.into(), no_data], false))
            })
            .collect();
        if let Some(first) = entries.first() {
            let entries = first.get_type().const_array(&entries);
            let global = self.module.add_global(entries.get_type(), None, list);
            global.set_linkage(module::Linkage::Appending);
            global.set_initializer(&entries);
        }
    }
}

pub(crate) fn set_linkage(symbol: GlobalValue<'_>, linkage: Linkage, is_defined: bool) {
    symbol.set_linkage(match (linkage, is_defined) {
        (Linkage::Internal, true) => module::Linkage::Internal,
        (Linkage::InlineOnly, true) => module::Linkage::AvailableExternally,
        (Linkage::Weak, true) => module::Linkage::WeakAny,
        (Linkage::Weak, false) => module::Linkage::ExternalWeak,
        _ => module::Linkage::External,
    });
}

pub(crate) fn set_visibility(symbol: GlobalValue<'_>, visibility: Visibility) {
    symbol.set_visibility(match visibility {
        Visibility::Default => GlobalVisibility::Default,
        Visibility::Protected => GlobalVisibility::Protected,
        Visibility::Hidden => GlobalVisibility::Hidden,
    });
}
