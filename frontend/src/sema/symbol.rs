//! What GNU C tells the linker about a symbol: `alias`, `section`, `used`, priorities and `#pragma weak`.

use ferry_diagnostics::{Diagnostic, Span};

use super::declaration::undefined_storage;
use super::scope::Symbol;
use super::specifier::Attributes;
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, Flag, Identifier, SymbolAttribute, WeakPragma};

#[derive(Clone, Default)]
pub(super) struct SymbolAttributes {
    pub alias: Option<Name>,
    pub section: Option<Name>,
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
}

pub(super) struct Alias {
    entity: Static,
    /// A symbol, which an `asm` label may have made differ from the C name.
    target: Name,
    span: Span,
}

impl Sema<'_> {
    pub(super) fn symbol_attribute(
        &mut self,
        into: &mut SymbolAttributes,
        name: SymbolAttribute,
        argument: &syntax::Expression,
    ) -> Checked<()> {
        match name {
            SymbolAttribute::Alias => into.alias = Some(self.linkers_name(argument)?),
            SymbolAttribute::Section => into.section = Some(self.linkers_name(argument)?),
            SymbolAttribute::Constructor => into.constructor = Some(self.priority(argument)?),
            SymbolAttribute::Destructor => into.destructor = Some(self.priority(argument)?),
        }
        Ok(())
    }

    fn linkers_name(&mut self, argument: &syntax::Expression) -> Checked<Name> {
        let syntax::ExpressionKind::String(pieces) = &argument.kind else {
            return self.error("invalid-specifier", argument.span, "this attribute needs a string");
        };
        let text = self.text_of(pieces)?;
        // GCC pastes the text into its assembly, so some programs put a section's flags there.
        if text.is_empty() || text.contains(|it: char| !it.is_ascii_graphic() || ",\"#;".contains(it)) {
            return self.refuse(argument.span, format!("`{}` as a name for the linker", text.escape_debug()));
        }
        Ok(text.into())
    }

    fn priority(&mut self, argument: &syntax::Expression) -> Checked<u16> {
        let priority = self.integer_constant(argument, "a priority")?;
        u16::try_from(priority).or_else(|_| {
            let message = format!("a priority must be from 0 to {}, not {priority}", u16::MAX);
            self.error("invalid-specifier", argument.span, message)
        })
    }

    /// Takes note of the attributes of one declaration.
    pub(super) fn describe_symbol(
        &mut self,
        entity: Static,
        attributes: &Attributes,
        name: &Identifier,
    ) -> Checked<()> {
        let SymbolAttributes { alias, section, .. } = attributes.symbol.clone();
        self.aliases.extend(alias.map(|target| Alias { entity, target, span: name.span }));
        // A program can reach what is in a section through the linker's symbols for its ends.
        if attributes.has(Flag::Used) || section.is_some() {
            self.unit.kept.push(entity);
        }
        let Some(section) = section else { return Ok(()) };
        match self.unit.sections.insert(entity, section.clone()).filter(|earlier| *earlier != section) {
            Some(earlier) => {
                let message = format!("`{}` is already in the section `{earlier}`", name.name);
                self.error("invalid-specifier", name.span, message)
            }
            None => Ok(()),
        }
    }

    pub(super) fn weak_pragma(&mut self, WeakPragma { name, target, span }: &WeakPragma) -> Checked<()> {
        let declared = target.as_ref().and_then(|target| self.with_linkage(&target.name));
        let entity = match (self.with_linkage(&name.name), declared, target) {
            (Some(entity), ..) => entity,
            (None, Some(like), _) => self.declare_like(name, like),
            (None, None, Some(target)) => return self.without_target(&name.name, &target.name, *span),
            (None, None, None) => return Ok(()),
        };
        let linkage = match entity {
            Static::Function(id) => &mut self.unit.functions[id].linkage,
            Static::Variable(id) => &mut self.static_storage(id).linkage,
        };
        if *linkage == Linkage::Internal {
            let message = format!("`{}` is `static`, so it cannot be weak", name.name);
            return self.error("conflicting-linkage", *span, message);
        }
        *linkage = Linkage::Weak;
        if let Some(target) = target {
            let target = declared.map_or(&target.name, |it| self.unit.symbol_of(it)).clone();
            self.aliases.push(Alias { entity, target, span: *span });
        }
        Ok(())
    }

    fn with_linkage(&self, name: &Name) -> Option<Static> {
        self.linked.get(name).and_then(as_static)
    }

    fn declare_like(&mut self, name: &Identifier, like: Static) -> Static {
        match like {
            Static::Function(id) => Static::Function(self.new_function(
                name,
                self.unit.functions[id].ty.clone(),
                Linkage::External,
            )),
            Static::Variable(id) => {
                let mut storage = undefined_storage(name.name.clone(), Linkage::External);
                storage.is_thread_local = self.unit.storage_of(id).is_thread_local;
                let id = self.new_variable(
                    name,
                    self.unit.variables[id].ty.clone(),
                    None,
                    Storage::Static(storage),
                );
                self.linked.insert(name.name.clone(), Symbol::Variable(id));
                Static::Variable(id)
            }
        }
    }

    /// Finds the definition that each alias leads to.
    pub(super) fn settle_aliases(&mut self) {
        // After an error, a definition may merely have been lost.
        if self.diagnostics.iter().any(Diagnostic::is_fatal) {
            return;
        }
        let aliases = std::mem::take(&mut self.aliases);
        for alias in &aliases {
            // `static int b __attribute__((alias("a")));` looks like a tentative definition.
            if let Static::Variable(id) = alias.entity
                && !self.initialized.contains(&id)
            {
                self.static_storage(id).definition = None;
            }
        }
        for alias in &aliases {
            if let Ok(target) = self.target_of(alias, &aliases) {
                self.unit.aliases.insert(alias.entity, target);
            }
        }
    }

    fn target_of(&mut self, alias: &Alias, all: &[Alias]) -> Checked<Static> {
        let (unit, span) = (&self.unit, alias.span);
        let name = unit.symbol_of(alias.entity).clone();
        if unit.defines(alias.entity) {
            return self.error("redefinition", span, format!("`{name}` has both a definition and `alias`"));
        }
        let next = |alias: &&Alias| all.iter().find(|it| *unit.symbol_of(it.entity) == alias.target);
        let last = std::iter::successors(Some(alias), next).take(all.len()).last().unwrap_or(alias);
        let mut entities = self.linked.values().filter_map(as_static);
        let Some(target) = entities.find(|it| *unit.symbol_of(*it) == last.target && unit.defines(*it))
        else {
            return self.without_target(&name, &alias.target, span);
        };
        let are_alike = match (alias.entity, target) {
            (Static::Function(_), Static::Function(_)) => true,
            (Static::Variable(a), Static::Variable(b)) => {
                unit.storage_of(a).is_thread_local == unit.storage_of(b).is_thread_local
            }
            _ => false,
        };
        if !are_alike {
            let message = format!("`{name}` and `{}` are not the same kind of symbol", last.target);
            return self.error("conflicting-types", span, message);
        }
        // It would keep this definition where the target's own name gets another, and the device has only one.
        if unit.linkage_of(target) == Linkage::Weak {
            return self.refuse(span, "an alias of a weak definition");
        }
        Ok(target)
    }

    fn without_target<T>(&mut self, alias: &str, target: &str, span: Span) -> Checked<T> {
        let message = format!("`{target}` must be defined in this file, since `{alias}` is an alias of it");
        self.error("undefined-function", span, message)
    }
}

fn as_static(symbol: &Symbol) -> Option<Static> {
    match *symbol {
        Symbol::Function(id) => Some(Static::Function(id)),
        Symbol::Variable(id) => Some(Static::Variable(id)),
        _ => None,
    }
}
