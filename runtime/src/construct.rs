//! A device construct as the runtime sees it: the ABI's records, checked and without raw pointers.

use std::ffi::{CStr, OsStr};
use std::fmt::{self, Display};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ferry_abi::call::{ConstructId, MapFlags, MapItem, Request, SCATTERED};

use crate::error::{Error, Result};
use crate::scattered::{Axis, Scattering};

/// Where a directive stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DirectiveSite {
    pub file: &'static Path,
    pub line: u32,
    pub id: ConstructId,
}

impl DirectiveSite {
    /// # Safety
    /// The request's file name must be a C string that lives as long as the program.
    pub unsafe fn of(request: &Request) -> Self {
        // SAFETY: the caller's promise.
        let file = unsafe { CStr::from_ptr(request.file) };
        Self {
            file: Path::new(OsStr::from_bytes(file.to_bytes())),
            line: request.line,
            id: request.construct,
        }
    }
}

impl Display for DirectiveSite {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// A [`MapItem`]. The program vouches for the host memory that it names.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: &'static str,
    pub base: u64,
    pub range: Range<u64>,
    pub base_pointer: Option<u64>,
    pub flags: MapFlags,
    /// If it has only some of the bytes in `range`.
    pub scattering: Option<Box<Scattering>>,
}

impl Item {
    /// # Safety
    /// The item's name must be a C string that lives as long as the program, and its memory must be
    /// valid for the copies that its flags ask for.
    pub unsafe fn new(raw: &MapItem) -> Result<Self> {
        // SAFETY: the caller's promise.
        let name = unsafe { CStr::from_ptr(raw.name) }.to_str().unwrap_or("?");
        if raw.bytes == SCATTERED {
            return Err(Error::new(format!("`{name}` takes a part of each row, so it is not contiguous"))
                .help("map whole rows; `target update` can copy any part of them"));
        }
        let bytes = u64::try_from(raw.bytes)
            .map_err(|_| Error::new(format!("`{name}` has a negative length ({} bytes)", raw.bytes)))?;
        if raw.base.is_null() && bytes > 0 {
            return Err(Error::new(format!("`{name}` names {bytes} bytes behind a null pointer"))
                .help("allocate the array on the host before it is mapped"));
        }
        let begin = raw.begin as u64;
        Ok(Self {
            name,
            base: raw.base as u64,
            range: begin..begin.saturating_add(bytes),
            base_pointer: (!raw.base_pointer.is_null()).then_some(raw.base_pointer as u64),
            flags: raw.flags,
            scattering: None,
        })
    }

    /// Obeys a [`MapFlags::AXIS`].
    pub fn repeat(&mut self, count: i64, stride: i64) -> Result<()> {
        if count <= 1 {
            return Ok(());
        }
        let added = (count - 1).checked_mul(stride).filter(|it| *it > 0);
        let Some(end) = added.and_then(|it| self.range.end.checked_add_signed(it)) else {
            let problem =
                if stride > 0 { "reaches beyond all memory" } else { "has a stride that is not positive" };
            return Err(Error::new(format!("`{}` {problem}", self.name)));
        };
        let run_bytes = self.bytes();
        let shape = self.scattering.get_or_insert_with(|| Scattering { run_bytes, axes: Vec::new() }.into());
        shape.axes.push(Axis { count: count as u64, stride: stride as u64 });
        self.range.end = end;
        Ok(())
    }

