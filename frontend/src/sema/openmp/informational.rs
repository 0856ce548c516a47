//! `assume` and its kin, which only promise something, and `error` (OpenMP 5.2, 8.3 and 8.5).

use ferry_diagnostics::Diagnostic;

use super::keywords::SEVERITIES;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::ClauseName;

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
        let mut setting = |name, table: &[(&str, bool)]| {
            let read =
                |clause| self.keywords_of(clause).and_then(|words| self.keyword(clause, &words, table));
            directive.clause(name).map(read).transpose()
        };
        let is_late =
            setting(ClauseName::At, &[("compilation", false), ("execution", true)])?.unwrap_or(false);
        let is_fatal = setting(ClauseName::Severity, SEVERITIES)?.unwrap_or(true);
        let message = directive.clause(ClauseName::Message);
        if is_late && self.is_at_file_scope() {
            return self.error(
                "misplaced-directive",
                span,
                "`error at(execution)` can only stand inside a function",
            );
        }
        if is_late {
            let null = convert(Expression::integer(0, Integer::Int, span), &Type::CHAR.pointer_to());
            let message = message.map_or(Ok(null), |clause| self.message(clause))?;
            let (routine, up_to_terminator) = (
                if is_fatal { "GOMP_error" } else { "GOMP_warning" },
                Expression::integer(-1, Integer::Long, span),
            );
            let call = self.routine_call(routine, vec![message, up_to_terminator], span)?;
            return Ok(Some(Statement { kind: StatementKind::Expression(call), span }));
        }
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

    pub(super) fn message(&mut self, clause: &syntax::Clause) -> Checked<Expression> {
        let message = self.only_argument(clause).and_then(|it| self.value(it))?;
        match message.ty.pointee() {
            Some(character) if character.kind == Type::CHAR.kind => Ok(message),
            _ => self.wrong_type(&message, "the message", "a string"),
        }
    }
}
