//! `assume` and its kin, which only promise something, and `error` (OpenMP 5.2, 8.3 and 8.5).

use ferry_diagnostics::Diagnostic;

use super::keywords::SEVERITIES;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::ClauseName;

/// Whether each is at run time.
const TIMES: &[(&str, bool)] = &[("compilation", false), ("execution", true)];

impl Sema<'_> {
    pub(super) fn check_assumptions(&mut self, directive: &Directive) -> Checked<()> {
        self.check_clause_names(directive)?;
        if directive.clauses.is_empty() && !directive.head.lost_clause {
            let message = format!("`{}` needs a clause, such as `holds`", directive.head.name);
            return self.error("missing-clause", directive.head.span, message);
        }
        let conditions = directive.clauses.iter().filter(|it| !it.arguments.is_empty());
        self.each(conditions, Self::only_condition).map(drop)
    }

    /// Reports the error, or gives the call that reports it at run time.
    pub(super) fn error_directive(&mut self, directive: &Directive) -> Checked<Option<Statement>> {
        let span = directive.head.span;
        self.check_clause_names(directive)?;
        let is_late = self.setting_of(directive, ClauseName::At, TIMES)?.unwrap_or(false);
        if is_late && self.is_at_file_scope() {
            return self.error(
                "misplaced-directive",
                span,
                "`error at(execution)` can only stand inside a function",
            );
        }
        if is_late {
            let call = self.error_call(directive, None)?;
            return Ok(Some(Statement { kind: StatementKind::Expression(call), span }));
        }
        let is_fatal = self.setting_of(directive, ClauseName::Severity, SEVERITIES)?.unwrap_or(true);
        let message = directive.clause(ClauseName::Message);
        let text = match message.map(|clause| self.only_argument(clause)).transpose()? {
            None => "the `error` directive is met".to_owned(),
            Some(it) if let syntax::ExpressionKind::String(pieces) = &it.kind => self.text_of(pieces)?,
            Some(it) => {
                return self.error(
                    "not-constant",
                    it.span,
                    "at compilation, the message must be a string literal",
                );
            }
        };
        if is_fatal {
            return self.report(Diagnostic::error("error-directive", span, text));
        }
        self.warn("warning-directive", span, text);
        Ok(None)
    }

    fn setting_of(
        &mut self,
        directive: &Directive,
        name: ClauseName,
        table: &[(&str, bool)],
    ) -> Checked<Option<bool>> {
        let read = |clause| self.keywords_of(clause).and_then(|words| self.keyword(clause, &words, table));
        directive.clause(name).map(read).transpose()
    }

    /// The call that reports an error as a directive's `severity` and `message` say. `usual` stands in for the latter.
    pub(super) fn error_call(&mut self, directive: &Directive, usual: Option<&str>) -> Checked<Expression> {
        let span = directive.head.span;
        let is_fatal = self.setting_of(directive, ClauseName::Severity, SEVERITIES)?.unwrap_or(true);
        let message = match (directive.clause(ClauseName::Message), usual) {
            (Some(clause), _) => self.message(clause)?,
            (None, Some(text)) => {
                let ty = TypeKind::Array(Type::CHAR.into(), Length::Fixed(text.len() as u64 + 1)).into();
                let kind = ExpressionKind::String([text.as_bytes(), &[0]].concat().into());
                self.read(Expression { kind, ty, span })?
            }
            (None, None) => convert(Expression::integer(0, Integer::Int, span), &Type::CHAR.pointer_to()),
        };
        let up_to_terminator = Expression::integer(-1, Integer::Long, span);
        self.routine_call(
            if is_fatal { "GOMP_error" } else { "GOMP_warning" },
            vec![message, up_to_terminator],
            span,
        )
    }

    pub(super) fn message(&mut self, clause: &syntax::Clause) -> Checked<Expression> {
        let message = self.only_argument(clause).and_then(|it| self.value(it))?;
        match message.ty.pointee() {
            Some(character) if character.kind == Type::CHAR.kind => Ok(message),
            _ => self.wrong_type(&message, "the message", "a string"),
        }
    }
}
