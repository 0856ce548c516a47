//! A local or `static` variable that nothing names. The tokens are searched, since the tree forgets names in `sizeof` and `typeof`.

use ferry_diagnostics::Diagnostic;
use rustc_hash::FxHashMap;

use crate::ast::*;
use crate::token::{Token, TokenKind};

/// With these attributes a variable needs no use.
const EXCUSES: [&str; 4] = ["unused", "maybe_unused", "used", "cleanup"];

pub fn variables(unit: &TranslationUnit, tokens: &[Token]) -> Vec<Diagnostic> {
    let mut locals: FxHashMap<_, _> = (unit.variables.iter_enumerated())
        .filter(|(_, it)| it.scope.is_some() && !it.is_hidden && it.span.expansion.is_none())
        .map(|(id, it)| (it.span, id))
        .collect();
    for parameter in unit.functions.iter().flat_map(|it| &it.definition).flat_map(|it| &it.parameters) {
        locals.remove(&unit.variables[*parameter].span);
    }
    let declarations = tokens
        .iter()
        .enumerate()
        .filter(|(_, it)| it.kind == TokenKind::Identifier && locals.contains_key(&it.span));
    let unused =
        declarations.filter(|(at, _)| !is_named_later(tokens, *at)).chain(lone_statics(unit, tokens));
    unused
        .filter(|(at, _)| !is_excused(tokens, *at))
        .map(|(_, name)| {
            Diagnostic::warning("unused-variable", name.span, format!("`{}` is never used", name.show()))
        })
        .collect()
}

/// The variables of the file whose name stands only once. Headers often define constants that few files need.
fn lone_statics<'t>(unit: &TranslationUnit, tokens: &'t [Token]) -> Vec<(usize, &'t Token)> {
    let is_candidate = |(id, it): &(VariableId, &Variable)| {
        let qualifiers = it.ty.innermost_element().qualifiers;
        matches!(it.storage, Storage::Static(StaticStorage { linkage: Linkage::Internal, .. }))
            && !(it.scope.is_some()
                || it.is_hidden
                || it.span.expansion.is_some()
                || qualifiers.is_const
                || qualifiers.is_volatile)
            && !unit.aliases.values().any(|target| *target == Static::Variable(*id))
    };
    let candidates = unit.variables.iter_enumerated().filter(is_candidate);
    let mut mentions: FxHashMap<_, _> = candidates.map(|(_, it)| (it.name.as_bytes(), Vec::new())).collect();
    for (at, token) in tokens.iter().enumerate() {
        if let Some(places) = mentions.get_mut(&*token.text) {
            places.push((at, token));
        }
    }
    mentions.into_values().filter(|places| places.len() == 1).flatten().collect()
}

fn is_named_later(tokens: &[Token], at: usize) -> bool {
    let mut depth = 0;
    let mut block = tokens[at + 1..].iter().take_while(|token| {
        depth += i32::from(token.is("{")) - i32::from(token.is("}"));
        depth >= 0
    });
    block.any(|token| token.text == tokens[at].text)
}

fn is_excused(tokens: &[Token], at: usize) -> bool {
    let before = tokens[..at].iter().rev().take_while(|token| !token.is(";"));
    let after = tokens[at + 1..].iter().take_while(|token| !token.is(";"));
    before.chain(after).any(|token| EXCUSES.contains(&token.show().trim_matches('_')))
}
