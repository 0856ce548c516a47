//! Declarations of typedefs and variables, and the merging of redeclarations (C11 6.2.2, 6.7 and 6.9.2).

use ferry_diagnostics::{Diagnostic, Span};

use super::jump::RegionKind;
use super::scope::Symbol;
use super::specifier::{Attributes, Specified};
use super::types::composite;
use super::{Checked, Sema};
use crate::ast::*;
use crate::rules::CodeModel;
use crate::syntax::{self, DeclaredItem, Flag, Identifier, SpecifierKind, StorageClass};

/// The most static data that code can address in x86-64's small code model.
const MAX_STATIC_BYTES: u64 = 2 << 30;

/// One declarator, with all that its declaration says about it.
pub(super) struct Entity<'d> {
    pub name: &'d Identifier,
    pub ty: Type,
    pub specified: &'d Specified,
    pub attributes: Attributes,
    /// From `asm("symbol")`.
    pub label: Option<Name>,
}

impl Sema<'_> {
    pub(super) fn declaration(
        &mut self,
        declaration: &syntax::Declaration,
        into: &mut Vec<Statement>,
    ) -> Checked<()> {
        // C11 6.7.2.3p7: `struct s;` hides the `struct s` of an outer scope.
        if let ([], [syntax::Specifier { kind: SpecifierKind::Record(record), .. }]) =
            (&declaration.items[..], &declaration.specifiers[..])
            && record.members.is_none()
        {
            return self.record_named(record, true).map(drop);
        }
        let specified =
            self.with_lengths(|sema| sema.specifiers(&declaration.specifiers)).map(|(specified, lengths)| {
                into.extend(lengths);
                specified
            });
        let mut result = specified.as_ref().map(drop).map_err(|reported| *reported);
        for item in &declaration.items {
            let Some(name) = &item.declarator.name else { continue };
            let declared = match &specified {
                Ok(specified) => self.declare(name, specified, item, into),
                Err(reported) => Err(*reported),
            };
            if declared.is_err() {
                self.bind_invalid(name);
            }
            result = result.and(declared);
        }
        result
    }

    fn declare(
        &mut self,
        name: &Identifier,
        specified: &Specified,
        item: &DeclaredItem,
        into: &mut Vec<Statement>,
    ) -> Checked<()> {
        let mut attributes = self.attributes(specified.attributes.clone(), &item.attributes)?;
        if specified.is_inferred {
            let (id, declaration) = self.inferred_variable(name, specified, item)?;
            into.push(declaration);
            return self.arrange_cleanup(id, &attributes);
        }
        self.add_attributes_from(&item.declarator, &mut attributes)?;
        attributes.align = attributes.align.max(specified.inherited_align(&item.declarator));
        let (ty, lengths) =
            self.with_lengths(|sema| sema.attributed_type(specified, &attributes, &item.declarator))?;
        into.extend(lengths);
        let label = item.label.as_ref().map(|label| self.text_of(label)).transpose()?.map(Name::from);
        let entity = Entity { name, ty, specified, attributes, label };
        if entity.ty.is_variably_modified() {
            self.body.jumps.enter_variable_length(name);
        }
        let initializer = item.initializer.as_ref();
        let class = specified.storage_class();
        let is_object = class != Some(StorageClass::Typedef) && entity.ty.as_function().is_none();
        if let (false, Some(initializer)) = (is_object, initializer) {
            return self.error(
                "invalid-initializer",
                initializer.span(),
                "only a variable can have an initializer",
            );
        }
        match class {
            Some(StorageClass::Typedef) => self.typedef(entity),
            _ if !is_object => self.declare_function(entity, false).map(drop),
            Some(StorageClass::Auto | StorageClass::Register) if self.is_at_file_scope() => self.error(
                "invalid-specifier",
                name.span,
                "a variable outside a function cannot be `auto` or `register`",
            ),
            _ if self.is_at_file_scope() => self.static_variable(entity, initializer),
            Some(StorageClass::Static | StorageClass::Extern) => self.static_variable(entity, initializer),
            _ => self.automatic_variable(entity, initializer, into),
        }
    }

    fn typedef(&mut self, Entity { name, ty, attributes, .. }: Entity) -> Checked<()> {
        if let TypeKind::Record(id) = ty.kind
            && attributes.has(Flag::TransparentUnion)
        {
            self.transparent_unions.insert(id);
        }
        let lowered = attributes.align.filter(|align| *align < self.unit.types.align_of(&ty));
        if let Some(align) = lowered.filter(|_| self.is_vector(&ty)) {
            let ty = self.loosely_aligned(&ty, align);
            return self.bind(name, Symbol::Typedef(ty, None));
        }
        let lowered_align = lowered.map(|align| u8::try_from(align).unwrap_or(128));
        let ty = ty.qualified(Qualifiers { lowered_align, ..Qualifiers::NONE });
        self.bind(name, Symbol::Typedef(ty, attributes.align))
    }

    pub(super) fn new_variable(
        &mut self,
        name: &Identifier,
        ty: Type,
        align: Option<u64>,
        storage: Storage,
    ) -> VariableId {
        let align = self.unit.types.align_of(&ty).max(align.unwrap_or(1));
        let has_linkage = matches!(&storage, Storage::Static(it) if it.symbol == name.name);
        let scope = self.extent_of(name).filter(|_| !has_linkage);
        let Identifier { name, span } = name.clone();
        self.unit.variables.push(Variable { name, span, ty, align, storage, scope, is_hidden: false })
    }

    fn automatic_variable(
        &mut self,
        entity: Entity,
        initializer: Option<&syntax::Initializer>,
        into: &mut Vec<Statement>,
    ) -> Checked<()> {
        let Entity { name, ty, specified, attributes, label } = entity;
        if specified.is_thread_local {
            return self.error(
                "invalid-specifier",
                name.span,
                "a thread-local variable in a block must be `static` or `extern`",
            );
        }
        if attributes.symbol.section.is_some() || attributes.symbol.alias.is_some() {
            let message =
                format!("`{}` is automatic, so it can have neither `section` nor `alias`", name.name);
            return self.error("invalid-specifier", name.span, message);
        }
        if label.is_some() {
            return self.refuse(name.span, "variables in named registers");
        }
        if initializer.is_none() || !ty.is_array() {
            self.require_complete(&ty, name.span, format_args!("`{}`", name.name))?;
        }
        let id = self.new_variable(name, ty, attributes.align, Storage::Automatic);
        self.bind(name, Symbol::Variable(id))?;
        let initializer = initializer.map(|initializer| self.initialize(id, initializer)).transpose()?;
        into.push(Statement { kind: StatementKind::Declare(id, initializer), span: name.span });
        self.arrange_cleanup(id, &attributes)
    }

    fn arrange_cleanup(&mut self, id: VariableId, attributes: &Attributes) -> Checked<()> {
        let Some(function) = &attributes.cleanup else { return Ok(()) };
        let Variable { name, span, .. } = &self.unit.variables[id];
        let span = *span;
        self.body.jumps.enter(RegionKind::Cleanup(name.clone()), span);
        let callee = self.name(function, function.span).and_then(|it| self.read(it))?;
        let address = self.take_address(self.variable(id, span), span)?;
        let call = self.call_with_values(callee, vec![address], span)?;
        self.unit.cleanups.insert(id, call);
        Ok(())
    }

    /// Completes the variable's type, and remembers its value if that can never change.
    fn initialize(&mut self, id: VariableId, initializer: &syntax::Initializer) -> Checked<Initializer> {
        let declared = self.unit.variables[id].ty.clone();
        let checked = self.initializer(&declared, initializer);
        if checked.is_err() && !self.is_complete(&declared) {
            let name = self.unit.variables[id].name.clone();
            self.scope().symbols.insert(name, (Symbol::Invalid, None));
        }
        let (ty, initializer) = checked?;
        if let [store] = &initializer.stores[..]
            && ty.is_scalar()
            && ty.qualifiers.is_const
            && !ty.qualifiers.is_volatile
            && let Some(value) = self.evaluate(&super::conversion::rounded(store.value.clone()), true)
        {
            self.constants.insert(id, value);
        }
        self.unit.variables[id].ty = ty;
        Ok(initializer)
    }

    fn inferred_variable(
        &mut self,
        name: &Identifier,
        specified: &Specified,
        item: &DeclaredItem,
    ) -> Checked<(VariableId, Statement)> {
        let (Some(syntax::Initializer::Expression(value)), []) =
            (&item.initializer, &item.declarator.derivations[..])
        else {
            return self.error(
                "invalid-initializer",
                name.span,
                "`__auto_type` needs a plain name and an expression",
            );
        };
        if self.is_at_file_scope() || specified.storage.is_some() {
            return self.refuse(name.span, "`__auto_type` for a static variable");
        }
        let value = self.value(value)?;
        self.require_complete(&value.ty, name.span, format_args!("`{}`", name.name))?;
        let (id, declaration) = self.temporary(&name.name, value);
        let variable = &mut self.unit.variables[id];
        (variable.span, variable.is_hidden, variable.ty.qualifiers) =
            (name.span, false, specified.ty.qualifiers);
        self.bind(name, Symbol::Variable(id)).map(|()| (id, declaration))
    }

    fn static_variable(&mut self, entity: Entity, initializer: Option<&syntax::Initializer>) -> Checked<()> {
        let (name, is_extern) = (entity.name, entity.specified.storage_class() == Some(StorageClass::Extern));
        if entity.ty.has_variable_size() || (is_extern && entity.ty.is_variably_modified()) {
            let message = format!("`{}` is static, so its length must be a constant", name.name);
            return self.error("variable-length", name.span, message);
        }
        if is_extern && initializer.is_some() && !self.is_at_file_scope() {
            return self.error(
                "invalid-initializer",
                name.span,
                "an `extern` variable in a block cannot have an initializer",
            );
        }
        let attributes = entity.attributes.clone();
        let id = if is_extern || self.is_at_file_scope() {
            self.linked_variable(entity)?
        } else {
            self.static_local(entity, initializer.is_some())?
        };
        self.bind(name, Symbol::Variable(id))?;
        self.describe_symbol(Static::Variable(id), &attributes, name)?;
        self.note_declared_variable(id);
        let Some(initializer) = initializer else {
            if !is_extern && self.static_storage(id).definition.is_none() {
                self.static_storage(id).definition = Some(Vec::new());
                self.unit.variables[id].span = name.span;
            }
            return Ok(());
        };
        if !self.initialized.insert(id) {
            return self.redefinition(name, Some(self.unit.variables[id].span));
        }
        self.unit.variables[id].span = name.span;
        let outer = std::mem::replace(&mut self.in_static_initializer, true);
        let initializer = self.initialize(id, initializer);
        self.in_static_initializer = outer;
        let ty = self.unit.variables[id].ty.clone();
        self.static_storage(id).definition = Some(self.static_pieces(&ty, &initializer?)?);
        Ok(())
    }

    pub(super) fn static_storage(&mut self, id: VariableId) -> &mut StaticStorage {
        match &mut self.unit.variables[id].storage {
            Storage::Static(storage) => storage,
            Storage::Automatic => unreachable!("only static variables are asked about"),
        }
    }

    /// Storage for the variable that is made next, under a symbol that no C name can clash with.
    pub(super) fn unnamed_storage(&self, name: &str) -> StaticStorage {
        undefined_storage(format!("{name}.{}", self.unit.variables.len()).into(), Linkage::Internal)
    }

    fn static_local(&mut self, entity: Entity, has_initializer: bool) -> Checked<VariableId> {
        let Entity { name, ty, specified, attributes, label } = entity;
        if !has_initializer {
            self.require_complete(&ty, name.span, format_args!("`{}`", name.name))?;
        }
        let mut storage = self.unnamed_storage(&name.name);
        storage.symbol = label.unwrap_or(storage.symbol);
        storage.is_thread_local = specified.is_thread_local;
        Ok(self.new_variable(name, ty, attributes.align, Storage::Static(storage)))
    }

    fn linked_variable(&mut self, entity: Entity) -> Checked<VariableId> {
        let Entity { name, ty, specified, attributes, label } = entity;
        let class = specified.storage_class();
        let linkage = if class == Some(StorageClass::Static) { Linkage::Internal } else { Linkage::External };
        let id = match self.linked.get(&name.name) {
            Some(&Symbol::Variable(id)) => {
                let Variable { ty: previous, span, .. } = &self.unit.variables[id];
                let span = *span;
                self.unit.variables[id].ty = self.merge_types(name, &ty, &previous.clone(), span)?;
                let was_internal = self.static_storage(id).linkage == Linkage::Internal;
                if class != Some(StorageClass::Extern) && was_internal != (linkage == Linkage::Internal) {
                    return self.conflicting_linkage(name, span);
                }
                id
            }
            Some(&Symbol::Function(id)) => {
                return self.redefinition(name, Some(self.unit.functions[id].span));
            }
            _ => {
                let storage = undefined_storage(name.name.clone(), linkage);
                let id = self.new_variable(name, ty, None, Storage::Static(storage));
                self.linked.insert(name.name.clone(), Symbol::Variable(id));
                id
            }
        };
        let variable = &mut self.unit.variables[id];
        variable.align = variable.align.max(attributes.align.unwrap_or(1));
        let is_librarys = class == Some(StorageClass::Extern) && self.sources.file(name.span.file).is_system;
        let storage = self.static_storage(id);
        storage.visibility = attributes.visibility(storage.visibility, is_librarys);
        storage.is_thread_local |= specified.is_thread_local;
        storage.symbol = label.unwrap_or(storage.symbol.clone());
        if attributes.has(Flag::Weak) && storage.linkage == Linkage::External {
            storage.linkage = Linkage::Weak;
        }
        Ok(id)
    }

    pub(super) fn merge_types(
        &mut self,
        name: &Identifier,
        new: &Type,
        previous: &Type,
        at: Span,
    ) -> Checked<Type> {
        composite(previous, new).map(Ok).unwrap_or_else(|| {
            let message = format!("`{}` is declared again with another type, {}", name.name, self.quote(new));
            let label = format!("here its type is {}", self.quote(previous));
            self.report(Diagnostic::error("conflicting-types", name.span, message).with_label(at, label))
        })
    }

    pub(super) fn conflicting_linkage<T>(&mut self, name: &Identifier, previous: Span) -> Checked<T> {
        let message = format!("`{}` is declared both with and without `static`", name.name);
        self.report(
            Diagnostic::error("conflicting-linkage", name.span, message)
                .with_label(previous, "declared here before"),
        )
    }

    /// C11 6.9.2: by the end of the unit, whatever is defined needs a size.
    pub(super) fn complete_tentative_definitions(&mut self) {
        let mut static_bytes = 0u64;
        for id in self.unit.variables.indices() {
            let variable = &mut self.unit.variables[id];
            variable.align = variable.align.max(self.unit.types.align_of(&variable.ty));
            // The back end makes such weak variables common.
            if let Storage::Static(storage @ StaticStorage { definition: Some(_), .. }) =
                &mut variable.storage
                && self.unit.rules.has_common_variables
                && storage.linkage == Linkage::External
                && !storage.is_thread_local
                && storage.declare_target.is_none()
                && !self.initialized.contains(&id)
                && !self.unit.sections.contains_key(&Static::Variable(id))
                && !self.unit.aliases.values().any(|target| *target == Static::Variable(id))
            {
                storage.linkage = Linkage::Weak;
            }
            if let Storage::Static(StaticStorage { definition: Some(_), .. }) = variable.storage {
                if let TypeKind::Array(_, length @ Length::Unknown) = &mut variable.ty.kind {
                    *length = Length::Fixed(1);
                }
                let (ty, name, span) = (variable.ty.clone(), variable.name.clone(), variable.span);
                _ = self.require_complete(&ty, span, format_args!("`{name}`"));
                static_bytes += self.unit.types.size_of(&ty).unwrap_or(0);
                if static_bytes > MAX_STATIC_BYTES && self.unit.rules.code_model == CodeModel::Small {
                    let refusal = Diagnostic::unsupported(span, "more than 2 GiB of static variables");
                    self.diagnostics.push(
                        refusal.with_help(format!("get `{name}` from `malloc`, or give -mcmodel=medium")),
                    );
                    static_bytes = 0;
                }
            }
        }
    }
}

/// The storage of a variable that is only declared so far.
pub(super) fn undefined_storage(symbol: Name, linkage: Linkage) -> StaticStorage {
    StaticStorage {
        symbol,
        linkage,
        visibility: None,
        definition: None,
        is_thread_local: false,
        is_per_team: false,
        declare_target: None,
    }
}
