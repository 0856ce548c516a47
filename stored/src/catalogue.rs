//! Finds the stored units in objects and archives. A file of any other kind is the linker's to judge.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ferry_frontend::Format;
use ferry_middle::ir::Name;
use object::elf::{ET_DYN, ET_REL, FileHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, ElfSymbol64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSymbol, ReadCache, ReadRef, SymbolKind};
use rustc_hash::FxHashSet;

use crate::{HANDED_OVER, Header, LINKED, REPORTING, Result, StoredUnit, UNITS, damaged};

const FOREIGN_LAUNCHES: [&str; 2] = ["GOMP_target_ext", "__tgt_target_kernel"];

/// The units that a device program may draw on.
#[derive(Default)]
pub struct Catalogue {
    /// Each comes with whether it is surely part of the program. A member of an archive is not, until the linker
    /// takes it.
    units: Vec<(StoredUnit, bool)>,
    /// Every object that was come across, with or without units, if that is wanted.
    objects: Option<Vec<FoundObject>>,
}

struct FoundObject {
    origin: String,
    is_member: bool,
    defines: Rc<Symbols>,
    /// How many source files it was made from. After `ld -r` there are several.
    files: usize,
    units: Vec<Header>,
    /// Whether it launches kernels through GCC's or LLVM's runtime.
    has_foreign_kernels: bool,
    is_handed_over: bool,
}

type Symbols = FxHashSet<Vec<u8>>;

/// An object, or a member of an archive, that is part of a program.
pub struct LinkedObject {
    /// As the user would name it.
    pub origin: String,
    /// `None` unless its units account for all of its code. A unit that several objects hold is listed only with the
    /// first.
    pub units: Option<Vec<StoredUnit>>,
    pub is_handed_over: bool,
    /// For a member of an archive, a symbol by which the linker can be made to take it.
    pub member_symbol: Option<Vec<u8>>,
}

impl Catalogue {
    pub fn of(files: &[PathBuf]) -> Result<Self> {
        Self::default().with(files)
    }

    pub fn of_units(units: Vec<StoredUnit>) -> Self {
        Self { units: units.into_iter().map(|unit| (unit, true)).collect(), objects: None }
    }

    pub fn into_units(self) -> Vec<StoredUnit> {
        self.units.into_iter().map(|(unit, _)| unit).collect()
    }

    /// The objects among `files`, and in their archives, that the linker put into `program`.
    pub fn linked_objects(files: &[PathBuf], program: &Path) -> Result<Vec<LinkedObject>> {
        let mut catalogue = Self { objects: Some(Vec::new()), ..Self::default() }.with(files)?;
        let in_program = linked_units(program);
        let program = open(program);
        let elf = program.as_ref().and_then(|file| ElfFile64::<LittleEndian, _>::parse(file).ok());
        // The linker makes hidden symbols local.
        let symbols = elf.iter().flat_map(|elf| elf.symbols()).filter(|symbol| !symbol.is_undefined());
        let symbols: FxHashSet<_> = symbols.filter_map(|symbol| symbol.name_bytes().ok()).collect();

        let mut linked = Vec::new();
        for FoundObject { origin, is_member, defines, files, units, is_handed_over, .. } in
            catalogue.objects.take().unwrap_or_default()
        {
            let is_taken = match units.first() {
                Some(first) => in_program.contains(&Header { bytes: 0, ..*first }),
                None => !defines.is_empty() && defines.iter().all(|name| symbols.contains(&name[..])),
            };
            if is_taken || !is_member {
                let is_whole = !is_handed_over
                    && files.max(1) <= units.len()
                    && units.iter().all(|it| Format::numbered(it.format).is_some());
                let units = is_whole.then(|| catalogue.take(|unit, _| units.contains(&unit.header)));
                let member_symbol = defines.iter().min().filter(|_| is_member).cloned();
                linked.push(LinkedObject { origin, units, is_handed_over, member_symbol });
            }
        }
        Ok(linked)
    }

    /// Names the objects among `files`, and in their archives, with `target` regions from another compiler.
    pub fn with_foreign_kernels(files: &[PathBuf]) -> Result<Vec<String>> {
        let catalogue = Self { objects: Some(Vec::new()), ..Self::default() }.with(files)?;
        let objects = catalogue.objects.into_iter().flatten();
        Ok(objects.filter(|object| object.has_foreign_kernels).map(|object| object.origin).collect())
    }

