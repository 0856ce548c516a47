//! Reads the words of an OpenMP clause, and leaves its expressions to the grammar.
//!
//! A clause holds modifiers and then expressions, and so may each modifier, to any depth that OpenMP has:
//!
//! ```text
//! map(mapper(deep), to: a[0:n])      clause  modifier word end-modifier  word  ( a[0:n] )
//! when(device = {kind(gpu)}: ...)    clause  modifier modifier ( gpu ) end-modifier end-modifier  ( ... )
//! ```

use ferry_diagnostics::Diagnostic;

use super::directive::after_spelling;
use super::stream::{Stream, find_outside_brackets, parenthesized};
use super::terminal::Terminal;
use crate::syntax::ClauseHead;
use crate::token::Token;
use crate::vocabulary::{ClauseName, DirectiveName, Shape, refused_modifier};

/// OpenMP's deepest is the score of a trait in a selector set, at three.
const MAX_MODIFIER_DEPTH: usize = 8;

impl<'t> Stream<'t> {
    /// `group` is empty, or the clause's parentheses with all that they hold.
    pub fn clause(
        &mut self,
        directive: DirectiveName,
        name: ClauseName,
        word: &'t Token,
        group: &'t [Token],
    ) {
        let (span, shape) = (word.span.to(group.last().unwrap_or(word).span), name.rule().shape);
        let group = match without_directive_name(directive, name, group) {
            Ok(group) => group,
            Err(refusal) => return self.diagnostics.push(*refusal),
        };
        if let [_, first, colon, ..] = group
            && let Some(help) = refused_modifier(name, &first.show()).filter(|_| colon.is(":"))
        {
            let feature = format!("the `{}` modifier of `{name}`", first.show());
            return self.diagnostics.push(Diagnostic::unsupported(first.span, feature).with_help(help));
        }
        if shape == Shape::Bare && name != ClauseName::Update && group.len() > 2 {
            let refusal = Diagnostic::unsupported(span, format!("a condition in the `{name}` clause"));
            return self.diagnostics.push(refusal.with_help("write the clause without one, or leave it out"));
        }
        // On `depobj`, it names a kind of dependence.
        let shape = if name == ClauseName::Update && !group.is_empty() { Shape::Words } else { shape };
        let complaint = match shape {
            Shape::Bare if !group.is_empty() => Some("takes no arguments"),
            Shape::Bare => None,
            Shape::Optional if group.is_empty() => None,
            _ => (group.len() <= 2).then_some("needs arguments in parentheses"),
        };
        if let Some(complaint) = complaint {
            let message = format!("`{}` {complaint}", word.show());
            return self.diagnostics.push(Diagnostic::error("syntax", span, message));
        }
        self.push(Terminal::Clause(self.clauses.len() as u32), word);
        self.clauses.push(ClauseHead { name, span });
        if name == ClauseName::Allocate && self.allocator_and_list(word, group) {
            return;
        }
        // `doacross(source:)` has a colon and no list.
        let lacks_list = name == ClauseName::Doacross && group[group.len() - 2].is(":");
        self.group(if lacks_list { Shape::Words } else { shape }, group, 0);
    }

    /// In `allocate(pools[i]: x)` an expression stands in the place of modifiers. It becomes the argument of one, which has
    /// the clause's name. Gives whether the clause has that form.
    fn allocator_and_list(&mut self, word: &'t Token, group: &'t [Token]) -> bool {
        let Some(colon @ 2..) = find_outside_brackets(&group[1..], ":").map(|it| it + 1) else {
            return false;
        };
        if (group[1].is("allocator") || group[1].is("align")) && group[2].is("(") {
            return false;
        }
        self.push(Terminal::Modifier, word);
        self.extend(&group[..colon]);
        self.push(Terminal::CloseParenthesis, &group[colon]);
        self.push(Terminal::EndOfModifier, word);
        self.push(Terminal::OpenParenthesis, &group[colon]);
        self.extend(&group[colon + 1..]);
        true
    }

