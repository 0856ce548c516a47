//! What an object holds for the link step, which compiles the device program as a whole.
//!
//! There are two sections, which the linker concatenates like any others. [`UNITS`] holds a header and
//! a compressed [`snapshot`] of the unit's tokens, and is left out of a linked program. [`LINKED`]
//! holds the header alone and stays, so a linked program tells which units it is made of.

mod catalogue;
mod snapshot;

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use ferry_diagnostics::Sources;
use ferry_frontend::token::Token;
use rustc_hash::FxHashSet;

pub use self::catalogue::{Catalogue, is_object, linked_units};
use self::snapshot::Snapshot;
use crate::failure::{Failure, Result};

const UNITS: &str = ".ferry.units";
const LINKED: &str = ".ferry.linked";

/// That of the snapshot. The header itself can never change.
const FORMAT: u64 = 1;
/// A hash of the compiler's sources. Host code from one compiler does not fit kernels from another.
const FINGERPRINT: u64 = match u64::from_str_radix(env!("FERRY_FINGERPRINT"), 16) {
    Ok(fingerprint) => fingerprint,
    Err(_) => panic!("build.rs writes it in hexadecimal"),
};
const FASTEST_COMPRESSION: u8 = 1;

/// Five little-endian words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    format: u64,
    fingerprint: u64,
    pub id: u64,
    /// Whether the unit has kernels or device variables, or calls the runtime.
    pub offloads: bool,
    /// The size of the snapshot that follows.
    bytes: u64,
}

impl Header {
    fn words(self) -> [u64; 5] {
        [self.format, self.fingerprint, self.id, self.offloads.into(), self.bytes]
    }

    /// Takes a header and its snapshot from the front of `section`.
    fn read<'a>(section: &mut &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut word = || Some(u64::from_le_bytes(section.split_off(..8)?.try_into().ok()?));
        let header = Self {
            format: word()?,
            fingerprint: word()?,
            id: word()?,
            offloads: word()? != 0,
            bytes: word()?,
        };
        Some((header, section.split_off(..header.bytes as usize)?))
    }

    fn is_current(self) -> bool {
        (self.format, self.fingerprint) == (FORMAT, FINGERPRINT)
    }
}

/// A unit on its way into an object.
pub struct Packed(Vec<u8>);

pub fn pack(tokens: &[Token], sources: &Sources, flags: &[String]) -> Packed {
    let bytes = postcard::to_allocvec(&(flags, Snapshot::of(tokens, sources))).expect("it is plain data");
    Packed(miniz_oxide::deflate::compress_to_vec_zlib(&bytes, FASTEST_COMPRESSION))
}

impl Packed {
    /// The same for the same compilation, and too large to be the index of a source on a command line.
    pub fn id(&self) -> usize {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        (hasher.finish() >> 16 | 1 << 48) as usize
    }

    /// Directives that make the two sections.
    pub fn assembly(&self, offloads: bool) -> String {
        let header = |bytes| {
            let header =
                Header { format: FORMAT, fingerprint: FINGERPRINT, id: self.id() as u64, offloads, bytes };
            header.words().map(|word| format!(".quad {word:#x}\n")).concat()
        };
        let mut text = format!(".pushsection {LINKED},\"\",@progbits\n{}.popsection\n", header(0));
        text += &format!(".pushsection {UNITS},\"e\",@progbits\n{}", header(self.0.len() as u64));
        for line in self.0.chunks(64) {
            text.push_str(".ascii \"");
            line.iter().for_each(|byte| _ = write!(text, "\\{byte:03o}"));
            text.push_str("\"\n");
        }
        text + ".popsection\n"
    }
}

/// A unit that was found in an object.
pub struct StoredUnit {
    /// The object, as the user would name it.
    pub origin: String,
    header: Header,
    snapshot: Vec<u8>,
    /// The external symbols of the object.
    defines: Rc<FxHashSet<Vec<u8>>>,
}

impl StoredUnit {
    pub fn id(&self) -> usize {
        self.header.id as usize
    }

    fn check_version(&self) -> Result<()> {
        if self.header.is_current() {
            return Ok(());
        }
        Err(Failure::Environment(format!(
            "`{}` was compiled by another version of ferry, and the device needs its code; rebuild it",
            self.origin
        )))
    }

    /// Its tokens, whose files are added to `sources`, and the flags that it was compiled with.
    pub fn unpack(&self, sources: &mut Sources) -> Result<(Vec<Token>, Vec<String>)> {
        self.check_version()?;
        let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&self.snapshot).ok();
        let unpacked = bytes.and_then(|bytes| postcard::from_bytes::<(_, Snapshot)>(&bytes).ok());
        let (flags, snapshot) = unpacked.ok_or_else(|| damaged(&self.origin))?;
        Ok((snapshot.restore(sources), flags))
    }
}

fn damaged(origin: &str) -> Failure {
    Failure::Environment(format!("the device code in `{origin}` is damaged; rebuild it"))
}
