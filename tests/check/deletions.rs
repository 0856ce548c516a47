//! Deletes each `map`, `reduction`, `private` and barrier of the samples in turn. The checker must notice
//! wherever the sample needs it.

use std::ops::Range;
use std::path::Path;

use libtest_mimic::Trial;
use regex_lite::Regex;

use super::{check, programs};
use crate::support::case::LIBRARY_SAMPLES;
use crate::support::{Outcome, read};

pub fn trials() -> Vec<Trial> {
    let trial = |path: std::path::PathBuf| {
        Trial::test(format!("deleting from {}", path.display()), move || Ok(judge(&path)?))
    };
    programs(Path::new("samples"))
        .into_iter()
        .filter(|path| !path.starts_with(LIBRARY_SAMPLES))
        .map(trial)
        .collect()
}

/// The clauses and the barriers, in directives and not in comments.
fn deletable(text: &str) -> Vec<Range<usize>> {
    let directive = Regex::new(r"(?m)^[ \t]*#pragma omp(?:.*\\\n)*.*").expect("the pattern is valid");
    let part = Regex::new(r"#pragma omp barrier|\b(?:map|reduction|private)\((?:[^()]|\([^()]*\))*\)")
        .expect("the pattern is valid");
    let parts = |found: regex_lite::Match| {
        let code = found.as_str().split("//").next().unwrap_or_default();
        part.find_iter(code)
            .map(|it| found.start() + it.start()..found.start() + it.end())
            .collect::<Vec<_>>()
    };
    directive.find_iter(text).flat_map(parts).collect()
}

/// A clause is needless only if the program does without it, to the last byte of its output.
fn judge(path: &Path) -> Outcome {
    let text = read(path)?;
    let (whole, original) = check(path, &text, &[])?;
    // Some lessons are wrong on purpose.
    for range in deletable(&text).into_iter().filter(|_| !whole.has_error()) {
        let (deleted, mut cut) = (&text[range.clone()], text.clone());
        cut.replace_range(range, "");
        let (report, finished) = match check(path, &cut, &[]) {
            // A data construct without its only `map` does not compile.
            Err(refusal) if refusal.contains("[missing-clause]") => continue,
            checked => checked?,
        };
        let is_needless =
            deleted.starts_with("map") && report.program_status == 0 && finished.stdout == original.stdout;
        finished.require(
            report.has_error() || is_needless,
            format_args!("deleting `{deleted}` goes unnoticed"),
        )?;
    }
    Ok(())
}
