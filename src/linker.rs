//! Runs the system's linker, through its C compiler, on a program's objects and the runtime.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use object::LittleEndian;
use object::elf::{ELFOSABI_GNU, FileHeader64, Ident, SHT_SYMTAB, STB_GLOBAL, STB_GNU_UNIQUE, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};

use crate::failure::{Failure, Result};
use crate::settings::LinkOptions;
use crate::{output, process, render};

const RUNTIME: &[u8] = include_bytes!(env!("FERRY_RUNTIME_OBJECT"));

/// Set for `cc`, so that a script of that name which runs ferry does not do so for ever.
pub const CALLED_BY_FERRY: &str = "FERRY_CALLED_CC";

/// `cc`, unless that is a link to ferry.
pub fn system_compiler() -> Command {
    let (path, own) = (std::env::var_os("PATH").unwrap_or_default(), std::env::current_exe().ok());
    let mut named = std::env::split_paths(&path).map(|directory| directory.join("cc"));
    let other = named.find(|cc| cc.canonicalize().is_ok_and(|real| Some(real) != own));
    let mut command = Command::new(other.unwrap_or("gcc".into()));
    command.stdin(Stdio::null()).env(CALLED_BY_FERRY, "1");
    command
}

pub fn run_compiler(cc: &mut Command) -> Result<Output> {
    process::run_tool(cc).map_err(|error| {
        Failure::Environment(format!("cannot run `cc`, which links programs: {error}; try `ferry doctor`"))
    })
}

/// Every executable and library gets a copy of the runtime, yet a process must use only one. An
/// executable exports its own. A library's symbols are made unique, so that the dynamic linker chooses
/// one copy even among libraries that `dlopen` keeps apart.
pub fn runtime(link: &LinkOptions) -> Cow<'static, [u8]> {
    if !link.is_shared {
        return RUNTIME.into();
    }
    let mut object = RUNTIME.to_vec();
    object[offset_of!(Ident, os_abi)] = ELFOSABI_GNU;
    let sections = FileHeader64::parse(RUNTIME).and_then(|header| header.sections(LittleEndian, RUNTIME));
    let mut sections = sections.expect("the runtime is an ELF object").iter();
    let table = sections.find(|section| section.sh_type(LittleEndian) == SHT_SYMTAB);
    let (offset, size) = table.and_then(|table| table.file_range(LittleEndian)).expect("it has symbols");
    let table = &mut object[offset as usize..][..size as usize];
    for symbol in object::pod::slice_from_all_bytes_mut::<Sym64<LittleEndian>>(table).expect("they are whole")
    {
        if symbol.st_bind() == STB_GLOBAL && !symbol.is_undefined(LittleEndian) {
            symbol.set_st_info(STB_GNU_UNIQUE, symbol.st_type());
        }
    }
    object.into()
}

/// One run of the linker, whose messages have not been shown yet.
pub struct Attempt {
    pub succeeded: bool,
    /// The files that the linker opened.
    pub inputs: Vec<PathBuf>,
    printed: Vec<u8>,
    said: String,
    is_verbose: bool,
}

impl Attempt {
    pub fn run(link: &LinkOptions, objects: &[PathBuf], output: &Path) -> Result<Self> {
        let mut cc = system_compiler();
        // Its own temporary files then go with ferry's, even if it is killed.
        cc.envs(output.parent().map(|directory| ("TMPDIR", directory)));
        // ferry reads some of its messages, and the linker matches symbols against patterns faster in this locale.
        cc.env("LC_ALL", "C");
        cc.args(link.is_verbose.then_some("-v")).arg("-o").arg(output).args(objects).args(&link.words);
        cc.args(if link.is_shared {
            // The runtime keeps pointers into a library, which therefore stays loaded.
            &["-shared", "-Wl,-z,nodelete"][..]
        } else {
            &[
                "-Wl,--export-dynamic-symbol=__ferry_*",
                "-Wl,--export-dynamic-symbol=omp_*",
                "-Wl,--export-dynamic-symbol=GOMP_*",
            ]
        });
        cc.args(["-lgomp", "-lm", "-Wl,--trace"]);
        let Output { status, stdout, stderr } = run_compiler(&mut cc)?;

        let (mut inputs, mut printed) = (Vec::new(), Vec::new());
        for line in stdout.split_inclusive(|&byte| byte == b'\n') {
            match traced_file(line.trim_ascii_end()) {
                Some(file) if inputs.contains(&file) => {}
                Some(file) => inputs.push(file),
                None => printed.extend(line),
            }
        }
        let said = String::from_utf8_lossy(&stderr).into_owned();
        Ok(Self { succeeded: status.success(), inputs, printed, said, is_verbose: link.is_verbose })
    }

    /// Passes on what the linker said. The user knows the `sources`, not the `objects` made from them.
    pub fn finish(self, objects: &[PathBuf], sources: &[PathBuf]) -> Result<()> {
        output::print(&self.printed)?;
        let mut said = self.said;
        if self.is_verbose {
            render::to_stderr(&std::mem::take(&mut said));
        }
        for (object, source) in objects.iter().zip(sources) {
            said = said.replace(&*object.to_string_lossy(), &source.to_string_lossy());
        }
        if !self.succeeded {
            if said.contains("relocation truncated to fit") {
                said += "help: static variables may take 2 GiB in all; get large arrays from `malloc`";
            }
            return Err(Failure::Environment(format!("the program does not link:\n{}", said.trim_end())));
        }
        if !said.is_empty() {
            render::message("warning", said.trim_end());
        }
        Ok(())
    }
}

/// The file on a line of `--trace`. Some linkers add a member's name in parentheses.
fn traced_file(line: &[u8]) -> Option<PathBuf> {
    let ends = (0..line.len()).filter(|&index| line[index] == b'(').chain([line.len()]);
    ends.rev().map(|end| PathBuf::from(OsStr::from_bytes(&line[..end]))).find(|path| path.is_file())
}
