//! Generates a program's host and device code, and links it as an executable or a shared library.

use std::path::{Path, PathBuf};

use ferry_backend_llvm::{HostOptions, host_object};
use ferry_diagnostics::Sources;
use ferry_frontend::preprocess::BUNDLED_DIRECTORY;
use ferry_middle::Unit;
use ferry_middle::device::add_anchor;
use ferry_middle::ir::{Lowered, Module};
use ferry_stored::{Catalogue, Header};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::compile::{CompiledDevice, CompiledProgram, Compiler};
use crate::failure::{Failure, Result};
use crate::linker::{self, Attempt};
use crate::output::{self, FileMode};
use crate::process::temporary_directory;
use crate::render;

type Generated = ferry_backend_llvm::Result<Vec<u8>>;

impl CompiledProgram {
    /// Runs the front end and the middle on every file.
    pub fn of(compiler: &mut Compiler) -> Result<Self> {
        let units = compiler.split_files()?;
        Executable::program(compiler, units)
    }
}

/// A linked program, which lasts as long as this value.
pub struct Executable {
    directory: TempDir,
    /// One for each source, and then ferry's own.
    objects: Vec<PathBuf>,
    pub device: Option<CompiledDevice>,
}

impl Executable {
    pub fn build(compiler: &mut Compiler) -> Result<Self> {
        let units = compiler.split_files()?;
        Self::link(compiler, units)
    }

    pub fn link(compiler: &mut Compiler, units: Vec<Unit>) -> Result<Self> {
        let link = &compiler.settings.link;
        let needs_main = link.words.is_empty() && !link.is_shared;
        if needs_main && !units.iter().any(|unit| unit.host.functions.contains_key("main")) {
            return Err(Failure::Environment("the program has no `main` function".into()));
        }
        let mut executable = Self::empty()?;
        let attempt = if needs_trial(compiler) {
            executable.link_after_trial(compiler, units)?
        } else {
            executable.link_once(compiler, units)?
        };
        attempt.finish(&executable.temporary_files(compiler))?;
        let weak_symbols = executable.device.as_ref().map_or(&[][..], |device| &device.weak_symbols);
        match ferry_stored::first_overridden(&executable.path(), weak_symbols) {
            None => Ok(executable),
            Some(name) => Err(Failure::Environment(format!(
                "the device uses the weak `{name}`, which an object without device code overrides; \
                 compile that with ferry"
            ))),
        }
    }

    /// What the linker makes by itself, unless that fails or some part of the program offloads.
    pub fn without_runtime(compiler: &Compiler) -> Result<Option<Self>> {
        let executable = Self::empty()?;
        let attempt = executable.attempt(compiler)?;
        if !attempt.succeeded || executable.offloads(&attempt) {
            return Ok(None);
        }
        attempt.finish(&[]).map(|()| Some(executable))
    }

    fn offloads(&self, attempt: &Attempt) -> bool {
        ferry_stored::offloads(&self.path())
            || attempt.inputs.iter().any(|input| ferry_stored::has_runtime(input))
    }

    /// The code that [`Executable::link`] would generate. Of a program that does not link, as when it has no
    /// `main`, that is what the named files give, with all the members of archives.
    pub fn program(compiler: &mut Compiler, units: Vec<Unit>) -> Result<CompiledProgram> {
        if !needs_trial(compiler) {
            return compiler.join(units);
        }
        let (hosts, units): (Vec<_>, Vec<_>) = units.into_iter().map(|unit| (unit.host, unit.device)).unzip();
        let mut executable = Self::empty()?;
        let trial = executable.trial(compiler, &hosts)?;
        let catalogue = match trial.succeeded {
            true => linked_catalogue(&trial, &ferry_stored::linked_units(&executable.path()))?,
            false => Catalogue::of(&compiler.settings.link.files)?.keeping_all(),
        };
        Ok(CompiledProgram { hosts, device: compiler.device(units, catalogue)? })
    }

