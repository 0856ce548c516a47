//! Shows diagnostics on standard error.
//!
//! The first line has the form that editors read, `file:line:column: error: message`. ariadne draws the rest.

pub mod json;

use std::collections::HashMap;
use std::fmt::{Debug, Display};
use std::io::{IsTerminal, Write, stderr};
use std::ops::Range;

use ariadne::{Color, Config, Fmt, Label, Report, ReportKind, Source};
use ferry_diagnostics::{Diagnostic, FileId, Severity, Sources, Span, readable};

/// A longer line is generated code, and showing it would only flood the terminal.
const LONGEST_SHOWN_LINE: usize = 1000;
/// To show any line, ariadne indexes them all, which in a longer file takes seconds.
const MOST_LINES_OF_SHOWN_FILE: u32 = 500_000;
const LARGEST_SHOWN_FILE: usize = 16 << 20;
const DEEPEST_SHOWN_MACRO: usize = 4;
/// The most errors, and the most warnings, that are shown from one step of one file.
const MOST_SHOWN: usize = 100;

pub fn diagnostics(diagnostics: &[Diagnostic], sources: &Sources) {
    if json::collect(diagnostics.iter().map(|it| json::entry(it, sources))) {
        return;
    }
    let mut renderer = Renderer::new(sources, wants_colour(stderr()));
    let (mut errors, mut warnings) = (0, 0);
    for diagnostic in diagnostics {
        let count = if diagnostic.is_fatal() { &mut errors } else { &mut warnings };
        *count += 1;
        if *count <= MOST_SHOWN {
            to_stderr(&renderer.render(diagnostic));
        }
    }
    for (kind, count) in [("warning", warnings), ("error", errors)] {
        if count > MOST_SHOWN {
            message(kind, format!("only the first {MOST_SHOWN} of {count} {kind}s are shown"));
        }
    }
    let first = diagnostics.iter().find(|it| it.is_fatal()).or(diagnostics.first());
    first.inspect(|diagnostic| point_to_explanation(diagnostic.code));
}

/// Names the MPI rank that a report is about, if there is one, as a prefix for messages.
#[derive(Clone, Copy, Default)]
pub struct Speaker {
    pub rank: Option<u32>,
}

impl Display for Speaker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.rank.iter().try_for_each(|rank| write!(formatter, "rank {rank}: "))
    }
}

impl Speaker {
    pub fn diagnostics(self, mut all: Vec<Diagnostic>, sources: &Sources) {
        all.iter_mut().for_each(|it| it.message = format!("{self}{}", it.message));
        diagnostics(&all, sources);
    }
}

pub fn point_to_explanation(code: &str) {
    to_stderr(&format!("ferry: note: `ferry explain --code {code}` says more, with an example\n"));
}

/// A message that has no place in the source.
pub fn message(kind: &str, text: impl Display) {
    // Whatever is worse than an error may end ferry at once.
    if kind != "internal error"
        && json::collect(std::iter::once_with(|| json::without_place(kind, &text.to_string())))
    {
        return;
    }
    let colour = if kind.ends_with("error") { Color::Red } else { Color::Yellow };
    let kind = kind.fg(wants_colour(stderr()).then_some(colour));
    to_stderr(&format!("ferry: {kind}: {}\n", readable(text.to_string().as_bytes())));
}

/// Passes on what the system's compiler said.
pub fn from_cc(said: &[u8]) {
    let said = String::from_utf8_lossy(said);
    let entries =
        |line| serde_json::from_str(line).unwrap_or_else(|_| vec![json::without_place("note", line)]);
    if !json::collect(said.lines().flat_map(entries)) {
        to_stderr(&said);
    }
}

/// If standard error is closed there is nobody left to tell.
pub fn to_stderr(text: &str) {
    _ = stderr().write_all(text.as_bytes());
}