    fn with(mut self, files: &[PathBuf]) -> Result<Self> {
        for path in files {
            let Some(file) = &open(path) else { continue };
            match ArchiveFile::parse(file) {
                Ok(archive) => self.add_archive(path, &archive, file)?,
                Err(_) => self.add_object(path.display().to_string(), file, true)?,
            }
        }
        Ok(self)
    }

    /// Leaves the units that the linker took.
    pub fn keep(&mut self, linked: &[Header]) {
        self.units.retain_mut(|(unit, is_linked)| {
            *is_linked = linked.contains(&Header { bytes: 0, ..unit.header });
            *is_linked
        });
    }

    /// Takes every member of the archives for a part of the program.
    pub fn keeping_all(mut self) -> Self {
        self.units.iter_mut().for_each(|(_, is_linked)| *is_linked = true);
        self
    }

    pub fn has(&self, header: &Header) -> bool {
        self.units.iter().any(|(unit, _)| unit.header.id == header.id)
    }

    /// Fails if a unit that offloads is in a later format.
    pub fn check_formats(&self) -> Result<()> {
        self.units
            .iter()
            .filter(|(unit, _)| unit.header.offloads)
            .try_for_each(|(unit, _)| unit.format().map(drop))
    }

    pub fn take_offloading(&mut self) -> Vec<StoredUnit> {
        self.take(|unit, is_linked| is_linked && unit.header.offloads)
    }

    /// Takes those that define any of the symbols, which are only worked out if there is a unit left.
    pub fn take_defining(&mut self, symbols: impl FnOnce() -> Vec<Name>) -> Vec<StoredUnit> {
        let symbols = if self.units.is_empty() { Vec::new() } else { symbols() };
        self.take(|unit, _| symbols.iter().any(|symbol| unit.defines.contains(symbol.as_bytes())))
    }

    fn take(&mut self, is_wanted: impl Fn(&StoredUnit, bool) -> bool) -> Vec<StoredUnit> {
        self.units
            .extract_if(.., |(unit, is_linked)| is_wanted(unit, *is_linked))
            .map(|(unit, _)| unit)
            .collect()
    }

    fn add_archive<'a>(
        &mut self,
        path: &Path,
        archive: &ArchiveFile<'a, &'a ReadCache<File>>,
        file: &'a ReadCache<File>,
    ) -> Result<()> {
        for member in archive.members().map_while(Result::ok) {
            let name = Path::new(OsStr::from_bytes(member.name()));
            let origin = format!("{}({})", path.display(), name.display());
            if !member.is_thin() {
                let (offset, size) = member.file_range();
                self.add_object(origin, file.range(offset, size), false)?;
            } else if let Some(file) = &open(&path.with_file_name(name)) {
                self.add_object(origin, file, false)?;
            }
        }
        Ok(())
    }

    fn add_object<'a>(&mut self, origin: String, file: impl ReadRef<'a>, is_linked: bool) -> Result<()> {
        let is_wanted = self.objects.is_some() && is_relocatable(file);
        let is_handed_over = section(file, HANDED_OVER).is_some();
        let Some(mut section) = section(file, UNITS).or(is_wanted.then_some(&[])) else { return Ok(()) };
        let object = ElfFile64::<LittleEndian, _>::parse(file).map_err(|_| damaged(&origin))?;
        let defined = object.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
        let defines =
            Rc::new(defined.filter_map(|symbol| Some(symbol.name_bytes().ok()?.to_vec())).collect());
        let mut units = Vec::new();
        // After `ld -r` an object has several.
        while !section.is_empty() {
            let (header, contents) = Header::read(&mut section).ok_or_else(|| damaged(&origin))?;
            units.push(header);
            if let Some((_, was_linked)) = self.units.iter_mut().find(|(unit, _)| unit.header == header) {
                *was_linked |= is_linked;
                continue;
            }
            let (origin, defines) = (origin.clone(), Rc::clone(&defines));
            self.units.push((
                StoredUnit { origin, is_handed_over, header, contents: contents.into(), defines },
                is_linked,
            ));
        }
        if let Some(objects) = &mut self.objects {
            let files = object.symbols().filter(|symbol| symbol.kind() == SymbolKind::File).count();
            let mut called = object.symbols().filter(|it| it.is_undefined()).filter_map(|it| it.name().ok());
            let has_foreign_kernels = called.any(|name| FOREIGN_LAUNCHES.contains(&name));
            objects.push(FoundObject {
                origin,
                is_member: !is_linked,
                defines,
                files,
                units,
                has_foreign_kernels,
                is_handed_over,
            });
        }
        Ok(())
    }
}

