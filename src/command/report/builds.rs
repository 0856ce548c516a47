//! Builds a program so that one run of it gives every view.
//!
//! The executable has the checker's probes in its host code, and the kernels that the command line asks for. The
//! other builds have only kernels, which the runtime rehearses before each launch.

use clap::ValueEnum;
use ferry_abi::manifest::Teams;
use ferry_abi::record::{OtherBuild, OtherBuilds, Purpose};
use ferry_diagnostics::Span;
use ferry_frontend::ast::TranslationUnit;
use ferry_middle::check::{SiteTable, drop_read_probes, mark_iterations};
use ferry_middle::device::Mode;
use ferry_middle::ir::{Construct, Module};
use ferry_middle::{DeviceConstructs, Unit};
use ferry_report::{KernelBuild, OtherWay};

use crate::checking::CheckedBuild;
use crate::compile::{CompiledDevice, Compiler};
use crate::executable::Executable;
use crate::failure::{Failure, Result};
use crate::kernel_options::KernelOptions;
use crate::settings::Settings;
use crate::whole_program::WholeProgram;

/// Which other builds there are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Once,
    Usual,
    Compared,
}

pub struct Builds<'a> {
    pub executable: Executable,
    /// The executable's.
    ptx: String,
    pub constructs: DeviceConstructs,
    checker: CheckedBuild<'a>,
    /// Whether the run is checked, rather than the host's probes only telling where it writes.
    is_checked: bool,
    /// Those that have probes for their iterations, each with its depth.
    pub marked_loops: Vec<(Span, usize)>,
    /// The flags of each, and unless it does not compile, its device program and its index in `others`.
    variants: Vec<(String, Option<(CompiledDevice, usize)>)>,
    others: Vec<OtherBuild>,
}

impl<'a> Builds<'a> {
    pub fn new(compiler: &mut Compiler, whole: &'a WholeProgram, extent: Extent) -> Result<Self> {
        let mut units = compiler.split(compiler.lower_without_warnings(&whole.trees)?)?;
        let settings = compiler.settings.clone();
        let (checker, checked) = CheckedBuild::instrument(compiler, whole)?;
        let checked_settings = std::mem::replace(&mut compiler.settings, settings);
        for (unit, checked) in units.iter_mut().zip(&checked) {
            (unit.host, unit.device_constructs) = (checked.host.clone(), checked.device_constructs.clone());
        }
        register_alike(&mut units, &checked);
        if extent == Extent::Once {
            units.iter_mut().for_each(|unit| drop_read_probes(&mut unit.host));
            return Self::link(compiler, units, checker);
        }
        let (mut builds, compares) = (Self::link(compiler, units, checker)?, extent == Extent::Compared);
        // That build has shown the warnings.
        compiler.settings.warnings.are_silenced = true;
        let Some(device) = &builds.executable.device else {
            return Ok(Self { is_checked: true, ..builds });
        };
        let (ways, has_threads) =
            (other_options(&compiler.settings.code.kernels, device, compares), has_threads(device));

        let mut other = Other { compiler, trees: &whole.trees, checked, builds: &mut builds.others };
        for changes in ways {
            let mut settings = other.compiler.settings.clone();
            settings.code.kernels = changes.or(&settings.code.kernels);
            let (units, index) = (other.units(|_| {})?, other.builds.len());
            let device = other.add(Purpose::Comparison, settings, units)?;
            builds.variants.push((changes.flags().join(" "), device.map(|device| (device, index))));
        }
        if has_threads {
            // The checked build cannot tell who gets which iteration, as it divides loops its own way.
            let units = other.units(|modules| builds.marked_loops = mark_iterations(modules))?;
            other.add(Purpose::Iterations, other.compiler.settings.clone(), units)?;
        }
        let checked = std::mem::take(&mut other.checked);
        builds.is_checked = other.add(Purpose::Check, checked_settings, checked)?.is_some();
        Ok(builds)
    }

    fn link(compiler: &mut Compiler, units: Vec<Unit>, checker: CheckedBuild<'a>) -> Result<Self> {
        let constructs = DeviceConstructs::of(&units);
        let executable = Executable::link(compiler, units)?;
        let ptx = executable.device.as_ref().map(|device| compiler.generated(device.ptx(&compiler.sources)));
        let ptx = ptx.transpose()?.unwrap_or_default();
        let (marked_loops, variants, others) = Default::default();
        Ok(Self { executable, ptx, constructs, checker, is_checked: false, marked_loops, variants, others })
    }

