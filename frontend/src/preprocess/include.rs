//! Finds, opens and closes files (C11 6.10.2), and avoids reading one twice for nothing.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferry_diagnostics::{Diagnostic, FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::directive::Conditional;
use super::lexer::Lexer;
use super::{
    Fallible, MAX_FILE_BYTES, MAX_INCLUDE_DEPTH, MAX_INCLUDED_BYTES, MAX_INCLUDES, Options, Preprocessor,
    expected, spell, stray, unquoted,
};
use crate::token::{Token, TokenKind};

/// The name under which the bundled headers appear. No file system is asked about it.
pub const BUNDLED_DIRECTORY: &str = "<ferry>";
const SYSTEM_DIRECTORIES: [&str; 4] =
    [BUNDLED_DIRECTORY, "/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include"];

pub const OMP_H: &str = include_str!("../../include/omp.h");

const BUNDLED: [(&str, &str); 11] = [
    ("features.h", include_str!("../../include/features.h")),
    ("float.h", include_str!("../../include/float.h")),
    ("iso646.h", include_str!("../../include/iso646.h")),
    ("limits.h", include_str!("../../include/limits.h")),
    ("omp.h", OMP_H),
    ("stdalign.h", include_str!("../../include/stdalign.h")),
    ("stdarg.h", include_str!("../../include/stdarg.h")),
    ("stdatomic.h", include_str!("../../include/stdatomic.h")),
    ("stdbool.h", include_str!("../../include/stdbool.h")),
    ("stddef.h", include_str!("../../include/stddef.h")),
    ("stdnoreturn.h", include_str!("../../include/stdnoreturn.h")),
];

/// GCC's headers for x86's intrinsics, without `intrin.h`. One bundled text stands for them all.
const INTRINSICS: [&str; 13] =
    ["mm", "xmm", "emm", "pmm", "tmm", "smm", "nmm", "wmm", "amm", "imm", "popcnt", "x86", "x86gpr"];

/// Each release of GCC has a folder here, with headers such as `cpuid.h` and `quadmath.h`.
const GCC_RELEASES: &str = "/usr/lib/gcc/x86_64-linux-gnu";

fn gcc_headers() -> Option<PathBuf> {
    let releases = Path::new(GCC_RELEASES).read_dir().ok()?.flatten();
    let numbered = releases
        .filter_map(|it| Some((it.file_name().to_str()?.parse::<u32>().ok()?, it.path().join("include"))));
    numbered.filter(|(_, headers)| headers.join("cpuid.h").is_file()).max().map(|(_, headers)| headers)
}

fn bundled(path: &Path) -> Option<&'static str> {
    let name = path.strip_prefix(BUNDLED_DIRECTORY).ok()?;
    let stem = name.to_str()?.strip_suffix("intrin.h");
    if stem.is_some_and(|stem| INTRINSICS.contains(&stem)) || name == "mm3dnow.h" {
        return Some(include_str!("../../include/intrinsics.h"));
    }
    BUNDLED.iter().find(|(known, _)| name == Path::new(known)).map(|(_, text)| *text)
}

/// Reads a source file, or enough of it to tell that it is over the limit.
pub fn read_source(path: &Path) -> std::io::Result<Arc<[u8]>> {
    let mut text = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut text)?;
    Ok(text.into())
}

impl Options {
    /// The directories whose headers count as the system's, in the order of the search.
    pub fn system_search_path(&self) -> Vec<PathBuf> {
        let standard = Vec::from_iter(SYSTEM_DIRECTORIES.map(PathBuf::from).into_iter().chain(gcc_headers()));
        let standard = if self.omits_standard_directories { &[][..] } else { &standard };
        // As in GCC, naming a standard directory does not move it ahead of the bundled headers.
        let named = self.system_directories.iter().filter(|directory| !standard.contains(directory));
        named.chain(standard).chain(&self.last_directories).cloned().collect()
    }
}

pub struct Headers {
    /// In search order: the directories for `#include "name"` only, the user's other directories, then the system's.
    directories: Vec<PathBuf>,
    first_for_brackets: usize,
    first_system: usize,
    /// A lexer at the start of each header that has been read.
    loaded: FxHashMap<PathBuf, Lexer>,
    /// Each file's include guard: the macro whose definition makes the whole file expand to nothing.
    guards: FxHashMap<FileId, Arc<[u8]>>,
    /// The canonical paths of the files that say `#pragma once`.
    once: FxHashSet<PathBuf>,
    includes: usize,
    included_bytes: usize,
    widens_omp_h: bool,
    skips_missing: bool,
}

