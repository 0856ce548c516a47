//! Runs the front end on each C file under `cases/`.
//!
//! A file states every diagnostic on the line that gets it, as `// ERROR: text`, `// UNSUPPORTED: text` or
//! `// WARNING: text`, where the text is part of the message, help or labels. Any other diagnostic fails the
//! test. A file under `dump/` must also give the tree in its `.ast` file; `UPDATE_DUMPS=1` rewrites those.

use std::fs;
use std::path::{Path, PathBuf};

use ferry_diagnostics::{Diagnostic, Severity, Sources};
use ferry_frontend::preprocess::{Options, preprocess};
use libtest_mimic::{Arguments, Failed, Trial};

const MARKERS: [(&str, Severity); 3] = [
    ("ERROR: ", Severity::Error),
    ("UNSUPPORTED: ", Severity::Unsupported),
    ("WARNING: ", Severity::Warning),
];

fn main() -> std::io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut trials = Vec::new();
    for folder in entries(&root)? {
        for path in entries(&folder)?.into_iter().filter(|path| path.extension().is_some_and(|it| it == "c"))
        {
            let name = path.strip_prefix(&root).unwrap_or(&path).display().to_string();
            trials.push(Trial::test(name, move || run(&path)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn run(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?;
    let mut sources = Sources::default();
    let (tokens, mut diagnostics) =
        preprocess(path, text.as_bytes().into(), &Options::default(), &mut sources);
    let (unit, more) = ferry_frontend::parse(tokens, &sources);
    if unit.is_some() == more.iter().any(Diagnostic::is_fatal) {
        return Err("there must be a tree exactly when nothing is fatal".into());
    }
    diagnostics.extend(more);
    compare_diagnostics(&text, diagnostics, &sources)?;
    if path.parent().is_some_and(|folder| folder.ends_with("dump")) {
        let (dump, expected) =
            (ferry_frontend::dump(&unit.ok_or("no tree")?, &sources), path.with_extension("ast"));
        if std::env::var_os("UPDATE_DUMPS").is_some() {
            fs::write(expected, dump)?;
        } else if fs::read_to_string(expected)? != dump {
            return Err(format!("the tree has changed to:\n{dump}").into());
        }
    }
    Ok(())
}

fn full_text(diagnostic: &Diagnostic) -> String {
    let labels = diagnostic.labels.iter().map(|label| label.message.as_str());
    let parts = [diagnostic.message.as_str()].into_iter().chain(diagnostic.help.as_deref()).chain(labels);
    parts.collect::<Vec<_>>().join("; ")
}

fn compare_diagnostics(
    text: &str,
    mut diagnostics: Vec<Diagnostic>,
    sources: &Sources,
) -> Result<(), Failed> {
    let mut complaints = Vec::new();
    for (line, comment) in
        (1..).zip(text.lines()).flat_map(|(line, text)| text.split("// ").skip(1).map(move |it| (line, it)))
    {
        let Some((wanted, severity)) =
            MARKERS.iter().find_map(|(marker, severity)| Some((comment.strip_prefix(marker)?, *severity)))
        else {
            continue;
        };
        let matches = |it: &Diagnostic| {
            it.severity == severity && sources.line(it.span) == line && full_text(it).contains(wanted.trim())
        };
        match diagnostics.iter().position(matches) {
            Some(index) => drop(diagnostics.remove(index)),
            None => complaints.push(format!("{line}: missing {comment}")),
        }
    }
    complaints.extend(
        diagnostics
            .iter()
            .map(|it| format!("{}: unexpected {:?}: {}", sources.line(it.span), it.severity, full_text(it))),
    );
    if complaints.is_empty() { Ok(()) } else { Err(complaints.join("\n").into()) }
}
