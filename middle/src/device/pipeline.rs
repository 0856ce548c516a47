//! Runs the device passes in their order. `docs/architecture.md` follows one kernel through them.

use ferry_abi::formula::NoFacts;
use ferry_abi::manifest;
use ferry_diagnostics::{Diagnostic, Sources};

use super::checkpoint::{Checkpoints, Halt};
use super::dump::{Notes, facts};
use super::ids::ENTRY;
use super::link::LinkedProgram;
use super::specialise::Specialised;
use super::spread::{Input, Spread};
use super::survey::{FunctionPointers, Survey};
use super::*;
use crate::ir::{Construct, Module};

/// With [`Options::dump_after`], the result holds only that dump.
pub fn compile(
    units: Vec<DeviceUnit>,
    library: &Module<Construct>,
    options: &Options,
    sources: &Sources,
) -> Result<DeviceProgram, Vec<Diagnostic>> {
    let (mut compiled, mut diagnostics, mut dumps) = (DeviceProgram::default(), Vec::new(), Vec::new());
    let mut note = |outcome| match outcome {
        Ok(()) => {}
        Err(Halt::Refused(errors)) => diagnostics.extend(errors),
        Err(Halt::Dumped(text)) => dumps.push(text),
    };
    match link_program(units, library, options) {
        Err(halt) => note(Err(halt)),
        Ok(program) => {
            let mut pipeline = Pipeline {
                program: &program,
                options,
                sources,
                compiled: &mut compiled,
                further_entries: Vec::new(),
            };
            for kernel in &program.kernels {
                note(pipeline.compile_entry(kernel));
                for entry in std::mem::take(&mut pipeline.further_entries) {
                    note(pipeline.compile_entry(&entry));
                }
            }
            program.add_globals(&mut compiled);
            compiled.manifest.services = system::services_used(&compiled.module);
        }
    }
    compiled.dump = dumps.join("\n");
    if diagnostics.is_empty() { Ok(compiled) } else { Err(diagnostics) }
}

fn link_program(
    units: Vec<DeviceUnit>,
    library: &Module<Construct>,
    options: &Options,
) -> Result<LinkedProgram, Halt> {
    let after = Checkpoints { dump_after: options.dump_after, kernel: None };
    unified::check_agreement(&units).map_err(Halt::Refused)?;
    let mut program = LinkedProgram::link(units, library);
    after.linked(Pass::Link, &program, Notes::default)?;
    if program.module.shares_memory {
        program.share_statics().map_err(Halt::Refused)?;
    } else {
        program.settle_statics();
    }
    program.add_pointers_to_functions();
    after.linked(Pass::Statics, &program, || facts::statics(&program))?;
    Ok(program)
}

struct Pipeline<'a> {
    program: &'a LinkedProgram,
    options: &'a Options,
    sources: &'a Sources,
    compiled: &'a mut DeviceProgram,
    /// The last kernel's variant and its adjustable entry, if it is to have them.
    further_entries: Vec<Kernel>,
}

