use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The program is right, and could be faster.
    Advice,
    Warning,
    /// The program is wrong.
    Error,
    /// The program may be right, but ferry does not implement what it uses.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Names the kind of problem in kebab case, such as `undeclared-name`. Users may rely on it.
    pub code: &'static str,
    pub message: String,
    pub span: Span,
    /// Other places that explain it.
    pub labels: Vec<Label>,
    pub help: Option<String>,
}

impl Diagnostic {
    fn new(severity: Severity, code: &'static str, span: Span, message: String) -> Self {
        Self { severity, code, message, span, labels: Vec::new(), help: None }
    }

    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, span, message.into())
    }

    pub fn warning(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, span, message.into())
    }

    pub fn advice(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Advice, code, span, message.into())
    }

    /// Refuses `feature`, a noun phrase such as "the `detach` clause", by name.
    pub fn unsupported(span: Span, feature: impl std::fmt::Display) -> Self {
        Self::new(Severity::Unsupported, "unsupported", span, format!("ferry does not support {feature}"))
    }

    #[must_use]
    pub fn with_label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span, message: message.into() });
        self
    }

    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Whether it stops the compilation.
    pub fn is_fatal(&self) -> bool {
        matches!(self.severity, Severity::Error | Severity::Unsupported)
    }
}