    /// Passes on the modifiers in a pair of parentheses, and then its expressions.
    fn group(&mut self, shape: Shape, group: &'t [Token], depth: usize) {
        let [_, inside @ .., _] = group else { return };
        let colon = find_outside_brackets(inside, ":");
        let separator = match shape {
            Shape::Words => Some(inside.len()),
            Shape::Modified => colon,
            Shape::Schedule => {
                let kind = colon.unwrap_or(0);
                Some(find_outside_brackets(&inside[kind..], ",").map_or(inside.len(), |comma| kind + comma))
            }
            Shape::Bare | Shape::Expressions | Shape::Optional => None,
        };
        let Some(separator) = separator else {
            self.push(Terminal::OpenParenthesis, &group[0]);
            return self.extend(&group[1..]);
        };
        self.modifiers(&inside[..separator], depth);
        if separator < inside.len() {
            self.push(Terminal::OpenParenthesis, &inside[separator]);
            self.extend(&group[separator + 2..]);
        }
    }

    pub fn modifiers(&mut self, mut tokens: &'t [Token], depth: usize) {
        while let [word, rest @ ..] = tokens {
            if depth > MAX_MODIFIER_DEPTH {
                let message = format!("modifiers nest more than {MAX_MODIFIER_DEPTH} deep here");
                return self.diagnostics.push(Diagnostic::error("too-deep", word.span, message));
            }
            tokens = if word.is(",") || word.is(":") { rest } else { self.modifier(word, rest, depth) };
        }
    }

    /// Returns the tokens after the modifier.
    fn modifier(&mut self, word: &'t Token, rest: &'t [Token], depth: usize) -> &'t [Token] {
        if let Some((selectors, after)) = selector_set(rest) {
            self.push(Terminal::Modifier, word);
            self.modifiers(selectors, depth + 1);
            self.push(Terminal::EndOfModifier, word);
            return after;
        }
        let Some((inside, after)) = parenthesized(rest) else {
            self.push(Terminal::Word, word);
            return rest;
        };
        let group = &rest[..inside.len() + 2];
        if word.is("iterator") {
            self.push(Terminal::Iterator, word);
            self.extend(group);
            return after;
        }
        // A mapper's name may be `default`, which is no expression.
        let shape = if word.is("mapper") || word.is("interop") || inside.is_empty() {
            Shape::Words
        } else {
            Shape::Modified
        };
        self.push(Terminal::Modifier, word);
        self.group(shape, group, depth + 1);
        self.push(Terminal::EndOfModifier, word);
        after
    }
}

/// OpenMP 6.0 lets a clause start with the name of the construct that it is for, as in `private(teams: x)`. That
/// changes nothing if no other takes the clause, and the group then starts at the token after the name.
fn without_directive_name(
    directive: DirectiveName,
    clause: ClauseName,
    group: &[Token],
) -> Result<&[Token], Box<Diagnostic>> {
    use ClauseName::*;
    let [_, inside @ .., _] = group else { return Ok(group) };
    // In these, one word in front of a colon is a variable, or has another meaning.
    let may_be_other =
        matches!(clause, If | Linear | Aligned | NumTeams | Schedule | Allocate | Init | OwnList | OwnName)
            || matches!(clause, Reduction | InReduction | TaskReduction | Depend);
    let takers = Vec::from_iter(directive.leaves().iter().filter(|it| clause.rule().allowed_on.contains(it)));
    let named = takers.iter().find_map(|leaf| match after_spelling(leaf.spelling(), inside)? {
        rest @ [colon, _, ..] if colon.is(":") && !may_be_other => Some(rest),
        rest @ [comma, ..] if comma.is(",") && matches!(clause, Map | Reduction | Lastprivate | Depend) => {
            find_outside_brackets(rest, ":").map(|_| rest)
        }
        _ => None,
    });
    match named {
        None => Ok(group),
        Some(rest) if takers.len() == 1 => Ok(&group[group.len() - 1 - rest.len()..]),
        Some(_) => {
            let feature =
                format!("a directive's name as a modifier of `{clause}`, where several take the clause");
            let help = "write that directive on a line of its own, with the clause";
            Err(Diagnostic::unsupported(inside[0].span, feature).with_help(help).into())
        }
    }
}