    /// Links the host code alone. Gives the files that the linker opened, but for ferry's own.
    pub fn try_linking(compiler: &Compiler, units: Vec<Unit>) -> Result<(Self, Vec<PathBuf>)> {
        let hosts: Vec<_> = units.into_iter().map(|unit| unit.host).collect();
        let mut executable = Self::empty()?;
        let trial = executable.trial(compiler, &hosts)?;
        let inputs =
            trial.inputs.iter().filter(|input| !executable.objects.contains(input)).cloned().collect();
        if trial.succeeded {
            linked_catalogue(&trial, &ferry_stored::linked_units(&executable.path()))?;
        } else {
            Catalogue::of(&trial.inputs)?.check_formats()?;
            trial.finish(&executable.temporary_files(compiler))?;
        }
        Ok((executable, inputs))
    }

    fn empty() -> Result<Self> {
        Ok(Self { directory: temporary_directory()?, objects: Vec::new(), device: None })
    }

    pub fn path(&self) -> PathBuf {
        self.directory.path().join("program")
    }

    /// The files of the link that will not last, each with a name that the user knows.
    pub fn temporary_files(&self, compiler: &Compiler) -> Vec<(PathBuf, PathBuf)> {
        let mut names =
            Vec::from_iter(self.objects.iter().cloned().zip(compiler.source_files.iter().cloned()));
        names.extend(compiler.settings.link.made_from.iter().cloned());
        // The rest are ferry's own objects.
        names.push((self.directory.path().into(), BUNDLED_DIRECTORY.into()));
        names
    }

    pub fn save(&self, destination: &Path) -> Result<()> {
        match std::fs::File::open(self.path()) {
            Ok(program) => output::copy_to_file(destination, program, FileMode::Executable),
            // The linker was only asked a question, such as `--version`.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(Failure::cannot("read the linked program")(error)),
        }
    }

    /// All the units are known beforehand, so the two sides are generated side by side.
    fn link_once(&mut self, compiler: &mut Compiler, units: Vec<Unit>) -> Result<Attempt> {
        let (hosts, units): (Vec<_>, Vec<_>) = units.into_iter().map(|unit| (unit.host, unit.device)).unzip();
        // The host's side is usually the longer, so it starts at once. The device's side adds to the sources.
        let (sources, options) = (compiler.sources.clone(), host_options(compiler, &hosts));
        let device_side = || -> Result<_> {
            let device = compiler.device(units, Catalogue::of(&compiler.settings.link.files)?)?;
            let image = device.as_ref().map(|device| image(Some(device), &compiler.sources));
            Ok((device, image, self.write_runtime(compiler)))
        };
        let (hosts, device_side) = rayon::join(|| host_objects(&hosts, &sources, &options), device_side);
        let (device, image, runtime) = device_side?;
        self.add_objects(compiler, hosts, image)?;
        self.objects.push(runtime?);
        self.device = device;
        self.attempt(compiler)
    }

    /// Only the linker knows which members of the archives belong to the program. A link with an empty
    /// image shows that, and is the final one if none of them has device code.
    fn link_after_trial(&mut self, compiler: &mut Compiler, units: Vec<Unit>) -> Result<Attempt> {
        let (hosts, units): (Vec<_>, Vec<_>) = units.into_iter().map(|unit| (unit.host, unit.device)).unzip();
        let trial = self.trial(compiler, &hosts)?;
        if !trial.succeeded {
            // An object from a later release is the likelier cause than what the linker says of it.
            Catalogue::of(&trial.inputs)?.check_formats()?;
            return Ok(trial);
        }
        let linked = ferry_stored::linked_units(&self.path());
        if units.iter().all(|unit| unit.is_empty()) && !linked.iter().any(|unit| unit.offloads) {
            return Ok(trial);
        }

        let catalogue = linked_catalogue(&trial, &linked)?;
        let device = compiler.device(units, catalogue);
        if let Err(Failure::Rejected) = device {
            self.name_libraries(&trial);
        }
        let Some(device) = device? else { return Ok(trial) };
        self.write("device.o", &compiler.generated(image(Some(&device), &compiler.sources))?)?;
        self.device = Some(device);
        self.attempt(compiler)
    }

