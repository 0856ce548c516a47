//! From source files, and the units stored in objects, to the host modules and the device program.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ferry_backend_llvm::HostOptions;
use ferry_diagnostics::{Diagnostic, Sources};
use ferry_findings::is_silenced;
use ferry_frontend::ast::TranslationUnit;
use ferry_frontend::preprocess::{self, Listing, preprocess_bundled};
use ferry_frontend::rules::Rules;
use ferry_frontend::salvage::{Expendable, Omissions, parse_what_is_readable};
use ferry_frontend::token::Token;
use ferry_middle::Unit;
use ferry_middle::device::{self, DeviceProgram, DeviceUnit};
use ferry_middle::ir::{Construct, Lowered, Module, Name, Nested};
use ferry_stored::{Catalogue, Packed, StoredUnit};

use crate::arguments::Compilation;
use crate::failure::{Failure, Result};
use crate::input::Source;
use crate::memory::release_freed_pages;
use crate::reading::Reading;
use crate::settings::{CodeOptions, Settings};
use crate::{input, output, render};

pub struct CompiledProgram {
    /// One for each source file.
    pub hosts: Vec<Module<Lowered>>,
    /// Absent if the program has nothing for a device.
    pub device: Option<CompiledDevice>,
}

/// The device program, with the options that its units agree on.
pub struct CompiledDevice {
    pub program: DeviceProgram,
    pub options: ferry_backend_nvptx::Options,
    /// What it took from weak definitions.
    pub weak_symbols: Vec<Name>,
    ptx: OnceLock<String>,
}

impl CompiledDevice {
    /// It is generated only once, though a profile or a report asks for it again after the link.
    pub fn ptx(&self, sources: &Sources) -> ferry_backend_llvm::Result<String> {
        if let Some(ptx) = self.ptx.get() {
            return Ok(ptx.clone());
        }
        let ptx = ferry_backend_nvptx::ptx(&self.program.module, sources, &self.options)?;
        Ok(self.ptx.get_or_init(|| ptx).clone())
    }
}

/// One compilation. Each step shows its diagnostics as it ends.
pub struct Compiler {
    pub settings: Settings,
    pub sources: Sources,
    pub source_files: Vec<PathBuf>,
    /// The device pass to stop after, for `--dump-after`.
    pub dump_after: Option<device::Pass>,
    /// The stored units that are compiled as sources are, after those.
    adopted: Vec<Adopted>,
    /// What ferry could not read of the stored units.
    omissions: Omissions,
}

struct Adopted {
    id: usize,
    code: CodeOptions,
    offloads: bool,
}

impl Compiler {
    pub fn new(compilation: &Compilation) -> Result<Self> {
        let mut compiler = Self::with(compilation.settings()?, Vec::new());
        let options = std::mem::take(&mut compiler.settings.link.words);
        for file in &compilation.files {
            input::check(file)?;
            match file.extension().and_then(|extension| extension.to_str()) {
                Some("c") => compiler.source_files.push(file.clone()),
                Some("o" | "a" | "so") => compiler.settings.link.add_file(file),
                _ => {
                    let why = "is not a C source (.c), an object (.o) or a library (.a, .so)";
                    return Err(Failure::Usage(format!("`{}` {why}", file.display())));
                }
            }
        }
        compiler.settings.link.words.extend(options);
        Ok(compiler)
    }

    pub fn with(settings: Settings, source_files: Vec<PathBuf>) -> Self {
        Self {
            settings,
            sources: Sources::default(),
            source_files,
            dump_after: None,
            adopted: Vec::new(),
            omissions: Omissions::default(),
        }
    }

    pub fn parse_files(&mut self) -> Result<Vec<TranslationUnit>> {
        all(self.source_files.clone().iter().map(|file| self.parse_file(file)))
    }

