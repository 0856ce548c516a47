//! OpenMP constructs.

use ferry_diagnostics::Diagnostic;
use ferry_frontend::ast;

use super::Lowerer;

impl Lowerer<'_> {
    pub(super) fn construct(&mut self, construct: &ast::Construct) {
        let directive = String::from_utf8_lossy(self.sources.text(construct.span));
        self.diagnostics.push(Diagnostic::unsupported(construct.span, format!("`{directive}`")));
    }
}
