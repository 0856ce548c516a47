//! What names mean (C11 6.2.1).

use std::collections::hash_map::Entry;

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::openmp::Overload;
use super::{Checked, Reported, Sema, library};
use crate::ast::*;
use crate::rules::is_listed;
use crate::suggest::with_suggestion;
use crate::syntax::Identifier;

/// The names that `immintrin.h` and its kin have in other compilers.
const INTRINSICS: &str = "_mm_* _mm256_* _mm512_* _m_* _MM_* _CMP_* _SIDD_* __m64 __m512* __mmask* __bs* __rd* __rol* __ror* \
    _addcarry* _andn_* _bextr_* _bit_scan_* _bls* _bswap* _cvts* _lrot* _mulx_* _popcnt* _rd* _rot* _subborrow* _xgetbv";

#[derive(Clone, Debug)]
pub(super) enum Symbol {
    Variable(VariableId),
    Function(FunctionId),
    /// A typedef, with the alignment that an attribute gave it.
    Typedef(Type, Option<u64>),
    Enumerator(i128, Integer),
    /// Its declaration was wrong or missing, and that has been reported.
    Invalid,
}

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Record(RecordId),
    /// `None` until its enumerators are known.
    Enum(Option<Integer>),
    Invalid,
}

#[derive(Default)]
pub(super) struct Scope {
    /// What each name means, and where it was declared unless it is predefined.
    pub symbols: FxHashMap<Name, (Symbol, Option<Span>)>,
    pub tags: FxHashMap<Name, (Tag, Span)>,
    pub reductions: Vec<Overload<DeclaredReduction>>,
    pub mappers: Vec<Overload<Mapper>>,
    /// The text of a block that can declare variables.
    pub block: Option<Span>,
}

impl Scope {
    pub fn predefined(va_list_tag: RecordId) -> Self {
        let va_list = Type::from(TypeKind::Record(va_list_tag)).array_of(Length::Fixed(1));
        let types = [va_list, Integer::Int128.into(), Integer::UnsignedInt128.into()];
        let typedefs = crate::syntax::PREDEFINED_TYPEDEFS.into_iter().zip(types);
        let symbols = typedefs.map(|(name, ty)| (name.into(), (Symbol::Typedef(ty, None), None))).collect();
        Self { symbols, ..Self::default() }
    }
}

