//! `non-finite`, which only `ferry check --nan` looks for.

use ferry_abi::check::{Agent, Site};
use ferry_diagnostics::Diagnostic;

use super::Words;
use crate::finding::Finding;
use crate::fix::Fix;

impl Words<'_> {
    pub(super) fn non_finite(
        &self,
        site: Site,
        agent: Agent,
        operands: &[String],
        result: &str,
    ) -> Option<Finding> {
        let (span, agent) = (self.program.span(site)?, self.agent(agent));
        let message = format!(
            "{agent} gets {result} from {}, in `{}`",
            operands.join(" and "),
            self.program.text(span)
        );
        let fix = match result {
            "NaN" => "keep the operands inside the operation's domain",
            _ => "guard against a zero, or scale the values so that the result fits its type",
        };
        let finding = Finding::new(Diagnostic::error("non-finite", span, message), "the run ends here");
        Some(
            finding.with_fix(Fix::in_words(format!(
                "{fix}; if this is meant, add `// ferry: ignore non-finite`"
            ))),
        )
    }
}
