//! What an object holds for the link step, which compiles the device program as a whole.
//!
//! There are two sections, which the linker concatenates like any others. [`UNITS`] holds a header and
//! the compressed [`Contents`], and is left out of a linked program. [`LINKED`] holds the header alone
//! and stays, so a linked program tells which units it is made of.
//!
//! Every later release must read what this one writes; docs/objects.md gives the rule.

mod catalogue;
mod snapshot;

use std::fmt::{self, Display, Write};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use ferry_diagnostics::Sources;
use ferry_frontend::Format;
use ferry_frontend::token::Token;
use ferry_middle::device::{DeviceUnit, Interface};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use self::catalogue::{
    Catalogue, LinkedObject, exports, first_overridden, has_runtime, imports_from, is_object,
    is_shared_library, linked_units, offloads, reporting_marks,
};
use self::snapshot::Snapshot;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The object is damaged, or comes from a later release.
    #[error("{0}")]
    Unreadable(String),
    /// This release has broken its promise to read what an earlier one wrote.
    #[error("{0}")]
    Bug(String),
}

const UNITS: &str = ".ferry.units";
const LINKED: &str = ".ferry.linked";
/// An object has this section if another compiler made its host code.
const HANDED_OVER: &str = ".ferry.handed_over";

/// An object has this section if it was compiled with `--check` or `--profile`. It stays in a linked program.
const REPORTING: &str = ".ferry.reporting";

const FASTEST_COMPRESSION: u8 = 1;

/// A version of ferry: the major number, and then 16 bits each for the minor number and the patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
struct Release(u64);

impl Release {
    fn own() -> Self {
        let parts = [
            env!("CARGO_PKG_VERSION_MAJOR"),
            env!("CARGO_PKG_VERSION_MINOR"),
            env!("CARGO_PKG_VERSION_PATCH"),
        ];
        Self(parts.iter().flat_map(|part| part.parse::<u64>()).fold(0, |high, low| high << 16 | low))
    }
}

impl Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "ferry {}.{}.{}", self.0 >> 32, (self.0 >> 16) as u16, self.0 as u16)
    }
}

/// Five little-endian words, in every format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    format: u64,
    release: Release,
    pub id: u64,
    /// Whether the unit has kernels or device variables, or calls the runtime.
    pub offloads: bool,
    /// The size of the contents that follow.
    bytes: u64,
}

impl Header {
    fn words(self) -> [u64; 5] {
        [self.format, self.release.0, self.id, self.offloads.into(), self.bytes]
    }

    /// Takes a header and its contents from the front of `section`.
    fn read<'a>(section: &mut &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut word = || Some(u64::from_le_bytes(section.split_off(..8)?.try_into().ok()?));
        let header = Self {
            format: word()?,
            release: Release(word()?),
            id: word()?,
            offloads: word()? != 0,
            bytes: word()?,
        };
        Some((header, section.split_off(..header.bytes as usize)?))
    }
}

/// What follows the header, in postcard's encoding and then zlib's.
#[derive(Serialize, Deserialize)]
struct Contents {
    /// Those that bear on device code, as `cc` spells them.
    flags: Vec<String>,
    snapshot: Snapshot,
    interface: Interface,
}

impl Contents {
    fn encoded(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("it is plain data")
    }
}

/// A unit on its way into an object.
pub struct Packed {
    /// The same for the same compilation, and too large to be the index of a source on a command line.
    pub id: usize,
    contents: Contents,
}

impl Packed {
    pub fn new(tokens: &[Token], sources: &Sources, flags: &[String]) -> Self {
        let snapshot = Snapshot::of(tokens, sources);
        let contents = Contents { flags: flags.into(), snapshot, interface: Interface::new() };
        let mut hasher = DefaultHasher::new();
        contents.encoded().hash(&mut hasher);
        Self { id: (hasher.finish() >> 16 | 1 << 48) as usize, contents }
    }

    /// Directives that make the two sections.
    pub fn assembly(mut self, unit: &DeviceUnit) -> String {
        self.contents.interface = unit.interface();
        self.sections(unit.offloads())
    }

