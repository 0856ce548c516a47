//! Sorts GNU attributes into those that ferry honours, ignores and refuses.

use ferry_diagnostics::Diagnostic;

use super::options::words;
use super::stream::{Item, Stream, find_outside_brackets, parenthesized};
use super::terminal::Terminal;
use crate::Format;
use crate::ast::Float;
use crate::rules::{Rule, StackProtector, Visibility};
use crate::suggest::with_suggestion;
use crate::syntax::{Flag, SymbolAttribute};
use crate::token::Token;

const FLAGS: &[(&str, Flag)] = &[
    ("aligned", Flag::MostAligned),
    ("always_inline", Flag::AlwaysInline),
    ("constructor", Flag::Constructor),
    ("destructor", Flag::Destructor),
    ("gnu_inline", Flag::GnuInline),
    ("noinline", Flag::NoInline),
    ("noipa", Flag::NoInline),
    ("noreturn", Flag::NoReturn),
    ("packed", Flag::Packed),
    ("returns_twice", Flag::ReturnsTwice),
    ("transparent_union", Flag::TransparentUnion),
    ("used", Flag::Used),
    ("weak", Flag::Weak),
];

const OF_SYMBOLS: [(&str, SymbolAttribute); 4] = [
    ("alias", SymbolAttribute::Alias),
    ("section", SymbolAttribute::Section),
    ("constructor", SymbolAttribute::Constructor),
    ("destructor", SymbolAttribute::Destructor),
];

#[rustfmt::skip]
const REFUSED_SINCE_FORMAT_TWO: &[&str] = &[
    "force_align_arg_pointer", "function_return", "hardbool", "indirect_branch", "ms_hook_prologue",
    "no_caller_saved_registers", "noinit", "patchable_function_entry", "persistent", "strub", "zero_call_used_regs",
];

/// These only promise something, or ask for a warning or an optimisation.
#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "nothrow", "leaf", "nonnull", "const", "pure", "access", "malloc", "format", "format_arg", "alloc_size",
    "alloc_align", "warn_unused_result", "deprecated", "unavailable", "unused", "cold", "hot",
    "returns_nonnull", "sentinel", "nonstring", "fallthrough", "artificial", "flatten", "noclone",
    "warning", "error", "no_icf", "no_reorder", "uninitialized", "target_clones", "simd", "assume_aligned",
    "designated_init", "externally_visible", "no_instrument_function", "no_sanitize", "no_sanitize_address",
    "no_sanitize_thread", "no_sanitize_undefined", "no_split_stack", "noplt", "nocommon", "retain",
    "tls_model", "cdecl", "stdcall", "fastcall", "regparm", "sysv_abi", "gcc_struct",
];

const STANDARD_HINTS: [&str; 6] =
    ["deprecated", "fallthrough", "maybe_unused", "nodiscard", "reproducible", "unsequenced"];

#[rustfmt::skip]
const REFUSED: &[&str] = &[
    "ext_vector_type", "weakref", "ifunc", "common", "naked",
    "interrupt", "ms_abi", "ms_struct", "scalar_storage_order", "address_space", "overloadable", "copy", "symver",
];