pub fn wants_colour(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub struct Renderer<'a> {
    sources: &'a Sources,
    texts: HashMap<FileId, Source>,
    in_colour: bool,
}

impl ariadne::Cache<FileId> for Renderer<'_> {
    type Storage = String;

    fn fetch(&mut self, file: &FileId) -> Result<&Source, impl Debug> {
        Ok::<_, ()>(self.text(*file))
    }

    fn display<'a>(&self, file: &'a FileId) -> Option<impl Display + 'a> {
        Some(self.name(*file))
    }
}

impl<'a> Renderer<'a> {
    pub fn new(sources: &'a Sources, in_colour: bool) -> Self {
        Self { sources, texts: HashMap::new(), in_colour }
    }

    pub fn render(&mut self, diagnostic: &Diagnostic) -> String {
        let Diagnostic { severity, code, message, span, help, .. } = diagnostic;
        let (kind, colour) = match severity {
            Severity::Error => ("error", Color::Red),
            Severity::Unsupported => ("unsupported", Color::Magenta),
            Severity::Warning => ("warning", Color::Yellow),
            Severity::Advice => ("advice", Color::Green),
        };
        let kind = kind.fg(self.in_colour.then_some(colour));
        let code = if *severity == Severity::Unsupported { String::new() } else { format!(" [{code}]") };
        let (name, line, column) = (self.name(span.file), self.sources.line(*span), self.column(*span) + 1);
        let heading = format!("{name}:{line}:{column}: {kind}: {}{code}\n", readable(message.as_bytes()));
        let help = help.as_ref().map(|help| readable(help.as_bytes()));
        let details = self.excerpt(diagnostic, colour, help.as_deref());
        heading + &details.or(help.map(|help| format!("  help: {help}\n"))).unwrap_or_default()
    }

    fn excerpt(&mut self, diagnostic: &Diagnostic, colour: Color, help: Option<&str>) -> Option<String> {
        let primary = diagnostic.span;
        let mut labels = vec![(primary, "here".to_owned(), colour)];
        labels.extend(diagnostic.labels.iter().map(|label| (label.span, label.message.clone(), Color::Blue)));
        labels.extend(self.macro_history(primary).map(|(span, message)| (span, message, Color::Cyan)));
        if labels[1..].iter().any(|(span, ..)| *span == primary) {
            labels.remove(0);
        }
        self.annotate(primary, labels, help)
    }

    /// The source around `primary` with its labels, unless it is not fit to show.
    pub fn annotate(
        &mut self,
        primary: Span,
        mut labels: Vec<(Span, String, Color)>,
        help: Option<&str>,
    ) -> Option<String> {
        // ariadne starts a new frame whenever a label lies above the one before.
        labels.sort_by_key(|(span, ..)| (span.file != primary.file, span.file, span.start));

        let mut report = Report::build(ReportKind::Error, self.characters(primary)?);
        report = report.with_config(Config::default().with_color(self.in_colour));
        report.with_helps(help);
        for (span, message, colour) in labels {
            let label = self.characters(span).map(Label::new);
            report.add_labels(
                label.map(|label| label.with_message(readable(message.as_bytes())).with_color(colour)),
            );
        }
        let mut drawn = Vec::new();
        report.finish().write(&mut *self, &mut drawn).ok()?;
        // ariadne's own heading goes, and so do the blanks that pad its lines.
        Some(
            String::from_utf8_lossy(&drawn)
                .lines()
                .skip(1)
                .flat_map(|line| [line.trim_end(), "\n"])
                .collect(),
        )
    }

    /// Where the user's macros spell the token. The insides of the system's macros would not help.
    fn macro_history(&self, span: Span) -> impl Iterator<Item = (Span, String)> {
        let step = |span: Span| span.expansion.map(|id| self.sources.expansion(id));
        std::iter::successors(step(span), move |inner| step(inner.spelling))
            .filter(|step| !self.sources.file(step.spelling.file).is_system)
            .take(DEEPEST_SHOWN_MACRO)
            .map(|step| (step.spelling, format!("in the expansion of `{}`", step.macro_name)))
    }

