//! `-fdiagnostics-format=json`: diagnostics as one array in GCC's form, which is printed when the command ends.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ferry_diagnostics::{Diagnostic, Severity, Sources, Span};
use serde_json::{Value, json};

/// Present if they are wanted in this form.
static COLLECTED: Mutex<Option<Vec<Value>>> = Mutex::new(None);

fn collected() -> MutexGuard<'static, Option<Vec<Value>>> {
    COLLECTED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn choose(is_wanted: bool) {
    *collected() = is_wanted.then(Vec::new);
}

/// Gives false if diagnostics are wanted as text.
pub(super) fn collect(entries: impl Iterator<Item = Value>) -> bool {
    collected().as_mut().map(|collected| collected.extend(entries)).is_some()
}

pub fn finish() {
    if let Some(entries) = collected().take() {
        super::to_stderr(&format!("{}\n", Value::Array(entries)));
    }
}

pub(super) fn without_place(kind: &str, message: &str) -> Value {
    json!({"kind": kind, "message": message, "locations": [], "children": []})
}

pub(super) fn entry(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    let Diagnostic { severity, code, message, span, labels, help } = diagnostic;
    let point = |span: Span, offset| {
        let (file, position) = (sources.file(span.file), sources.file(span.file).position(offset));
        json!({"file": file.path.to_string_lossy(), "line": position.line, "column": position.column})
    };
    let place = |span: Span| json!({"caret": point(span, span.start), "finish": point(span, span.end.max(span.start + 1) - 1)});
    let notes =
        labels.iter().map(|label| (label.span, &label.message)).chain(help.iter().map(|help| (*span, help)));
    let note = |(span, message)| json!({"kind": "note", "message": message, "locations": [place(span)]});
    let kind = match severity {
        Severity::Error | Severity::Unsupported => "error",
        Severity::Warning => "warning",
        Severity::Advice => "note",
    };
    let children = Vec::from_iter(notes.map(note));
    json!({"kind": kind, "code": code, "message": message, "locations": [place(*span)], "children": children})
}
