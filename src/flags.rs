//! The options of `cc` that are one word and say how to compile. docs/command.md lists them.

use ferry_backend_llvm::OptLevel;
use ferry_backend_nvptx::Arch;
use ferry_frontend::rules::{CodeModel, Meaning, Offloading, Rule, Visibility, is_listed};

use crate::failure::{Failure, Result};
use crate::kernel_options::KernelOptions;
use crate::render;
use crate::settings::{CodeOptions, Settings, Standard, Warnings};

/// Options that cannot change what a program does: they ask for what ferry always does, tune the code, allow
/// liberties that ferry does not take, or arrange messages. `*` is any text.
const HARMLESS: &str = "
    -pipe -pthread -m64 -pedantic -pedantic-errors -Qunused-arguments --param=*
    -fPIC -fpic -fPIE -fpie -fno-PIC -fno-pic -fno-PIE -fno-pie -fhosted
    -mtune=* -msse2avx -mavx256-* -mavx512* -mcx16 -mfpmath=sse -mprefer-vector-width=*
    -mno-omit-leaf-frame-pointer -momit-leaf-frame-pointer -Minfo=* -Munroll* -Mvect* -Minline* -Mautoinline* -Mipa*
    -Mcache_align -Mfma -Mfprelaxed* -Mnofprelaxed -Mlarge_arrays -Minform=* -Mprefetch* -target=gpu -tp=host -tp=native
    -tp=px --offload-new-driver --no-offload-new-driver --libomptarget-nvptx-bc-path=* --ptxas-path=* --offload-compress
    --cuda-noopt-device-debug --no-cuda-version-check --no-cuda-noopt-device-debug -foffload-abi=lp64
    -fnoopenmp-relocatable-target -fopenmp-target-debug=* -mtls-dialect=* -ftls-model=*
    -fmessage-length=* -fmax-errors=* -ferror-limit=* -fopt-info* -Rpass* -fdebug-prefix-map=*
    -fcf-protection=check -foffload-lto* -flto=* -fopenmp-assume-* -fopenmp-cuda-* --cuda-path=*
    -gdwarf* -gno-* -grecord-gcc-switches -gcolumn-info -gz -frandom-seed=* -finput-charset=UTF-8 -finput-charset=utf-8
    -fsigned-bitfields -fno-stack-check -fno-openmp-cuda-mode -Mnovect -Mpreprocess --offload-host-device
    -fopenmp-use-tls -fnoopenmp-use-tls -fopenmp-enable-irbuilder -mieee-fp -mrecip -fdollars-in-identifiers
    -fexec-charset=UTF-8 -fexec-charset=utf-8 -ftrack-macro-expansion=* -fstrict-flex-arrays=* -fwhole-program
    -fno-canonical-system-headers -no-canonical-prefixes -mcpu=* -gz=* -gsplit-dwarf -pass-exit-codes -fsimd-cost-model=*";

/// Likewise `-fNAME` and `-fno-NAME`. The front end knows those that the `optimize` attribute can name too.
const HARMLESS_FEATURES: &str = "
    color-diagnostics data-sections diagnostics-* fat-lto-objects function-sections ident lto openmp-simd
    openmp-target-fast openmp-target-debug openmp-target-jit openmp-target-new-runtime openmp-new-driver
    openmp-nonaliased-maps openmp-optimistic-collapse openmp-relocatable-target openmp-extensions openmp-assume-*
    gpu-rdc gpu-flush-denormals-to-zero cuda-flush-denormals-to-zero use-linker-plugin visibility-inlines-hidden
    float-store graphite* merge-all-constants merge-constants var-tracking* verbose-asm zero-initialized-in-bss
    analyzer conserve-stack debug-types-section force-addr guess-branch-probability permissive rtti split-wide-types
    variable-expansion-in-unroller working-directory";

/// GCC's names for ferry's warnings, where they differ.
const WARNING_NAMES: [(&str, &str); 8] = [
    ("attributes", "unknown-attribute"),
    ("cpp", "warning-directive"),
    ("multichar", "multiple-characters"),
    ("parentheses", "assignment-as-condition"),
    ("unknown-pragmas", "unknown-pragma"),
    ("unused", "unused-variable"),
    ("unused-value", "unused-result"),
    ("varargs", "promoted-argument"),
];