    /// Makes a stored unit the next of the program's own. It keeps the options that it was compiled with.
    pub fn adopt(&mut self, stored: &StoredUnit) -> Result<TranslationUnit> {
        let (tokens, flags) = stored.unpack_with_files(&mut self.sources)?;
        let code = CodeOptions::from_flags(&flags)?;
        let unit = self.parse_stored(tokens, stored, &code);
        self.adopted.push(Adopted { id: stored.id(), code, offloads: stored.offloads() });
        unit
    }

    /// The options of the unit with this index.
    fn code(&self, index: usize) -> &CodeOptions {
        index
            .checked_sub(self.source_files.len())
            .map_or(&self.settings.code, |index| &self.adopted[index].code)
    }

    /// A report covers the executable and its libraries together, so their units' ids must differ.
    fn id(&self, index: usize) -> usize {
        let adopted =
            index.checked_sub(self.source_files.len()).filter(|_| self.settings.reporting.is_some());
        adopted.map_or(index, |index| self.adopted[index].id)
    }

    pub fn host_options(&self, index: usize) -> HostOptions {
        Settings { code: self.code(index).clone(), ..self.settings.clone() }.host_options()
    }

    pub fn lower_files(&mut self) -> Result<Vec<Module<Construct>>> {
        all(self.source_files.clone().iter().map(|file| {
            let unit = self.parse_file(file)?;
            self.lower_and_warn(&unit)
        }))
    }

    /// For the further builds of a report, which has shown them once.
    pub fn lower_without_warnings(&self, units: &[TranslationUnit]) -> Result<Vec<Module<Construct>>> {
        all(units.iter().map(|unit| self.lower(unit)))
    }

    pub fn lower_for_checking(&self, units: &[TranslationUnit]) -> Result<Vec<Module<Construct>>> {
        all(units.iter().map(|unit| self.prepare(ferry_middle::lower_for_checking(unit), unit)))
    }

    pub fn split_files(&mut self) -> Result<Vec<Unit>> {
        let modules = self.lower_files()?;
        self.split(modules)
    }

    /// Parts each file's host code from its device code.
    pub fn split(&self, modules: Vec<Module<Construct>>) -> Result<Vec<Unit>> {
        all(modules
            .into_iter()
            .enumerate()
            .map(|(index, module)| self.split_one(module, self.id(index), self.code(index))))
    }

    /// Compiles the device code of `units` and of the named objects as one program.
    pub fn join(&mut self, units: Vec<Unit>) -> Result<CompiledProgram> {
        let (hosts, units) = units.into_iter().map(|unit| (unit.host, unit.device)).unzip();
        let catalogue = Catalogue::of(&self.settings.link.files)?;
        Ok(CompiledProgram { hosts, device: self.device(units, catalogue)? })
    }

    pub fn read(&mut self, source: &Source) -> Reading {
        Reading::of(source, &self.settings, &mut self.sources)
    }

    /// The host code of an object, and the assembly text that stores its unit for the link.
    pub fn compile_separately(&self, mut reading: Reading) -> Result<(Module<Lowered>, String)> {
        let tokens = std::mem::take(&mut reading.tokens);
        let unit = self.accept_reading(reading)?;
        let packed = Packed::new(&tokens, &self.sources, &self.settings.code.flags);
        drop(tokens);
        let module = self.lower_and_warn(&unit)?;
        drop(unit);
        release_freed_pages();
        let Unit { host, device, .. } = self.split_one(module, packed.id, &self.settings.code)?;
        let mark = self.settings.reporting.map(|mode| ferry_stored::reporting_mark(mode as u8));
        Ok((host, packed.assembly(&device) + &mark.unwrap_or_default()))
    }

    pub fn lower_reading(&self, reading: Reading) -> Result<Module<Construct>> {
        self.lower_and_warn(&self.accept_reading(reading)?)
    }

    /// The preprocessor's output, with diagnostics that have not been shown.
    pub fn list(&mut self, source: &Source, listing: Listing) -> (Vec<u8>, Vec<Diagnostic>) {
        let options = self.settings.preprocessor_options();
        preprocess::list(&source.name, source.text.clone(), &options, listing, &mut self.sources)
    }