    pub fn checked(&self) -> Option<&CheckedBuild<'a>> {
        self.is_checked.then_some(&self.checker)
    }

    /// Of the probes in host code.
    pub fn sites(&self) -> &SiteTable {
        &self.checker.places
    }

    pub fn own(&self) -> Option<KernelBuild<'_>> {
        self.executable.device.as_ref().map(|device| kernel_build(device, &self.ptx))
    }

    pub fn other_ways(&self) -> Vec<OtherWay<'_>> {
        let ways = self.variants.iter().map(|(flags, built)| OtherWay {
            flags,
            build: built
                .as_ref()
                .map(|(device, index)| (kernel_build(device, &self.others[*index].ptx), *index)),
        });
        ways.collect()
    }

    /// The other ways that compile, each with its index among the builds that the runtime rehearses.
    pub fn compared(&self) -> impl Iterator<Item = &(CompiledDevice, usize)> {
        self.variants.iter().flat_map(|(_, built)| built)
    }

    pub fn for_runtime(&self) -> Option<OtherBuilds> {
        let device = self.executable.device.as_ref().filter(|_| !self.others.is_empty())?;
        Some(OtherBuilds { original: device.program.manifest.clone(), builds: self.others.clone() })
    }
}

fn kernel_build<'a>(device: &'a CompiledDevice, ptx: &'a str) -> KernelBuild<'a> {
    KernelBuild { program: &device.program, arch: device.options.arch, ptx }
}

fn has_threads(device: &CompiledDevice) -> bool {
    let mut kernels = device.program.manifest.kernels.iter().zip(&device.program.decisions);
    kernels.any(|(launch, decisions)| launch.teams != Teams::One || decisions.mode != Mode::Single)
}

/// The options to change for each other way: the mode, whose timelines go beside the program's own, and for a
/// comparison every other choice.
fn other_options(given: &KernelOptions, device: &CompiledDevice, compares: bool) -> Vec<KernelOptions> {
    fn but<T: ValueEnum + Default + PartialEq + Copy + 'static>(
        given: Option<T>,
    ) -> impl Iterator<Item = Option<T>> {
        T::value_variants().iter().copied().filter(move |it| *it != given.unwrap_or_default()).map(Some)
    }
    let mut kernels = device.program.decisions.iter().peekable();
    if kernels.peek().is_none() || !compares && kernels.all(|kernel| kernel.mode == Mode::Single) {
        return Vec::new();
    }
    let none = KernelOptions::default();
    let modes = || but(given.mode).map(move |mode| KernelOptions { mode, ..none });
    if !compares {
        return modes().collect();
    }
    let placements = but(given.placement).map(|placement| KernelOptions { placement, ..none });
    let captures = || but(given.captures).map(move |captures| KernelOptions { captures, ..none });
    let both = modes().zip(captures()).map(|(mode, captures)| mode.or(&captures));
    modes().chain(placements).chain(captures()).chain(both).collect()
}

/// The builds share the static variables that the runtime is told of, and the checked build tells it of all.
fn register_alike(units: &mut [Unit], checked: &[Unit]) {
    units.iter_mut().zip(checked).for_each(|(unit, checked)| unit.device.register_as(&checked.device));
}

/// Compiles the kernels in other ways.
struct Other<'a> {
    compiler: &'a mut Compiler,
    trees: &'a [TranslationUnit],
    checked: Vec<Unit>,
    builds: &'a mut Vec<OtherBuild>,
}

impl Other<'_> {
    fn units(&self, change: impl FnOnce(&mut [Module<Construct>])) -> Result<Vec<Unit>> {
        let mut modules = self.compiler.lower_without_warnings(self.trees)?;
        change(&mut modules);
        let mut units = self.compiler.split(modules)?;
        register_alike(&mut units, &self.checked);
        Ok(units)
    }

    /// `None` if the kernels do not compile so.
    fn add(
        &mut self,
        purpose: Purpose,
        settings: Settings,
        units: Vec<Unit>,
    ) -> Result<Option<CompiledDevice>> {
        let compiler = &mut *self.compiler;
        let usual = std::mem::replace(&mut compiler.settings, settings);
        let program = Executable::program(compiler, units);
        compiler.settings = usual;
        let compiled = program.and_then(|program| {
            let device = program.device.expect("the first build had a device program");
            Ok((compiler.generated(device.ptx(&compiler.sources))?, device))
        });
        let (ptx, device) = match compiled {
            Err(Failure::Rejected) => return Ok(None),
            compiled => compiled?,
        };
        self.builds.push(OtherBuild { purpose, ptx, kernels: device.program.manifest.kernels.clone() });
        Ok(Some(device))
    }
}