    fn name(&self, file: FileId) -> String {
        readable(self.sources.file(file).path.as_os_str().as_encoded_bytes())
    }

    fn text(&mut self, file: FileId) -> &Source {
        self.texts.entry(file).or_insert_with(|| readable(&self.sources.file(file).text).into())
    }

    /// The number of characters before `span` on its line.
    fn column(&self, span: Span) -> usize {
        let before =
            Span { start: span.start + 1 - self.sources.position(span).column, end: span.start, ..span };
        readable(self.sources.text(before)).chars().count()
    }

    /// The part of `span` on its first line, as ariadne counts, unless that line is not fit to show.
    fn characters(&mut self, span: Span) -> Option<(FileId, Range<usize>)> {
        let file = self.sources.file(span.file);
        let is_binary = file.text.iter().take(LONGEST_SHOWN_LINE).any(|&byte| byte == 0);
        if is_binary
            || file.text.len() > LARGEST_SHOWN_FILE
            || file.position(file.text.len() as u32).line > MOST_LINES_OF_SHOWN_FILE
        {
            return None;
        }
        let index = self.sources.line(span) as usize - 1;
        let line =
            self.text(span.file).line(index).filter(|line| (1..=LONGEST_SHOWN_LINE).contains(&line.len()))?;
        let first_line = self.sources.text(span).split(|&byte| byte == b'\n').next()?;
        let start = line.offset() + self.column(span).min(line.len() - 1);
        Some((span.file, start..line.span().end.min(start + readable(first_line).chars().count().max(1))))
    }
}

#[cfg(test)]
mod tests {
    use ferry_frontend::preprocess::{Options, preprocess};

    use super::*;

    /// An error at the token `bad`.
    fn shown(text: &[u8]) -> String {
        let mut sources = Sources::default();
        let (tokens, _) = preprocess("a.c".as_ref(), text.into(), &Options::default(), &mut sources);
        let span = tokens.iter().find(|token| *token.text == *b"bad").unwrap().span;
        Renderer::new(&sources, false).render(&Diagnostic::error("code", span, "wrong").with_help("mend it"))
    }

    fn column_of(text: &str, mark: &str) -> usize {
        text.lines().skip(1).find_map(|line| Some(line[..line.find(mark)?].chars().count())).unwrap()
    }

    #[test]
    fn the_mark_stands_under_the_token_whatever_comes_before() {
        for before in [&b"\t\t"[..], b"/* \xe9\xe9 */", "/* é */".as_bytes(), b"\x0c", b"/* \x1b[2J */"] {
            let text = shown(&[b"\xef\xbb\xbf/* \xff */\x0c\r\n", before, b"bad;\r\n"].concat());
            assert!(text.starts_with("a.c:2:") && !text.contains('\x1b'), "{text}");
            assert_eq!(column_of(&text, "bad") + 1, column_of(&text, "┬"), "{text}");
        }
    }

    #[test]
    fn macro_history_is_shown() {
        let text = shown(b"#define INNER bad\n#define OUTER INNER\nint x = OUTER;\n");
        assert!(text.starts_with("a.c:3:9: error: wrong [code]\n"), "{text}");
        assert!(text.contains("expansion of `INNER`") && text.contains("expansion of `OUTER`"), "{text}");
    }

    #[test]
    fn a_huge_line_or_file_is_not_shown() {
        let text = shown(format!("{}bad", " ".repeat(5000)).as_bytes());
        assert_eq!(text, "a.c:1:5001: error: wrong [code]\n  help: mend it\n");
        let text = shown(format!("{}bad", "\n".repeat(600_000)).as_bytes());
        assert_eq!(text, "a.c:600001:1: error: wrong [code]\n  help: mend it\n");
    }
}
