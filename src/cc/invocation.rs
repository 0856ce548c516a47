//! Reads a command line of `cc`'s. The order of its words matters and its options follow no one
//! pattern, so clap cannot.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferry_abi::reporting::Mode;
use ferry_frontend::preprocess::{Listing, MacroOption};

use super::dependencies::Dependencies;
use super::{in_current_directory, questions, system_cc};
use crate::failure::{Failure, Result};
use crate::kernel_options::KernelOptions;
use crate::settings::Settings;
use crate::{flags, input, output, reporting};

/// Options whose value is the rest of the word, or else the next word.
const VALUED: [&str; 17] = [
    "-o",
    "-x",
    "-D",
    "-U",
    "-I",
    "-L",
    "-l",
    "-MF",
    "-MT",
    "-MQ",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-u",
    "-z",
    "-T",
];

/// Options for the link alone, which the system's compiler gets as they are.
const FOR_THE_LINK: [&str; 13] = [
    "-rdynamic",
    "-pie",
    "-no-pie",
    "-s",
    "-nostdlib",
    "-nostartfiles",
    "-nodefaultlibs",
    "-static-libgcc",
    "-shared-libgcc",
    "-static-libstdc++",
    "-static-libgfortran",
    "-static-libasan",
    "-static-libubsan",
];

/// The stage to stop at. If several are asked for, the earliest wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Dependencies,
    Preprocess,
    Check,
    Assembly,
    Object,
    PartialLink,
    #[default]
    Link,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    /// `cc` would precompile it, which changes no program, so ferry only ever preprocesses it.
    Header,
    Assembly {
        is_preprocessed: bool,
    },
    Linker,
}

pub struct Input {
    pub path: PathBuf,
    pub language: Language,
}

#[derive(Default)]
pub struct Invocation {
    pub stage: Stage,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    pub settings: Settings,
    pub listing: Listing,
    pub dependencies: Dependencies,
    /// An option that asks about the compiler, and takes the place of any work.
    pub question: Option<String>,
    /// The options that bear on a file which is [handed over](super::system_cc).
    pub for_gcc: Vec<String>,
    /// What `-x` said last.
    language: Option<Language>,
}

