//! Errors in the user's terms. Each one ends the program, but only once it reaches an entry point.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use ferry_abi::call::ConstructId;

use crate::construct::DirectiveSite;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    message: String,
    place: Option<(PathBuf, u32)>,
    /// The one at `place`, if that is a directive.
    construct: Option<ConstructId>,
    remarks: Vec<String>,
    is_kernel_fault: bool,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        let message = message.to_string();
        Self { message, place: None, construct: None, remarks: Vec::new(), is_kernel_fault: false }
    }

    /// A GPU says that one of its kernels has faulted.
    pub fn kernel_fault(message: impl Display) -> Self {
        Self { is_kernel_fault: true, ..Self::new(message) }
    }

    pub fn is_kernel_fault(&self) -> bool {
        self.is_kernel_fault
    }

    /// Says where it happened, unless a more exact place is already known.
    pub fn at(mut self, file: impl AsRef<Path>, line: u32) -> Self {
        self.place.get_or_insert_with(|| (file.as_ref().to_owned(), line));
        self
    }

    /// As [`Error::at`].
    pub fn in_construct(mut self, site: DirectiveSite) -> Self {
        if self.place.is_none() {
            self.construct = Some(site.id);
        }
        self.at(site.file, site.line)
    }

    pub fn construct(&self) -> Option<ConstructId> {
        self.construct
    }

    pub fn note(mut self, text: impl Display) -> Self {
        self.remarks.push(format!("note: {text}"));
        self
    }

    pub fn help(mut self, text: impl Display) -> Self {
        self.remarks.push(format!("help: {text}"));
        self
    }

    pub fn place(&self) -> Option<(&Path, u32)> {
        self.place.as_ref().map(|(file, line)| (&**file, *line))
    }

    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some((file, line)) => {
                writeln!(f, "{}:{line}: error: {}", file.display(), self.message)?;
                if let Some(text) = source_line(file, *line) {
                    writeln!(f, "{line:>5} | {text}")?;
                }
            }
            None => writeln!(f, "ferry: error: {}", self.message)?,
        }
        self.remarks.iter().try_for_each(|remark| writeln!(f, "  {remark}"))
    }
}

fn source_line(file: &Path, line: u32) -> Option<String> {
    // The source may have been `/dev/stdin` or a pipe, where reading would block.
    let bytes = file.is_file().then(|| std::fs::read(file))?.ok()?;
    let text = String::from_utf8_lossy(&bytes);
    text.trim_start_matches('\u{feff}').lines().nth(line.checked_sub(1)? as usize).map(str::to_owned)
}
