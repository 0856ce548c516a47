//! Takes objects back to source, for the commands that must see all of a program.
//!
//! An object's host code is final, and has no probes. Its stored tokens are compiled in its place, as if they
//! were another source file. What has no tokens stays as it is, and is named as unwatched.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use ferry_abi::reporting::ANY_PART;
use ferry_findings::Unwatched;
use ferry_frontend::ast::TranslationUnit;
use ferry_middle::Unit;
use ferry_stored::{Catalogue, LinkedObject, StoredUnit};

use crate::compile::{CompiledDevice, Compiler};
use crate::executable::Executable;
use crate::failure::Result;
use crate::linker;
use crate::settings::LinkOptions;

pub struct WholeProgram {
    /// Those of the source files, and then those of the stored units.
    pub trees: Vec<TranslationUnit>,
    pub unwatched: Vec<Unwatched>,
    /// The stored units that have trees.
    pub adopted: Vec<StoredUnit>,
    /// Those of the objects that stay as they are.
    pub others: Vec<StoredUnit>,
    /// What the shared libraries that report on themselves define.
    pub watched_elsewhere: Vec<String>,
}

impl WholeProgram {
    /// Afterwards `compiler` links without the objects that the trees replace.
    pub fn parse(compiler: &mut Compiler) -> Result<Self> {
        let (unwatched, adopted, others, watched_elsewhere) = Default::default();
        let mut whole =
            Self { trees: compiler.parse_files()?, unwatched, adopted, others, watched_elsewhere };
        let link = &compiler.settings.link;
        if link.files.is_empty() && !link.searches {
            return Ok(whole);
        }
        let units = whole.split(compiler)?;
        let (trial, mut inputs) = Executable::try_linking(compiler, units)?;
        inputs.retain(|input| {
            link.files.contains(input) || ferry_stored::offloads(input) || !is_systems(input)
        });
        for library in inputs.iter().filter(|input| ferry_stored::is_shared_library(input)) {
            if compiler.settings.reporting.is_some()
                && ferry_stored::exports(library, &ANY_PART.to_string_lossy())
            {
                whole.watched_elsewhere.extend(linker::own_exports(library));
            } else {
                whole.unwatched.push(Unwatched::library(library, ferry_stored::offloads(library)));
            }
        }

        let (mut kept_members, mut replaces_member) = (Vec::new(), false);
        for object in Catalogue::linked_objects(&inputs, &trial.path())? {
            let LinkedObject { origin, units, is_handed_over, member_symbol } = object;
            let Some(units) = units else {
                let made =
                    compiler.settings.link.made_from.iter().find(|(object, _)| *object == Path::new(&origin));
                let name = made.map_or(origin, |(_, source)| source.display().to_string());
                whole.unwatched.push(Unwatched::object(name, is_handed_over));
                kept_members.extend(member_symbol);
                continue;
            };
            replaces_member |= member_symbol.is_some();
            let replaced = Path::new(&origin).strip_prefix(".").unwrap_or(origin.as_ref());
            // The linker passes over a member of an archive by itself, once its symbols are defined.
            let link = &mut compiler.settings.link;
            let is_replaced = |file: &Path| file.strip_prefix(".").unwrap_or(file) == replaced;
            link.files.retain(|file| !is_replaced(file));
            link.words.retain(|word| !is_replaced(word.as_ref()));
            for unit in &units {
                whole.trees.push(compiler.adopt(unit)?);
            }
            whole.adopted.extend(units);
        }
        if replaces_member {
            take_members_by_symbol(&mut compiler.settings.link, &kept_members);
        }
        let mut linked = Catalogue::of(&inputs)?;
        linked.keep(&ferry_stored::linked_units(&trial.path()));
        whole.others = linked.into_units();
        whole.others.retain(|unit| whole.adopted.iter().all(|it| it.id() != unit.id()));
        Ok(whole)
    }

    /// Its units, without probes.
    pub fn split(&self, compiler: &Compiler) -> Result<Vec<Unit>> {
        compiler.split(compiler.lower_without_warnings(&self.trees)?)
    }

    /// The device program that a link of these units makes.
    pub fn device(&self, units: Vec<Unit>, compiler: &mut Compiler) -> Result<Option<CompiledDevice>> {
        let units = units.into_iter().map(|unit| unit.device).collect();
        compiler.device(units, Catalogue::of_units(self.others.clone()))
    }
}

/// `--whole-archive` would bring the replaced members back, so the others are asked for by their `symbols`.
fn take_members_by_symbol(link: &mut LinkOptions, symbols: &[Vec<u8>]) {
    for word in &mut link.words {
        let options = word.as_bytes().split(|&byte| byte == b',').map(|option| match option {
            b"--whole-archive" | b"-whole-archive" => b"--no-whole-archive",
            other => other,
        });
        *word = OsString::from_vec(Vec::from_iter(options).join(&b','));
    }
    symbols.iter().for_each(|symbol| link.add_option("-u", OsStr::from_bytes(symbol)));
}

/// The checker takes calls of the system's libraries as it takes those of libc.
fn is_systems(input: &Path) -> bool {
    input
        .canonicalize()
        .is_ok_and(|real| ["/usr/lib", "/usr/lib64", "/lib", "/lib64"].iter().any(|it| real.starts_with(it)))
}