    /// What kernels can use of a file whose host code another compiler makes.
    pub fn readable_part(&mut self, mut tokens: Vec<Token>, rules: Rules, id: usize) -> Option<DeviceUnit> {
        let (sources, omissions) = (&self.sources, &mut self.omissions);
        let (unit, diagnostics) =
            parse_what_is_readable(&mut tokens, sources, rules, Expendable::Any, omissions);
        let lowered = unit.ok_or(diagnostics).and_then(|unit| ferry_middle::lower(&unit));
        match lowered.and_then(|module| ferry_middle::split(module, id, sources)) {
            Ok(unit) => Some(unit.device),
            Err(errors) => {
                omissions.add_all(&tokens, errors.iter().find(|it| it.is_fatal())?);
                None
            }
        }
    }

    /// Compiles `units` with those of `catalogue` that they, or its own kernels, turn out to need.
    pub fn device(
        &mut self,
        mut units: Vec<DeviceUnit>,
        mut catalogue: Catalogue,
    ) -> Result<Option<CompiledDevice>> {
        let mut codes = Vec::from_iter(self.source_files.first().map(|_| self.settings.code.clone()));
        codes.extend(self.adopted.iter().filter(|unit| unit.offloads).map(|unit| unit.code.clone()));
        let mut wanted = catalogue.take_offloading();
        loop {
            for stored in wanted {
                let Some((unit, code)) = self.restore(&stored)? else { continue };
                units.push(unit);
                codes.push(code);
            }
            wanted = catalogue.take_defining(|| device::reached_symbols(&units));
            if wanted.is_empty() {
                break;
            }
        }
        if units.iter().all(DeviceUnit::is_empty) {
            return Ok(None);
        }
        let mut code = self.settings.code.agreed_with(&codes)?;
        // That would let the optimiser assume that there is no NaN to find.
        code.fast_math &= !self.settings.finds_nans;
        let (kernels, library) = (code.kernels, self.device_library(&units)?);
        let options = self.device_options(&code);
        let weak_symbols = device::weak_symbols(&units);
        let program = device::compile(units, &library, &options, &self.sources);
        let program = self.accept(
            program.map_err(|errors| errors.into_iter().map(|it| self.omissions.explain(it)).collect()),
        )?;
        verify(&program.module, "device code")?;
        Ok(Some(CompiledDevice {
            options: code.ptx_options(kernels.arch.unwrap_or_default(), program.manifest.shares_memory),
            program,
            weak_symbols,
            ptx: OnceLock::new(),
        }))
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
        let reading = self.read(&input::read(file)?);
        self.accept_reading(reading)
    }

    fn accept_reading(&self, Reading { unit, diagnostics, .. }: Reading) -> Result<TranslationUnit> {
        self.report(&diagnostics)?;
        unit.ok_or_else(|| Failure::Bug("the parser gave neither a tree nor an error".into()))
    }

    fn parse_stored(
        &self,
        tokens: Vec<Token>,
        stored: &StoredUnit,
        code: &CodeOptions,
    ) -> Result<TranslationUnit> {
        let mut rules = code.rules;
        rules.format = stored.format()?;
        let (unit, _) = ferry_frontend::parse_under(tokens, &self.sources, rules);
        unit.ok_or_else(|| stored.misfit("it no longer compiles").into())
    }

    fn device_options(&self, code: &CodeOptions) -> device::Options {
        let is_checked = self.settings.is_checked;
        let duplicates_code = code.opt_level >= ferry_backend_llvm::OptLevel::O2 && !is_checked;
        device::Options {
            is_checked,
            dump_after: self.dump_after,
            ..code.kernels.device_options(duplicates_code)
        }
    }

