//! Automatic variables and their initialisers.

use ferry_frontend::ast::{self, ExpressionKind, TypeKind};

use super::Lowerer;
use super::place::Place;
use crate::ir::rules::FreshVariables;
use crate::ir::*;

/// GCC's byte for `-ftrivial-auto-var-init=pattern`.
const PATTERN: u8 = 0xfe;

impl Lowerer<'_> {
    /// Makes a new IR variable, which the tree's stands for from now on.
    pub(super) fn declare(&mut self, id: ast::VariableId) -> VariableId {
        let described = self.describe_variable(id);
        let is_dynamic = described.size.fixed().is_none();
        let variable = self.builder.variable(described);
        if is_dynamic {
            self.builder.effect(Operation::Allocate(variable));
        }
        self.bindings.insert(id, variable);
        variable
    }

    fn describe_variable(&mut self, id: ast::VariableId) -> Variable {
        let declared = &self.unit.variables[id];
        let size = match self.unit.types.size_of(&declared.ty) {
            Some(bytes) => Size::Fixed(bytes),
            None => {
                let bytes = self.size_value(&declared.ty);
                Size::Dynamic(self.builder.spill(bytes))
            }
        };
        Variable {
            source: self.source_variable(id),
            debug: super::debug::visible(id, declared),
            scalar: self.scalar_type(&declared.ty),
            ..Variable::bytes(size, declared.align)
        }
    }

    /// Makes a variable that lives in a block from an allocator. Gives it, and the variable that holds the block's address.
    pub(super) fn allocate_from(&mut self, handle: &ast::Expression, variable: Variable) -> [VariableId; 2] {
        let (handle, builder) = (self.scalar(handle), &mut self.builder);
        let arguments = vec![Operand::size(variable.align), builder.size_value(variable.size), handle];
        let address = builder.call_for(Scalar::Pointer, "GOMP_alloc", arguments);
        let block = builder.spill(&address);
        let alias = builder.variable(Variable { has_allocator: true, ..variable.alias() });
        builder.effect(Operation::Bind(alias, address));
        self.surroundings.allocated_sizes.insert(alias, variable.size);
        [alias, block]
    }

    pub(super) fn free_block(&mut self, block: VariableId) {
        let address = self.builder.read(block);
        self.builder.call("GOMP_free", vec![address, Operand::i64(0)]);
    }

    fn declare_allocated(&mut self, id: ast::VariableId, handle: &ast::Expression) -> VariableId {
        let described = self.describe_variable(id);
        let [variable, block] = self.allocate_from(handle, described);
        self.bindings.insert(id, variable);
        self.free_with_scope(block);
        variable
    }

    fn declare_in_scope(&mut self, id: ast::VariableId, has_initializer: bool) -> VariableId {
        let variable = self.declare(id);
        if self.is_checked && self.builder.locals.variables[variable].size.fixed().is_some() {
            if !has_initializer {
                self.builder.effect(Operation::Release(variable));
            }
        } else if matches!(self.unit.variables[id].ty.kind, TypeKind::Array(..) | TypeKind::Record(_)) {
            self.release_with_scope(variable);
        }
        variable
    }

    pub(super) fn source_variable(&self, id: ast::VariableId) -> Option<SourceVariable> {
        let variable = &self.unit.variables[id];
        (!variable.is_hidden).then(|| SourceVariable {
            name: variable.name.clone(),
            span: variable.span,
            is_arithmetic: variable.ty.is_arithmetic(),
            is_restrict: variable.ty.qualifiers.is_restrict,
            is_local: match &variable.storage {
                ast::Storage::Automatic => true,
                ast::Storage::Static(it) => {
                    it.linkage == ast::Linkage::Internal && it.symbol != variable.name
                }
            },
        })
    }

    /// Declares a variable that lives to the end of the innermost block.
    pub(super) fn define(&mut self, id: ast::VariableId, initializer: Option<&ast::Initializer>) {
        let variable = match self.unit.allocators.get(&id) {
            Some(handle) => self.declare_allocated(id, handle),
            None => self.declare_in_scope(id, initializer.is_some()),
        };
        // An initialiser may leave padding.
        if initializer.is_none() || !self.unit.variables[id].ty.is_scalar() {
            self.fill_fresh(id);
        }
        if let Some(initializer) = initializer {
            let copies = initializer.stores.iter().any(|store| !store.value.ty.is_scalar());
            self.builder.locals.variables[variable].is_initialised = !copies;
            self.initialize(id, initializer);
        }
    }

    fn fill_fresh(&mut self, id: ast::VariableId) {
        let ty = &self.unit.variables[id].ty;
        let byte = match self.rules.fresh_variables {
            FreshVariables::Anything => return,
            FreshVariables::Pattern if !super::types::is_bool(ty) => PATTERN,
            FreshVariables::Pattern | FreshVariables::Zeros => 0,
        };
        let whole = self.variable_place(id);
        let repeated = |ty| Operand::Constant(Constant::new(ty, u128::from_le_bytes([byte; 16])));
        match self.scalar_type(ty) {
            Some(scalar) => self.store_scalar(&whole, repeated(scalar)),
            None => {
                let (to, byte, bytes) = (whole.address, repeated(Scalar::I8), self.size_value(ty));
                self.builder.effect(Operation::Fill { to, byte, bytes, align: whole.align });
            }
        }
    }

    pub(super) fn compound_literal(&mut self, id: ast::VariableId, initializer: &ast::Initializer) -> Place {
        let variable = self.declare(id);
        self.flow.keep_until_end_of_block(variable);
        self.initialize(id, initializer);
        self.variable_place(id)
    }

    pub(super) fn initialize(&mut self, id: ast::VariableId, initializer: &ast::Initializer) {
        let ty = &self.unit.variables[id].ty;
        let scalar = self.scalar_type(ty);
        // An initialiser does not say which of its stores go to members of unions.
        let whole = Place { is_typed: scalar.is_some(), ..self.variable_place(id) };
        match (initializer.zero_fill, scalar) {
            (false, _) => {}
            (true, Some(scalar)) => self.store_scalar(&whole, Operand::zero(scalar)),
            (true, None) => {
                let (to, byte, bytes) =
                    (whole.address.clone(), Operand::zero(Scalar::I8), self.size_value(ty));
                self.builder.effect(Operation::Fill { to, byte, bytes, align: whole.align });
            }
        }
        for store in &initializer.stores {
            self.at(store.value.span, |this| this.initial_store(&whole, store));
        }
    }

    fn initial_store(&mut self, whole: &Place, store: &ast::InitialStore) {
        if let ExpressionKind::String(bytes) = &store.value.kind {
            let (from, to) = (self.string(bytes), self.part(whole, store.offset));
            self.builder.copy(to.address, from, Operand::size(bytes.len() as u64), 1);
        } else {
            let value = self.value(&store.value);
            let to = Place { bits: store.bits, ..self.part(whole, store.offset) };
            self.write(&to, &store.value.ty, value);
        }
    }
}
