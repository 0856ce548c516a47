//! The parts of a program or a run that the checker could not watch. With any of them, a check is incomplete.

use std::path::Path;

use ferry_abi::check::{Gap, Line};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Unwatched {
    file: Option<String>,
    kind: String,
    line: Option<u32>,
    /// Completes "the checker could not watch ...".
    pub what: String,
}

impl Unwatched {
    pub fn object(origin: String, is_handed_over: bool) -> Self {
        let why = match is_handed_over {
            true => "which ferry handed over to the system's compiler",
            false => "which holds no tokens for all of it; give its source, or compile that with ferry",
        };
        let what = format!("the code in `{origin}`, {why}");
        Self { kind: "foreign-object".into(), file: Some(origin), line: None, what }
    }

    pub fn library(path: &Path, offloads: bool) -> Self {
        let (file, code) =
            (path.display().to_string(), if offloads { "kernels and the other code" } else { "code" });
        let what = format!("the {code} in the shared library `{file}`; give its sources or objects instead");
        Self { kind: "shared-library".into(), file: Some(file), line: None, what }
    }

    pub fn after_signal(signal: i32) -> Self {
        Self::somewhere("crash", format!("the rest of the run, since signal {signal} ended it"))
    }

    pub fn after_fault() -> Self {
        Self::somewhere("crash", "the rest of the run, since a kernel's fault ended it".into())
    }

    pub fn warning(&self) -> String {
        format!("the checker could not watch {}", self.what)
    }

    fn somewhere(kind: &str, what: String) -> Self {
        Self { kind: kind.into(), file: None, line: None, what }
    }

    fn at(kind: &str, Line { file, line, .. }: Line, subject: &str, reason: &str) -> Self {
        Self {
            kind: kind.into(),
            what: format!("{subject} at {file}:{line}, {reason}"),
            file: Some(file),
            line: Some(line),
        }
    }
}

impl From<Gap> for Unwatched {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::Kernel(line) => {
                Self::at("foreign-kernel", line, "the kernel", "which was not built for this check")
            }
            Gap::HostRegion(line) => {
                Self::at("host-region", line, "the threads of the target region", "which ran on the host")
            }
            Gap::Child => Self::somewhere("child-process", "a child process, made by `fork`".into()),
        }
    }
}
