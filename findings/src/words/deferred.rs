//! Races with a `nowait` construct that may still be running.

use ferry_abi::check::{Byte, Deed, Line};
use ferry_diagnostics::{Diagnostic, Span};

use super::Words;
use crate::finding::Finding;

fn construct_of(deed: &Deed) -> Option<&Line> {
    match deed {
        Deed::Code { kernel, .. } => kernel.as_ref(),
        Deed::Copy { item, .. } => Some(&item.construct),
    }
}

/// Who does it, and what that is.
fn subject_and_verb(deed: &Deed) -> (&'static str, &'static str) {
    match *deed {
        Deed::Code { writes, ref kernel, .. } => (
            if kernel.is_some() { "a kernel" } else { "the host" },
            if writes { "changes it" } else { "reads it" },
        ),
        Deed::Copy { to_device: true, .. } => ("a construct", "copies it to the device"),
        Deed::Copy { to_device: false, .. } => ("a construct", "copies it from the device"),
    }
}

impl Words<'_> {
    /// An implicit item has only its directive.
    fn span_of(&self, deed: &Deed) -> Option<Span> {
        match deed {
            Deed::Code { site, .. } => self.program.span(*site),
            Deed::Copy { item, .. } => self.program.listed(item).map(|listed| listed.span()),
        }
        .or_else(|| Some(self.program.construct(construct_of(deed)?)?.1.span))
    }

    pub(super) fn deferred_race(&self, at: &Byte, earlier: &Deed, later: &Deed) -> Option<Finding> {
        let code = |deed: &Deed| match deed {
            Deed::Code { site, .. } => self.program.code(*site),
            Deed::Copy { .. } => None,
        };
        let named = self.program.name(at, code(later).or(code(earlier)).as_ref());
        let ((who, does), (_, did)) = (subject_and_verb(later), subject_and_verb(earlier));
        let message = format!(
            "race on {}: {who} {does}, and nothing has waited for the `nowait` construct that {did}",
            named.element
        );
        let finding = Finding::new(
            Diagnostic::error("data-race", self.span_of(later)?, message),
            format!("this {does}"),
        );
        let deferred =
            construct_of(earlier).and_then(|line| self.program.construct(line)).map(|(_, it)| it.span);
        let mut finding =
            finding.about(named.variable).and(deferred, "with `nowait`, this may still be running");
        if let Deed::Code { site, .. } = earlier {
            finding = finding.and(self.program.span(*site), format!("its kernel {did} here"));
        }
        let construct = construct_of(later).and_then(|line| self.program.construct(line)).map(|(it, _)| it);
        Some(self.with_taskwait(finding, construct.as_ref(), code(later).as_ref()))
    }
}