impl Headers {
    pub fn new(options: &Options) -> Self {
        let system = options.system_search_path();
        let user = options.include_directories.iter().filter(|directory| !system.contains(directory));
        let directories: Vec<_> =
            options.quote_directories.iter().chain(user).chain(&system).cloned().collect();
        Self {
            first_for_brackets: options.quote_directories.len(),
            first_system: directories.len() - system.len(),
            directories,
            loaded: FxHashMap::default(),
            guards: FxHashMap::default(),
            once: FxHashSet::default(),
            includes: 0,
            included_bytes: 0,
            widens_omp_h: options.widens_omp_h,
            skips_missing: options.skips_missing_headers,
        }
    }

    pub fn read_only_once(&mut self, path: &Path) {
        self.once.extend(path.canonicalize());
    }
}

pub struct OpenFile {
    pub lexer: Lexer,
    pub conditionals: Vec<Conditional>,
    pub guard: Guard,
    /// What `#line` adds to line numbers, and the literal that it gave for `__FILE__`.
    pub line_offset: i64,
    pub presumed_name: Option<Arc<[u8]>>,
    /// The first search directory for `#include_next`.
    next_directory: usize,
}

/// How far a file has matched the shape `#ifndef NAME` ... `#endif`, with nothing outside.
pub enum Guard {
    Expected,
    Open(Arc<[u8]>),
    Closed(Arc<[u8]>),
    Absent,
}

impl Guard {
    pub fn saw_content(&mut self) {
        if !matches!(self, Guard::Open(_)) {
            *self = Guard::Absent;
        }
    }

    /// For a directive outside every conditional.
    pub fn saw_directive(&mut self, name: &Token, rest: &[Token]) {
        *self = match (&self, rest) {
            (Guard::Expected, [guard]) if name.is("ifndef") => Guard::Open(guard.text.clone()),
            _ => Guard::Absent,
        };
    }

    /// For a group of an outermost conditional.
    pub fn saw_end_of_group(&mut self, is_last: bool) {
        *self = match &self {
            Guard::Open(name) if is_last => Guard::Closed(name.clone()),
            _ => Guard::Absent,
        };
    }
}

pub struct HeaderName {
    path: PathBuf,
    is_quoted: bool,
    span: Span,
}

pub struct Found {
    path: PathBuf,
    is_system: bool,
    next_directory: usize,
}

