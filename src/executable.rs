//! Generates a program's host and device code side by side, and links it with the runtime.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ferry_backend_llvm::{OptLevel, host_object};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::compile::{Compiler, Program};
use crate::failure::{Failure, Result};

const RUNTIME: &[u8] = include_bytes!(env!("FERRY_RUNTIME_OBJECT"));

/// A linked program, which lasts as long as this value.
pub struct Executable {
    directory: TempDir,
}

impl Executable {
    pub fn build(compiler: &Compiler, program: &Program) -> Result<Self> {
        let (options, sources) = (compiler.options, &compiler.sources);
        let has_other_code = !compiler.linker_files.is_empty() || !options.libraries.is_empty();
        if !has_other_code && !program.hosts.iter().any(|host| host.functions.contains_key("main")) {
            return Err(Failure::Environment("the program has no `main` function".into()));
        }
        let (image, hosts) = rayon::join(
            || {
                program.device.as_ref().map(|device| {
                    let ptx = ferry_backend_nvptx::ptx(&device.module, sources, &options.ptx_options())?;
                    // The image is all data, so there is nothing to optimise.
                    host_object(&device.image(&ptx), sources, OptLevel::O0)
                })
            },
            || {
                program
                    .hosts
                    .par_iter()
                    .map(|host| host_object(host, sources, options.opt_level))
                    .collect::<Vec<_>>()
            },
        );

        let directory = temporary_directory()?;
        let write = |name: &Path, object: &[u8]| {
            let path = directory.path().join(name);
            std::fs::write(&path, object).map_err(Failure::cannot(format!("write `{}`", path.display())))?;
            Ok::<_, Failure>(path)
        };
        let mut objects = Vec::new();
        for (index, host) in hosts.into_iter().enumerate() {
            objects.push(write(format!("{index}.o").as_ref(), &compiler.generated(host)?)?);
        }
        if let Some(image) = image {
            objects.push(write("device.o".as_ref(), &compiler.generated(image)?)?);
        }
        objects.push(write("runtime.o".as_ref(), RUNTIME)?);
        let executable = Self { directory };
        executable.link(compiler, &objects).map(|()| executable)
    }

    pub fn path(&self) -> PathBuf {
        self.directory.path().join("program")
    }

    fn link(&self, compiler: &Compiler, objects: &[PathBuf]) -> Result<()> {
        let mut cc = Command::new("cc");
        cc.arg("-o").arg(self.path()).args(objects);
        // With `./` in front, no name can be taken for an option or a response file.
        cc.args(compiler.linker_files.iter().map(|file| Path::new(".").join(file)));
        for directory in &compiler.options.library_directories {
            cc.arg("-L").arg(Path::new(".").join(directory));
        }
        for library in &compiler.options.libraries {
            cc.arg([OsStr::new("-l"), library].join(OsStr::new("")));
        }
        let linked = cc.args(["-lgomp", "-lm"]).stdin(Stdio::null()).output().map_err(|error| {
            Failure::Environment(format!(
                "cannot run `cc`, which links programs: {error}; try `ferry doctor`"
            ))
        })?;

        // The user knows the sources, not the objects made from them.
        let mut said = String::from_utf8_lossy(&linked.stderr).into_owned();
        for (object, source) in objects.iter().zip(&compiler.source_files) {
            said = said.replace(&*object.to_string_lossy(), &source.to_string_lossy());
        }
        if !linked.status.success() {
            return Err(Failure::Environment(format!("the program does not link:\n{}", said.trim_end())));
        }
        if !said.is_empty() {
            crate::render::message("warning", said.trim_end());
        }
        Ok(())
    }
}

pub fn temporary_directory() -> Result<TempDir> {
    TempDir::with_prefix("ferry-").map_err(Failure::cannot("make a temporary directory (TMPDIR says where)"))
}