/// Obeys `word`, or refuses it by name.
pub fn apply(settings: &mut Settings, word: &str) -> Result<()> {
    let before = settings.code.clone();
    let option = word.strip_prefix("--").and_then(|rest| rest.split_once('='));
    if option.is_some_and(|(name, _)| KernelOptions::knows(name)) {
        settings.code.kernels = KernelOptions::from_flag(word)?.or(&before.kernels);
    } else {
        obey(settings, word).map_err(|why| Failure::Usage(format!("`{word}`: {why}")))?;
        settings.search.announced.observe(word);
    }
    if settings.code != before {
        settings.code.flags.push(word.into());
    }
    Ok(())
}

/// The value of `_OPENMP`. A program takes a later one than 5.2's as a promise of all of 6.0.
fn openmp_date(version: &str) -> Result<u32, String> {
    Ok(match version {
        "31" => 201107,
        "40" => 201307,
        "45" => 201511,
        "50" => 201811,
        "51" => 202011,
        "52" | "60" | "61" => 202111,
        _ => return Err("expected 31, 40, 45, 50, 51, 52, 60 or 61".into()),
    })
}

fn obey(settings: &mut Settings, word: &str) -> Result<(), String> {
    if settings.extensions.obey(word) {
        return Ok(());
    }
    let code = &mut settings.code;
    match word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))) {
        ("-O0", None) => code.opt_level = OptLevel::O0,
        ("-O" | "-O1" | "-Og", None) => code.opt_level = OptLevel::O1,
        ("-O2" | "-Os" | "-Oz", None) => code.opt_level = OptLevel::O2,
        ("-O3" | "-O4" | "-fast", None) => code.opt_level = OptLevel::O3,
        ("-Ofast", None) => {
            code.opt_level = OptLevel::O3;
            follow(code, Rule::FastMath(true));
        }
        ("-fvisibility", Some(name)) => {
            code.rules.visibility =
                Visibility::named(name).ok_or("expected default, protected, hidden or internal")?
        }
        ("-funsigned-char" | "-fno-signed-char", None) => code.rules.char_is_unsigned = true,
        ("-fsigned-char" | "-fno-unsigned-char", None) => code.rules.char_is_unsigned = false,
        ("-fcommon" | "-fno-common", None) => code.rules.has_common_variables = word == "-fcommon",
        ("-mcmodel", Some(name)) => {
            code.rules.code_model = match name {
                "small" => CodeModel::Small,
                "medium" => CodeModel::Medium,
                "large" => CodeModel::Large,
                _ => return Err("expected small, medium or large".into()),
            }
        }
        ("-Mnofma", None) => follow(code, Rule::Contraction(false)),
        ("-Kieee", None) => follow(code, Rule::FastMath(false)),
        (name @ ("-fsanitize" | "-fno-sanitize"), Some(list)) => {
            let is_on = name == "-fsanitize";
            for sanitizer in list.split(',') {
                match sanitizer {
                    "address" => settings.sanitizes_addresses = is_on,
                    "undefined" => code.rules.sanitizes_undefined = is_on,
                    "all" if !is_on => {
                        (settings.sanitizes_addresses, code.rules.sanitizes_undefined) = (false, false)
                    }
                    _ if !is_on || sanitizer == "leak" => {}
                    _ => return Err("ferry knows address, leak and undefined".into()),
                }
            }
            settings.link.words.push(word.into());
        }
        (name @ ("-fsanitize-recover" | "-fno-sanitize-recover"), list) => {
            if list.is_none_or(|list| list.split(',').any(|it| ["undefined", "all"].contains(&it))) {
                code.rules.stops_at_undefined = name == "-fno-sanitize-recover";
            }
        }
        ("-fdiagnostics-format", Some("json" | "text")) => render::json::choose(word.ends_with("json")),
        ("-fdiagnostics-format", _) => return Err("expected text or json".into()),
        ("-fcf-protection", None | Some("full" | "branch" | "return" | "none")) => {
            settings.linking.marks_branch_targets = !word.ends_with("=return") && !word.ends_with("=none");
            settings.linking.allows_shadow_stack = !word.ends_with("=branch") && !word.ends_with("=none");
        }
        ("-Wa,--noexecstack", None) => settings.forbids_executable_stack = true,
        ("-fsemantic-interposition", None) => settings.linking.allows_interposition = true,
        ("-fno-semantic-interposition", None) => settings.linking.allows_interposition = false,
        ("-ffile-prefix-map" | "-fmacro-prefix-map", Some(pair)) => {
            let (old, new) = pair.split_once('=').ok_or("expected OLD=NEW")?;
            settings.search.file_prefixes.push((old.into(), new.into()));
        }

        ("-g" | "-g1" | "-g2" | "-g3" | "-ggdb" | "-ggdb1" | "-ggdb2" | "-ggdb3", None)
        | ("-gdwarf" | "-gdwarf-4" | "-gdwarf-5" | "-gline-tables-only" | "-gopt", None) => {
            settings.debug = true
        }
        ("-g0", None) => settings.debug = false,
        ("-march", Some(name)) => settings.processor = name.parse()?,
        ("-ansi", None) => obey(settings, "-std=c89")?,
        ("-std" | "--std", Some(name)) => {
            let standard = settings.standard.insert(standard(name)?);
            code.rules.has_gnu_inline = settings.asks_for_gnu_inline || standard.version.is_none();
        }
        ("-fgnu89-inline" | "-fno-gnu89-inline", None) => {
            settings.asks_for_gnu_inline = word == "-fgnu89-inline";
            code.rules.has_gnu_inline = settings.asks_for_gnu_inline;
        }
        ("-Minfo", None) => settings.tells_of_loops = true,
        ("-Minfo", Some(list)) if list.split(',').any(|it| ["accel", "all", "mp"].contains(&it)) => {
            settings.tells_of_loops = true
        }
        (name, file) if asks_for_openmp_notes(name) => {
            settings.tells_of_loops = true;
            settings.loop_log = match file {
                Some("") => return Err("expected the name of a file".into()),
                None | Some("stderr") => None,
                Some("stdout") => Some("/dev/stdout".into()),
                Some(file) => Some(file.into()),
            };
        }
        ("-Rpass", Some("openmp-opt" | "openmp" | ".*")) => settings.tells_of_loops = true,
        ("-Mnoinfo", None) => settings.tells_of_loops = false,
        ("-w", None) => settings.warnings.are_silenced = true,

        ("-fopenmp" | "-fiopenmp" | "-qopenmp" | "-mp", None)
        | ("-fopenmp", Some("libomp" | "libgomp" | "libiomp5"))
        | ("-mp", Some("gpu" | "gpu,multicore" | "multicore,gpu" | "gpu,noautopar")) => {
            settings.ignores_openmp = false
        }
        ("-fno-openmp" | "-nomp", None) => settings.ignores_openmp = true,
        ("-fopenmp-version", Some(number)) => settings.openmp_date = Some(openmp_date(number)?),
        ("-fopenmp-targets" | "-Xopenmp-target", Some(targets)) => check_targets(targets)?,
        ("-foffload", Some("default")) => {}
        ("-foffload", Some("disable")) | ("-mp", Some("multicore")) => {
            code.rules.offloading = Offloading::Disabled
        }
        ("-fopenmp-offload-mandatory", None) => code.rules.offloading = Offloading::Mandatory,
        ("-fno-openmp-offload-mandatory", None) if code.rules.offloading == Offloading::Mandatory => {
            code.rules.offloading = Offloading::Possible
        }
        ("-fno-openmp-offload-mandatory", None) => {}
        ("-foffload", Some(targets)) if !targets.contains('=') && !targets.starts_with('-') => {
            check_targets(targets)?
        }
        // Options for GCC's offload compiler, with or without targets in front.
        (name @ ("-foffload" | "-foffload-options"), Some(value)) => {
            match value.split_once('=').filter(|_| !value.starts_with('-')) {
                Some((targets, _)) if name == "-foffload-options" && check_targets(targets).is_err() => {}
                Some((targets, options)) => {
                    check_targets(targets).and_then(|()| offload_options(code, options))?
                }
                None => offload_options(code, value)?,
            }
        }
        ("-fopenmp-force-usm", None) => code.rules.shares_memory = true,
        ("-fno-openmp-force-usm", None) => code.rules.shares_memory = false,
        (name @ ("--offload-arch" | "--cuda-gpu-arch" | "-gpu"), Some(list)) => {
            let mut names = Vec::new();
            for item in list.split(',') {
                match shares_memory(item).filter(|_| name == "-gpu") {
                    Some(shares) => code.rules.shares_memory = shares,
                    None => names.extend(architecture(item)),
                }
            }
            if !names.is_empty() {
                code.kernels.arch = Some(oldest(names.iter().map(String::as_str))?);
            }
        }

        _ if is_harmless(word) => {}
        _ => match (word.strip_prefix("-f").map(Meaning::of_option), word.strip_prefix("-W")) {
            (Some(Meaning::Rule(rule)), _) => follow(code, rule),
            (Some(Meaning::Nothing), _) => {}
            (_, Some(name)) if !name.contains(',') => warning(&mut settings.warnings, name),
            _ => return Err("ferry does not support this option".into()),
        },
    }
    Ok(())
}