/// The units that went into a linked program.
pub fn linked_units(program: &Path) -> Vec<Header> {
    let file = open(program);
    let mut section = file.as_ref().and_then(|file| section(file, LINKED)).unwrap_or_default();
    std::iter::from_fn(|| Some(Header::read(&mut section)?.0)).collect()
}

/// The marks of an object, or of the objects that went into a linked program.
pub fn reporting_marks(path: &Path) -> Vec<u8> {
    open(path).as_ref().and_then(|file| section(file, REPORTING)).unwrap_or_default().to_vec()
}

/// One of `names` to which a linked program gives a definition that is not weak.
pub fn first_overridden<'a>(program: &Path, names: &'a [Name]) -> Option<&'a Name> {
    let file = open(program).filter(|_| !names.is_empty())?;
    let elf = ElfFile64::<LittleEndian, _>::parse(&file).ok()?;
    let is_strong =
        |symbol: &ElfSymbol64<_, _>| symbol.is_global() && !symbol.is_weak() && !symbol.is_undefined();
    elf.symbols().filter(is_strong).find_map(|symbol| names.iter().find(|name| symbol.name() == Ok(name)))
}

/// Whether the linker is sure to take the whole of this file, and nothing else because of it.
pub fn is_object(path: &Path) -> bool {
    open(path).is_some_and(|file| is_relocatable(&file))
}

pub fn is_shared_library(path: &Path) -> bool {
    open(path).is_some_and(|file| kind(&file) == Some(ET_DYN))
}

/// Whether a linked program or library has kernels or device variables, or calls the runtime.
pub fn offloads(path: &Path) -> bool {
    linked_units(path).iter().any(|unit| unit.offloads)
}

/// Whether it is a shared library that ferry has linked.
pub fn has_runtime(path: &Path) -> bool {
    exports(path, "__ferry_target")
}

pub fn exports(library: &Path, symbol: &str) -> bool {
    let file = open(library);
    let elf = file.as_ref().and_then(|file| ElfFile64::<LittleEndian, _>::parse(file).ok());
    elf.iter().flat_map(|elf| elf.dynamic_symbols()).any(|it| !it.is_undefined() && it.name() == Ok(symbol))
}

/// The symbols that a linked program needs, and that `library` exports.
pub fn imports_from(program: &Path, library: &Path) -> Vec<String> {
    let file = open(program);
    let elf = file.as_ref().and_then(|file| ElfFile64::<LittleEndian, _>::parse(file).ok());
    let needed = elf.iter().flat_map(|elf| elf.dynamic_symbols()).filter(|symbol| symbol.is_undefined());
    let names = needed.filter_map(|symbol| symbol.name().ok());
    names.filter(|name| exports(library, name)).map(str::to_owned).collect()
}

fn is_relocatable<'a>(file: impl ReadRef<'a>) -> bool {
    kind(file) == Some(ET_REL)
}

fn kind<'a>(file: impl ReadRef<'a>) -> Option<u16> {
    Some(FileHeader64::<LittleEndian>::parse(file).ok()?.e_type(LittleEndian))
}

/// Libraries can be huge, so only the parts that are asked for are read.
fn open(path: &Path) -> Option<ReadCache<File>> {
    path.is_file().then(|| File::open(path).ok().map(ReadCache::new))?
}

fn section<'a>(file: impl ReadRef<'a>, name: &str) -> Option<&'a [u8]> {
    let sections = FileHeader64::<LittleEndian>::parse(file).ok()?.sections(LittleEndian, file).ok()?;
    sections.section_by_name(LittleEndian, name.as_bytes())?.1.data(LittleEndian, file).ok()
}