impl Invocation {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let (mut invocation, mut words) = (Self::default(), VecDeque::from(words));
        while let Some(word) = words.pop_front() {
            match word.as_bytes() {
                [] => {}
                [b'-', _, ..] => invocation.option(&word, &mut words)?,
                _ => invocation.input(word.into()),
            }
        }
        Ok(invocation)
    }

    /// Refuses what cannot work, before anything is written.
    pub fn check(&self) -> Result<()> {
        let files: Vec<_> = self.inputs.iter().map(|input| input.path.clone()).collect();
        let sources = self.inputs.iter().filter(|input| input.language != Language::Linker);
        let links = self.stage > Stage::Object;
        if files.is_empty() && !(links && self.settings.link.searches) {
            return Err(Failure::Usage("there are no input files".into()));
        }
        if !links && self.output.is_some() && sources.clone().count() > 1 {
            return Err(Failure::Usage(
                "`-o` cannot name the output of several files with -c, -S or -E".into(),
            ));
        }
        files.iter().filter(|file| *file != "-").try_for_each(|file| input::check(file))?;
        let destinations = match links {
            true => Vec::from_iter(self.output.clone()),
            false => sources.filter_map(|source| self.destination(&source.path)).collect(),
        };
        for destination in &destinations {
            // The preprocessor's output is C, and may be named so.
            let is_new =
                !files.iter().any(|file| file.canonicalize().ok() == destination.canonicalize().ok());
            if self.stage != Stage::Preprocess || !is_new {
                output::check_destination(destination, &files)?;
            }
        }
        self.dependencies.file.iter().try_for_each(|file| output::check_destination(file, &files))
    }

    /// Where the translation of `source` goes, unless to standard output.
    pub fn destination(&self, source: &Path) -> Option<PathBuf> {
        match (&self.output, self.stage) {
            (_, Stage::Check) => None,
            (Some(path), _) => Some(path.clone()).filter(|path| path != "-"),
            (None, Stage::Assembly) => Some(in_current_directory(source, "s")),
            (None, Stage::Object) => Some(in_current_directory(source, "o")),
            (None, _) => None,
        }
    }

    fn input(&mut self, path: PathBuf) {
        let language = self.language.unwrap_or(match path.extension().map(OsStr::as_bytes) {
            Some(b"c" | b"i") => Language::C,
            Some(b"h") => Language::Header,
            Some(b"s") => Language::Assembly { is_preprocessed: true },
            Some(b"S") => Language::Assembly { is_preprocessed: false },
            _ if path == *"-" => Language::C,
            _ => Language::Linker,
        });
        if language == Language::Linker {
            self.settings.link.add_file(&path);
        }
        self.inputs.push(Input { path, language });
    }

    fn option(&mut self, word: &OsStr, rest: &mut VecDeque<OsString>) -> Result<()> {
        let text = &*word.to_string_lossy();
        let mut next = || rest.pop_front().ok_or_else(|| Failure::Usage(format!("`{text}` needs a value")));
        let after = |option: &str| OsStr::from_bytes(&word.as_bytes()[option.len()..]);
        let link = &mut self.settings.link;
        match text {
            "-c" => self.stop_at(Stage::Object),
            "-S" => self.stop_at(Stage::Assembly),
            "-E" => self.stop_at(Stage::Preprocess),
            "-r" => self.stop_at(Stage::PartialLink),
            "-fsyntax-only" => self.stop_at(Stage::Check),
            "-M" | "-MM" | "-MD" | "-MMD" => {
                self.dependencies.omits_system_headers = text.starts_with("-MM");
                self.dependencies.are_side_effect = text.ends_with('D');
                self.stop_at(if text.ends_with('D') { Stage::Link } else { Stage::Dependencies });
            }
            "-MP" => self.dependencies.has_phony_targets = true,
            "-P" if self.listing == Listing::Macros => {}
            "-P" => self.listing = Listing::Plain,
            "-dM" => self.listing = Listing::Macros,
            "-nostdinc" => self.settings.search.omits_standard_directories = true,
            "-v" | "--verbose" => link.is_verbose = true,
            "-shared" => link.is_shared = true,
            "-Xlinker" => {
                link.add_option("-Xlinker", "".as_ref());
                link.words.push(next()?);
            }
            // These only tune another compiler's tools.
            "--param" | "-Xcuda-ptxas" | "-Xcuda-fatbinary" => drop(next()?),
            "-Xoffload-linker" | "-Xarch_device" => {
                let option = next()?.to_string_lossy().into_owned();
                flags::apply(&mut self.settings, &format!("-foffload-options=nvptx-none={option}"))?;
            }
            _ if Mode::ALL.iter().any(|mode| mode.option() == text) => {
                let named = Mode::ALL.into_iter().filter(|mode| mode.option() == text);
                self.settings.reporting = reporting::agreed(named.chain(self.settings.reporting))?;
            }
            "-undef" => flags::apply(&mut self.settings, text)?,
            // clang passes the next word to its device compiler.
            _ if text.starts_with("-Xopenmp-target") => {
                if text.contains('=') {
                    flags::apply(&mut self.settings, text)?;
                }
                let option = next()?.to_string_lossy().replacen("-march=", "--offload-arch=", 1);
                flags::apply(&mut self.settings, &option)?;
            }
            _ if text.starts_with("-Wl,") => link.add_option("-Wl,", after("-Wl,")),
            _ if text.starts_with("-Wp,") => {
                let mut words: Vec<_> = after("-Wp,").as_bytes().split(|&byte| byte == b',').collect();
                if let [b"-MD" | b"-MMD", _] = words[..] {
                    words.insert(1, b"-MF");
                }
                words.into_iter().rev().for_each(|word| rest.push_front(OsStr::from_bytes(word).into()));
            }
            _ if FOR_THE_LINK.contains(&text) || text.starts_with("-fuse-ld=") => {
                link.words.push(word.into())
            }
            _ if questions::is_question(text) => self.question = Some(text.into()),
            _ if text.strip_prefix("--").is_some_and(KernelOptions::knows) => {
                flags::apply(&mut self.settings, &format!("{text}={}", next()?.to_string_lossy()))?;
            }
            _ => match VALUED.into_iter().find(|option| text.starts_with(option)) {
                Some(option) => {
                    self.valued(option, if text == option { next()? } else { after(option).into() })?
                }
                None => {
                    flags::apply(&mut self.settings, text)?;
                    self.for_gcc.extend(system_cc::option_for_gcc(text));
                }
            },
        }
        Ok(())
    }

    fn valued(&mut self, option: &str, value: OsString) -> Result<()> {
        let search = &mut self.settings.search;
        let text = || {
            let text = value.to_str().map(str::to_owned);
            text.ok_or_else(|| Failure::Usage(format!("`{option}{}` is not UTF-8", value.display())))
        };
        match option {
            "-o" => self.output = Some(value.into()),
            "-x" => self.language = language(&text()?)?,
            "-D" => search.macros.push(MacroOption::Define(text()?)),
            "-U" => search.macros.push(MacroOption::Undefine(text()?)),
            "-I" => search.include_directories.push(value.into()),
            "-isystem" => search.system_directories.push(value.into()),
            "-iquote" => search.quote_directories.push(value.into()),
            "-idirafter" => search.last_directories.push(value.into()),
            "-include" => search.forced_includes.push(value.into()),
            "-MF" => self.dependencies.file = Some(value.into()),
            "-MT" | "-MQ" => self.dependencies.add_target(&value, option == "-MQ"),
            _ => self.settings.link.add_option(option, &value),
        }
        Ok(())
    }

    fn stop_at(&mut self, stage: Stage) {
        self.stage = self.stage.min(stage);
    }
}

fn language(name: &str) -> Result<Option<Language>> {
    Ok(match name {
        "none" => None,
        "c" | "cpp-output" => Some(Language::C),
        "assembler" => Some(Language::Assembly { is_preprocessed: true }),
        "assembler-with-cpp" => Some(Language::Assembly { is_preprocessed: false }),
        _ => return Err(Failure::Usage(format!("`-x {name}`: ferry compiles C"))),
    })
}