    /// What the device program lacks may be in a shared library, which has a device program of its own.
    fn name_libraries(&self, trial: &Attempt) {
        for library in trial.inputs.iter().filter(|input| ferry_stored::has_runtime(input)) {
            let mut names = ferry_stored::imports_from(&self.path(), library);
            if names.is_empty() {
                continue;
            }
            names.sort();
            let (library, names) = (library.display(), names.join("`, `"));
            let advice =
                "a kernel outside it can name these only if they are linked from objects or an archive";
            render::message("note", format!("the shared library `{library}` defines `{names}`; {advice}"));
        }
    }

    fn trial(&mut self, compiler: &Compiler, hosts: &[Module<Lowered>]) -> Result<Attempt> {
        let hosts = host_objects(hosts, &compiler.sources, &host_options(compiler, hosts));
        self.add_objects(compiler, hosts, Some(image(None, &compiler.sources)))?;
        self.objects.push(self.write_runtime(compiler)?);
        self.attempt(compiler)
    }

    fn add_objects(
        &mut self,
        compiler: &Compiler,
        hosts: Vec<Generated>,
        image: Option<Generated>,
    ) -> Result<()> {
        let hosts = hosts.into_iter().enumerate().map(|(index, host)| (format!("{index}.o"), host));
        for (name, object) in hosts.chain(image.map(|image| ("device.o".into(), image))) {
            self.objects.push(self.write(&name, &compiler.generated(object)?)?);
        }
        Ok(())
    }

    fn write_runtime(&self, compiler: &Compiler) -> Result<PathBuf> {
        self.write("runtime.o", &linker::runtime(&compiler.settings.link))
    }

    fn write(&self, name: &str, object: &[u8]) -> Result<PathBuf> {
        let path = self.directory.path().join(name);
        std::fs::write(&path, object).map_err(Failure::cannot(format!("write `{}`", path.display())))?;
        Ok(path)
    }

    fn attempt(&self, compiler: &Compiler) -> Result<Attempt> {
        Attempt::run(&compiler.settings.link, &self.objects, &self.path())
    }
}

fn needs_trial(compiler: &Compiler) -> bool {
    let link = &compiler.settings.link;
    link.searches || !link.files.iter().all(|file| ferry_stored::is_object(file))
}

/// The stored units that a trial link took.
fn linked_catalogue(trial: &Attempt, linked: &[Header]) -> Result<Catalogue> {
    let mut catalogue = Catalogue::of(&trial.inputs)?;
    catalogue.keep(linked);
    if linked.iter().any(|unit| unit.offloads && !catalogue.has(unit)) {
        let why = "an object has kernels, but their code has been removed from it; rebuild it";
        return Err(Failure::Environment(why.into()));
    }
    Ok(catalogue)
}

fn host_options(compiler: &Compiler, hosts: &[Module<Lowered>]) -> Vec<HostOptions> {
    (0..hosts.len()).map(|index| compiler.host_options(index)).collect()
}

fn host_objects(hosts: &[Module<Lowered>], sources: &Sources, options: &[HostOptions]) -> Vec<Generated> {
    hosts.par_iter().zip(options).map(|(host, options)| host_object(host, sources, options)).collect()
}

/// The object through which the runtime finds the device program.
fn image(device: Option<&CompiledDevice>, sources: &Sources) -> Generated {
    let mut module = match device {
        Some(device) => device.program.image(&device.ptx(sources)?),
        None => Module::default(),
    };
    add_anchor(&mut module);
    // It is all data, so there is nothing to optimise.
    host_object(module, sources, &HostOptions::default())
}
