//! What to change, in words and, where the change is mechanical, as edits of the source.

use ferry_diagnostics::Span;
use ferry_frontend::ast::{Clause, ClauseKind, Construct, ExpressionKind, Statement, StatementKind};

use super::program::{CheckedProgram, ListItem};

#[derive(Default)]
pub struct Fix {
    pub text: String,
    /// All of the change, or none of it.
    pub edits: Vec<Edit>,
    /// Whether it orders only one pair of accesses, so that a race of another pair needs a fix of its own.
    orders_one_pair: bool,
    /// Whether the edits hold a number that is only this run's, or guess what the program means.
    pub is_guess: bool,
}

/// Replaces `span`, which may be empty.
#[derive(Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Fix {
    pub fn in_words(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn new(text: impl Into<String>, edits: impl IntoIterator<Item = Option<Edit>>) -> Self {
        Self { edits: edits.into_iter().collect::<Option<_>>().unwrap_or_default(), ..Self::in_words(text) }
    }

    pub fn for_one_pair(text: String, edit: Option<Edit>) -> Self {
        Self { orders_one_pair: true, ..Self::new(text, [edit]) }
    }

    #[must_use]
    pub fn guessed_if(self, is_guess: bool) -> Self {
        Self { is_guess, ..self }
    }

    #[must_use]
    pub fn reworded(self, text: String) -> Self {
        Self { text, ..self }
    }

    pub fn has_edits_of(&self, other: &Self) -> bool {
        !other.edits.is_empty() && other.edits.iter().all(|edit| self.edits.contains(edit))
    }

    /// Adds the fix of a merged finding, if both are needed. Otherwise the two are alternatives, and the first is
    /// kept.
    pub fn absorb(&mut self, other: Self) {
        let is_known = self.has_edits_of(&other) || other.edits.is_empty() && self.text.contains(&other.text);
        if !self.orders_one_pair || !other.orders_one_pair || is_known {
            return;
        }
        self.text += &format!(", and {}", other.text);
        if self.edits.is_empty() || other.edits.is_empty() {
            self.edits.clear();
        } else {
            self.edits.extend(other.edits);
        }
    }
}

