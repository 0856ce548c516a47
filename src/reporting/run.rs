//! Reports on a run that has ended. The program's runtime starts this, and waits for it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use ferry_abi::reporting::{DESCRIPTIONS, OBSERVATIONS, OPTION};
use ferry_abi::stream::is_stream;
use ferry_cost::H100;
use ferry_diagnostics::Sources;
use ferry_findings::{CheckedProgram, Profile, ProfiledProgram};
use ferry_frontend::ast::TranslationUnit;
use ferry_middle::DeviceConstructs;
use ferry_middle::check::SiteTable;
use ferry_middle::device::DeviceProgram;
use ferry_stored::StoredUnit;

use super::{Description, RELEASE};
use crate::checking::{self, CheckedBuild};
use crate::command::exit_status;
use crate::compile::Compiler;
use crate::failure::{Failure, Result};
use crate::output::{self, FileMode};
use crate::profiling;
use crate::render::Speaker;
use crate::settings::{CodeOptions, Settings};
use crate::whole_program::WholeProgram;

const JSON_VARIABLE: &str = "FERRY_JSON";
const SARIF_VARIABLE: &str = "FERRY_SARIF";
/// Open MPI's, those of the process managers that it and MPICH use, and Slurm's, which a batch script has too.
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

struct EndedRun {
    parts: Vec<Description>,
    observations: PathBuf,
    ending: ExitStatus,
    speaker: Speaker,
    /// These two grow with each part that is read.
    sources: Sources,
    trees: Vec<TranslationUnit>,
}

pub fn report_on_run(words: &[OsString]) -> Result<u8> {
    let misuse =
        || Failure::Usage(format!("`{OPTION}` is for programs that were linked with --check or --profile"));
    let [folder, directory, status] = words else { return Err(misuse()) };
    let ending =
        status.to_str().and_then(|it| it.parse().ok()).map(ExitStatus::from_raw).ok_or_else(misuse)?;
    let folder = Path::new(folder);
    // The names of sources and outputs are relative to it. Without it, the stored lines are shown.
    _ = std::env::set_current_dir(directory);
    let rank = RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
    let observations = folder.join(OBSERVATIONS);
    let status = descriptions(&folder.join(DESCRIPTIONS)).and_then(|parts| {
        let (sources, trees, speaker) = (Sources::default(), Vec::new(), Speaker { rank });
        let run = EndedRun { parts, observations: observations.clone(), ending, speaker, sources, trees };
        if run.parts.iter().all(|part| part.mode.checks()) { run.check() } else { run.profile() }
    });
    _ = std::fs::remove_file(observations);
    _ = std::fs::remove_dir(folder);
    status
}

fn another_ferry() -> Failure {
    Failure::Environment("there is no report, since another ferry linked this program; link it again".into())
}

fn descriptions(path: &Path) -> Result<Vec<Description>> {
    let all = output::take_log(path, "what the report needs")?;
    let (mut parts, mut rest) = (Vec::new(), &all[..]);
    while let Some((length, after)) = rest.split_first_chunk() {
        let own;
        (own, rest) =
            after.split_at_checked(u64::from_le_bytes(*length) as usize).ok_or_else(another_ferry)?;
        let part = postcard::from_bytes::<Description>(own).ok().filter(|it| it.release == RELEASE);
        parts.push(part.ok_or_else(another_ferry)?);
    }
    Ok(parts)
}

impl EndedRun {
    /// A build's own tools, and the probes of `configure`, have nothing to report.
    fn offloads(&self) -> bool {
        self.parts.iter().flat_map(|part| part.adopted.iter().chain(&part.others)).any(StoredUnit::offloads)
    }

    /// Reads each part's units, and gives them to `compile` with a compiler that is set up as the link's was.
    fn read_parts(
        &mut self,
        mut compile: impl FnMut(&mut Compiler, &WholeProgram, u64) -> Result<()>,
    ) -> Result<()> {
        for Description { mode, flags, fingerprint, adopted, others, watched_elsewhere, .. } in
            std::mem::take(&mut self.parts)
        {
            let mut compiler = super::compiler(
                Settings { code: CodeOptions::from_flags(&flags)?, ..Settings::default() },
                mode,
            );
            compiler.settings.warnings.are_silenced = true;
            compiler.sources = std::mem::take(&mut self.sources);
            let trees = adopted.iter().map(|unit| compiler.adopt(unit)).collect::<Result<_>>()?;
            let whole = WholeProgram { trees, unwatched: Vec::new(), adopted, others, watched_elsewhere };
            compile(&mut compiler, &whole, fingerprint)?;
            self.sources = compiler.sources;
            self.trees.extend(whole.trees);
        }
        Ok(())
    }