impl<'t> Stream<'t> {
    /// Reads the `((a, b(c)))` after `keyword`, and returns what follows it.
    pub fn attributes(&mut self, keyword: &'t Token, rest: &'t [Token]) -> &'t [Token] {
        let Some((Some((mut list, [])), after)) =
            parenthesized(rest).map(|(inside, after)| (parenthesized(inside), after))
        else {
            let message = "expected `((...))` after `__attribute__`";
            self.diagnostics.push(Diagnostic::error("syntax", keyword.span, message));
            return parenthesized(rest).map_or(rest, |(_, after)| after);
        };
        let start = self.items.len();
        while !list.is_empty() {
            let end = find_outside_brackets(list, ",").unwrap_or(list.len());
            if let [name, arguments @ ..] = &list[..end] {
                self.attribute(name, arguments);
            }
            list = list.get(end + 1..).unwrap_or_default();
        }
        // In `int (__attribute__((noreturn)) *f)(void)` they only promise something of whatever `f` points to.
        // GCC gives the others to the type too, where they mean nothing.
        let is_idle = |item: &Item| {
            matches!(
                item.terminal,
                Terminal::Flag(
                    Flag::NoReturn | Flag::NoInline | Flag::Used | Flag::Visibility(_) | Flag::Rule(_)
                )
            )
        };
        if let Some(([.., before], new)) = self.items.split_at_checked(start)
            && before.terminal == Terminal::OpenParenthesis
            && new.iter().all(is_idle)
        {
            self.items.truncate(start);
        }
        after
    }

    /// Reads the rest of `[[a, gnu::b(c)]]` (C23 6.7.13) after its first bracket, and returns what follows it.
    pub fn standard_attributes(&mut self, bracket: &'t Token, rest: &'t [Token]) -> &'t [Token] {
        let end = find_outside_brackets(rest, "]").filter(|&end| end >= 2 && rest[end - 1].is("]"));
        let Some(end) = end else {
            self.diagnostics.push(Diagnostic::error("syntax", bracket.span, "this `[[` has no `]]`"));
            return &rest[1..];
        };
        let mut list = &rest[1..end - 1];
        while !list.is_empty() {
            let end = find_outside_brackets(list, ",").unwrap_or(list.len());
            match &list[..end] {
                [] => {}
                [vendor, colon, _, name, arguments @ ..] if colon.is(":") => {
                    match without_underscores(&vendor.show()) {
                        "gnu" => self.attribute(name, arguments),
                        vendor => {
                            self.refuse(name.span, format!("the attribute `{vendor}::{}`", name.show()))
                        }
                    }
                }
                [name, ..] => match without_underscores(&name.show()) {
                    "noreturn" | "_Noreturn" => self.push(Terminal::Flag(Flag::NoReturn), name),
                    known if STANDARD_HINTS.contains(&known) => {}
                    unknown => {
                        let message = format!("the unknown attribute `{unknown}` is ignored");
                        self.diagnostics.push(Diagnostic::warning("unknown-attribute", name.span, message));
                    }
                },
            }
            list = list.get(end + 1..).unwrap_or_default();
        }
        &rest[end + 1..]
    }

    fn attribute(&mut self, token: &'t Token, arguments: &'t [Token]) {
        let spelt = token.show();
        let name = without_underscores(&spelt);
        if IGNORED.contains(&name) || name == "may_alias" {
            return;
        }
        let rule = |rule| Terminal::Flag(Flag::Rule(rule));
        if let Some(terminal) = with_argument(name)
            && arguments.len() > 2
            && !arguments.iter().any(|it| it.text.starts_with(b"__attribute"))
        {
            self.push(terminal, token);
            return self.extend(arguments);
        }
        match (name, arguments) {
            ("vector_size" | "cleanup" | "alias" | "section", _) => {
                self.refuse(token.span, format!("these arguments to the `{name}` attribute"))
            }
            ("mode", [_, mode, _]) => match machine_mode(without_underscores(&mode.show())) {
                Some(mode) => self.push(Terminal::Flag(mode), token),
                None => self.refuse(mode.span, format!("the machine mode `{}`", mode.show())),
            },
            // Stored format 1 ignored these, so its units may have them where the grammar allows no attribute.
            ("visibility" | "optimize" | "no_stack_protector" | "stack_protect" | "optnone" | "used", _)
                if self.format == Format::One => {}
            ("visibility", _) => match Visibility::named(&words(arguments).concat()) {
                Some(visibility) => self.push(Terminal::Flag(Flag::Visibility(visibility)), token),
                None => {
                    self.refuse(token.span, "a visibility other than default, protected, hidden and internal")
                }
            },
            ("optimize", _) => {
                for change in self.optimize_options(token.span, &words(arguments)) {
                    self.push(rule(change), token);
                }
            }
            ("target", _) => self.check_target(token.span, &words(arguments)),
            ("no_stack_protector", _) => self.push(rule(Rule::StackProtector(StackProtector::None)), token),
            ("stack_protect", _) => self.push(rule(Rule::StackProtector(StackProtector::All)), token),
            ("optnone", _) => self.push(rule(Rule::Optimising(false)), token),
            _ if REFUSED_SINCE_FORMAT_TWO.contains(&name) => {
                self.refuse_unless_stored(token.span, format!("the `{name}` attribute"));
            }
            _ if REFUSED.contains(&name) => self.refuse(token.span, format!("the `{name}` attribute")),
            _ => match FLAGS.iter().find(|(known, _)| *known == name) {
                Some(_) if arguments.len() > 2 => {
                    self.refuse(token.span, format!("these arguments to the `{name}` attribute"));
                }
                Some((_, flag)) => self.push(Terminal::Flag(*flag), token),
                None => {
                    let message = format!("the unknown attribute `{name}` is ignored");
                    let known = FLAGS.iter().map(|(name, _)| name).chain(IGNORED).copied();
                    let warning = Diagnostic::warning("unknown-attribute", token.span, message);
                    self.diagnostics.push(with_suggestion(warning, name, known));
                }
            },
        }
    }
}

/// The terminal of an attribute whose argument the grammar reads.
fn with_argument(name: &str) -> Option<Terminal> {
    match name {
        "aligned" => Some(Terminal::Aligned),
        "vector_size" => Some(Terminal::VectorSize),
        "cleanup" => Some(Terminal::Cleanup),
        _ => {
            OF_SYMBOLS.iter().find(|(known, _)| *known == name).map(|(_, it)| Terminal::SymbolAttribute(*it))
        }
    }
}

/// Types do not record `may_alias`, so one use of it counts for the whole unit.
pub fn mentions_may_alias(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| matches!(&*token.text, b"may_alias" | b"__may_alias__"))
}

fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

fn machine_mode(mode: &str) -> Option<Flag> {
    Some(match mode {
        "QI" | "byte" => Flag::Mode(1),
        "HI" => Flag::Mode(2),
        "SI" => Flag::Mode(4),
        "DI" | "word" | "pointer" | "unwind_word" => Flag::Mode(8),
        "TI" => Flag::Mode(16),
        "SF" | "SC" => Flag::FloatMode(Float::Float),
        "DF" | "DC" => Flag::FloatMode(Float::Double),
        "XF" | "XC" => Flag::FloatMode(Float::LongDouble),
        "TF" | "TC" => Flag::FloatMode(Float::Float128),
        _ => return None,
    })
}