    /// Takes in the next item, if that has [`MapFlags::MAY_JOIN`] and goes on where this one leads. Only `target update` can
    /// skip bytes.
    pub fn join(&mut self, next: &Self) -> bool {
        let is_alike = next.has(MapFlags::MAY_JOIN)
            && (self.flags, self.base, self.base_pointer, self.name)
                == (next.flags, next.base, next.base_pointer, next.name)
            && !self.range.is_empty();
        let distance = next.range.start.wrapping_sub(self.range.start);
        let (own_bytes, is_structured) = (self.bytes(), self.has(MapFlags::STRUCTURED));
        match self.scattering.as_deref_mut() {
            _ if !is_alike || next.range.start < self.range.end => return false,
            None if is_structured && next.range.start == self.range.end => {}
            None if !is_structured && next.bytes() == own_bytes => {
                let axes = vec![Axis { count: 2, stride: distance }];
                self.scattering = Some(Scattering { run_bytes: own_bytes, axes }.into());
            }
            Some(Scattering { run_bytes, axes })
                if next.bytes() == *run_bytes && distance == axes[0].count * axes[0].stride =>
            {
                axes[0].count += 1;
            }
            _ => return false,
        }
        self.range.end = next.range.end;
        true
    }

    /// An item for each of its runs of bytes.
    pub fn runs(&self) -> impl Iterator<Item = Self> {
        let whole = self.scattering.is_none().then(|| self.range.clone());
        let runs = self.scattering.iter().flat_map(|it| it.runs(self.range.start));
        runs.chain(whole).map(|range| Self { range, scattering: None, ..*self })
    }

    pub fn has(&self, flag: MapFlags) -> bool {
        self.flags.contains(flag)
    }

    pub fn cause(&self) -> Cause {
        match self.flags {
            flags if flags.contains(MapFlags::AS_TEMPORARY) => Cause::Temporary,
            flags if flags.contains(MapFlags::AS_HOLDER) => Cause::Holder,
            flags if flags.contains(MapFlags::BY_MAPPER) => Cause::Mapper,
            flags if flags.contains(MapFlags::AS_RESULT) => Cause::Result,
            flags if flags.contains(MapFlags::AS_LINK) => Cause::Link,
            flags if flags.contains(MapFlags::AS_ADDRESSED) => Cause::Addressed,
            flags if flags.contains(MapFlags::BY_DEFAULTMAP) => Cause::Defaultmap,
            flags if flags.contains(MapFlags::AS_SCALAR) => Cause::Scalar,
            flags if flags.contains(MapFlags::AS_POINTER) => Cause::Pointer,
            flags if flags.contains(MapFlags::AS_AGGREGATE) => Cause::Aggregate,
            _ => Cause::Clause,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Whether it changes a reference count. In a region, a section of no length only looks an address
    /// up: what holds that address at the end need not be what held it at the start.
    pub fn is_counted(&self) -> bool {
        let only_looks_up = MapFlags::FIRSTPRIVATE | MapFlags::USE_DEVICE | MapFlags::STRUCTURED;
        self.is_mapped() || !self.flags.intersects(only_looks_up | MapFlags::ARGUMENT)
    }

    /// Whether it needs storage on the device.
    pub fn is_mapped(&self) -> bool {
        !self.range.is_empty() && !self.flags.intersects(MapFlags::FIRSTPRIVATE | MapFlags::USE_DEVICE)
    }
}

/// Why a construct has an item. [`MapFlags`] tells more of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Clause,
    /// No clause names it, so it is firstprivate.
    Scalar,
    /// No clause names it, so it is translated if what it points to is present.
    Pointer,
    /// No clause names this array or struct, so it is mapped `tofrom`.
    Aggregate,
    Defaultmap,
    Mapper,
    Result,
    Link,
    Addressed,
    Holder,
    Temporary,
}

/// What a call of the runtime stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Directive {
    Target,
    /// The start of a `target data` region.
    DataBegin,
    DataEnd,
    EnterData,
    ExitData,
    Update,
}

impl Directive {
    pub fn title(self, is_deferred: bool) -> String {
        format!("{self}{}", if is_deferred { " nowait" } else { "" })
    }
}

impl Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Target => "target",
            Self::DataBegin => "target data",
            Self::DataEnd => "end of target data",
            Self::EnterData => "target enter data",
            Self::ExitData => "target exit data",
            Self::Update => "target update",
        })
    }
}

#[derive(Clone)]
pub struct Construct {
    pub site: DirectiveSite,
    pub items: Vec<Item>,
}