/// Whether it is one of GCC's `-fopt-info` options, for a group that includes OpenMP.
fn asks_for_openmp_notes(name: &str) -> bool {
    name == "-fopt-info"
        || name
            .strip_prefix("-fopt-info-")
            .is_some_and(|words| words.split('-').any(|it| ["omp", "optall"].contains(&it)))
}

fn follow(code: &mut CodeOptions, rule: Rule) {
    code.rules = code.rules.with(rule);
    match rule {
        Rule::FastMath(may) => code.fast_math = may,
        Rule::Contraction(may) => code.contracts = Some(may),
        _ => {}
    }
}

/// The host and the device share a unit's rules. So both obey what one asks for, and neither takes a liberty that
/// only one is given.
fn offload_options(code: &mut CodeOptions, options: &str) -> Result<(), String> {
    use Rule::*;
    for word in options.split_whitespace().filter(|word| !is_harmless(word)) {
        match word.strip_prefix("-f").map(Meaning::of_option) {
            Some(Meaning::Rule(
                rule @ (Overflow(_, true)
                | StrictAliasing(false)
                | DeletingNullChecks(false)
                | Contraction(false)
                | FastMath(false)
                | LimitedRange(false)
                | Environment(_, true)
                | FreshVariables(_)),
            )) => follow(code, rule),
            Some(Meaning::Unknown) if !word.starts_with("-fcf-protection") && word != "-fopenmp" => {
                return Err(format!("ferry does not support `{word}`"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_harmless(word: &str) -> bool {
    let feature = word.strip_prefix("-fno-").or(word.strip_prefix("-f"));
    is_listed(word, HARMLESS) || feature.is_some_and(|feature| is_listed(feature, HARMLESS_FEATURES))
}

/// A name that matches none of ferry's warnings has no effect.
fn warning(warnings: &mut Warnings, name: &str) {
    let code = |name: &str| {
        WARNING_NAMES.iter().find(|(gcc, _)| *gcc == name).map_or(name, |(_, own)| own).to_owned()
    };
    let (name, is_on) = name.strip_prefix("no-").map_or((name, true), |name| (name, false));
    if name == "error" {
        warnings.are_errors = is_on;
    } else if name == "all" {
        warnings.are_all_wanted = is_on;
    } else if let Some(name) = name.strip_prefix("error=") {
        warnings.errors.insert(code(name), is_on);
    } else {
        warnings.shown.insert(code(name), is_on);
    }
}

fn standard(name: &str) -> Result<Standard, String> {
    let year = ["gnu", "c", "iso9899:"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let version = match year {
        Some("89" | "90" | "1990") => None,
        Some("99" | "9x" | "1999") => Some(199901),
        Some("11" | "1x" | "2011") => Some(201112),
        Some("17" | "18" | "2017" | "2018") => Some(201710),
        Some("2x") => Some(202000),
        _ => return Err("ferry knows c89, c99, c11, c17 and c2x, and their gnu forms".into()),
    };
    Ok(Standard { version, is_strict: !name.starts_with("gnu") })
}

fn check_targets(list: &str) -> Result<(), String> {
    if list.split(',').any(|target| target.starts_with("nvptx")) {
        return Ok(());
    }
    Err("ferry always compiles for NVIDIA GPUs (nvptx64); -foffload=disable runs a program's kernels on the host".into())
}

/// Whether an item of nvc's list asks for unified memory, if it is about that.
fn shares_memory(item: &str) -> Option<bool> {
    match item {
        "managed" | "unified" | "mem:managed" | "mem:unified" => Some(true),
        "nomanaged" | "nounified" | "mem:separate" => Some(false),
        _ => None,
    }
}

/// ferry's name for an item of clang's or nvc's list, unless the item leaves the choice open.
fn architecture(item: &str) -> Option<String> {
    const OPEN: &str = "native ccnative ccall* cuda* lineinfo nolineinfo debug nodebug fastmath fma rdc nordc \
        maxregcount:* loadcache:* ptxinfo keep unroll nounroll lto nolto pinned nopinned mem:pinnedalloc mem:nopinnedalloc";
    let is_open = is_listed(item, OPEN);
    // The PTX for `sm_90` runs on `sm_90a` too.
    let plain = |number: &str| format!("sm_{}", number.trim_end_matches(['a', 'f']));
    (!is_open).then(|| item.strip_prefix("cc").or(item.strip_prefix("sm_")).map_or(item.into(), plain))
}

/// PTX for the oldest of several architectures runs on them all.
fn oldest<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Arch, String> {
    let named: Vec<Arch> = names.into_iter().map(str::parse).collect::<Result<_, _>>()?;
    Ok(Arch::ALL.into_iter().find(|arch| named.contains(arch)).unwrap_or_default())
}