impl Sema<'_> {
    pub(super) fn is_at_file_scope(&self) -> bool {
        self.scopes.len() == 1
    }

    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the file's scope is never left")
    }

    pub(super) fn in_scope<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.reenter_scope(Scope::default(), check).0
    }

    pub(super) fn in_block<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> T) -> T {
        self.reenter_scope(Scope { block: Some(span), ..Scope::default() }, check).0
    }

    /// [`Variable::scope`], for one that is about to be declared.
    pub(super) fn extent_of(&self, name: &Identifier) -> Option<Span> {
        let block = self.scopes.last()?.block?;
        let hides = matches!(self.lookup(&name.name), Some(Symbol::Variable(_))) && block.contains(name.span);
        Some(if hides { Span { start: name.span.start, ..block } } else { block })
    }

    /// Returns the scope too, since that of a function's parameters goes on in its body.
    pub(super) fn reenter_scope<T>(
        &mut self,
        scope: Scope,
        check: impl FnOnce(&mut Self) -> T,
    ) -> (T, Scope) {
        let region = self.body.jumps.region();
        self.scopes.push(scope);
        let result = check(self);
        self.body.jumps.return_to(region);
        (result, self.scopes.pop().unwrap_or_default())
    }

    pub(super) fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.symbols.get(name)).map(|(symbol, _)| symbol)
    }

    /// Binds a name in the current scope, where only the same entity may have had it before.
    pub(super) fn bind(&mut self, identifier: &Identifier, symbol: Symbol) -> Checked<()> {
        let mut entry = match self.scope().symbols.entry(identifier.name.clone()) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                entry.insert((symbol, Some(identifier.span)));
                return Ok(());
            }
        };
        let (previous, span) = entry.get();
        match (previous, &symbol) {
            (Symbol::Variable(old), Symbol::Variable(new)) if old == new => Ok(()),
            (Symbol::Function(old), Symbol::Function(new)) if old == new => Ok(()),
            (Symbol::Typedef(old, _), Symbol::Typedef(new, _)) if old == new => Ok(()),
            (Symbol::Invalid, _) => {
                entry.insert((symbol, Some(identifier.span)));
                Ok(())
            }
            _ => {
                let span = *span;
                self.redefinition(identifier, span)
            }
        }
    }

    pub(super) fn redefinition<T>(&mut self, identifier: &Identifier, previous: Option<Span>) -> Checked<T> {
        let Identifier { name, span } = identifier;
        // The other definition may be meant for the other side.
        let error = if self.defines_variants() && self.is_at_file_scope() {
            Diagnostic::unsupported(
                *span,
                format!("a second definition of `{name}`, in `begin declare variant`"),
            )
            .with_help("only a function can have one for each side; give this a name of its own")
        } else {
            Diagnostic::error("redefinition", *span, format!("`{name}` is defined twice"))
        };
        self.report(
            previous.into_iter().fold(error, |error, span| error.with_label(span, "first defined here")),
        )
    }

    /// Keeps the uses of a name whose declaration failed from being reported as well.
    pub(super) fn bind_invalid(&mut self, identifier: &Identifier) {
        self.scope()
            .symbols
            .entry(identifier.name.clone())
            .or_insert((Symbol::Invalid, Some(identifier.span)));
    }

    pub(super) fn undeclared<T>(&mut self, identifier: &Identifier, as_type: bool) -> Checked<T> {
        let name = &*identifier.name;
        if !self.body.undeclared.insert(identifier.name.clone()) {
            return Err(Reported);
        }
        if library::is_missing_from_omp_h(name) {
            return self.refuse(identifier.span, format!("OpenMP's `{name}`"));
        }
        if is_listed(name, INTRINSICS) && self.lookup("__m128").is_some() {
            return self.refuse(identifier.span, format!("the intrinsic `{name}`"));
        }
        if as_type && name.starts_with("__builtin_") {
            return self.refuse(identifier.span, format!("the type `{name}`"));
        }
        let error = if as_type {
            Diagnostic::error("unknown-type", identifier.span, format!("`{name}` is not the name of a type"))
        } else {
            Diagnostic::error("undeclared-name", identifier.span, format!("`{name}` is not declared"))
        };
        let error = match (library::header_of(name), self.lookup_tag(name)) {
            (Some(header), _) => error.with_help(format!("add `#include <{header}>`")),
            (_, Some((tag, _))) if as_type => {
                error.with_help(format!("write `{} {name}`", self.keyword_of(tag)))
            }
            _ => {
                let symbols = self.scopes.iter().flat_map(|scope| &scope.symbols);
                let fitting =
                    symbols.filter(|(_, (symbol, _))| matches!(symbol, Symbol::Typedef(..)) == as_type);
                let keywords =
                    ["char", "const", "double", "float", "int", "long", "return", "unsigned", "void"];
                with_suggestion(error, name, fitting.map(|(name, _)| &**name).chain(keywords))
            }
        };
        self.report(error)
    }

    pub(super) fn lookup_tag(&self, name: &str) -> Option<(Tag, Span)> {
        self.scopes.iter().rev().find_map(|scope| scope.tags.get(name)).copied()
    }

    pub(super) fn keyword_of(&self, tag: Tag) -> &'static str {
        match tag {
            Tag::Enum(_) => "enum",
            Tag::Record(id) if self.unit.types.records[id].is_union => "union",
            Tag::Record(_) | Tag::Invalid => "struct",
        }
    }
}
