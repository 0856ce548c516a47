//! What the grammar's actions share: the items, the typedef names in scope, and the errors so far.

use std::cell::RefCell;
use std::convert::Infallible;

use ferry_diagnostics::Span;
use lalrpop_util::{ErrorRecovery, ParseError};
use rustc_hash::FxHashMap;

use super::stream::Stream;
use super::terminal::Terminal;
use crate::ast::Name;
use crate::syntax::*;

/// How deep expressions and statements may nest. Every later stage recurses this far.
pub const MAX_DEPTH: usize = 2000;

/// The parser could not go on at the item `at`.
pub struct SyntaxError {
    pub at: usize,
    /// The grammar's names for the terminals that could have come.
    pub expected: Vec<String>,
    /// The item at which it went on.
    pub resumed_at: usize,
}

pub struct Context<'t> {
    stream: &'t Stream<'t>,
    names: RefCell<Names>,
    /// The start and the depth of each node that has no parent yet.
    depths: RefCell<Vec<(usize, usize)>>,
    /// The labels whose addresses the current function has taken so far.
    addressed_labels: RefCell<Vec<Identifier>>,
    pub too_deep: RefCell<Option<Span>>,
    pub errors: RefCell<Vec<SyntaxError>>,
}

/// Which names are typedefs. Scopes are never opened: closing one undoes the declarations made since its first item.
#[derive(Default)]
struct Names {
    is_typedef: FxHashMap<Name, bool>,
    /// Each declaration's position and name, with the meaning that it hides.
    log: Vec<(usize, Name, Option<bool>)>,
}

pub fn pushed<T>(mut list: Vec<T>, item: T) -> Vec<T> {
    list.push(item);
    list
}

impl<'t> Context<'t> {
    pub fn new(stream: &'t Stream<'t>) -> Self {
        let is_typedef = PREDEFINED_TYPEDEFS.into_iter().map(|name| (name.into(), true)).collect();
        Self {
            stream,
            names: RefCell::new(Names { is_typedef, log: Vec::new() }),
            depths: RefCell::default(),
            addressed_labels: RefCell::default(),
            too_deep: RefCell::default(),
            errors: RefCell::default(),
        }
    }

    /// The parser's input. It is lazy, so a name is classified only once the parser has shifted it.
    /// It ends early once something nests too deep.
    pub fn terminals(&self) -> impl Iterator<Item = (usize, Terminal, usize)> {
        let items = self.stream.items.iter().take_while(|_| self.too_deep.borrow().is_none());
        items.enumerate().flat_map(move |(at, item)| {
            let class =
                (item.terminal == Terminal::Name).then_some(at).into_iter().map(|at| self.classify(at));
            std::iter::once(item.terminal).chain(class).map(move |terminal| (at, terminal, at + 1))
        })
    }

    fn classify(&self, at: usize) -> Terminal {
        let declared = self.names.borrow().is_typedef.get(&*self.stream.items[at].token.show()).copied();
        if declared.unwrap_or_else(|| self.looks_like_type(at)) {
            Terminal::IsType
        } else {
            Terminal::IsVariable
        }
    }

    /// Guesses that an undeclared name is meant as a type, so that semantic analysis can say that it is unknown.
    fn looks_like_type(&self, at: usize) -> bool {
        use Terminal::*;
        let terminal = |index: usize| self.stream.items.get(index).map(|item| item.terminal);
        let stars = (at + 1..).take_while(|index| terminal(*index) == Some(Star)).count();
        let previous = at.checked_sub(1).and_then(terminal).unwrap_or(Semicolon);
        let starts_item = previous.is_modifier() || matches!(previous, Semicolon | OpenBrace | CloseBrace);
        match terminal(at + 1 + stars) {
            Some(Name | Qualifier(_)) => {
                starts_item || (stars == 0 && matches!(previous, OpenParenthesis | Comma))
            }
            Some(CloseParenthesis) => stars > 0,
            _ => false,
        }
    }

    pub fn declare(&self, identifier: &Identifier, at: usize, is_typedef: bool) {
        let mut names = self.names.borrow_mut();
        let hidden = names.is_typedef.insert(identifier.name.clone(), is_typedef);
        names.log.push((at, identifier.name.clone(), hidden));
    }

    pub fn declare_declarator(&self, declarator: &Declarator, at: usize, is_typedef: bool) {
        if let Some(name) = &declarator.name {
            self.declare(name, at, is_typedef);
        }
    }

    pub fn declare_item(
        &self,
        mut declaration: Declaration,
        mut item: DeclaredItem,
        at: usize,
    ) -> Declaration {
        let visibility = self.stream.pragmas.visibility_at(at).map(Flag::VisibilityInForce);
        let span = self.span(at, at + 1);
        item.attributes.extend(visibility.map(|flag| Specifier { kind: SpecifierKind::Flag(flag), span }));
        self.declare_declarator(&item.declarator, at, declaration.is_typedef());
        declaration.items.push(item);
        declaration
    }

