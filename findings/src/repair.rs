//! Chooses the edits that `ferry check --fix` makes, and applies them to the text that was checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferry_diagnostics::Sources;

use crate::fix::Edit;
use crate::{Finding, Outcome};

pub struct Repairs {
    pub files: Vec<Repair>,
    /// How many errors they mend.
    pub mended: u64,
}

pub struct Repair {
    pub path: PathBuf,
    pub before: Arc<[u8]>,
    pub after: Vec<u8>,
}

/// An edit, in terms that hold whichever unit read the file, and by whatever name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Change<'a> {
    /// With its text, since an object may have been compiled from an older one.
    file: (PathBuf, Arc<[u8]>),
    start: usize,
    end: usize,
    text: &'a str,
}

impl Change<'_> {
    /// Two insertions at one place do not.
    fn overlaps(&self, other: &Self) -> bool {
        self != other && self.file == other.file && self.start < other.end && other.start < self.end
    }
}

impl Outcome {
    /// Advice is left out, since it rests on this run's values.
    pub fn repairs(&self, sources: &Sources) -> Repairs {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let (mut chosen, mut files) = (Vec::<(&Finding, Vec<Change>)>::new(), BTreeMap::new());
        for finding in self.findings.iter().filter(|it| it.is_error() && !it.fix.is_guess) {
            let edits = &finding.fix.edits;
            let changes = Vec::from_iter(edits.iter().map(|Edit { span, text }| Change {
                file: (real(&sources.file(span.file).path), sources.file(span.file).text.clone()),
                start: span.start as usize,
                end: span.end as usize,
                text,
            }));
            // One mistake often shows twice, with two cures for one variable.
            let clashes = |(earlier, theirs): &(&Finding, Vec<Change>)| {
                *theirs != changes && earlier.variable == finding.variable
                    || theirs.iter().any(|it| changes.iter().any(|own| own.overlaps(it)))
            };
            if edits.is_empty()
                || !edits.iter().all(|it| is_harmless(it, sources))
                || chosen.iter().any(clashes)
            {
                continue;
            }
            files.extend(
                changes.iter().zip(edits).map(|(it, edit)| (it.file.clone(), sources.file(edit.span.file))),
            );
            chosen.push((finding, changes));
        }
        let mut changes = Vec::from_iter(chosen.iter().flat_map(|(_, changes)| changes));
        changes.sort();
        changes.dedup();
        let files = files.into_iter().map(|(real, file)| {
            let mut after = file.text.to_vec();
            for Change { start, end, text, .. } in changes.iter().rev().filter(|it| it.file == real) {
                after.splice(*start..*end, text.bytes());
            }
            Repair { path: file.path.clone(), before: file.text.clone(), after }
        });
        Repairs { files: files.collect(), mended: chosen.len() as u64 }
    }
}

/// An edit spells anew what it keeps of the text that it replaces, and would drop a comment or change a string there.
fn is_harmless(Edit { span, .. }: &Edit, sources: &Sources) -> bool {
    let replaced = str::from_utf8(sources.text(*span));
    !sources.file(span.file).is_system
        && replaced.is_ok_and(|text| !["/*", "//", "\""].iter().any(|mark| text.contains(*mark)))
}