    fn check(mut self) -> Result<u8> {
        let log = checking::take_log(&self.observations)?;
        if log.is_empty() && !self.offloads() {
            return Ok(0);
        }
        let unwatched = self.parts.iter().flat_map(|part| part.unwatched.clone()).collect();
        let (mut places, mut constructs, mut optimised) =
            (SiteTable::default(), DeviceConstructs::default(), Vec::new());
        if log.has_findings() {
            self.read_parts(|compiler, whole, fingerprint| {
                let (build, _) = CheckedBuild::instrument(compiler, whole)?;
                if build.places.fingerprint() != fingerprint {
                    return Err(another_ferry());
                }
                optimised.extend(build.optimised(&log, compiler));
                places.append(build.places);
                constructs.append(build.constructs);
                Ok(())
            })?;
        }
        let sources = &self.sources;
        let program =
            CheckedProgram { units: &self.trees, places: &places, constructs: &constructs, sources };
        let outcome = checking::interpret(log, program, &optimised, unwatched, self.ending)?;
        let status = exit_status(self.ending);
        checking::show(&outcome, status, sources, self.speaker);
        self.save_json(outcome.json(status, sources))?;
        self.save(SARIF_VARIABLE, "sarif", &outcome.sarif(sources))?;
        Ok((outcome.errors() > 0).into())
    }

    fn profile(mut self) -> Result<u8> {
        let run = profiling::take_costs(&self.observations)?;
        if !self.offloads() && run.as_ref().is_none_or(|it| it.kernels.is_empty() && it.transfers.is_empty())
        {
            return Ok(0);
        }
        let status = exit_status(self.ending);
        let Some(run) = run else {
            profiling::show_absence(self.speaker);
            self.destination(JSON_VARIABLE, "json")
                .iter()
                .try_for_each(|it| output::discard(it, &self.sources))?;
            return Ok((status == 0).into());
        };
        let (mut constructs, mut resources) = (DeviceConstructs::default(), HashMap::new());
        let mut kernels: Option<DeviceProgram> = None;
        self.read_parts(|compiler, whole, _| {
            let units = whole.split(compiler)?;
            constructs.append(DeviceConstructs::of(&units));
            let device = whole.device(units, compiler)?;
            resources.extend(profiling::resources(device.as_ref(), compiler)?);
            match (&mut kernels, device.map(|it| it.program)) {
                (Some(all), Some(own)) => {
                    all.manifest.kernels.extend(own.manifest.kernels);
                    all.decisions.extend(own.decisions);
                }
                (_, own) => kernels = kernels.take().or(own),
            }
            Ok(())
        })?;
        let (device, sources) = (kernels.as_ref(), &self.sources);
        let program = ProfiledProgram { units: &self.trees, constructs: &constructs, device, sources };
        let profile = Profile::new(&run, &H100, &resources, program);
        profiling::show(&profile, false, sources, self.speaker);
        self.save_json(profile.json(status)).map(|()| 0)
    }

    fn save_json(&self, mut json: String) -> Result<()> {
        if let Some(rank) = self.speaker.rank {
            json = json.replacen('{', &format!("{{\n  \"rank\": {rank},"), 1);
        }
        self.save(JSON_VARIABLE, "json", &json)
    }

    fn save(&self, variable: &str, extension: &str, content: &str) -> Result<()> {
        let Some(path) = self.destination(variable, extension) else { return Ok(()) };
        output::check_destination(&path, &[])?;
        output::check_is_no_source(&path, &self.sources)?;
        output::write_file(&path, content.as_bytes(), FileMode::Text)
    }

    /// Each rank has a file of its own, and in a folder each process has.
    fn destination(&self, variable: &str, extension: &str) -> Option<PathBuf> {
        let mut path = PathBuf::from(std::env::var_os(variable).filter(|value| !value.is_empty())?);
        if path.is_dir() {
            let program = std::fs::read_link(format!("/proc/{}/exe", parent_id())).unwrap_or_default();
            let name = program.file_name().unwrap_or("program".as_ref()).to_string_lossy();
            path.push(format!("{name}.{}.{extension}", parent_id()));
        }
        if let Some(rank) = self.speaker.rank.filter(|_| !is_stream(&path)) {
            let mut ending = OsString::from(format!("rank{rank}"));
            path.extension().iter().for_each(|old| ending.extend([".".as_ref(), *old]));
            path.set_extension(ending);
        }
        Some(path)
    }
}