/// Splits `= { selectors } after` (OpenMP 5.2, 7.2).
fn selector_set(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let [equals, open, rest @ ..] = tokens else { return None };
    let end = (equals.is("=") && open.is("{")).then(|| find_outside_brackets(rest, "}"))??;
    Some((&rest[..end], &rest[end + 1..]))
}

#[cfg(test)]
mod tests {
    use ferry_diagnostics::Sources;

    use crate::Format;
    use crate::parse::parse_syntax;
    use crate::preprocess::preprocess_bundled;
    use crate::syntax::{Argument, External, IteratorSpecifier, Modifier, ModifierForm};

    /// The structure of a clause: `word[modifiers | arguments]`.
    fn outline(clause: &str) -> String {
        let (mut sources, mut diagnostics) = (Sources::default(), Vec::new());
        let text = format!("typedef long wide;\n#pragma omp target update {clause}\n");
        let (tokens, _) = preprocess_bundled("test.c", &text, &mut sources);
        let unit = parse_syntax(&tokens, &sources, Format::Two, &mut diagnostics);
        match (unit.last(), diagnostics.first()) {
            (Some(External::Directive(directive)), None) => {
                group(&directive.clauses[0].modifiers, &directive.clauses[0].arguments)
            }
            (_, error) => error.expect("a directive is lost only with an error").message.clone(),
        }
    }

    fn group(modifiers: &[Modifier], arguments: &[Argument]) -> String {
        let modifiers = modifiers.iter().map(|Modifier { word, form }| match form {
            ModifierForm::Word => word.name.to_string(),
            ModifierForm::Group(inner) => {
                format!("{}{}", word.name, group(&inner.modifiers, &inner.arguments))
            }
            ModifierForm::Iterators(iterators) => iterators.iter().map(iterator).collect(),
        });
        let arguments = arguments.iter().map(|it| &*it.text);
        format!("[{} | {}]", modifiers.collect::<Vec<_>>().join(" "), arguments.collect::<Vec<_>>().join(" "))
    }

    fn iterator(IteratorSpecifier { specifiers, declarator, range }: &IteratorSpecifier) -> String {
        assert!(range.begin.span.end <= range.end.span.start);
        let name = &declarator.name.as_ref().expect("an iterator has a name").name;
        let (typed, stepped) = (!specifiers.is_empty(), range.step.is_some());
        format!("<{name}{}{}>", if typed { " typed" } else { "" }, if stepped { " stepped" } else { "" })
    }

    #[test]
    fn modifiers_come_before_the_list() {
        assert_eq!(
            outline("to(present, mapper(default): a[0:n], b)"),
            "[present mapper[default | ] | a[0:n] b]"
        );
        assert_eq!(outline("if(n ? a : b)"), "[ | n?a:b]");
    }

    #[test]
    fn iterators_have_types_and_ranges() {
        let clause = "to(iterator(i = 0:n ? 1 : 2, wide j = 0:m:2, char *p = a:b): rows[i][j])";
        assert_eq!(outline(clause), "[<i><j typed stepped><p typed> | rows[i][j]]");
    }

    #[test]
    fn selectors_nest() {
        let clause = "to(device = {kind(gpu), isa(\"sm_90\")}, user = {condition(score(2): n > 1)}: a)";
        let expected =
            "[device[kind[ | gpu] isa[ | \"sm_90\"] | ] user[condition[score[ | 2] | n>1] | ] | a]";
        assert_eq!(outline(clause), expected);
    }

    #[test]
    fn nesting_has_a_limit() {
        let clause = format!("to({}x{}: a)", "s = {".repeat(20), "}".repeat(20));
        assert_eq!(outline(&clause), "modifiers nest more than 8 deep here");
    }
}
