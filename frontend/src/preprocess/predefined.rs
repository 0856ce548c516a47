//! The macros that exist before the first line (C11 6.10.8), and those whose value is computed at each use.

use std::cell::Cell;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use chrono::{DateTime, Utc};
use ferry_diagnostics::Span;

use super::definition::Macro;
use super::{Fallible, MacroOption, Options, Preprocessor, escape, fail};
use crate::token::{Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Computed {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    IncludeLevel,
    Date,
    Time,
    HasInclude,
    HasIncludeNext,
    HasAttribute,
    HasStandardAttribute,
    HasBuiltin,
}

const COMPUTED: [(&str, Computed); 13] = [
    ("__FILE__", Computed::File),
    ("__FILE_NAME__", Computed::FileName),
    ("__BASE_FILE__", Computed::BaseFile),
    ("__LINE__", Computed::Line),
    ("__COUNTER__", Computed::Counter),
    ("__INCLUDE_LEVEL__", Computed::IncludeLevel),
    ("__DATE__", Computed::Date),
    ("__TIME__", Computed::Time),
    ("__has_include", Computed::HasInclude),
    ("__has_include_next", Computed::HasIncludeNext),
    ("__has_attribute", Computed::HasAttribute),
    ("__has_c_attribute", Computed::HasStandardAttribute),
    ("__has_builtin", Computed::HasBuiltin),
];

/// The forms of `__DATE__` and `__TIME__` (C11 6.10.8.1).
pub const DATE: &str = "%b %e %Y";
pub const TIME: &str = "%T";

/// What `__has_attribute` admits to: attributes that ferry obeys, and hints that it is safe to ignore.
pub const ATTRIBUTES: &str = "alias aligned always_inline cleanup cold const constructor deprecated destructor fallthrough \
    format format_arg hot malloc noinline nonnull noreturn nothrow no_stack_protector optimize packed pure returns_nonnull \
    section stack_protect unused used visibility warn_unused_result weak";

/// What `__has_c_attribute` admits to, each with the date that GCC 12 gives for it.
pub const STANDARD_ATTRIBUTES: [(&str, i64); 4] =
    [("deprecated", 201904), ("fallthrough", 201904), ("maybe_unused", 201904), ("nodiscard", 202003)];

/// What `__has_builtin` admits to, without the prefix `__builtin_`.
pub const BUILTINS: &str = "alloca bswap16 bswap32 bswap64 clz clzl clzll constant_p ctz ctzl ctzll expect huge_val \
    huge_valf inf inff isfinite isinf isnan memcpy memset nan nanf offsetof popcount popcountl popcountll signbit \
    trap types_compatible_p unreachable va_arg va_copy va_end va_start";

impl Preprocessor<'_> {
    /// Arranges for the built-in definitions, then the command line's, to be read before the main file.
    pub(super) fn predefine(&mut self, options: &Options) {
        let macros = options.announced.macros().chain(options.macros.iter().cloned());
        let mut directives = macros.map(|it| directive_for(&it)).collect::<String>().into_bytes();
        for path in &options.forced_includes {
            directives.extend([b"#include \"", path.as_os_str().as_bytes(), b"\"\n"].concat());
        }
        self.open_text(Path::new("<command line>"), directives.into(), false);
        let built_in = include_bytes!("../../include/predefined.h").as_slice();
        let file = self.open_text(Path::new("<built-in>"), built_in.into(), true);
        for (name, computed) in COMPUTED {
            let definition = Macro {
                name: name.into(),
                span: Span { file, start: 0, end: 0, expansion: None },
                parameters: None,
                body: Vec::new(),
                computed: Some(computed),
                is_expanding: Cell::new(false),
            };
            self.macros.insert(name.as_bytes().into(), Rc::new(definition));
        }
    }

    pub(super) fn compute(&mut self, computed: Computed, name: &Token) -> Fallible<Token> {
        let number = |value: i64| (TokenKind::Number, value.to_string().into_bytes());
        let path = &self.sources.file(name.span.file).path;
        let (kind, text) = match computed {
            Computed::File => match self.files.last().and_then(|file| file.presumed_name.as_ref()) {
                Some(literal) => (TokenKind::String, literal.to_vec()),
                None => string(&self.remapped(path)),
            },
            Computed::FileName => string(path.file_name().unwrap_or_default().as_bytes()),
            Computed::BaseFile => string(&self.remapped(&self.sources.file(self.files[0].lexer.file).path)),
            Computed::Line => number(i64::from(self.sources.line(name.span)) + self.file().line_offset),
            Computed::Counter => {
                self.counter += 1;
                number((self.counter - 1).into())
            }
            Computed::IncludeLevel => number(self.files.len() as i64 - 1),
            Computed::Date => string(build_time().format(DATE).to_string().as_bytes()),
            Computed::Time => string(build_time().format(TIME).to_string().as_bytes()),
            Computed::HasInclude | Computed::HasIncludeNext => {
                let operand = self.operand_of(name)?;
                let header = self.header_name(name.span, &operand)?;
                number(self.find(&header, computed == Computed::HasIncludeNext).is_some().into())
            }
            Computed::HasAttribute => {
                number(self.is_listed(name, ATTRIBUTES, |word| Some(word.trim_matches('_')))?)
            }
            Computed::HasStandardAttribute => {
                let operand = self.operand_of(name)?;
                let is_asked =
                    |known: &str| matches!(&operand[..], [word] if word.show().trim_matches('_') == known);
                number(
                    STANDARD_ATTRIBUTES
                        .iter()
                        .find(|(known, _)| is_asked(known))
                        .map_or(0, |(_, date)| *date),
                )
            }
            Computed::HasBuiltin => {
                number(self.is_listed(name, BUILTINS, |word| word.strip_prefix("__builtin_"))?)
            }
        };
        Ok(self.synthesize(kind, &text, name))
    }

    /// As in GCC, the last of the prefixes that fit counts.
    fn remapped(&self, path: &Path) -> Vec<u8> {
        let path = path.as_os_str().as_bytes();
        let remap = |(old, new): &(String, String)| {
            Some([new.as_bytes(), path.strip_prefix(old.as_bytes())?].concat())
        };
        self.file_prefixes.iter().rev().find_map(remap).unwrap_or_else(|| path.to_vec())
    }

    /// `#pragma ferry fortify LEVEL`, if `_FORTIFY_SOURCE` asks for it. glibc's headers would heed the macro
    /// with builtins that ferry lacks, so the back end calls the checking functions itself.
    pub(super) fn fortification(&mut self) -> Vec<Token> {
        let definition = self.macros.get(&b"_FORTIFY_SOURCE"[..]).cloned();
        let level = match definition.as_ref().map(|it| &it.body[..]) {
            Some([only]) if only.token.text.iter().all(u8::is_ascii_digit) => &only.token,
            _ => return Vec::new(),
        };
        let pragma = [
            (TokenKind::PragmaStart, &b"#pragma"[..]),
            (TokenKind::Identifier, b"ferry"),
            (TokenKind::Identifier, b"fortify"),
            (TokenKind::Number, &level.text),
            (TokenKind::PragmaEnd, b""),
        ];
        pragma.map(|(kind, text)| self.synthesize(kind, text, level)).into()
    }

    fn is_listed(&mut self, operator: &Token, list: &str, key: fn(&str) -> Option<&str>) -> Fallible<i64> {
        let operand = self.operand_of(operator)?;
        let is_listed =
            matches!(&operand[..], [word] if list.split(' ').any(|entry| Some(entry) == key(&word.show())));
        Ok(is_listed.into())
    }

    fn operand_of(&mut self, operator: &Token) -> Fallible<Vec<Token>> {
        if self.next_unexpanded().is_some_and(|open| open.token.is("(")) {
            let mut operand = Vec::new();
            let mut depth = 0;
            while let Some(next) = self.next_unexpanded() {
                depth += i32::from(next.token.is("(")) - i32::from(next.token.is(")"));
                if depth < 0 {
                    return Ok(operand);
                }
                operand.push(next.token);
            }
        }
        fail("bad-directive", operator.span, format!("`{}` needs an operand in parentheses", operator.show()))
    }
}

/// As in GCC, an option ends at its first newline. The blank line keeps a last backslash from joining two.
fn directive_for(option: &MacroOption) -> String {
    let directive = match option {
        MacroOption::Define(definition) => {
            let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
            format!("#define {name} {body}")
        }
        MacroOption::Undefine(name) => format!("#undef {name}"),
    };
    directive.split(['\r', '\n']).take(1).chain(["\n\n"]).collect()
}

pub fn string(content: &[u8]) -> (TokenKind, Vec<u8>) {
    let mut literal = vec![b'"'];
    escape(content, &mut literal);
    literal.push(b'"');
    (TokenKind::String, literal)
}

/// In UTC. Reproducible builds fix it with `SOURCE_DATE_EPOCH`.
fn build_time() -> DateTime<Utc> {
    let fixed = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|seconds| seconds.parse::<u32>().ok());
    fixed.and_then(|seconds| DateTime::from_timestamp(seconds.into(), 0)).unwrap_or_else(Utc::now)
}
