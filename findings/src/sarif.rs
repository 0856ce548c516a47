//! The findings as SARIF 2.1.0, which code review tools read.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use ferry_diagnostics::{Sources, Span};
use serde_json::{Value, json};

use crate::{Finding, Outcome};

impl Outcome {
    pub fn sarif(&self, sources: &Sources) -> String {
        let kinds = BTreeSet::from_iter(self.findings.iter().map(|finding| finding.diagnostic.code));
        let rules = kinds.into_iter().map(|kind| {
            json!({"id": kind, "help": {"text": format!("`ferry explain --code {kind}` gives an example.")}})
        });
        let warnings =
            self.unwatched.iter().map(|it| json!({"level": "warning", "message": message(&it.warning())}));
        let run = json!({
            "tool": {"driver": {"name": "ferry", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": Vec::from_iter(warnings)}],
            "columnKind": "unicodeCodePoints",
            "results": Vec::from_iter(self.findings.iter().map(|finding| result(finding, sources))),
        });
        format!("{:#}\n", json!({"version": "2.1.0", "runs": [run]}))
    }
}

fn result(finding: &Finding, sources: &Sources) -> Value {
    let Finding { diagnostic, fix, count, .. } = finding;
    let mut locations = diagnostic.labels.iter().map(|label| {
        let place =
            json!({"artifactLocation": artifact(label.span, sources), "region": region(label.span, sources)});
        json!({"physicalLocation": place, "message": message(&label.message)})
    });
    let mut result = json!({
        "ruleId": diagnostic.code,
        "level": if finding.is_error() { "error" } else { "note" },
        "message": message(&format!("{}\nHelp: {}", diagnostic.message, fix.text)),
        "occurrenceCount": count,
        "locations": Vec::from_iter(locations.next()),
        "relatedLocations": Vec::from_iter(locations),
    });
    let files = BTreeSet::from_iter(fix.edits.iter().map(|edit| edit.span.file));
    let changes = files.into_iter().map(|file| {
        let edits = Vec::from_iter(fix.edits.iter().filter(|edit| edit.span.file == file));
        let replacements = edits
            .iter()
            .map(|edit| json!({"deletedRegion": region(edit.span, sources), "insertedContent": {"text": edit.text}}));
        json!({"artifactLocation": artifact(edits[0].span, sources), "replacements": Vec::from_iter(replacements)})
    });
    if !fix.edits.is_empty() {
        result["fixes"] =
            json!([{"description": message(&fix.text), "artifactChanges": Vec::from_iter(changes)}]);
    }
    result
}

/// Square brackets would make a link (3.11.6), and braces a placeholder (3.11.5).
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}

/// A URI, relative if the file's name is.
fn artifact(span: Span, sources: &Sources) -> Value {
    let path = &sources.file(span.file).path;
    let escaped =
        path.strip_prefix(".").unwrap_or(path).as_os_str().as_bytes().iter().map(|&byte| match byte {
            _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        });
    json!({"uri": format!("{}{}", if path.is_absolute() { "file://" } else { "" }, String::from_iter(escaped))})
}

fn region(span: Span, sources: &Sources) -> Value {
    let file = sources.file(span.file);
    let [(start_line, start_column), (end_line, end_column)] = [span.start, span.end].map(|offset| {
        let at = file.position(offset);
        let before = String::from_utf8_lossy(&file.text[(offset + 1 - at.column) as usize..offset as usize]);
        (at.line, before.trim_start_matches('\u{feff}').chars().count() + 1)
    });
    json!({"startLine": start_line, "startColumn": start_column, "endLine": end_line, "endColumn": end_column})
}
