//! Turns what the checker saw into messages and fixes, for `ferry check` and `ferry report`.
//!
//! The checker runs inside the program, and knows only numbers: "the read at site 12 met a stale byte at offset 8 of
//! the item `v[0:n]`". This crate finds those in the syntax tree (`program`), names the byte as `v[2]` (`naming`),
//! and words the finding and its fix (`words`).
//!
//! `profile` does the like for the costs of a run, for `ferry profile`.

mod finding;
mod fix;
mod naming;
mod outcome;
mod patterns;
mod profile;
mod program;
mod repair;
mod sarif;
mod silence;
mod spreading;
mod unwatched;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use ferry_abi::check::{self, Gap};
use ferry_middle::device::KernelDecisions;

pub use self::finding::{Finding, FindingRecord};
pub use self::outcome::Outcome;
pub use self::profile::{Profile, ProfiledProgram, Summary as ProfileSummary};
pub use self::program::CheckedProgram;
pub use self::repair::{Repair, Repairs};
pub use self::silence::is_silenced;
pub use self::unwatched::Unwatched;

/// The checker wrote something that does not fit the program.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Bug(String);

/// What the checker saw in one run.
pub struct Log {
    seen: Vec<check::Finding>,
    gaps: BTreeSet<Gap>,
}

impl Log {
    pub fn parse(log: &[u8]) -> Result<Self, Bug> {
        let text = String::from_utf8_lossy(log);
        let (mut latest, mut gaps) = (BTreeMap::new(), BTreeSet::new());
        // A program that was killed may leave half a line.
        for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            if let Ok(gap) = serde_json::from_str(line) {
                gaps.insert(gap);
                continue;
            }
            let seen: check::Finding = serde_json::from_str(line)
                .map_err(|error| Bug(format!("the checker wrote `{}`: {error}", line.trim())))?;
            latest.insert(seen.number, seen);
        }
        Ok(Self { seen: latest.into_values().collect(), gaps })
    }

    pub fn has_findings(&self) -> bool {
        !self.seen.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.seen.is_empty() && self.gaps.is_empty()
    }

    /// Whether it has advice that an optimised build may make needless.
    pub fn needs_optimised_build(&self) -> bool {
        self.seen.iter().any(|seen| spreading::idle_loop(seen).is_some())
    }

    /// `optimised` is what such a build decides, and `unwatched` is what was known to be so before the run.
    pub fn interpret(
        mut self,
        program: CheckedProgram,
        optimised: &[KernelDecisions],
        mut unwatched: Vec<Unwatched>,
    ) -> Result<Outcome, Bug> {
        self.seen.retain(|seen| !spreading::is_mended(program, seen, optimised));
        unwatched.extend(self.gaps.into_iter().map(Unwatched::from));
        let mut findings = words::describe_all(program, &self.seen, unwatched.is_empty())?;
        findings.retain(|finding| !is_silenced(&finding.diagnostic, program.sources));
        let mut findings = finding::merged(findings, program.sources);
        findings.sort_by_key(|finding| !finding.is_error());
        Ok(Outcome { findings, unwatched })
    }
}