impl Pipeline<'_> {
    fn compile_entry(&mut self, kernel: &Kernel) -> Result<(), Halt> {
        let Self { program, options, sources, .. } = *self;
        let input = Input {
            module: &program.module,
            links: &program.links,
            hardware: options.hardware,
            span: kernel.span,
        };
        let spread = spread::spread(&input, kernel, &program.origins[&kernel.origin], options, sources);
        let after = Checkpoints { dump_after: options.dump_after, kernel: Some(kernel) };
        after.rearranged(program, &spread, || facts::spread(&spread, sources))?;
        match self.compile_kernel(kernel, &spread, FunctionPointers::Own) {
            // Variables that are pinned to shared memory may fit only a team of the usual size.
            Err(Halt::Refused(_)) if kernel.may_have_large_teams => {
                self.compile_entry(&Kernel { may_have_large_teams: false, ..kernel.clone() })
            }
            outcome => outcome,
        }
    }

    fn compile_kernel(
        &mut self,
        as_written: &Kernel,
        spread: &Spread,
        pointers: FunctionPointers,
    ) -> Result<(), Halt> {
        let Self { program, options, sources, .. } = *self;
        let kernel = spread.kernel.as_ref().unwrap_or(as_written);
        let after = Checkpoints { dump_after: options.dump_after, kernel: Some(kernel) };

        let (survey, mut code) = self.specialise(kernel, as_written, pointers)?;
        let mut points_to = points_to::analyse(&code);
        if pointers == FunctionPointers::Own && points_to.calls_foreign_pointer() {
            return self.compile_kernel(as_written, spread, FunctionPointers::OfAnyKernel);
        }
        after.surveyed(Pass::Survey, program, kernel, || facts::survey(&survey, &code, options))?;
        after.changed(Pass::Specialise, &code, || facts::specialise(&code))?;
        after.analysed(Pass::PointsTo, &code.module, || facts::points_to(&points_to))?;

        while let Some(copies) = elide_copies::find(&code, &points_to) {
            elide_copies::elide(&mut code, copies);
            points_to = points_to::analyse(&code);
        }
        after.changed(Pass::ElideCopies, &code, Notes::default)?;

        let sharing = sharing::find_shared(&code, &points_to, options)?;
        after.analysed(Pass::Sharing, &code.module, || facts::sharing(&code, &sharing))?;

        let layout = place::place(&code, &points_to, &sharing, options, kernel.may_have_large_teams)?;
        after.analysed(Pass::Place, &code.module, || facts::place(&code, &layout))?;

        let frames = frames::estimate(&code, &sharing);
        after.analysed(Pass::Frames, &code.module, || facts::frames(&code, &frames))?;

        let stacks = needs::stacks(&code, &points_to, &sharing, &layout, &frames, options);
        let heap = needs::heap(&code, &points_to);
        after.analysed(Pass::Needs, &code.module, || facts::needs(&code, stacks.as_ref(), heap.as_ref()))?;

        let demand = survey
            .is_sized_at_launch(kernel)
            .then(|| demand::find_demand(&code, &points_to, survey.default_request(options)));
        after.analysed(Pass::Demand, &code.module, || facts::demand(&code, demand.as_ref()))?;

        let variables = reasons::variables(&code, &points_to, &sharing, &layout, options, sources);
        let exposed = sharing.exposed(&code, &points_to, sources);
        let reaches = program.reached_by(&code, &points_to);
        after.analysed(Pass::Reasons, &code.module, || facts::reasons(&variables))?;

        let shares_memory = program.module.shares_memory;
        let entry = entry::describe(&code, &points_to, shares_memory);
        let mut written = entry::written_arguments(&code, &points_to);
        written.iter_mut().for_each(|indices| indices.retain(|index| *index < kernel.captures.len()));
        let variant = variant::propose(kernel, spread, &survey, &code, &points_to, options, shares_memory);
        if options.dump_after != Some(Pass::Variant) {
            self.further_entries.extend(variant.as_ref().map(|variant| as_written.assuming(variant)));
        }
        after.analysed(Pass::Entry, &code.module, || facts::entry(&code, &entry))?;
        after.analysed(Pass::Variant, &code.module, || facts::variant(&code, variant.as_ref()))?;

        if let Some(probes) = needless_probes::find(&code, &points_to, &sharing) {
            needless_probes::remove(&mut code, probes);
            points_to = points_to::analyse(&code);
        }
        after.changed(Pass::NeedlessProbes, &code, Notes::default)?;

        if code.shape.mode == Mode::Spmd {
            let slice = slice::slice(&code, &points_to, &sharing);
            after.analysed(Pass::Slice, &code.module, || facts::slice(&code, &slice))?;

            let barriers = synchronise::synchronise(&code, &points_to, &sharing, &layout, &slice);
            after.analysed(Pass::Synchronise, &code.module, || facts::synchronise(&barriers))?;

            guard::guard(&mut code, slice, barriers);
            after.changed(Pass::Guard, &code, Notes::default)?;
        } else {
            after.skipped(&[Pass::Slice, Pass::Synchronise, Pass::Guard], &code)?;
        }

        let stored = storage::give_storage(&code, &sharing, &layout, &frames, stacks.as_ref(), sources);
        after.built(Pass::Storage, &stored)?;

        let (mut module, regions) = regions::lower_regions(&stored, &code.shape, options);
        module.functions[ENTRY].attributes.kernel = Some(entry);
        after.built(Pass::Regions, &module)?;

        parameters::limit_parameters(&mut module.functions[ENTRY]);
        after.built(Pass::Parameters, &module)?;

        let usual_sizes = stacks.as_ref().map(|stacks| stacks.sizes(&NoFacts)).unwrap_or_default();
        let launch = manifest::Kernel {
            name: kernel.name.to_string(),
            symbol: kernel.symbol.to_string(),
            file: sources.path(kernel.span),
            line: sources.line(kernel.span),
            arguments: code
                .arguments
                .iter()
                .take(kernel.captures.len())
                .map(|argument| argument.passing)
                .collect(),
            supplied: kernel.supplied().map(|(_, supply)| supply).collect(),
            nest: kernel.nest().cloned(),
            teams: survey.teams(options),
            threads: code.shape.threads,
            causes: survey.causes(kernel, &code.shape, options),
            slab: layout.slab,
            stack_bytes: stacks.as_ref().and_then(|stacks| stacks.reserved(usual_sizes)),
            stacks,
            heap,
            exposed,
            reaches,
            written,
            variant,
            is_checked: options.is_checked,
            demand,
            adjustable: None,
        };
        if kernel.is_adjustable {
            let main_entry = self.compiled.manifest.kernels.last_mut().expect("that was compiled first");
            main_entry.adjustable = Some(launch.into());
        } else if kernel.assumes.is_some() {
            self.complete_variant(launch, spread);
        } else {
            self.further_entries.extend(survey.depends_on_controls.then(|| as_written.adjustable()));
            let slab = launch.slab_with(usual_sizes);
            let decisions = KernelDecisions::new(kernel, &code, &layout, slab, &module, variables, regions);
            self.compiled.decisions.push(KernelDecisions { loops: spread.loops.clone(), ..decisions });
            self.compiled.manifest.kernels.push(launch);
        }
        self.compiled.module.functions.extend(module.functions);
        self.compiled.module.globals.extend(module.globals);
        Ok(())
    }

    /// A variant that spreads other loops than its kernel has a launch of its own. It shares the kernel's other decisions.
    fn complete_variant(&mut self, launch: manifest::Kernel, spread: &Spread) {
        let DeviceProgram { manifest, decisions, .. } = &mut *self.compiled;
        let (main_entry, decisions) =
            manifest.kernels.last_mut().zip(decisions.last_mut()).expect("that was compiled first");
        let mut variant = main_entry.variant.take().expect("it was proposed");
        variant.expects.clone_from(&spread.expects);
        variant.requires.clone_from(&spread.requires);
        let is_alike = launch == manifest::Kernel { symbol: launch.symbol.clone(), ..main_entry.clone() };
        variant.entry = (!is_alike).then(|| launch.into());
        spread::add_variant(&mut decisions.loops, spread.loops.clone(), &variant);
        main_entry.variant = Some(variant);
    }

    /// Only the specialised code shows whether the team's size must be left to the launch, which changes that code.
    fn specialise(
        &self,
        kernel: &Kernel,
        as_written: &Kernel,
        pointers: FunctionPointers,
    ) -> Result<(Survey, Specialised), Halt> {
        let Self { program, options, sources, .. } = *self;
        let mut survey = survey::survey(program, kernel, pointers);
        if kernel.rearranged.is_some() {
            survey.inherit(&survey::survey(program, as_written, pointers));
        }
        let mut code = specialise::specialise(program, kernel, &survey, options, sources)?;
        if needs::may_outgrow_memory(&code) {
            survey.may_lose_threads = true;
            code = specialise::specialise(program, kernel, &survey, options, sources)?;
        }
        team_statics::move_largest(&mut code);
        Ok((survey, code))
    }
}