impl CheckedProgram<'_> {
    /// Text that a macro makes is left alone, since the macro has other uses.
    pub fn replace(self, span: Span, text: impl Into<String>) -> Option<Edit> {
        span.expansion.is_none().then(|| Edit { span, text: text.into() })
    }

    pub fn add_clause(self, directive: &Construct, clause: &str) -> Option<Edit> {
        self.pragma_text(directive)?;
        self.replace(Span { start: directive.span.end, ..directive.span }, format!(" {clause}"))
    }

    /// With the comma before it, if there is one.
    pub fn remove_clause(self, clause: &Clause) -> Option<Edit> {
        let span = clause.span;
        let before = self.sources.text(Span { start: 0, end: span.start, ..span }).trim_ascii_end();
        let start = if before.ends_with(b",") { before.len() as u32 - 1 } else { span.start };
        self.replace(Span { start, ..span }, "")
    }

    /// Replaces the first `word` in a directive.
    pub fn replace_word(self, directive: &Construct, word: &str, text: &str) -> Option<Edit> {
        let mut windows = self.pragma_text(directive)?.windows(word.len());
        let start = directive.span.start + windows.position(|it| it == word.as_bytes())? as u32;
        self.replace(Span { start, end: start + word.len() as u32, ..directive.span }, text)
    }

    /// Puts `#pragma omp DIRECTIVE` on a line of its own before a statement.
    pub fn add_directive(self, statement: &Statement, directive: &str) -> Option<Edit> {
        let span = statement.span;
        let before =
            Span { start: span.start + 1 - self.sources.position(span).column, end: span.start, ..span };
        let ending = if self.sources.file(span.file).text.contains(&b'\r') { "\r\n" } else { "\n" };
        let line = format!("#pragma omp {directive}{ending}");
        let at_line_start = Span { end: before.start, ..before };
        // C11 5.1.1.2: a backslash joins the line to the one above, where a directive cannot start.
        let is_joined =
            self.sources.text(Span { start: 0, ..at_line_start }).trim_ascii_end().ends_with(b"\\");
        if matches!(statement.kind, StatementKind::Declare(..)) {
            self.replace(at_line_start, line).filter(|_| !is_joined && self.starts_declaration(before))
        } else if !is_joined && self.sources.text(before).trim_ascii().is_empty() {
            self.replace(at_line_start, line)
        } else {
            self.replace(Span { end: span.start, ..span }, format!("{ending}{line}"))
        }
    }

    /// Whether `before`, from the start of a line up to a declared name, is plainly the start of that declaration. The
    /// tree has only the name's place.
    fn starts_declaration(self, before: Span) -> bool {
        let specifiers = self.text(before);
        let earlier =
            String::from_utf8_lossy(self.sources.text(Span { start: 0, end: before.start, ..before }));
        let mut lines = earlier.lines().map(|line| line.split("//").next().unwrap_or(line).trim());
        let last_line = lines.rfind(|line| !line.is_empty()).unwrap_or_default();
        specifiers.chars().all(|it| it.is_alphanumeric() || it.is_whitespace() || "_*".contains(it))
            && (last_line.starts_with('#') || last_line.ends_with([';', '{', '}']))
    }

    /// Takes one item out of its clause, and puts `new`, a whole clause, beside what is left.
    pub fn move_item(self, directive: &Construct, clause: &Clause, item: Span, new: &str) -> Option<Edit> {
        self.pragma_text(directive)?;
        let items: Vec<Span> = match &clause.kind {
            ClauseKind::Map { items, .. } if new.starts_with(&format!("map({}", self.modifiers(clause)?)) => {
                items.iter().map(|it| it.span).collect()
            }
            ClauseKind::Private(items) | ClauseKind::Shared(items) => {
                items.iter().map(|it| it.span).collect()
            }
            _ => return None,
        };
        let opening = self.text(Span { end: items.first()?.start, ..clause.span });
        // A macro that stands for nothing in this build is in no item, and would be lost.
        let spelt = Vec::from_iter(items.iter().map(|it| self.text(*it))).join(",");
        if self.text(clause.span).replace(' ', "") != format!("{opening}{spelt})").replace(' ', "") {
            return None;
        }
        let others: Vec<String> = items.iter().filter(|it| **it != item).map(|it| self.text(*it)).collect();
        let space = if opening.ends_with(':') { " " } else { "" };
        let rest = if others.is_empty() {
            String::new()
        } else {
            format!("{opening}{space}{}) ", others.join(", "))
        };
        self.replace(clause.span, rest + new).filter(|_| items.iter().all(|it| it.expansion.is_none()))
    }

    /// What precedes the map type, such as `always, `. `None` if that does not come last, or a macro hides it, or it is
    /// `delete`, which no other type can stand for.
    fn modifiers(self, clause: &Clause) -> Option<String> {
        let ClauseKind::Map { items, .. } = &clause.kind else { return None };
        let first = items.first().map(|it| it.span).filter(|it| clause.span.contains(*it))?;
        let opening = self.text(Span { end: first.start, ..clause.span });
        let words = opening.split_once('(')?.1.trim_matches([':', ' ']);
        let (modifiers, last) = words.split_at(words.rfind([',', ' ']).map_or(0, |at| at + 1));
        ["", "to", "from", "tofrom", "alloc", "storage", "release"]
            .contains(&last)
            .then(|| modifiers.to_owned())
    }

    /// Gives a list item another map type.
    pub fn remap(self, listed: &ListItem, name: &str, map_type: &str) -> Fix {
        let line = self.line(listed.directive.span);
        let Some((clause, locator)) = listed.explicit else {
            let new = format!("map({map_type}: {name})");
            // A mapper's items are named after a variable of its own.
            let (root, unit) = (name.split(['.', '[', '-']).next().unwrap_or(name), listed.at.unit);
            let mention = listed.at.path[listed.at.path.len() - 1].find_expression(
                |it| matches!(it.kind, ExpressionKind::Variable(id) if *unit.variables[id].name == *root),
            );
            let edit = mention.and(self.add_clause(listed.directive, &new));
            return Fix::new(format!("add `{new}` at line {line}"), [edit]);
        };
        let modifiers = self.modifiers(clause).unwrap_or_default();
        let new = format!("map({modifiers}{map_type}: {})", self.spell(locator));
        let edit = self.move_item(listed.directive, clause, locator.span, &new);
        Fix::new(format!("write `{new}` at line {line}"), [edit])
    }

    /// `_Pragma` holds its clauses in a string.
    fn pragma_text(&self, directive: &Construct) -> Option<&[u8]> {
        Some(self.sources.text(directive.span)).filter(|text| text.starts_with(b"#"))
    }
}