    /// The same, to go with host code from another compiler.
    pub fn assembly_for_other_compiler(self) -> String {
        self.sections(false) + &format!(".pushsection {HANDED_OVER},\"e\",@progbits\n.byte 0\n.popsection\n")
    }

    fn sections(self, offloads: bool) -> String {
        let (id, contents) = (self.id as u64, self.contents.encoded());
        let contents = miniz_oxide::deflate::compress_to_vec_zlib(&contents, FASTEST_COMPRESSION);
        let header = |bytes| {
            let header =
                Header { format: Format::CURRENT as u64, release: Release::own(), id, offloads, bytes };
            header.words().map(|word| format!(".quad {word:#x}\n")).concat()
        };
        let mut text = format!(".pushsection {LINKED},\"\",@progbits\n{}.popsection\n", header(0));
        text += &format!(".pushsection {UNITS},\"e\",@progbits\n{}", header(contents.len() as u64));
        for line in contents.chunks(64) {
            text.push_str(".ascii \"");
            line.iter().for_each(|byte| _ = write!(text, "\\{byte:03o}"));
            text.push_str("\"\n");
        }
        text + ".popsection\n"
    }
}

/// Directives that leave a byte for [`reporting_marks`].
pub fn reporting_mark(mark: u8) -> String {
    format!(".pushsection {REPORTING},\"\",@progbits\n.byte {mark}\n.popsection\n")
}

/// A unit that was found in an object.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredUnit {
    /// The object, as the user would name it.
    pub origin: String,
    /// Whether another compiler made host code in its object, so that ferry may be able to read only a part of it.
    pub is_handed_over: bool,
    header: Header,
    contents: Vec<u8>,
    /// The external symbols of the object.
    #[serde(with = "shared")]
    defines: Rc<FxHashSet<Vec<u8>>>,
}

mod shared {
    use super::*;

    pub fn serialize<S: serde::Serializer>(value: &Rc<impl Serialize>, to: S) -> Result<S::Ok, S::Error> {
        (**value).serialize(to)
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>, T: Deserialize<'a>>(
        from: D,
    ) -> Result<Rc<T>, D::Error> {
        T::deserialize(from).map(Rc::new)
    }
}

impl StoredUnit {
    pub fn id(&self) -> usize {
        self.header.id as usize
    }

    pub fn offloads(&self) -> bool {
        self.header.offloads
    }

    /// Fails if it is a later one than this release knows.
    pub fn format(&self) -> Result<Format> {
        Format::numbered(self.header.format).ok_or_else(|| self.too_new())
    }

    /// Its tokens, whose files are added to `sources`, its flags, and what its host code expects.
    pub fn unpack(&self, sources: &mut Sources) -> Result<(Vec<Token>, Vec<String>, Interface)> {
        let Contents { flags, snapshot, interface } = self.decoded()?;
        Ok((snapshot.restore(sources), flags, interface))
    }

    /// Its tokens and flags, for a command that shows its source.
    pub fn unpack_with_files(&self, sources: &mut Sources) -> Result<(Vec<Token>, Vec<String>)> {
        let Contents { flags, mut snapshot, .. } = self.decoded()?;
        snapshot.recover_files();
        Ok((snapshot.restore(sources), flags))
    }

    fn decoded(&self) -> Result<Contents> {
        self.format()?;
        let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&self.contents).ok();
        let contents = bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok());
        contents.ok_or_else(|| damaged(&self.origin))
    }

    /// This release cannot compile the unit as its own did. Only an earlier release has an excuse.
    pub fn misfit(&self, problem: impl Display) -> Error {
        let Self { origin, header: Header { release, .. }, .. } = self;
        if *release > Release::own() {
            return self.too_new();
        }
        Error::Bug(format!("`{origin}` was compiled by {release}, and {problem}; rebuilding it avoids this"))
    }

    fn too_new(&self) -> Error {
        Error::Unreadable(format!(
            "`{}` was compiled by {}, and {} is too old for its device code; upgrade ferry, or rebuild it",
            self.origin,
            self.header.release,
            Release::own()
        ))
    }
}

fn damaged(origin: &str) -> Error {
    Error::Unreadable(format!("the device code in `{origin}` is damaged; rebuild it"))
}
