//! Runs the system's linker, through its C compiler, on a program's objects and the runtime.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use object::elf::{ELFOSABI_GNU, FileHeader64, Ident, SHT_SYMTAB, STB_GLOBAL, STB_GNU_UNIQUE, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, Object};

use crate::cc::as_linker::announce_to_cmake;
use crate::failure::{Failure, Result};
use crate::settings::LinkOptions;
use crate::{output, process, render};

const RUNTIME: &[u8] = include_bytes!(env!("FERRY_RUNTIME_OBJECT"));

/// How the names of the runtime's symbols start.
const RUNTIME_PREFIXES: [&str; 4] = ["__ferry_", "omp_", "GOMP_", "__wrap_GOMP_"];

/// Set for `cc`, so that a script of that name which runs ferry does not do so for ever.
pub const CALLED_BY_FERRY: &str = "FERRY_CALLED_CC";

/// The data constructs of GCC's objects, which the runtime takes over from libgomp.
const GCC_DATA_CONSTRUCTS: [&str; 4] =
    ["GOMP_target_data_ext", "GOMP_target_end_data", "GOMP_target_enter_exit_data", "GOMP_target_update_ext"];

/// The first program of this name on the PATH that is not a link to ferry.
pub fn other_than_ferry(name: &str) -> Option<PathBuf> {
    let (path, own) = (std::env::var_os("PATH").unwrap_or_default(), std::env::current_exe().ok());
    let mut named = std::env::split_paths(&path).map(|directory| directory.join(name));
    named.find(|program| program.canonicalize().is_ok_and(|real| Some(real) != own))
}

/// `cc`, unless that is a link to ferry.
pub fn system_compiler() -> Command {
    let mut command = Command::new(other_than_ferry("cc").unwrap_or("gcc".into()));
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

/// The symbols that a shared library defines for others, but for the runtime's.
pub fn own_exports(library: &Path) -> Vec<String> {
    let content = std::fs::read(library).unwrap_or_default();
    let exports = object::File::parse(&*content).and_then(|file| file.exports()).unwrap_or_default();
    let names = exports.iter().map(|it| String::from_utf8_lossy(it.name()).into_owned());
    names.filter(|name| !RUNTIME_PREFIXES.iter().any(|it| name.starts_with(it))).collect()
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
    /// Links ferry's `objects` with the user's.
    pub fn run(link: &LinkOptions, objects: &[PathBuf], output: &Path) -> Result<Self> {
        let exported = RUNTIME_PREFIXES.map(|it| format!("--export-dynamic-symbol={it}*"));
        let wrapped = GCC_DATA_CONSTRUCTS.map(|name| format!("--wrap={name}"));
        let own = match (objects, link.is_shared) {
            ([], _) => Vec::new(),
            // The runtime keeps pointers into a library, which therefore stays loaded.
            (_, true) => [&wrapped[..], &["-znodelete".into()]].concat(),
            (_, false) => exported.into(),
        };
        let options = own.iter().map(String::as_str).chain(["--trace"]);
        let mut cc = link.linker.as_ref().map_or_else(system_compiler, Command::new);
        // Its own temporary files then go with ferry's, even if it is killed.
        cc.envs(output.parent().map(|directory| ("TMPDIR", directory)));
        // ferry reads some of its messages, and the linker matches symbols against patterns faster in this locale.
        cc.env("LC_ALL", "C");
        // A linker's own command line starts with the C library's start-up files.
        let is_start = |word: &OsString| {
            Path::new(word).file_name().is_some_and(|it| it.as_bytes().starts_with(b"crtbegin"))
        };
        let (start, rest) = link.words.split_at(link.words.iter().position(is_start).map_or(0, |at| at + 1));
        cc.args(link.is_verbose.then_some("-v")).arg("-o").arg(output).args(start).args(objects).args(rest);
        cc.args(if objects.is_empty() { &[][..] } else { &["-lgomp", "-lm"] });
        match link.linker {
            Some(_) => cc.args(options),
            None => cc.args(link.is_shared.then_some("-shared")).args(options.map(|it| format!("-Wl,{it}"))),
        };
        let mut linked = run_compiler(&mut cc)?;
        // An object has woken GCC's offload compiler, whose tables only `-fopenmp` brings.
        if link.linker.is_none() && String::from_utf8_lossy(&linked.stderr).contains("`__offload_func_table'")
        {
            linked = run_compiler(cc.arg("-foffload=disable"))?;
        }
        let Output { status, stdout, stderr } = linked;

        let (mut inputs, mut printed) = (Vec::new(), Vec::new());
        for line in stdout.split_inclusive(|&byte| byte == b'\n') {
            match traced_file(line.trim_ascii_end()) {
                Some(file) if inputs.contains(&file) => {}
                Some(file) => inputs.push(file),
                // The linker's plugins have removed their temporary files by now.
                None if output.parent().is_some_and(|it| line.starts_with(it.as_os_str().as_bytes())) => {}
                None => printed.extend(line),
            }
        }
        let said = String::from_utf8_lossy(&stderr).into_owned();
        Ok(Self { succeeded: status.success(), inputs, printed, said, is_verbose: link.is_verbose })
    }

    /// Passes on what the linker said. `names` has temporary files, each with a name that the user knows.
    pub fn finish(self, names: &[(PathBuf, PathBuf)]) -> Result<()> {
        output::print(&self.printed)?;
        let mut said = self.said;
        if self.is_verbose {
            let said = std::mem::take(&mut said);
            render::to_stderr(&announce_to_cmake(&said).unwrap_or(said));
        }
        for (temporary, name) in names {
            said = said.replace(&*temporary.to_string_lossy(), &name.to_string_lossy());
        }
        if !self.succeeded {
            if said.contains("relocation truncated to fit") {
                said += "help: static variables may take 2 GiB in all; get large arrays from `malloc`, or compile with -mcmodel=medium";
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
