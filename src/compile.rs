//! From source files to the host modules and the device program.

use std::path::Path;

use ferry_diagnostics::{Diagnostic, Sources};
use ferry_frontend::ast::TranslationUnit;
use ferry_frontend::preprocess::{preprocess, preprocess_bundled, read_source};
use ferry_frontend::token::Token;
use ferry_middle::device::{self, DeviceProgram};
use ferry_middle::ir::{Construct, Lowered, Module, Nested};

use crate::arguments::Compilation;
use crate::failure::{Failure, Result};
use crate::render;

pub struct Program {
    /// One for each source file.
    pub hosts: Vec<Module<Lowered>>,
    /// Absent if the program has nothing for a device.
    pub device: Option<DeviceProgram>,
}

/// One compilation. Each step shows its diagnostics as it ends.
pub struct Compiler<'a> {
    pub options: &'a Compilation,
    pub sources: Sources,
    pub source_files: Vec<&'a Path>,
    /// Objects and libraries, for the linker.
    pub linker_files: Vec<&'a Path>,
}

impl<'a> Compiler<'a> {
    pub fn new(options: &'a Compilation) -> Result<Self> {
        let (mut source_files, mut linker_files) = (Vec::new(), Vec::new());
        for file in &options.files {
            let refuse = |why: &str| Err(Failure::Usage(format!("`{}` {why}", file.display())));
            match (file.metadata(), file.extension().and_then(|extension| extension.to_str())) {
                (Err(error), _) => return refuse(&format!("cannot be read: {error}")),
                (Ok(metadata), _) if metadata.is_dir() => return refuse("is a directory"),
                (_, Some("c")) => source_files.push(file.as_path()),
                (_, Some("o" | "a" | "so")) => linker_files.push(file.as_path()),
                (_, Some("cc" | "cpp" | "cxx" | "C" | "cu")) => {
                    return refuse("is C++, and ferry compiles C");
                }
                _ => return refuse("is not a C source (.c), an object (.o) or a library (.a, .so)"),
            }
        }
        Ok(Self { options, sources: Sources::default(), source_files, linker_files })
    }

    /// All of the front end and the middle.
    pub fn compile(&mut self) -> Result<Program> {
        let modules = self.lower_files()?;
        self.split(modules)
    }

    pub fn parse_files(&mut self) -> Result<Vec<TranslationUnit>> {
        all(self.source_files.clone().into_iter().map(|file| self.parse_file(file)))
    }

    pub fn lower_files(&mut self) -> Result<Vec<Module<Construct>>> {
        all(self.source_files.clone().into_iter().map(|file| {
            let unit = self.parse_file(file)?;
            self.lower(&unit)
        }))
    }

    /// Parts each file's host code from its device code, and compiles the latter as one program.
    pub fn split(&mut self, modules: Vec<Module<Construct>>) -> Result<Program> {
        let units = modules.into_iter().enumerate().map(|(index, module)| {
            let unit = self.accept(ferry_middle::split(module, index, &self.sources))?;
            verify(&unit.host, "host code")?;
            Ok((unit.host, unit.device))
        });
        let (hosts, units): (_, Vec<_>) = all(units)?.into_iter().unzip();
        if units.iter().all(|unit| unit.is_empty()) {
            return Ok(Program { hosts, device: None });
        }
        let library = self.device_library()?;
        let device =
            self.accept(device::compile(units, &library, &self.options.device_options(), &self.sources))?;
        verify(&device.module, "device code")?;
        Ok(Program { hosts, device: Some(device) })
    }

    /// The result of a back end, with a refusal shown.
    pub fn generated<T>(&self, result: ferry_backend_llvm::Result<T>) -> Result<T> {
        match result {
            Ok(value) => Ok(value),
            Err(ferry_backend_llvm::Error::Refused(diagnostic)) => self.accept(Err(vec![*diagnostic])),
            Err(ferry_backend_llvm::Error::Environment(message)) => Err(Failure::Environment(message)),
            Err(ferry_backend_llvm::Error::Bug(message)) => Err(Failure::Bug(message)),
        }
    }

    fn parse_file(&mut self, file: &Path) -> Result<TranslationUnit> {
        let text = read_source(file).map_err(Failure::cannot(format!("read `{}`", file.display())))?;
        let preprocessed = preprocess(file, text, &self.options.preprocessor_options(), &mut self.sources);
        self.parse(preprocessed)
    }

    fn parse(&self, (tokens, diagnostics): (Vec<Token>, Vec<Diagnostic>)) -> Result<TranslationUnit> {
        self.report(&diagnostics)?;
        let (unit, diagnostics) = ferry_frontend::parse(tokens, &self.sources);
        self.report(&diagnostics)?;
        unit.ok_or_else(|| Failure::Bug("the parser gave neither a tree nor an error".into()))
    }

    fn lower(&self, unit: &TranslationUnit) -> Result<Module<Construct>> {
        let module = self.accept(ferry_middle::lower(unit, &self.sources))?;
        verify(&module, "code, as first lowered,")?;
        Ok(module)
    }

    fn device_library(&mut self) -> Result<Module<Construct>> {
        let preprocessed = preprocess_bundled("<device library>", device::LIBRARY, &mut self.sources);
        self.parse(preprocessed).and_then(|unit| self.lower(&unit)).map_err(|failure| match failure {
            Failure::Rejected => Failure::Bug("the device library does not compile".into()),
            other => other,
        })
    }

    fn report(&self, diagnostics: &[Diagnostic]) -> Result<()> {
        render::diagnostics(diagnostics, &self.sources);
        if diagnostics.iter().any(Diagnostic::is_fatal) { Err(Failure::Rejected) } else { Ok(()) }
    }

    fn accept<T>(&self, result: Result<T, Vec<Diagnostic>>) -> Result<T> {
        result.or_else(|diagnostics| {
            self.report(&diagnostics)?;
            Err(Failure::Bug("a pass failed without an error".into()))
        })
    }
}

fn verify<C: Nested>(module: &Module<C>, what: &str) -> Result<()> {
    ferry_middle::verify(module)
        .map_err(|error| Failure::Bug(format!("the {what} fails verification: {error}")))
}

/// Goes on past a rejected file, so that one run shows the errors in all of them.
fn all<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
