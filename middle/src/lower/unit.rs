//! Functions and globals. Each is lowered once something mentions it, so the many `static inline`
//! functions of a header cost nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use ferry_frontend::ast::{self, Static, StaticAddress, StaticValue, Storage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowerer;
use crate::ir::*;

#[derive(Default)]
pub(super) struct Reached {
    entities: FxHashSet<Static>,
    waiting: VecDeque<Static>,
    strings: FxHashMap<Box<[u8]>, Name>,
}

impl Reached {
    fn add(&mut self, entity: Static) {
        if self.entities.insert(entity) {
            self.waiting.push_back(entity);
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn translation_unit(&mut self) {
        let is_exported = |linkage| matches!(linkage, ast::Linkage::External | ast::Linkage::Weak);
        for (id, variable) in self.unit.variables.iter_enumerated() {
            if let Storage::Static(storage) = &variable.storage
                && (storage.declare_target.is_some()
                    || storage.definition.is_some() && is_exported(storage.linkage))
            {
                self.reached.add(Static::Variable(id));
            }
        }
        for (id, function) in self.unit.functions.iter_enumerated() {
            let runs_unasked = function.attributes.constructor.or(function.attributes.destructor).is_some();
            if function.definition.is_some() && (is_exported(function.linkage) || runs_unasked) {
                self.reached.add(Static::Function(id));
            }
        }
        self.describe_symbols();
        while let Some(entity) = self.reached.waiting.pop_front() {
            match entity {
                Static::Function(id) => self.function(id),
                Static::Variable(id) => self.global(id),
            }
        }
        // An `asm` label can give a declaration the symbol of a definition.
        let Module { functions, declarations, .. } = &mut self.module;
        declarations.retain(|name, _| !functions.contains_key(name));
    }

    fn describe_symbols(&mut self) {
        let unit = self.unit;
        let mut aliases = Vec::from_iter(unit.aliases.iter().map(|(alias, target)| (*alias, *target)));
        aliases.sort();
        for (alias, target) in aliases {
            let named = match alias {
                Static::Function(id) => unit.functions[id].attributes.visibility,
                Static::Variable(id) => unit.storage_of(id).visibility,
            };
            let own = unit.linkage_of(alias);
            if own != ast::Linkage::Internal {
                let (target, visibility) = (self.reach(target), self.visibility(named, own, true));
                let lowered = Alias { target, linkage: linkage(own), visibility };
                self.module.symbols.aliases.insert(unit.symbol_of(alias).clone(), lowered);
            }
        }
        for &entity in unit.kept.iter().filter(|entity| unit.defines(**entity)) {
            let name = self.reach(entity);
            self.module
                .symbols
                .sections
                .extend(unit.sections.get(&entity).map(|it| (name.clone(), it.clone())));
            self.module.symbols.kept.insert(name);
        }
    }

    /// The symbol that the module will define or declare. The passes take two names for two objects, so an alias
    /// gives way to its target, unless another unit may override it.
    fn reach(&mut self, entity: Static) -> Name {
        let target =
            self.unit.aliases.get(&entity).filter(|_| self.unit.linkage_of(entity) != ast::Linkage::Weak);
        let entity = target.copied().unwrap_or(entity);
        self.reached.add(entity);
        self.unit.symbol_of(entity).clone()
    }

    pub(super) fn function_name(&mut self, id: ast::FunctionId) -> Name {
        self.reach(Static::Function(id))
    }

    /// The storage that a variable of the tree has here.
    pub(super) fn symbol(&mut self, id: ast::VariableId) -> Symbol {
        let symbol = match (self.bindings.get(&id), &self.unit.variables[id].storage) {
            (Some(&local), _) => Symbol::Local(local),
            (None, Storage::Static(_)) => Symbol::Global(self.reach(Static::Variable(id))),
            (None, Storage::Automatic) => {
                self.refuse("a variable or array length whose declaration is never evaluated");
                return Symbol::Local(self.builder.variable(Variable::of(Scalar::I64)));
            }
        };
        self.origins.insert(symbol.clone(), id);
        symbol
    }

    /// The address of a constant that holds exactly `bytes`.
    pub(super) fn string(&mut self, bytes: &[u8]) -> Operand {
        Operand::Global(self.string_name(bytes))
    }

    fn string_name(&mut self, bytes: &[u8]) -> Name {
        if let Some(name) = self.reached.strings.get(bytes) {
            return name.clone();
        }
        // A literal's terminator is as wide as its characters.
        let align = [4, 2].into_iter().find(|&width| bytes.ends_with(&[0; 4][..width])).unwrap_or(1);
        let piece = (!bytes.is_empty()).then(|| Piece { offset: 0, value: PieceValue::Bytes(bytes.into()) });
        let global = Global::constant(bytes.len() as u64, align as u64, piece.into_iter().collect());
        let name = Name::from(format!(".str.{}", self.reached.strings.len()));
        self.module.globals.insert(name.clone(), global);
        self.reached.strings.insert(bytes.into(), name.clone());
        name
    }

    fn global(&mut self, id: ast::VariableId) {
        let variable = &self.unit.variables[id];
        let Storage::Static(storage) = &variable.storage else { unreachable!("only statics are queued") };
        let contents: Option<Vec<Piece>> =
            storage.definition.as_ref().map(|pieces| pieces.iter().map(|piece| self.piece(piece)).collect());
        // The initialiser of a flexible array member reaches past the end of the type.
        let initialised = contents.as_ref().and_then(|pieces| pieces.last()).map_or(0, Piece::end);
        let qualifiers = variable.ty.innermost_element().qualifiers;
        let global = Global {
            source: self.source_variable(id),
            linkage: linkage(storage.linkage),
            visibility: self.visibility(storage.visibility, storage.linkage, contents.is_some()),
            size: self.unit.types.size_of(&variable.ty).unwrap_or(0).max(initialised),
            align: variable.align,
            contents,
            is_constant: qualifiers.is_const && !qualifiers.is_volatile,
            instances: match (storage.is_thread_local, storage.is_per_team) {
                (true, _) => Instances::PerHostThread,
                (false, true) => Instances::PerTeam,
                (false, false) => Instances::One,
            },
            declare_target: storage.declare_target == Some(ast::DeclareTarget::Enter) && !storage.is_per_team,
        };
        if storage.declare_target == Some(ast::DeclareTarget::Link) {
            let linkage = if global.linkage == Linkage::Internal { Linkage::Internal } else { Linkage::Weak };
            let pointer = Global {
                linkage,
                visibility: global.visibility,
                declare_target: true,
                ..Global::internal(8, 8, Instances::One)
            };
            self.module.globals.insert(link_symbol(&storage.symbol), pointer);
        }
        if global.contents.is_some() || !self.module.globals.contains_key(&storage.symbol) {
            self.module.globals.insert(storage.symbol.clone(), global);
        }
    }

    fn piece(&mut self, piece: &ast::StaticPiece) -> Piece {
        let value = match &piece.value {
            StaticValue::Bytes(bytes) => PieceValue::Bytes(bytes.clone()),
            StaticValue::Address { of, addend } => {
                let symbol = match of {
                    StaticAddress::Function(id) => self.function_name(*id),
                    StaticAddress::String(bytes) => self.string_name(bytes),
                    StaticAddress::Variable(id) => match self.symbol(*id) {
                        Symbol::Global(name) => name,
                        Symbol::Local(_) => unreachable!("an address constant is that of a static"),
                    },
                };
                PieceValue::Address { symbol, addend: *addend }
            }
        };
        Piece { offset: piece.offset, value }
    }

    fn function(&mut self, id: ast::FunctionId) {
        let function = &self.unit.functions[id];
        self.builder.span = function.span;
        let Some(definition) = &function.definition else { return self.declaration(function) };

        self.rules = definition.rules;
        let (signature, parameters) = self.prologue(function, definition);
        self.statement(&definition.body);
        let closing_brace = definition.body.span.end.saturating_sub(1).max(definition.body.span.start);
        self.builder.span = ferry_diagnostics::Span { start: closing_brace, ..definition.body.span };
        let builder = std::mem::replace(&mut self.builder, Builder::new(Locals::default(), function.span));
        let (locals, mut body) = builder.finish(self.result.default_value());
        super::relax::relax(&mut body, self.rules);
        // Spare room would be a third of a large file's IR, which is held together with the tree.
        body.blocks.iter_mut().for_each(|block| block.instructions.shrink_to_fit());
        self.bindings.clear();
        self.origins.clear();

        let lowered = Function {
            source_name: function.name.clone(),
            span: function.span,
            linkage: linkage(function.linkage),
            attributes: self.attributes(function),
            signature: Arc::new(signature),
            parameters,
            locals,
            body,
        };
        self.module.functions.insert(function.symbol.clone(), lowered);
    }

    fn declaration(&mut self, function: &ast::Function) {
        if function.linkage == ast::Linkage::Weak {
            self.module.symbols.weak_references.insert(function.symbol.clone());
        }
        let ty = super::types::function_type(&function.ty);
        let signature = Arc::new(self.signature(ty, ty.parameters.iter().flatten()));
        let declaration = Declaration { signature, attributes: self.attributes(function) };
        self.module.declarations.insert(function.symbol.clone(), declaration);
    }

    fn attributes(&self, function: &ast::Function) -> Attributes {
        let (declared, definition) = (function.attributes, function.definition.as_ref());
        Attributes {
            always_inline: declared.always_inline,
            never_inline: declared.never_inline,
            never_returns: declared.never_returns,
            returns_twice: declared.returns_twice,
            constructor: declared.constructor,
            destructor: declared.destructor,
            is_host_only: declared.is_host_only,
            is_indirect: declared.is_indirect,
            visibility: self.visibility(declared.visibility, function.linkage, definition.is_some()),
            align: declared.align,
            rules: definition.map(|it| it.rules).unwrap_or_default(),
            ..Attributes::default()
        }
    }

    /// `-fvisibility` governs definitions alone, since what is only declared may be in another library.
    fn visibility(&self, named: Option<Visibility>, linkage: ast::Linkage, is_defined: bool) -> Visibility {
        match (linkage, named) {
            (ast::Linkage::Internal, _) => Visibility::Default,
            (_, Some(named)) => named,
            (ast::Linkage::External | ast::Linkage::Weak, None) if is_defined => self.unit.rules.visibility,
            _ => Visibility::Default,
        }
    }
}

/// The device's pointer to a `declare target link` variable, which mapping the variable attaches.
pub(crate) fn link_symbol(variable: &str) -> Name {
    format!("{variable}.link").into()
}

fn linkage(linkage: ast::Linkage) -> Linkage {
    match linkage {
        ast::Linkage::Internal => Linkage::Internal,
        ast::Linkage::External => Linkage::External,
        ast::Linkage::Weak => Linkage::Weak,
        ast::Linkage::InlineOnly => Linkage::InlineOnly,
    }
}
