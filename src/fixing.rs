//! Writes the edits of `ferry check --fix` to the user's files.

use std::fs;
use std::os::unix::fs::MetadataExt;

use ferry_diagnostics::{Sources, counted, readable};
use ferry_findings::{Outcome, Repair};
use similar::TextDiff;

use crate::failure::{Failure, Result};
use crate::{output, render};

pub fn apply(outcome: &Outcome, sources: &Sources) -> Result<()> {
    let repairs = outcome.repairs(sources);
    if repairs.files.is_empty() {
        render::to_stderr("ferry: nothing was changed, since no edit is sure to mend an error\n");
        return Ok(());
    }
    // One fix may span several files, so none is changed unless all can be.
    for repair in &repairs.files {
        if let Some(why) = obstacle(repair) {
            return Err(Failure::Environment(format!(
                "nothing was changed, since `{}` {why}",
                repair.path.display()
            )));
        }
    }
    for Repair { path, before, after } in &repairs.files {
        output::replace_content(path, after)?;
        let [before, after, name] = [before, &after[..], path.as_os_str().as_encoded_bytes()].map(readable);
        render::to_stderr(
            &TextDiff::from_lines(&before, &after).unified_diff().header(&name, &name).to_string(),
        );
    }
    let (mended, all) = (repairs.mended, counted(outcome.errors(), "error"));
    render::to_stderr(&format!(
        "ferry: these edits are for {mended} of {all}; check again to see what is left\n"
    ));
    Ok(())
}

fn obstacle(Repair { path, before, .. }: &Repair) -> Option<&'static str> {
    let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return Some("is not there") };
    if fs::read(path).ok().as_deref() != Some(&**before) {
        Some("is no longer the text that was checked")
    } else if file.permissions().readonly() || fs::File::options().write(true).open(path).is_err() {
        Some("is read-only")
    } else if file.nlink() > 1 {
        Some("has other hard links, which would keep the old text")
    } else {
        None
    }
}