impl Preprocessor<'_> {
    pub(super) fn open_text(&mut self, path: &Path, text: Arc<[u8]>, is_system: bool) -> FileId {
        let lexer = self.load(path, text, is_system);
        let file = lexer.file;
        self.open(lexer, 0);
        file
    }

    fn load(&mut self, path: &Path, text: Arc<[u8]>, is_system: bool) -> Lexer {
        let text = if self.has_trigraphs { super::trigraph::replaced(&text) } else { text };
        let file = self.sources.add_file(path.to_owned(), text.clone(), is_system);
        if let Some(problem) = stray::check_file(file, &text) {
            self.halt(problem);
            return Lexer::new(file, Arc::default());
        }
        Lexer::new(file, text)
    }

    fn open(&mut self, lexer: Lexer, next_directory: usize) {
        let (conditionals, guard) = (Vec::new(), Guard::Expected);
        self.files.push(OpenFile {
            lexer,
            conditionals,
            guard,
            line_offset: 0,
            presumed_name: None,
            next_directory,
        });
    }

    pub(super) fn close_file(&mut self) {
        let Some(file) = self.files.pop() else { return };
        for conditional in file.conditionals {
            self.report(Diagnostic::error(
                "unbalanced-conditional",
                conditional.span,
                "this has no `#endif`",
            ));
        }
        if let Guard::Closed(name) = file.guard {
            self.headers.guards.insert(file.lexer.file, name);
        }
    }

    pub(super) fn include(&mut self, directive: Span, line: &[Token], is_next: bool) -> Fallible<()> {
        // Without the header, every later error would be noise.
        let entered = self.header_name(directive, line).and_then(|name| self.enter(&name, is_next));
        entered.unwrap_or_else(|error| self.halt(*error));
        Ok(())
    }

    fn enter(&mut self, name: &HeaderName, is_next: bool) -> Fallible<()> {
        self.headers.includes += 1;
        if self.headers.includes > MAX_INCLUDES {
            return Err(too_much(name, format!("`#include` is obeyed more than {MAX_INCLUDES} times")));
        }
        let Some(Found { path, is_system, next_directory }) = self.find(name, is_next) else {
            return if self.headers.skips_missing { Ok(()) } else { Err(not_found(name).into()) };
        };
        let once = &self.headers.once;
        if !once.is_empty() && path.canonicalize().is_ok_and(|path| once.contains(&path)) {
            return Ok(());
        }
        let lexer = match self.headers.loaded.get(&path) {
            Some(lexer) => lexer.clone(),
            None => {
                let text = match bundled(&path) {
                    Some(text) if self.headers.widens_omp_h && path.ends_with("omp.h") => {
                        Ok([text, "#include <stdint.h>\n#include <stdlib.h>\n"].concat().into_bytes().into())
                    }
                    Some(text) => Ok(text.as_bytes().into()),
                    None => read_source(&path),
                };
                let text = text.map_err(|error| {
                    Diagnostic::error(
                        "missing-header",
                        name.span,
                        format!("cannot read `{}`: {error}", path.display()),
                    )
                })?;
                let lexer = self.load(&path, text, is_system);
                self.headers.loaded.insert(path, lexer.clone());
                lexer
            }
        };
        if self.headers.guards.get(&lexer.file).is_some_and(|guard| self.macros.contains_key(guard)) {
            return Ok(());
        }
        if self.files.len() > MAX_INCLUDE_DEPTH {
            return Err(too_much(name, format!("`#include` is nested more than {MAX_INCLUDE_DEPTH} deep")));
        }
        self.headers.included_bytes += self.sources.file(lexer.file).text.len();
        if self.headers.included_bytes > MAX_INCLUDED_BYTES {
            return Err(too_much(
                name,
                format!("`#include` reads more than {} MiB", MAX_INCLUDED_BYTES >> 20),
            ));
        }
        self.open(lexer, next_directory);
        Ok(())
    }

    pub(super) fn header_name(&mut self, directive: Span, line: &[Token]) -> Fallible<HeaderName> {
        let is_computed = line.first().is_some_and(|first| first.kind == TokenKind::Identifier);
        let tokens = if is_computed { &self.expand_line(line) } else { line };
        let (text, is_quoted, span) = match (tokens.first(), tokens.iter().position(|token| token.is(">"))) {
            (Some(name), _) if name.kind == TokenKind::String => {
                (unquoted(&name.text).to_vec(), true, name.span)
            }
            (Some(open), Some(close)) if open.is("<") => {
                (spell(&tokens[1..close]), false, open.span.to(tokens[close].span))
            }
            (Some(open), None) if open.is("<") => {
                return expected("`>`", None, tokens[tokens.len() - 1].span);
            }
            (other, _) => return expected("a header name, as `<name.h>` or `\"name.h\"`", other, directive),
        };
        Ok(HeaderName { path: OsStr::from_bytes(&text).into(), is_quoted, span })
    }

    pub(super) fn find(&self, name: &HeaderName, is_next: bool) -> Option<Found> {
        let includer = self.files.last()?;
        let source = self.sources.file(includer.lexer.file);
        let beside = source.path.parent().filter(|_| name.is_quoted && !is_next).map(|directory| Found {
            path: directory.join(&name.path),
            is_system: source.is_system,
            next_directory: includer.next_directory,
        });
        let Headers { directories, first_for_brackets, first_system, .. } = &self.headers;
        let first = if name.is_quoted { 0 } else { *first_for_brackets };
        let first = if is_next { first.max(includer.next_directory) } else { first };
        let searched = (first..directories.len()).map(|index| Found {
            path: directories[index].join(&name.path),
            is_system: index >= *first_system,
            next_directory: index + 1,
        });
        beside.into_iter().chain(searched).find(|Found { path, .. }| {
            if path.starts_with(BUNDLED_DIRECTORY) {
                return bundled(path).is_some();
            }
            self.headers.loaded.contains_key(path) || path.is_file()
        })
    }
}

fn too_much(name: &HeaderName, message: String) -> Box<Diagnostic> {
    let error = Diagnostic::error("limit-exceeded", name.span, message);
    error.with_help("headers that include each other need include guards").into()
}

fn not_found(HeaderName { path, span, .. }: &HeaderName) -> Diagnostic {
    let name = path.to_string_lossy();
    let help = match &*name {
        "stdio.h" | "stdlib.h" | "math.h" | "string.h" => {
            "install the C library's headers (libc6-dev on Debian)"
        }
        "cuda_runtime.h" => "this looks like CUDA; to call CUDA's library from C, name its directory with -I",
        _ if path.extension().is_none_or(|ending| ending == "hpp") || name == "bits/stdc++.h" => {
            "this looks like a C++ header, and ferry compiles C"
        }
        _ => "name its directory with -I",
    };
    Diagnostic::error("missing-header", *span, format!("cannot find the header `{name}`")).with_help(help)
}