    fn lower_and_warn(&self, unit: &TranslationUnit) -> Result<Module<Construct>> {
        let module = self.lower(unit)?;
        if self.settings.tells_of_loops {
            self.tell_of_loops(&module)?;
        }
        let mut warnings = ferry_middle::check::certain_mistakes(&module);
        warnings.retain(|warning| !is_silenced(warning, &self.sources));
        self.report(&warnings).map(|()| module)
    }

    fn tell_of_loops(&self, module: &Module<Construct>) -> Result<()> {
        let (sources, options) = (&self.sources, self.device_options(&self.settings.code));
        let notes =
            device::describe_loop_mappings(module, &options, sources).into_iter().map(|(span, text)| {
                let line = format!("{}:{}: note: kernel: {text}\n", sources.path(span), sources.line(span));
                ferry_diagnostics::readable(line.as_bytes())
            });
        let text = String::from_iter(notes);
        let Some(path) = &self.settings.loop_log else {
            render::to_stderr(&text);
            return Ok(());
        };
        output::check_destination(path, &[&self.source_files[..], &self.settings.link.files].concat())?;
        output::check_is_no_source(path, sources)?;
        output::append(path, text.as_bytes())
    }

    fn lower(&self, unit: &TranslationUnit) -> Result<Module<Construct>> {
        self.prepare(ferry_middle::lower(unit), unit)
    }

    fn prepare(
        &self,
        lowered: Result<Module<Construct>, Vec<Diagnostic>>,
        unit: &TranslationUnit,
    ) -> Result<Module<Construct>> {
        let mut module = self.accept(lowered)?;
        module.debug = self.settings.debug.then(|| ferry_middle::debug_info(unit).into());
        verify(&module, "code, as first lowered,")?;
        Ok(module)
    }

    fn split_one(&self, module: Module<Construct>, id: usize, code: &CodeOptions) -> Result<Unit> {
        let mut unit = self.accept(ferry_middle::split(module, id, &self.sources))?;
        unit.device.add_placeholders(&mut unit.host);
        unit.device.follow(code.rules.offloading, &mut unit.host);
        verify(&unit.host, "host code")?;
        Ok(unit)
    }

    /// Takes a stored unit through the front end again. Its warnings were shown when it was compiled.
    fn restore(&mut self, stored: &StoredUnit) -> Result<Option<(DeviceUnit, CodeOptions)>> {
        let (tokens, flags, interface) = stored.unpack(&mut self.sources)?;
        let code = CodeOptions::from_flags(&flags)?;
        let mut unit = if stored.is_handed_over && !stored.offloads() {
            let mut rules = code.rules;
            rules.format = stored.format()?;
            let Some(unit) = self.readable_part(tokens, rules, stored.id()) else { return Ok(None) };
            unit
        } else {
            let unit = self.parse_stored(tokens, stored, &code)?;
            self.split_one(self.lower(&unit)?, stored.id(), &code)?.device
        };
        unit.conform_to(&interface).map_err(|symbol| stored.misfit(format!("`{symbol}` has changed")))?;
        Ok(Some((unit, code)))
    }

    fn device_library(&mut self, units: &[DeviceUnit]) -> Result<Module<Construct>> {
        let (tokens, diagnostics) =
            preprocess_bundled("<device library>", &device::library_for(units), &mut self.sources);
        let unit = self.report(&diagnostics).and_then(|()| {
            let (unit, diagnostics) = ferry_frontend::parse(&tokens, &self.sources);
            self.accept(unit.ok_or(diagnostics))
        });
        unit.and_then(|unit| self.lower(&unit)).map_err(|failure| match failure {
            Failure::Rejected => Failure::Bug("the device library does not compile".into()),
            other => other,
        })
    }

    pub fn report(&self, diagnostics: &[Diagnostic]) -> Result<()> {
        let shown: Vec<_> = diagnostics.iter().filter_map(|it| self.settings.warnings.judge(it)).collect();
        render::diagnostics(&shown, &self.sources);
        if shown.iter().any(Diagnostic::is_fatal) { Err(Failure::Rejected) } else { Ok(()) }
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
pub fn all<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
