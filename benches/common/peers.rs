//! The other offloading compilers, where they are installed.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Outcome, command, ptx, root, succeed, toolkit};

/// Exits 0 if its region runs on a device.
pub const PROBE: &str = "benches/gpu/on_device.c";

pub struct Peer {
    pub name: &'static str,
    program: OsString,
    flags: Vec<OsString>,
    /// Where its runtime is, if the dynamic linker does not look there.
    pub libraries: Option<PathBuf>,
    /// A library that its runtime opens by name.
    pub plugin: Option<&'static str>,
    toolkit: PathBuf,
    embeds_cubin: bool,
}

impl Peer {
    pub fn gcc() -> Self {
        let flags = ["-foffload=nvptx-none", "-foffload-options=-lm -latomic -misa=sm_80"];
        Self {
            name: "gcc",
            program: "gcc".into(),
            flags: flags.map(OsString::from).into(),
            libraries: None,
            plugin: Some("libgomp-plugin-nvptx.so.1"),
            toolkit: toolkit(),
            embeds_cubin: false,
        }
    }

    /// `CLANG` names the compiler, `CLANG_OPENMP` the `lib` folder of an OpenMP runtime that lies elsewhere, and
    /// `CLANG_CUDA` a toolkit for it alone.
    pub fn clang() -> Self {
        let arch = format!("--offload-arch={}", ptx::ARCH);
        let toolkit = std::env::var_os("CLANG_CUDA").map_or_else(toolkit, PathBuf::from);
        let mut flags = vec![arch, "-foffload-lto".into(), format!("--cuda-path={}", toolkit.display())];
        // Without a limit, clang puts any team's array in shared memory, and fails to link if it does not fit.
        flags.extend(["-w", "-mllvm", "-openmp-opt-shared-limit=32768"].map(String::from));
        // The host's version of a reduction on `double complex` needs it.
        flags.push("-latomic".into());
        let libraries = std::env::var_os("CLANG_OPENMP").map(PathBuf::from);
        if let Some(folder) = &libraries {
            let versions = folder.join("clang").read_dir().into_iter().flatten().flatten();
            flags.extend(versions.map(|version| format!("-isystem{}/include", version.path().display())));
            flags.push(format!("-L{}", folder.display()));
        }
        Self {
            name: "clang",
            program: std::env::var_os("CLANG").unwrap_or("clang-19".into()),
            flags: flags.into_iter().map(OsString::from).collect(),
            libraries,
            plugin: None,
            toolkit,
            embeds_cubin: true,
        }
    }

    pub fn compiler(&self, source: &str, output: &Path) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = [self.toolkit.join("bin")].into_iter().chain(std::env::split_paths(&inherited));
        let mut compiler = command(&self.program);
        compiler.env("PATH", std::env::join_paths(path).expect("no folder's name holds a colon"));
        compiler.args(["-O3", "-fopenmp"]).args(&self.flags).args([source, "-lm", "-o"]).arg(output);
        compiler
    }

    pub fn version(&self) -> Outcome<String> {
        succeed(command(&self.program).arg("--version")).map(|it| it.stdout)
    }

    /// Builds in a new folder, that of `output`. If the program holds a cubin, this gives the PTX that it was made from.
    pub fn build_for_simulator(&self, source: &str, output: &Path) -> Outcome<Option<PathBuf>> {
        let (folder, source) = (output.parent().expect("it is a file"), root().join(source));
        std::fs::create_dir_all(folder).map_err(|error| error.to_string())?;
        let mut compiler = self.compiler(&source.to_string_lossy(), output);
        succeed(compiler.current_dir(folder).args(self.embeds_cubin.then_some("-save-temps")))?;
        if !self.embeds_cubin {
            return Ok(None);
        }
        relabel_cubin(output).map_err(|error| format!("cannot relabel {}: {error}", output.display()))?;
        Ok(Some(output.with_extension(format!("nvptx64-nvidia-cuda.{}.s", ptx::ARCH))))
    }

    /// Fails if the compiler is missing, or cannot offload.
    pub fn build_probe(&self, output: &Path) -> Outcome {
        succeed(&mut self.compiler(PROBE, output)).map(drop)
    }
}

/// CUDA 13 changed the flags in a cubin's ELF header, and clang 19's runtime passes over one that has the new ones. This
/// gives a program's cubin those of CUDA 12. The runtime reads only its symbols, and its PTX runs in its place.
fn relabel_cubin(program: &Path) -> std::io::Result<()> {
    const MACHINE: Range<usize> = 18..20;
    const FLAGS: Range<usize> = 48..52;
    const CUDA: u16 = 190;
    const SM_90_WITH_64_BIT_ADDRESSES: u32 = 0x400 | 90;
    let mut bytes = std::fs::read(program)?;
    let is_header = |it: &[u8]| it.starts_with(b"\x7fELF") && it[MACHINE] == CUDA.to_le_bytes();
    let start = bytes.windows(FLAGS.end).position(is_header).ok_or(std::io::ErrorKind::InvalidData)?;
    bytes[start..][FLAGS].copy_from_slice(&SM_90_WITH_64_BIT_ADDRESSES.to_le_bytes());
    std::fs::write(program, bytes)
}