    /// Brings a function's parameters back into scope for its body.
    pub fn declare_parameters(&self, function: &Declarator, at: usize) {
        match function.derivations.first().map(|derivation| &derivation.kind) {
            Some(DerivationKind::Function { parameters, .. }) => {
                parameters.iter().for_each(|it| self.declare_declarator(&it.declarator, at, false));
            }
            Some(DerivationKind::OldStyleFunction(names)) => {
                names.iter().for_each(|it| self.declare(it, at, false))
            }
            _ => {}
        }
    }

    pub fn close_scope(&self, start: usize) {
        let mut names = self.names.borrow_mut();
        while let Some((_, name, hidden)) = names.log.pop_if(|(at, ..)| *at >= start) {
            match hidden {
                Some(is_typedef) => names.is_typedef.insert(name, is_typedef),
                None => names.is_typedef.remove(&name),
            };
        }
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        let items = &self.stream.items;
        let span = |index: usize| items[index.min(items.len() - 1)].token.span;
        span(start).to(span(end.saturating_sub(1)))
    }

    pub fn text(&self, start: usize, end: usize) -> Name {
        self.stream.items[start..end].iter().map(|item| item.token.show()).collect::<String>().into()
    }

    pub fn identifier(&self, at: usize) -> Identifier {
        let token = self.stream.items[at].token;
        Identifier { name: token.show().into(), span: token.span }
    }

    pub fn literal(&self, at: usize) -> Literal {
        let token = self.stream.items[at].token;
        Literal { text: token.text.clone(), span: token.span }
    }

    pub fn pack_at(&self, at: usize) -> Option<u64> {
        self.stream.packs.iter().rfind(|(from, _)| *from <= at)?.1
    }

    /// Notes a new node, and says whether it nests within the limit.
    fn admits(&self, start: usize, span: Span) -> bool {
        let mut depths = self.depths.borrow_mut();
        let children = std::iter::from_fn(|| depths.pop_if(|(child, _)| *child >= start));
        let depth = children.map(|(_, depth)| depth + 1).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            self.too_deep.borrow_mut().get_or_insert(span);
            return false;
        }
        depths.push((start, depth));
        true
    }

    pub fn expression(&self, start: usize, end: usize, kind: ExpressionKind) -> Expression {
        let span = self.span(start, end);
        let kind = if self.admits(start, span) { kind } else { ExpressionKind::Invalid };
        Box::new(ExpressionNode { kind, span, is_parenthesized: false })
    }

    pub fn parenthesized(&self, start: usize, end: usize, mut inner: Expression) -> Expression {
        inner.span = self.span(start, end);
        inner.is_parenthesized = true;
        inner
    }

    pub fn statement(&self, start: usize, end: usize, kind: StatementKind) -> Statement {
        let span = self.span(start, end);
        let kind = if self.admits(start, span) { kind } else { StatementKind::Empty };
        Box::new(StatementNode { kind, span })
    }

    pub fn derivation(&self, start: usize, end: usize, kind: DerivationKind) -> Derivation {
        Derivation { kind, span: self.span(start, end) }
    }

    pub fn directive(&self, head: u32, clauses: Vec<Clause>, declared: Option<Declared>) -> Box<Directive> {
        Box::new(Directive { head: self.stream.directives[head as usize].clone(), clauses, declared })
    }

    pub fn clause(&self, head: u32, group: Group) -> Clause {
        Clause::new(self.stream.clauses[head as usize], group)
    }

    pub fn function(
        &self,
        (specifiers, declarator): (Vec<Specifier>, Declarator),
        old_style: Vec<Declaration>,
        body: Vec<Statement>,
        start: usize,
        end: usize,
    ) -> External {
        let is_sound = self.errors.borrow().iter().all(|error| error.at < start);
        let (body, body_span) = (is_sound.then_some(body), self.span(start, end));
        let pragmas = &self.stream.pragmas;
        External::Function(Box::new(FunctionDefinition {
            specifiers,
            declarator,
            old_style,
            body,
            body_span,
            addressed_labels: self.addressed_labels.take(),
            visibility: pragmas.visibility_at(start),
            options: pragmas.options_at(start),
            float_rules: pragmas.floats_in(start + 1..end),
        }))
    }

    pub fn label_address(&self, label: Identifier) -> ExpressionKind {
        let mut labels = self.addressed_labels.borrow_mut();
        if labels.iter().all(|known| known.name != label.name) {
            labels.push(label.clone());
        }
        ExpressionKind::LabelAddress(label)
    }

    pub fn recovered(&self, recovery: ErrorRecovery<usize, Terminal, Infallible>) {
        self.failed(recovery.error, recovery.dropped_tokens.last().map(|(_, _, end)| *end));
    }

    pub fn failed(&self, error: ParseError<usize, Terminal, Infallible>, resumed_at: Option<usize>) {
        let (at, expected) = match error {
            ParseError::UnrecognizedToken { token: (at, ..), expected } => (at, expected),
            ParseError::UnrecognizedEof { expected, .. } => (self.stream.items.len(), expected),
            ParseError::ExtraToken { token: (at, ..) } | ParseError::InvalidToken { location: at } => {
                (at, Vec::new())
            }
        };
        self.errors.borrow_mut().push(SyntaxError { at, expected, resumed_at: resumed_at.unwrap_or(at) });
    }
}
